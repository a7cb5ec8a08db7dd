import io
import re
import zipfile

from skycount_ground.publishing.exports.formats import FORMATS
from skycount_ground.surveys.blur import survey_blur
from tests.ground.estimates.site import Site

POSITION = re.compile(r"\b(?:53\.[45]|8\.[01])\d*")


def text_of(response):
    assert response.is_success, response.text
    if not response.content.startswith(b"PK"):
        return response.text
    with zipfile.ZipFile(io.BytesIO(response.content)) as archive:
        return "".join(archive.read(name).decode(errors="replace") for name in archive.namelist())


def test_a_site_on_the_corner_of_four_cells_is_given_one_everywhere_and_files_say_so(make, client, client_as):
    site, viewer = Site(make, client), client_as("viewer")
    frame, animals = site.frame(30, 20, seals=[(-35, -25), (-35, 5), (5, -25), (5, 5)])
    other, _ = site.frame(-30, -20, seals=[(-9, -9)])
    assert len({(one.lat // 0.1, one.lon // 0.1) for one in animals}) == 4

    paths = [f"{site.url}/{path}" for path in ("animals", "frames", "map", "report")]
    paths += [f"/frames/{one.id}" for one in (frame, other)] + [f"/animals/{one.id}" for one in animals]
    for path in paths:
        text = text_of(viewer.get(path))
        text = re.search("near [^<]*", text)[0] if path.endswith("report") else text
        assert set(POSITION.findall(text)) == {"53.55", "8.15"}, path
    for name in FORMATS.keys() - {"yolo"}:
        text = text_of(viewer.get(f"{site.url}/export/{name}"))
        found = set(map(float, POSITION.findall(text)))
        assert not found or (found == {53.55, 8.15} and "blurred" in text.lower()), name
    [cell] = viewer.get(f"{site.url}/density").json()["features"]
    assert cell["properties"]["count"] == 5


def test_the_cell_stays_as_the_survey_grows(make, station):
    survey = make.survey()
    make.frame(make.flight(survey), 30, 20)
    make.frame(make.flight(survey), -3000, -2000, name="0000.jpg")
    with station.read() as session:
        assert survey_blur(session, survey.id).cell == (53.55, 8.15)
