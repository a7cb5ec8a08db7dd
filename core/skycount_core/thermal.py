"""Thermal stills as white-hot grey, so that a model need not be taught again for each of a camera's palettes."""

import math
import re
import struct

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ExifTags import IFD, Base

MAX_GREY_CHROMA = 4.0  # grey levels between a pixel's channels, on average
STRETCH_PERCENTILES = (0.5, 99.99)
_PALETTE = re.compile(r"(white|black)[ _-]?hot|iron[ _-]?(red|bow)|hot[ _-]?iron", re.IGNORECASE)
_FLIR_RAW_RECORD = 1


def is_thermal(header: Image.Image) -> bool:
    """By its radiometric data or its tags. No pixel is read."""
    return (
        any(data.startswith(b"FLIR\0") or data[4:8] == b"iirp" for _, data in getattr(header, "applist", ()))
        or re.search(rb"InfraredCamera|\bLWIR\b", header.info.get("xmp") or b"") is not None
        or _PALETTE.fullmatch(_tags(header)[0]) is not None
    )


def white_hot(pixels: NDArray[np.uint8], header: Image.Image) -> NDArray[np.uint8]:
    """`pixels` are BGR, as stored, at any size.

    False colour is drawn again from the sensor's counts, unless a zoom has given those another field of view.
    Then, as without counts, brightness stands for warmth, which holds for the iron palettes.
    """
    palette, zoom = _tags(header)
    counts = None if zoom > 1 else _sensor_counts(header)
    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    if counts is None:
        inverted = palette.lower().startswith("black")
    else:
        warmth = np.asarray(cv2.resize(counts, grey.shape[::-1], interpolation=cv2.INTER_LINEAR), np.float32)
        if np.ptp(pixels[::4, ::4], axis=2).mean() > MAX_GREY_CHROMA:
            grey = _equalised(warmth)
        inverted = float(np.mean((warmth - warmth.mean()) * grey)) < 0
    return np.asarray(cv2.cvtColor(cv2.bitwise_not(grey) if inverted else grey, cv2.COLOR_GRAY2BGR), np.uint8)


def _equalised(counts: NDArray[np.float32]) -> NDArray[np.uint8]:
    """Half a linear stretch and half a histogram equalisation, much as a camera's own gain control."""
    low, high = np.percentile(counts[::2, ::2], STRETCH_PERCENTILES)
    linear = ((counts - low) * 255 / max(high - low, 1)).clip(0, 255).astype(np.uint8)
    return np.asarray(cv2.addWeighted(linear, 0.5, cv2.equalizeHist(linear), 0.5, 0), np.uint8)


def _tags(header: Image.Image) -> tuple[str, float]:
    """The description, in which DJI names the palette, and the digital zoom."""
    try:
        exif = Image.Image.getexif(header)  # a PNG's own method would decode it
        zoom = float(exif.get_ifd(IFD.Exif).get(Base.DigitalZoomRatio) or 1)
        return str(exif.get(Base.ImageDescription, "")).strip("\0 "), zoom if zoom > 1 else 1.0
    except (SyntaxError, ValueError, TypeError, IndexError, KeyError, OSError, ZeroDivisionError, struct.error):
        return "", 1.0


def _sensor_counts(header: Image.Image) -> NDArray[np.uint16] | None:
    """DJI keeps them bare in APP3 segments, at the picture's size or a fraction of it, and FLIR in an FFF file."""
    segments = getattr(header, "applist", ())
    try:
        if fff := b"".join(data[8:] for _, data in segments if data.startswith(b"FLIR\0")):
            return _flir_counts(fff)
        counts = np.frombuffer(b"".join(data for name, data in segments if name == "APP3"), "<u2")
        rows = round(math.sqrt(counts.size * header.height / header.width))
        return counts.reshape(rows, round(rows * header.width / header.height)) if rows else None
    except (ValueError, struct.error):
        return None


def _flir_counts(fff: bytes) -> NDArray[np.uint16] | None:
    """The layout is that of ExifTool's FLIR tables. Each header shows its byte order by a small number in it."""
    order = "<" if fff[20:21] != b"\0" else ">"
    directory, records = struct.unpack_from(f"{order}II", fff, 24)
    for entry in range(directory, directory + 32 * min(records, 100), 32):
        kind, start, length = struct.unpack_from(f"{order}H10xII", fff, entry)
        if kind == _FLIR_RAW_RECORD:
            order = "<" if fff[start : start + 1] != b"\0" else ">"
            width, height = struct.unpack_from(f"{order}HH", fff, start + 2)
            counts = np.frombuffer(fff[start + 32 : start + length], f"{order}u2").reshape(height, width)
            return counts.astype(np.uint16) if counts.size else None
    return None
