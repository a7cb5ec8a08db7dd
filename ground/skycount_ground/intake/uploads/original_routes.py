from typing import Annotated

from fastapi import APIRouter, Query, Response

from skycount_core import pictures
from skycount_ground.base.accounts.roles import Operator
from skycount_ground.base.errors import StationError
from skycount_ground.base.rest.fields import Id, StationDep
from skycount_ground.base.rest.responses import PICTURE, picture_response
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import FrameRow
from skycount_ground.intake.uploads.originals import OriginalGoneError, original_pixels
from skycount_ground.surveys.frames.cutting import cut

router = APIRouter(tags=["frames"])

MAX_PART_PX = 4096

Edge = Annotated[int, Query(ge=0, le=1 << 16, description="In frame pixels")]
Factor = Annotated[float, Query(ge=1 / 64, le=1, description="On the rectangle's sides")]


@router.get("/frames/{frame_id}/original", **PICTURE)
def get_original_part(
    station: StationDep, _: Operator, frame_id: Id, x1: Edge, y1: Edge, x2: Edge, y2: Edge, factor: Factor = 1.0
) -> Response:
    """A rectangle of a frame, from the file that was counted. If that is gone, as sharp as the station has it."""
    with station.read() as session:
        frame = fetch(session, FrameRow, frame_id)
    long_side_px = max(1, round(factor * max(x2 - x1, y2 - y1)))
    if not (x1 < x2 <= (frame.width_px or 0) and y1 < y2 <= (frame.height_px or 0) and long_side_px <= MAX_PART_PX):
        raise StationError(f"the rectangle must lie in the frame, have an area, and come to {MAX_PART_PX} px at most")
    try:
        pixels = original_pixels(station, frame, factor, (x1, y1, x2, y2), quickly=True)
    except OriginalGoneError:
        with station.read() as session:
            pixels = cut(session, station.pictures, frame, (x1, y1, x2, y2), long_side_px)
    return picture_response(pictures.encode(pixels))
