"""Encoded pictures to BGR pixels and back."""

import io
import math
import re
import struct

import cv2
import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import ExifTags, Image
from PIL.JpegImagePlugin import JpegImageFile

from skycount_core.deep_pixels import to_8_bits
from skycount_core.errors import SkycountError
from skycount_core.thermal import is_thermal, white_hot

Pixels = NDArray[np.uint8]  # (height, width, 3), BGR

MAX_PIXELS = 200_000_000
BLACK_LEVEL = 24  # above the 16 of limited-range video, and its noise
MAX_LIT_SHARE = 1e-4  # hot pixels
DARK_LEVEL = 32  # with nine tenths of a picture below this, the verifier loses a quarter of the animals or more
MIN_LIT_SHARE = 0.1
FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP")
JPEG_START = b"\xff\xd8\xff"
DAMAGED = "the picture is cut short or damaged"
# OpenCV's flags by the factor that a JPEG is reduced by.
_REDUCED = {
    1: cv2.IMREAD_COLOR,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    8: cv2.IMREAD_REDUCED_COLOR_8,
}
# libjpeg's warnings that mean it made part of the picture up, and the one for data left over, as some cameras leave.
_INVENTED_PIXELS = re.compile(r"premature end|bad \w+ code|instead of RST", re.IGNORECASE)
_LEFT_OVER = re.compile(r"(\d+) extraneous bytes before marker 0xd[0-79]")
MAX_LEFT_OVER_SHARE = 0.01
_SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
_JFIF, _SCAN, _SEQUENTIAL = b"\xe0", b"\xda", (b"\xc0", b"\xc1")
INVENTED_GREY = 128
# By EXIF orientation: whether to swap rows with columns, and then OpenCV's code for the flip.
_TO_UPRIGHT = {2: (False, 1), 3: (False, -1), 4: (False, 0), 5: (True, None), 6: (True, 1), 7: (True, -1), 8: (True, 0)}

cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # a picture's fault is raised, and named
Image.MAX_IMAGE_PIXELS = None  # Pillow's own limit lies below MAX_PIXELS, which `open_header` enforces


class PictureError(SkycountError):
    pass


def open_header(data: bytes, max_pixels: int = MAX_PIXELS) -> Image.Image:
    """The picture's size and tags, with no pixel decoded."""
    try:
        file = io.BytesIO(data)  # `Image.open` would go on to a JPEG's previews, and warn of those that are gone
        header = JpegImageFile(file) if data.startswith(JPEG_START) else Image.open(file, formats=FORMATS)
    except (OSError, SyntaxError, ValueError):
        raise PictureError("not a JPEG, PNG, TIFF, WebP or BMP picture, or cut short") from None
    if header.width * header.height > max_pixels:
        raise PictureError(f"{header.width} x {header.height} px is over the limit of {max_pixels / 1e6:g} megapixels")
    return header


def decode(data: bytes, factor: float = 1.0, max_pixels: int = MAX_PIXELS) -> Pixels:
    """The upright picture with its sides multiplied by `factor`. A JPEG is decoded no larger than that needs.

    A JPEG that says that it is thermal comes as white-hot grey.
    """
    header = open_header(data, max_pixels)
    if header.format != "JPEG":
        return resize(_decode_any(data, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH), factor)
    reduction = max((k for k in _REDUCED if k * factor <= 1), default=1)
    pixels = _decode_jpeg(data, header, reduction)
    return _upright(resize(white_hot(pixels, header) if is_thermal(header) else pixels, factor * reduction), header)


def _decode_any(data: bytes, flags: int) -> Pixels:
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if pixels is None:
        raise PictureError(DAMAGED)
    if pixels.dtype != np.uint8:
        pixels = to_8_bits(pixels)
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR) if pixels.ndim == 2 else pixels, np.uint8)


def _decode_jpeg(data: bytes, header: Image.Image, reduction: int) -> Pixels:
    """By simplejpeg, which reports lost data where OpenCV would pass it off as grey ground."""
    width, height = (math.ceil(side / reduction) for side in header.size)
    pixels = np.empty((height, width, 3), np.uint8)
    try:
        simplejpeg.decode_jpeg(data, "BGR", min_width=width, min_height=height, buffer=pixels)
    except ValueError as complaint:
        left_over = _LEFT_OVER.search(str(complaint))
        if _INVENTED_PIXELS.search(str(complaint)) or (
            left_over and int(left_over[1]) > MAX_LEFT_OVER_SHARE * len(data)
        ):
            raise PictureError(DAMAGED) from None
        if left_over:
            return pixels
        if (tidy := _tidy_header(data)) != data:  # it stops at its first complaint, before any data is read
            return _decode_jpeg(tidy, header, reduction)
        pixels = _decode_any(data, _REDUCED[reduction] | cv2.IMREAD_IGNORE_ORIENTATION)  # such as a rare subsampling
        if (pixels[-1, -8:] == INVENTED_GREY).all():
            raise PictureError(DAMAGED) from None
    return pixels


def _tidy_header(data: bytes) -> bytes:
    """Without what cameras get wrong and no pixel depends on: stray bytes, JFIF's version, a plain scan's range."""
    parts, at, sequential = [data[:2]], 2, False
    while found := _SEGMENT.search(data, at):
        at = found.start(2) + max(2, int.from_bytes(found[2], "big"))
        segment, sequential = data[found.start() : at], sequential or found[1] in _SEQUENTIAL
        if found[1] == _SCAN:
            return b"".join([*parts, segment[:-3] + b"\0\x3f\0" if sequential else segment, data[at:]])
        if found[1] != _JFIF:
            parts.append(segment)
    raise PictureError(DAMAGED)


def _upright(pixels: Pixels, header: Image.Image) -> Pixels:
    try:
        orientation = header.getexif().get(ExifTags.Base.Orientation, 1)
    except (SyntaxError, ValueError, struct.error):  # damaged tags leave the picture as it is stored
        return pixels
    swap, flip = _TO_UPRIGHT.get(orientation, (False, None))
    swapped = cv2.transpose(pixels) if swap else pixels
    return np.asarray(swapped if flip is None else cv2.flip(swapped, flip), np.uint8)


def resize(pixels: Pixels, factor: float) -> Pixels:
    height, width = pixels.shape[:2]
    return resize_to(pixels, max(1, round(width * factor)), max(1, round(height * factor)))


def resize_to(pixels: Pixels, width_px: int, height_px: int) -> Pixels:
    """Halve while that fits, then interpolate: free of aliasing, and far quicker than areas at odd ratios."""
    while pixels.shape[1] >= 2 * width_px - 1 > 1 and pixels.shape[0] >= 2 * height_px - 1 > 1:
        half = math.ceil(pixels.shape[1] / 2), math.ceil(pixels.shape[0] / 2)
        pixels = np.asarray(cv2.resize(pixels, half, interpolation=cv2.INTER_LINEAR), np.uint8)
    if pixels.shape[:2] == (height_px, width_px):
        return pixels
    method = cv2.INTER_CUBIC if width_px > pixels.shape[1] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(pixels, (width_px, height_px), interpolation=method), np.uint8)


def is_black(pixels: NDArray[np.uint8]) -> bool:
    """Whether a grey or colour picture shows nothing, as with a lens cap or a lost signal."""
    plainly_lit = np.mean(pixels[::16, ::16] > BLACK_LEVEL) > 0.1
    return not (plainly_lit or np.mean(pixels > BLACK_LEVEL) > MAX_LIT_SHARE)


def is_too_dark(pixels: Pixels) -> bool:
    """Whether a colour picture is lit too little to search, as at night. A few lamps in it change nothing.

    An all-grey picture is not judged: it may be thermal, where cold ground is dark by right.
    """
    sample = pixels[::8, ::8]
    brightest = np.maximum(np.maximum(sample[..., 0], sample[..., 1]), sample[..., 2])
    return bool(np.mean(brightest >= DARK_LEVEL) < MIN_LIT_SHARE and (sample[..., :1] != sample).any())


def encode(pixels: Pixels, quality: int = 85) -> bytes:
    """A JPEG."""
    options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    return cv2.imencode(".jpg", pixels, options)[1].tobytes()


def media_type(data: bytes) -> str:
    """Such as image/jpeg, for serving a stored picture."""
    return Image.MIME[str(open_header(data).format)]
