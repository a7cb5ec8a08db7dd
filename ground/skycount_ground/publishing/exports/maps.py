"""GeoJSON and KML: the animals, and unless positions are blurred, the strata, the searched ground and its gaps."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from skycount_ground.geometry.effort.summary import effort_geojson
from skycount_ground.publishing.source import Source
from skycount_ground.surveys.areas.kml import kml_lines


def write_geojson(source: Source, path: Path) -> None:
    about = {"type": "FeatureCollection", "name": source.survey.name, "provisional": source.estimate.provisional}
    about["blurred"] = source.blurred
    with path.open("w", encoding="utf-8") as file:
        file.write(f'{json.dumps(about)[:-1]}, "features": ')
        write_json_list(file, _features(source))
        file.write("}\n")


def write_kml(source: Source, path: Path) -> None:
    name = source.survey.name + " (provisional)" * source.estimate.provisional + " (positions blurred)" * source.blurred
    with path.open("w", encoding="utf-8") as file:
        file.writelines(kml_lines(name, _features(source)))


def write_json_list(file: IO[str], items: Iterable[Any]) -> None:
    """One item a line, without holding them all."""
    file.write("[")
    file.writelines(f"{',' * (number > 0)}\n{json.dumps(item)}" for number, item in enumerate(items))
    file.write("\n]")


def _features(source: Source) -> Iterator[dict[str, Any]]:
    ground = source.inventory.ground
    if not source.blurred:
        for feature in ground.area.to_geojson()["features"] if ground.area else []:
            feature["properties"]["kind"] = "planned" if "line" in feature["properties"] else "stratum"
            yield feature
        yield from effort_geojson(ground)["features"]
    for animal in source.animals():
        point = None if animal.lat is None else {"type": "Point", "coordinates": [animal.lon, animal.lat]}
        properties = {"species": animal.species, "kind": "animal", **vars(animal)}
        del properties["lat"], properties["lon"]
        yield {
            "type": "Feature",
            "geometry": point,
            "properties": properties | {"time": animal.time and animal.time.isoformat()},
        }
