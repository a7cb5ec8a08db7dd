from concurrent.futures import ThreadPoolExecutor

import pytest

from skycount_ground.base.store.packed import MAX_PACKED_BYTES, PACK_FILE, PICTURES_PER_READ, PackedPictures
from skycount_ground.base.store.pictures import FolderPictures, picture_key


@pytest.fixture(params=[FolderPictures, PackedPictures])
def pictures(request, tmp_path):
    return request.param(tmp_path / "pictures")


def test_pictures_are_kept_once_by_content_until_their_group_goes(pictures):
    contents = [b"", b"small", bytes(MAX_PACKED_BYTES + 1), b"small"]
    keys = pictures.put_many("a", contents)
    other = pictures.put("b", b"small")

    assert pictures.put_many("a", contents) == keys
    assert [pictures.get(key) for key in keys] == contents
    assert sorted(pictures.keys()) == sorted({*keys, other})
    pictures.delete_group("a")
    assert pictures.keys() == [other]
    for key in (keys[1], picture_key("b", b"never stored")):
        with pytest.raises(FileNotFoundError):
            pictures.get(key)


def test_many_pictures_are_read_in_the_order_asked_with_none_for_one_that_is_missing(pictures):
    contents = [b"", bytes(MAX_PACKED_BYTES + 1), *(b"%d" % number for number in range(2 * PICTURES_PER_READ))]
    keys = [*pictures.put_many("a", contents), pictures.put("b", b"other"), picture_key("c", b"never stored")]

    assert list(pictures.get_each([])) == []
    assert list(pictures.get_each([*keys, keys[2], keys[2]])) == [*contents, b"other", None, b"0", b"0"]


def test_writers_and_readers_work_side_by_side(pictures):
    contents = [bytes([number % 10]) * 5000 for number in range(30)]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda content: pictures.get(pictures.put("a", content)), contents)) == contents


def test_a_pack_left_empty_by_a_crash_holds_nothing(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / PACK_FILE).touch()
    pictures = PackedPictures(tmp_path)

    assert pictures.keys() == []
    assert pictures.get(pictures.put("a", b"picture")) == b"picture"
