import pytest

from tests.ground.estimate.site import Site


@pytest.fixture
def site(make, client):
    return Site(make, client)
