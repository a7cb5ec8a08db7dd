import os
import sys
from importlib.util import find_spec

import pytest
from hypothesis import settings

import benchmarks.real_data
from tests.servers import lacking

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

collect_ignore = [] if find_spec("torch") else ["training"]  # it has no wheels for Intel Macs


def pytest_configure(config):
    os.environ["SKYCOUNT_CACHE_DIR"] = str(config.rootpath / "build/cache")
    config.addinivalue_line("markers", "linux: needs Linux's signals, permissions, links or /proc")


def pytest_runtest_setup(item):
    if item.get_closest_marker("linux") and sys.platform != "linux":
        pytest.skip("it needs Linux")


@pytest.fixture(scope="session")
def real_data():
    """Gives the path of a part of the real data, such as `tiles`."""

    def find(part):
        try:
            return benchmarks.real_data.real_data(part)
        except benchmarks.real_data.MissingDataError as error:
            return lacking(str(error))

    return find
