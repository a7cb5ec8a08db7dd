"""The benchmarks' flights and mosaics show what their truth says that they show."""

import json

import numpy as np
import pytest
import rasterio
import shapely
from pyproj import Transformer

from benchmarks.patchwork.flight import Plan, write_flight
from benchmarks.patchwork.ground import Patchwork
from benchmarks.patchwork.mosaic import write_mosaic
from skycount_core.geometry import LocalPlane, pixel_to_lat_lon
from skycount_core.pictures import decode
from skycount_edge.sources import open_source
from skycount_training.datasets import Tile

SPECIES = ("blue", "green", "red")  # in the order of a picture's channels


def tile(*kinds, side_px=320, level=100):
    picture, boxes = np.full((side_px, side_px, 3), level, np.uint8), []
    for left, kind in zip(range(20, side_px, 60), kinds, strict=False):
        picture[40:52, left : left + 20] = 220 * np.eye(3)[kind]
        boxes.append([left, 40, left + 20, 52])
    return Tile("", picture, np.array(boxes, np.float32).reshape(-1, 4), np.array(kinds, np.int64), "")


TILES = [tile(), *(tile(number % 3, 2, side_px=250) for number in range(30))]


def test_no_herd_is_laid_twice_and_padding_is_not_ground():
    ground = Patchwork([*TILES, tile(level=255), tile(0, level=0)], np.ones((8, 8), bool), np.random.default_rng(0))
    assert np.bincount(ground.species).tolist() == [10, 10, 40]
    assert {ground.cell(row, column)[0, 0, 0] for row, column in np.ndindex(8, 8)} == {100}


def test_stills_show_their_animals_where_the_truth_and_roughly_where_their_tags_say(tmp_path):
    write_flight(Plan(2, 2, 18, 48, 0.15, reversed_line=1), SPECIES, TILES, tmp_path, seed=0)
    truth, off_m = json.loads((tmp_path / "truth.json").read_text()), []
    for shot in open_source(str(tmp_path)):
        pixels, sightings = decode(shot.encoded), truth["stills"][shot.frame.name]
        animals = [truth["animals"][str(one["animal"])] for one in sightings]
        centres_px = np.reshape([one["xyxy"] for one in sightings], (-1, 2, 2)).mean(1)
        seen = pixels[tuple(centres_px.astype(int).T[::-1])]
        assert [SPECIES[kind] for kind in seen.argmax(1)] == [one["species"] for one in animals]
        assert pixels.shape == (3000, 4000, 3) and np.ptp(seen, axis=1).min() > 150
        coloured_px = (np.ptp(pixels[::4, ::4], axis=2) > 110).sum() * 16
        assert coloured_px / (40 * 24) == pytest.approx(len(sightings), abs=1)
        plane = LocalPlane.around(true := [one["lat_lon"] for one in animals])
        by_tags = pixel_to_lat_lon(shot.frame.pose, shot.frame.camera, centres_px)
        off_m.append(np.hypot(*(plane.to_metres(by_tags) - plane.to_metres(true)).T).mean())
    assert 0.5 < min(off_m[:2]) <= max(off_m[:2]) < 8 and min(off_m[2:]) > 20
    assert sum(truth["counts"].values()) == len(truth["animals"]) < sum(map(len, truth["stills"].values()))


def test_a_mosaic_shows_each_animal_at_its_position_and_in_its_half(tmp_path):
    write_mosaic(SPECIES, TILES, tmp_path, seed=0, side_m=75, cm_per_px=8)
    truth = json.loads((tmp_path / "truth.json").read_text())
    lat, lon = np.transpose([one["lat_lon"] for one in truth["animals"]])
    with rasterio.open(tmp_path / "mosaic.tif") as file:
        spots = zip(*Transformer.from_crs("EPSG:4326", file.crs).transform(lat, lon), strict=True)
        seen = np.array(list(file.sample(spots, indexes=[3, 2, 1])))
        assert (file.dataset_mask() > 0).sum() * 0.08**2 == pytest.approx(truth["area_m2"])
    assert [SPECIES[kind] for kind in seen.argmax(1)] == [one["species"] for one in truth["animals"]]
    assert np.ptp(seen, axis=1).min() > 150
    for half in json.loads((tmp_path / "halves.geojson").read_text())["features"]:
        inside = shapely.contains_xy(shapely.geometry.shape(half["geometry"]), lon, lat)
        assert inside.sum() == truth["halves"][half["properties"]["name"]]
