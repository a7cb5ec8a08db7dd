import pytest

from tests.ground.estimates.site import Site


@pytest.fixture
def site(make, client):
    return Site(make, client)
