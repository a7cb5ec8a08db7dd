"""A shot's pixels at a chosen size."""

from contextlib import AbstractContextManager, nullcontext
from threading import Lock
from typing import Any

from skycount_core import pictures
from skycount_core.frames import Band, Camera
from skycount_core.pictures import PictureError, Pixels
from skycount_edge.sources import Shot

LARGE_FRAME_PIXELS = 64_000_000

_large_frame = Lock()


def room_for(camera: Camera, factor: float = 1.0) -> AbstractContextManager[Any]:
    """Hold this while a frame's pixels are in memory. It lets the largest in one at a time, enlarged by `factor`."""
    return (
        _large_frame
        if camera.width_px * camera.height_px * max(1.0, factor) ** 2 > LARGE_FRAME_PIXELS
        else nullcontext()
    )


def look(shot: Shot, factor: float) -> Pixels:
    """Raises PictureError, with the reason for the gap, if the ground cannot be seen in the shot."""
    if shot.pixels is not None and (camera := shot.frame.camera):
        size_px = (max(1, round(side * factor)) for side in (camera.width_px, camera.height_px))
        pixels = pictures.resize_to(shot.pixels, *size_px)
    else:
        pixels = pictures.decode(shot.encoded or b"", factor)
    if pictures.is_black(pixels):
        raise PictureError("the picture is black")
    camera = shot.frame.camera
    if camera and camera.band is Band.VISIBLE and not camera.ortho and pictures.is_too_dark(pixels):
        raise PictureError("the picture is too dark to search; if it has a thermal twin, give --lens thermal")
    return pixels
