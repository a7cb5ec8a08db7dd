import pytest

from skycount_edge.sources import open_source
from tests.cameras import write_still


@pytest.fixture
def frame_of(tmp_path):
    def read(options=None, **tags):
        (shot,) = open_source(write_still(tmp_path / "a.jpg", **tags), options)
        return shot.frame

    return read
