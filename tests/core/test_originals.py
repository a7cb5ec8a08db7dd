import numpy as np
import pytest

from skycount_core import pictures
from skycount_core.errors import SkycountError
from skycount_core.frames import Frame
from skycount_core.originals import read_original
from skycount_edge.sources import open_source
from tests.cameras import write_clip
from tests.toy_mosaic import planes, small_pieces, write_mosaic
from tests.toy_shots import toy_pixels, write_card


def write(kind, folder, seed):
    folder.mkdir(exist_ok=True)
    if kind == "stills":
        write_card(folder, [0, 1], ("seal",) * (1 + seed))
    elif kind == "mosaic":
        write_mosaic(folder / "map.tif", np.roll(planes(), seed, axis=2))
    else:
        write_clip(folder / f"clip.{kind}", [toy_pixels(seed + index) for index in range(30)])


@pytest.mark.parametrize("kind", ["stills", "mp4", "ts", "mosaic"])
def test_a_frame_is_read_again_as_it_was_screened_and_only_from_the_same_file(kind, tmp_path, monkeypatch):
    small_pieces(monkeypatch)
    write(kind, tmp_path, 0)
    shots = [shot for shot in open_source(tmp_path) if not shot.frame.gap]

    assert len(shots) > 1
    for shot in shots:
        screened = pictures.decode(shot.encoded) if shot.encoded else shot.pixels
        assert np.array_equal(read_original(tmp_path, shot.frame), screened)
    assert read_original(tmp_path, shots[0].frame, 0.5).shape[1] == round(shots[0].frame.camera.width_px / 2)
    write(kind, tmp_path, 1)
    with pytest.raises(SkycountError, match="no longer"):
        read_original(tmp_path, shots[0].frame)


def test_a_name_leads_to_nothing_outside_the_folder(tmp_path):
    write_card(tmp_path / "other", [0])
    (tmp_path / "card").mkdir()
    [shot] = open_source(tmp_path / "other")
    with pytest.raises(SkycountError, match="not there"):
        read_original(tmp_path / "card", Frame(shot.frame.id, "../other/00000.jpg"))
