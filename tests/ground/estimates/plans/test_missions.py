import io
import json
import re
import zipfile
from dataclasses import replace
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
import rasterio
import shapely

from skycount_core.geometry import LocalPlane
from skycount_ground.base.errors import StationError
from skycount_ground.estimates.plans.aircraft import AIRCRAFT, MissionFormat, find_aircraft
from skycount_ground.estimates.plans.design import Request, design_survey
from skycount_ground.estimates.plans.files import mission_files
from skycount_ground.estimates.plans.missions import Flying, plan_missions
from skycount_ground.estimates.plans.summary import summarise_plan
from skycount_ground.geometry.terrain.elevations import read_terrain
from skycount_ground.surveys.areas.reading import read_area
from tests.ground.estimates.site import geojson, rectangle
from tests.ground.making import CAMERA

PLANE = LocalPlane(56.0, -3.0)
HILL = design_survey(
    read_area(geojson(rectangle(-400, -300, 400, 300, "Hill", PLANE))), Request(CAMERA, 4.0, height_m=50)
)
MOOR = design_survey(read_area(geojson(rectangle(0, 0, 5000, 1000, "Moor & <bog>", PLANE))), Request(CAMERA, 4.0))

# What DJI's documentation requires.
CONFIG = "flyToWaylineMode finishAction exitOnRCLost executeRCLostAction takeOffSecurityHeight globalTransitionalSpeed"
TEMPLATE = "templateId waylineCoordinateSysParam autoFlightSpeed globalHeight gimbalPitchMode globalWaypointTurnMode"
WAYPOINT = "Point index executeHeight waypointSpeed waypointHeadingParam waypointTurnParam"


def hill_m(east_north_m):
    return 20 + 100 * np.exp(-np.sum(np.square(east_north_m), axis=-1) / (2 * 90**2))


@pytest.fixture(scope="module")
def terrain():
    transform = rasterio.Affine(4e-5, 0, -3.01, 0, -4e-5, 56.005)
    lon, lat = np.meshgrid(-3.01 + 4e-5 * (np.arange(500) + 0.5), 56.005 - 4e-5 * (np.arange(250) + 0.5))
    with rasterio.MemoryFile() as file:
        with file.open("GTiff", 500, 250, 1, "EPSG:4326", transform, "float32") as raster:
            raster.write(hill_m(PLANE.to_metres(np.stack([lat, lon], -1))), 1)
        return read_terrain(file.read())


def written(plan, name, **choices):
    flying = Flying(AIRCRAFT[name], **choices)
    return mission_files(plan, flying.aircraft, plan_missions(plan, flying), "Plan")


def documents(kmz):
    with zipfile.ZipFile(io.BytesIO(kmz)) as archive:
        assert sorted(name for name in archive.namelist() if name[-1] != "/") == [
            "wpmz/template.kml",
            "wpmz/waylines.wpml",
        ]
        return [ElementTree.fromstring(archive.read(f"wpmz/{name}"))[0] for name in ("template.kml", "waylines.wpml")]


def text(element, *path):
    return element.findtext("/".join(f"{{*}}{name}" for name in path))


def children(element):
    return {child.tag.partition("}")[2] for child in element}


def track(kmz):
    """East, north and height of each waypoint."""
    marks = documents(kmz)[1].findall(".//{*}Placemark")
    lon_lat = np.array([text(mark, "Point", "coordinates").split(",") for mark in marks], float)
    return np.column_stack([PLANE.to_metres(lon_lat[:, ::-1]), [float(text(mark, "executeHeight")) for mark in marks]])


def actions(kmz, kind):
    """The first and last waypoint, the trigger and its parameter of each."""
    return [
        (
            *(int(text(group, f"actionGroup{end}Index")) for end in ("Start", "End")),
            *(text(group, "actionTrigger", f"actionTrigger{part}") for part in ("Type", "Param")),
        )
        for group in documents(kmz)[1].iterfind(".//{*}actionGroup")
        if text(group, "action", "actionActuatorFunc") == kind
    ]


def photos_m(kmz):
    points = track(kmz)[:, :2]
    for first, last, trigger, step_m in actions(kmz, "takePhoto"):
        if trigger == "reachPoint":
            yield points[first]
        else:
            line = shapely.LineString(points[first : last + 1])
            yield from shapely.get_coordinates(line.interpolate(np.arange(0, line.length, float(step_m))))


@pytest.mark.parametrize(
    ("name", "codes"), [("mavic-3e", "77 0 66"), ("mavic-3t", "77 1 67"), ("m30", "67 0 52"), ("m350", "89 0 42")]
)
def test_an_enterprise_mission_has_every_required_field(name, codes):
    [(ending, kmz)] = written(HILL, name, battery_minutes=60).items()
    template, waylines = documents(kmz)
    assert ending == ".kmz" and template[0].tag.startswith("{http://www.dji.com/wpmz/1.0.2}")
    for config in (template.find("{*}missionConfig"), waylines.find("{*}missionConfig")):
        assert children(config) >= {*CONFIG.split()} and float(text(config, "globalTransitionalSpeed")) <= 15
        found = [text(config, "*", f"{code}EnumValue") for code in ("drone", "droneSub", "payload")]
        assert found == codes.split()
    assert text(waylines, "missionConfig", "globalRTHHeight") == "50"
    assert text(template, "Folder", "templateType") == "waypoint"
    assert children(template.find("{*}Folder")) >= {*TEMPLATE.split()}
    assert children(waylines.find("{*}Folder")) >= {"templateId", "waylineId", "autoFlightSpeed"}
    assert text(waylines, "Folder", "executeHeightMode") == "relativeToStartPoint"
    marks = waylines.findall(".//{*}Placemark")
    assert all(children(mark) >= {*WAYPOINT.split()} for mark in marks)
    assert [int(text(mark, "index")) for mark in marks] == list(range(len(template.findall(".//{*}Placemark"))))
    assert actions(kmz, "gimbalRotate") == [(0, 0, "reachPoint", None)]
    assert waylines.findtext(".//{*}gimbalPitchRotateAngle") == "-90"
    assert [trigger for *_, trigger, _ in actions(kmz, "takePhoto")].count("multipleDistance") == len(HILL.lines_m)


def test_the_waylines_are_laid_out_as_those_of_a_real_mission(real_data):
    def layouts(element, path=()):
        """Each element's path, with its children in order."""
        path = (*path, element.tag.partition("}")[2])
        yield path, list(dict.fromkeys(child.tag.partition("}")[2] for child in element))
        for child in element:
            yield from layouts(child, path)

    real = list(layouts(documents(real_data("plans/mapping3d.kmz").read_bytes())[1]))
    for path, names in layouts(documents(written(HILL, "m30t", battery_minutes=60)[".kmz"])[1]):
        assert any([name for name in theirs if name in names] == names for at, theirs in real if at == path), path


@pytest.mark.parametrize("name", ["mavic-3e", "dji-fly"])
@pytest.mark.parametrize("minutes", [9, 25])
def test_the_batteries_together_photograph_every_line(name, minutes):
    plan = replace(MOOR, strata=[replace(MOOR.strata[0], lines_m=MOOR.lines_m[:3] / (1 + (minutes == 9)))])
    plan = replace(plan, request=replace(plan.request, speed_m_s=4.0 if minutes == 9 else 8.0))
    flying = Flying(AIRCRAFT[name], minutes)
    missions = plan_missions(plan, flying)
    files = mission_files(plan, flying.aircraft, missions, "")
    assert list(files) == [f"-{number}.kmz" for number in range(1, len(missions) + 1)]
    for kmz in files.values():
        points = track(kmz)[:, :2]
        assert shapely.LineString([*points, points[0]]).length / plan.request.speed_m_s < 60 * minutes
        assert len(points) <= 200
    photos = shapely.multipoints([photo for kmz in files.values() for photo in photos_m(kmz)])
    lines = shapely.multilinestrings(PLANE.to_metres(plan.area.plane.to_lat_lon(plan.lines_m)))
    assert shapely.hausdorff_distance(lines.segmentize(3), photos) < 0.51 * plan.trigger_m + 3


def test_each_dji_fly_mission_points_the_gimbal_down_and_then_shoots_at_waypoints_alone():
    missions = written(HILL, "dji-fly").values()
    assert len(missions) > 1
    for kmz in missions:
        waylines = documents(kmz)[1]
        assert actions(kmz, "gimbalRotate") == [(0, 0, "reachPoint", None)]
        assert waylines.findtext(".//{*}actionActuatorFunc") == "gimbalRotate"
        for angle in "gimbalPitchRotateAngle", "waypointGimbalPitchAngle":
            assert {one.text for one in waylines.iterfind(f".//{{*}}{angle}")} == {"-90"}
        assert {trigger for *_, trigger, _ in actions(kmz, "takePhoto")} == {"reachPoint"}
        assert text(documents(kmz)[1], "missionConfig", "droneInfo", "droneEnumValue") == "68"


@pytest.mark.parametrize("name", ["mavic-3e", "dji-fly"])
@pytest.mark.parametrize("take_off_m", [None, (0, 0), (-450, 0)])
def test_over_a_hill_the_height_stays_within_a_tenth(terrain, name, take_off_m):
    take_off = take_off_m and tuple(PLANE.to_lat_lon(take_off_m))
    for kmz in written(HILL, name, terrain=terrain, take_off=take_off).values():
        points = track(kmz)
        home_m = take_off_m or points[0, :2]
        flown = np.concatenate([np.linspace(*leg, 50) for leg in pairwise(points)])
        assert flown[:, 2] + hill_m(home_m) - hill_m(flown[:, :2]) == pytest.approx(50, rel=0.06)
        if height := text(documents(kmz)[1], "missionConfig", "globalRTHHeight"):
            assert float(height) + hill_m(home_m) > hill_m(np.linspace(home_m, points[:, :2])).max() + 45


def heights_and_speeds(name, terrain):
    """East, north, height and the onward speed at each waypoint, as its file gives them."""
    content = next(iter(written(HILL, name, terrain=terrain, battery_minutes=90).values()))
    if name != "px4":
        template, waylines = (one.findall(".//{*}Placemark") for one in documents(content))
        speeds = [text(mark, "waypointSpeed") for mark in waylines]
        shown = ["8" if text(mark, "useGlobalSpeed") == "1" else text(mark, "waypointSpeed") for mark in template]
        assert shown == speeds
        return np.column_stack([track(content), np.array(speeds, float)])
    rows = [[0, 0, 0, None]]
    for item in json.loads(content)["mission"]["items"]:
        if item["command"] == 16:
            rows.append([*PLANE.to_metres(item["params"][4:6]), item["params"][6], rows[-1][3]])
        elif item["command"] == 178:
            rows[-1][3] = item["params"][1]
    return np.array(rows[1:-1])  # the last rises on the spot, to return


@pytest.mark.parametrize("name", ["mavic-3e", "px4"])
def test_the_aircraft_slows_on_slopes_alone_and_as_much_as_its_climb_needs(terrain, name):
    points = heights_and_speeds(name, terrain)
    steps, speeds_m_s = np.diff(points, axis=0), points[:-1, 3]
    climbs_m_s = np.abs(steps[:, 2]) / np.hypot(*steps[:, :2].T) * speeds_m_s
    assert (speeds_m_s.max(), climbs_m_s.max()) == pytest.approx((8, 3), abs=0.02)
    assert climbs_m_s[speeds_m_s < 8] == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize(
    ("factor", "assumed", "words"),
    [
        (0.1, False, []),
        (0.1, True, ["put the take-off point 2 m high"]),
        (1, False, ["slopes by up to 3[0-4]°.* as little as 4.. m/s"]),
        (8, False, ["as little as 1 m/s", r"must still climb or descend at 5\.. m/s"]),
    ],
)
def test_a_plan_warns_of_steep_ground_and_of_an_assumed_unit(terrain, factor, assumed, words):
    terrain = replace(terrain, cells_m=terrain.cells_m * factor, unit_assumed=assumed)
    flying = Flying(AIRCRAFT["px4"], take_off=tuple(PLANE.to_lat_lon((-450, 0))), terrain=terrain)
    warnings = summarise_plan(HILL, flying, plan_missions(HILL, flying), None, 5).warnings
    warnings = [one for one in warnings if "ground" in one or "terrain" in one]
    assert len(warnings) == len(words) and all(map(re.search, words, warnings))


def test_ground_that_the_terrain_lacks_is_not_flown_over(terrain):
    with pytest.raises(StationError, match="no elevation at latitude 56"):
        written(MOOR, "mavic-3e", terrain=terrain)


@pytest.mark.parametrize("name", ["px4", "m300", "dji-fly"])
def test_every_file_gives_back_the_whole_area_and_its_lines(name):
    plan = design_survey(MOOR.area, replace(MOOR.request, coverage=0.2))
    for content in written(plan, name).values():
        area = read_area(content)
        assert area.strata_m()["Moor & <bog>"].area == pytest.approx(5e6, rel=1e-3)
        assert [line.path.length for line in area.lines] == pytest.approx([one.path.length for one in plan.area.lines])
        assert {line.stratum for line in area.lines} == {"Moor & <bog>"}


def test_a_qgroundcontrol_mission_shoots_on_the_lines_alone():
    plan = design_survey(HILL.area, Request(CAMERA, 4.0, coverage=0.5))
    items = json.loads(written(plan, "ardupilot")[".plan"])["mission"]["items"]
    assert [item["command"] for item in items] == [22, 178, *[16, 16, 206, 16, 206, 16] * len(plan.lines_m), 20]
    assert [item["params"][0] for item in items if item["command"] == 206][:2] == [27, 0]
    lat, lon, height_m = items[3]["params"][4:]
    assert (*plan.area.plane.to_metres([lat, lon]), height_m) == pytest.approx((*plan.lines_m[0, 0], 75), abs=0.01)


@pytest.mark.parametrize(("name", "firmware"), [("ardupilot", 3), ("px4", 12)])
def test_a_qgroundcontrol_mission_names_its_autopilot_and_has_no_long_leg(name, firmware):
    mission = json.loads(written(MOOR, name, take_off=tuple(PLANE.to_lat_lon((-3000, 0))))[".plan"])["mission"]
    points_m = PLANE.to_metres([item["params"][4:6] for item in mission["items"] if item["command"] in (16, 22)])
    assert mission["firmwareType"] == firmware and points_m[0] == pytest.approx((-3000, 0), abs=0.1)
    assert np.linalg.norm(np.diff(points_m, axis=0), axis=1).max() < 900


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"take_off": (-3.0, 56.0)}, "latitude first"),
        ({"take_off": (56.1, -3.0)}, "does not reach"),
        ({"battery_minutes": 0}, "from 3 to 600"),
    ],
)
def test_missions_that_cannot_be_flown_are_refused(choices, cause):
    with pytest.raises(StationError, match=cause):
        written(HILL, "m30", **choices)


def test_the_camera_suggests_the_aircraft():
    found = [find_aircraft(None, MissionFormat.DJI, camera) for camera in (None, "Mini 4 Pro", "mavic-3t-thermal")]
    assert found == [AIRCRAFT["mavic-3e"], AIRCRAFT["dji-fly"], AIRCRAFT["mavic-3t"]]
    with pytest.raises(StationError, match="in the format qgroundcontrol"):
        find_aircraft("PX4", MissionFormat.DJI, None)
