import io
import struct
from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from skycount_core import pictures
from skycount_core.pictures import PictureError


def saved(format_name, orientation=1, mode="RGB"):
    """400 x 240, with a white patch in one corner."""
    pixels = np.random.default_rng(0).integers(90, 110, (240, 400, 3), np.uint8)
    pixels[:80, :80] = 255
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    Image.fromarray(pixels).convert(mode).save(file, format_name, exif=exif)
    return file.getvalue()


@pytest.mark.parametrize("format_name", pictures.FORMATS)
@pytest.mark.parametrize("factor", [0.1, 0.125, 0.25, 0.4, 0.5, 1, 1.5])
def test_any_format_decodes_at_any_factor(format_name, factor):
    pixels = pictures.decode(saved(format_name), factor)
    assert pixels.shape == (round(240 * factor), round(400 * factor), 3)
    assert (pixels.min(2) > 180).mean() == pytest.approx(1 / 15, abs=0.005)


@pytest.mark.parametrize("format_name", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_come_out_upright(format_name, orientation):
    data = saved(format_name, orientation)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))))[::2, ::2, ::-1]
    assert np.abs(pictures.decode(data, 0.5) - upright.astype(int)).mean() < 8


@pytest.mark.parametrize(("format_name", "mode"), [("JPEG", "L"), ("JPEG", "CMYK"), ("PNG", "RGBA"), ("PNG", "P")])
def test_other_colour_modes_become_bgr(format_name, mode):
    assert pictures.decode(saved(format_name, mode=mode), 0.5).shape == (120, 200, 3)


@pytest.mark.parametrize("format_name", pictures.FORMATS)
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.97])
def test_a_cut_file_is_refused(format_name, share):
    data = saved(format_name)
    with pytest.raises(PictureError, match="cut short"):
        pictures.decode(data[: int(len(data) * share)], 0.25)


HEADERS = {
    "clean": lambda data: data,
    "stray bytes": lambda data: data.replace(b"\xff\xdb", b"\0\0\0\xff\xdb", 1),
    "unknown JFIF version": lambda data: data.replace(b"JFIF\0\1", b"JFIF\0\2", 1),
    "scan without a range": lambda data: data.replace(b"\3\x11\0\x3f\0", b"\3\x11\0\0\0", 1),
}


@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize("factor", [0.25, 1])
@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2] + data[-2:],
        lambda data: data[:3000] + data[13_000:],
        lambda data: data[:-2] + data[700:],
    ],
    ids=["cut and closed again", "a hole", "two files run together"],
)
def test_a_jpeg_with_lost_data_is_refused_though_it_ends_properly(damage, factor, header):
    with pytest.raises(PictureError, match="damaged"):
        pictures.decode(damage(HEADERS[header](saved("JPEG"))), factor)


@pytest.mark.parametrize(
    "oddity",
    [
        lambda data: data[:-2] + bytes(40) + data[-2:],
        lambda data: data + bytes(5000),
        *HEADERS.values(),
    ],
    ids=["padding before the end", "padding after it", *HEADERS],
)
def test_what_real_cameras_add_to_a_jpeg_changes_no_pixel(oddity):
    data = saved("JPEG", 6)
    assert np.array_equal(pictures.decode(oddity(data), 0.5), pictures.decode(data, 0.5))


@given(st.integers(0, 300), st.binary(min_size=1, max_size=4), st.sampled_from(pictures.FORMATS))
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_spoilt_header_gives_pixels_or_a_picture_error(at, junk, format_name):
    data = saved(format_name, 6)
    with suppress(PictureError):
        assert pictures.decode(data[:at] + junk + data[at + len(junk) :], 0.5, 10**6).shape[2] == 3


@pytest.mark.parametrize(("height", "refused"), [(10_000, False), (10_001, True)])
def test_the_size_limit_is_read_from_the_header(height, refused):
    data = saved("JPEG").replace(struct.pack(">BHH", 8, 240, 400), struct.pack(">BHH", 8, height, 20_000))
    if refused:
        with pytest.raises(PictureError, match="over the limit of 200 megapixels"):
            pictures.decode(data)
    else:
        assert pictures.open_header(data).size == (20_000, height)


def test_shrinking_averages_fine_detail_and_does_not_alias_it():
    stripes = np.zeros((700, 700, 3), np.uint8)
    stripes[:, ::2] = 200
    assert np.abs(pictures.resize(stripes, 0.143).astype(int) - 100).max() <= 2


def test_black_means_nothing_lit_but_hot_pixels():
    night = np.full((600, 800), 16, np.uint8)
    night[0, 0] = 255
    assert pictures.is_black(night)
    night[98:110, 98:110] = 200
    assert not pictures.is_black(night)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_a_deep_picture_looks_the_same_whatever_its_camera_uses_of_16_bits(suffix, bits):
    plain = pictures.decode(saved("PNG"))
    deep = cv2.imencode(suffix, plain.astype(np.uint16) << (bits - 8))[1].tobytes()
    assert np.array_equal(pictures.decode(deep), plain)


@pytest.mark.parametrize(("coldest", "step", "kind"), [(2900, 1, "u2"), (29_000, 2, "u2"), (-8, 0.1, "f4")])
def test_a_thermal_picture_is_stretched(coldest, step, kind):
    warmth = pictures.decode(saved("PNG"))[..., 0].astype(float)
    pixels = pictures.decode(cv2.imencode(".tif", (coldest + step * warmth).astype(kind))[1].tobytes())
    assert pixels[:70, :70].min() == 255 and pixels[100:].max() < 40


@pytest.mark.parametrize(("level", "noise"), [(0, 0), (60, 15), (4000, 200)])
def test_a_deep_picture_of_a_lens_cap_is_black(level, noise):
    dark = np.random.default_rng(0).normal(level, noise, (480, 640)).clip(0).astype(np.uint16)
    dark[9, 9] = 65_535
    assert pictures.is_black(pictures.decode(cv2.imencode(".png", dark)[1].tobytes()))


@pytest.mark.parametrize(("brightest", "grey", "too_dark"), [(28, False, True), (60, False, False), (28, True, False)])
def test_a_night_picture_is_too_dark_in_spite_of_a_lamp(brightest, grey, too_dark):
    pixels = (
        np.random.default_rng(0)
        .integers(0, brightest, (240, 320, 1 if grey else 3), np.uint8)
        .repeat(3 if grey else 1, 2)
    )
    pixels[:40, :40] = 255
    assert not pictures.is_black(pixels) and pictures.is_too_dark(pixels) == too_dark
