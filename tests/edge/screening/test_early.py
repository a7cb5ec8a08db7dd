import threading

import numpy as np
import pytest

from skycount_core import pictures
from skycount_core.frames import Camera, Frame
from skycount_core.pictures import PictureError
from skycount_edge.screening import early
from skycount_edge.sources import Shot

PICTURE = pictures.encode(np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8))


def shot(number, encoded=PICTURE):
    return Shot(Frame(f"{number:032x}", f"{number}.jpg", camera=Camera(64, 48)), encoded)


def offered(shots, done):
    """Each at half size. `done` is set when all but the last have been dealt with."""
    for one in shots:
        if one is shots[-1]:
            done.set()
        yield one, 0.5


@pytest.fixture
def decodes():
    return early.EarlyDecodes()


def test_an_early_still_is_not_decoded_again_unless_at_another_size(decodes):
    done = threading.Event()
    with decodes.filling(offered([shot(1, b"damaged"), shot(2), shot(3), shot(4), shot(5)], done)):
        assert done.wait(10)
        with pytest.raises(PictureError):
            decodes.decode(shot(1, b"damaged"), 0.5)
        assert np.array_equal(decodes.decode(shot(2, encoded=None), 0.5), pictures.decode(PICTURE, 0.5))
        assert decodes.decode(shot(3), 1.0).shape == (48, 64, 3)
    with pytest.raises(PictureError):
        decodes.decode(shot(4, encoded=None), 0.5)


def test_it_stops_at_so_many_pixels(decodes, monkeypatch):
    monkeypatch.setattr(early, "MAX_PIXELS", 24 * 32)
    done = threading.Event()
    with decodes.filling(offered([shot(1), shot(2), shot(3)], done)):
        assert not done.wait(0.5)
