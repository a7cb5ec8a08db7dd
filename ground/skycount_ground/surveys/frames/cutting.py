"""Any rectangle of a frame, pieced together from the pictures that the aircraft sent."""

from contextlib import suppress
from typing import Any

import cv2
import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_core import pictures
from skycount_core.frames import Rect
from skycount_core.pictures import PictureError, Pixels
from skycount_ground.base.errors import NotFoundError
from skycount_ground.base.store.pictures import Pictures
from skycount_ground.base.store.tables import FrameRow, Sighting, WindowRow, WindowState

CROP_SIDE_PER_LENGTH = 2.0
MIN_CROP_SIDE_PX = 48
UNSEEN_GREY = 96

Area = tuple[float, float, float, float]


def crop_area(sighting: Sighting, side_per_length: float = CROP_SIDE_PER_LENGTH) -> Area:
    """The square centred on a sighting."""
    x, y = (sighting.x1 + sighting.x2) / 2, (sighting.y1 + sighting.y2) / 2
    half = max(MIN_CROP_SIDE_PX, side_per_length * max(sighting.x2 - sighting.x1, sighting.y2 - sighting.y1)) / 2
    return x - half, y - half, x + half, y + half


def cut(session: Session, store: Pictures, frame: FrameRow, area_px: Area, long_side_px: int) -> Pixels:
    """Windows laid over the overview. What neither shows, or lies outside the frame, is grey."""
    x1, y1, x2, y2 = area_px
    shown = (WindowRow.context_x1, WindowRow.context_y1, WindowRow.context_x2, WindowRow.context_y2)
    query = select(WindowRow.picture, *shown).where(
        WindowRow.frame_id == frame.id,
        WindowRow.picture.is_not(None),
        WindowRow.state != WindowState.SET_ASIDE,
        *(shown[0] < x2, shown[1] < y2, shown[2] > x1, shown[3] > y1),
    )
    layers: list[tuple[str, Any]] = [(str(key), rect) for key, *rect in session.execute(query.order_by(WindowRow.id))]
    if whole := [
        (key, rect) for key, rect in layers if rect[0] <= x1 and rect[1] <= y1 and rect[2] >= x2 and rect[3] >= y2
    ]:
        layers = whole[:1]
    elif frame.overview:
        layers.insert(0, (frame.overview, (0, 0, frame.width_px, frame.height_px)))
    scale = long_side_px / max(x2 - x1, y2 - y1)
    canvas = np.full((max(1, round((y2 - y1) * scale)), max(1, round((x2 - x1) * scale)), 3), UNSEEN_GREY, np.uint8)
    laid = 0
    for key, rect in layers:
        with suppress(PictureError, FileNotFoundError):
            _lay(canvas, pictures.decode(store.get(key)), rect, (x1, y1), scale)
            laid += 1
    if not laid:
        raise NotFoundError("the station holds no picture of this part of the frame")
    return canvas


def _lay(canvas: Pixels, picture: Pixels, shown_px: Rect, origin_px: tuple[float, float], scale: float) -> None:
    near, far = (np.reshape(shown_px, (2, 2)) - origin_px) * scale
    (left, top), (right, bottom) = np.clip([near, far], 0, canvas.shape[1::-1]).round().astype(int).tolist()
    if left == right or top == bottom:
        return
    if (far - near).max() < max(picture.shape[:2]):
        picture = pictures.resize(picture, (far - near).max() / max(picture.shape[:2]))
    zoom = (far - near) / picture.shape[1::-1]
    shift = near - (left, top) + (zoom - 1) / 2  # OpenCV counts from the centres of pixels
    canvas[top:bottom, left:right] = cv2.warpAffine(
        picture,
        np.column_stack([np.diag(zoom), shift]),
        (right - left, bottom - top),
        flags=cv2.INTER_CUBIC,
        borderMode=cv2.BORDER_REPLICATE,
    )
