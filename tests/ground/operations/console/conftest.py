"""All the browser's tests share one served station, and each makes its own survey."""

import pytest

from skycount.workflows.uploads import count_upload
from skycount_ground.base.settings import Settings
from skycount_ground.intake.uploads.counting import counting_uploads
from skycount_ground.operations.opening import open_station
from skycount_ground.operations.serving import serving
from tests import toy_models
from tests.browser import Console, chromium, link_for


@pytest.fixture(scope="package")
def station(tmp_path_factory, toy_verifier):
    folder = tmp_path_factory.mktemp("console")
    with open_station(
        Settings(data_dir=folder, port=0, link_port=0, model=str(toy_verifier), runtime="onnxruntime")
    ) as made:
        yield made


@pytest.fixture(scope="package")
def url(station):
    gate = str(toy_models.write_gate(station.settings.data_dir / "gate.onnx"))

    def counter(station, upload, *others):
        """A taught model, which counts an upload again, has a screener of its own."""
        return count_upload(station, upload, *others, screener=None if upload.counted_for else gate)

    with serving(station) as served, counting_uploads(station, counter):
        yield served.url


@pytest.fixture(scope="package")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def console_of(browser, station, url):
    """`console_of("ann")` is her browser, signed in. The test fails if it logs an error or asks another host."""
    opened = []

    def console_of(name, role="operator", **options):
        opened.append(Console(browser, url, **options))
        opened[-1].sign_in(link_for(station, url, name, role))
        return opened[-1]

    yield console_of
    for console in opened:
        console.close()
    assert [(console.errors, console.strays) for console in opened] == [([], [])] * len(opened)


@pytest.fixture
def colony(make):
    """`colony(n)` is a survey with n animals in one frame, and those animals, the least certain first."""

    def colony(animals):
        survey = make.survey()
        frame = make.frame(make.flight(survey))
        make.window(frame, (0, 0, 4000, 3000))
        spots = [(100 + 180 * (n % 21), 100 + 140 * (n // 21)) for n in range(animals)]
        scores = (0.5 + n / 1000 for n in range(animals))
        return survey, [make.animal(frame, (x, y, x + 75, y + 40), score=next(scores)) for x, y in spots]

    return colony
