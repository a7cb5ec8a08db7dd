"""The pictures that travel: windows and overviews."""

import io

import cv2
from PIL import Image

from skycount_core import pictures
from skycount_core.frames import Window
from skycount_core.pictures import Pixels
from skycount_core.tiling import crop

# One step for all frequencies, in brightness and in colour. JPEG's usual tables suit the eye and drop fine detail that
# the verifier uses: they need a quarter more bytes for the same accuracy.
WINDOW_STEPS = (10, 8)
OVERVIEW_QUALITY = 50
OVERVIEW_LONG_SIDES_PX = (512, 384, 256)


def window_picture(pixels: Pixels, window: Window, zoom: float = 1.0) -> bytes:
    """The verifier will enlarge it by `zoom`, and its artefacts with it, so the steps are that much finer."""
    steps = [max(1, round(step / max(1.0, zoom))) for step in WINDOW_STEPS]
    rgbx, file = cv2.cvtColor(crop(pixels, window.context_xyxy_px), cv2.COLOR_BGR2RGBA), io.BytesIO()
    picture = Image.frombuffer("RGBX", rgbx.shape[1::-1], rgbx, "raw", "RGBX", 0, 1)  # Pillow's own layout: no copy
    picture.save(file, "JPEG", qtables=[[step] * 64 for step in steps], optimize=True)
    return file.getvalue()


def overview_picture(pixels: Pixels, long_side_px: int = OVERVIEW_LONG_SIDES_PX[0]) -> bytes:
    factor = min(1.0, long_side_px / max(pixels.shape[:2]))
    return pictures.encode(pictures.resize(pixels, factor), OVERVIEW_QUALITY)


def shrink_overview(overview: bytes, max_bytes: int) -> bytes:
    """The largest form that fits, or else the smallest that the ground can still register frames by."""
    if len(overview) > max_bytes:
        pixels = pictures.decode(overview)
        for long_side_px in OVERVIEW_LONG_SIDES_PX[1:]:
            overview = overview_picture(pixels, long_side_px)
            if len(overview) <= max_bytes:
                break
    return overview
