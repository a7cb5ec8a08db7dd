from pathlib import Path

from skycount_core.paths import with_home


def test_a_tilde_is_the_home_folder_unless_it_begins_another_name():
    assert with_home("~/card") == Path.home() / "card"
    assert with_home("~no such user/card") == Path("~no such user/card")
