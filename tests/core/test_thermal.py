import struct

import cv2
import numpy as np
import pytest

from skycount_core import pictures
from tests.cameras import still_bytes, with_segments

WARMTH = cv2.resize(np.random.default_rng(0).integers(0, 256, (8, 10), np.uint8), (160, 128))
COUNTS = (18_000 + 4 * WARMTH.astype("<u2")).astype("<u2")
PALETTES = {
    "WhiteHot": np.dstack([WARMTH] * 3),
    "BlackHot": np.dstack([255 - WARMTH] * 3),
    "IronRed": cv2.applyColorMap(WARMTH, cv2.COLORMAP_INFERNO)[..., ::-1],
    "Rainbow1": cv2.applyColorMap(WARMTH, cv2.COLORMAP_JET)[..., ::-1],
}


def dji(counts=COUNTS):
    return (3, counts.tobytes()), (4, b"\xff\xd2\xd1\xffiirp")


def flir(order):
    header = b"FFF\0" + bytes(16) + struct.pack(f"{order}III32x", 100, 64, 1)
    directory = struct.pack(f"{order}H10xII12x", 1, 96, 32 + COUNTS.nbytes)
    record = struct.pack(f"{order}HHH26x", 2, 160, 128) + COUNTS.astype(f"{order}u2").tobytes()
    return ((1, b"FLIR\0\1\0\0" + header + directory + record),)


def shows_warmth(data):
    pixels = pictures.decode(data)
    return np.ptp(pixels, axis=2).max() == 0 and np.corrcoef(pixels[..., 0].ravel(), WARMTH.ravel())[0, 1] > 0.97


@pytest.mark.parametrize("palette", PALETTES)
@pytest.mark.parametrize("segments", [dji(), dji(COUNTS[::2, ::2]), flir("<"), flir(">")], ids=range(4))
def test_a_radiometric_still_is_white_hot_in_any_palette(palette, segments):
    assert shows_warmth(with_segments(still_bytes(pixels=PALETTES[palette]), *segments))


@pytest.mark.parametrize("palette", ["WhiteHot", "BlackHot", "IronRed"])
@pytest.mark.parametrize("segments", [(), ((3, b"cut short"),), ((1, b"FLIR\0\1\0\0FFF\0" + b"\xff" * 99),)])
def test_without_counts_the_palettes_name_tells(palette, segments):
    data = still_bytes(pixels=PALETTES[palette], exif={"ImageDescription": palette})
    assert shows_warmth(with_segments(data, *segments))


def test_a_zoomed_still_keeps_its_own_field_of_view():
    wider = np.pad(COUNTS[::2, ::2], ((32, 32), (40, 40)), "mean")
    assert shows_warmth(
        with_segments(still_bytes(pixels=PALETTES["IronRed"], exif={"DigitalZoomRatio": 2}), *dji(wider))
    )


def test_an_ordinary_still_keeps_its_colours():
    assert np.ptp(pictures.decode(still_bytes(pixels=PALETTES["IronRed"])), axis=2).mean() > 50


def test_a_person_is_brighter_than_a_roof_in_a_real_false_colour_still(real_data):
    pixels = pictures.decode(real_data("stills/H20N_DJI_0006_R.JPG").read_bytes())
    assert np.ptp(pixels, axis=2).max() == 0 and pixels[200, 577, 0] > 150 > pixels[330, 300, 0]
