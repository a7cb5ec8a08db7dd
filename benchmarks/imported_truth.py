"""A colony's truth, imported: its points as a person's count, and its boxes as another model's."""

import json
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from benchmarks.harness import Figure, flight, scratch, skycount
from benchmarks.truth import _shown, match


def measure(seed: int) -> Iterator[Figure]:
    stills = flight("colony", seed)
    with scratch() as data_dir:
        survey_id = skycount("count", stills, "--data-dir", data_dir, "--json").json()["survey_id"]
        yield from imported(stills, data_dir, survey_id)


def imported(stills: Path, data_dir: Path, survey_id: str) -> Iterator[Figure]:
    station, before = ("--data-dir", data_dir, "--json"), match(stills, data_dir, survey_id)
    points, boxes = _write_truth(stills, data_dir)
    skycount("import", points, "--kind", "points", "--yes", *station)
    found, after = skycount("compare", *station).json(), match(stills, data_dir, survey_id)
    yield Figure("points: change in the machine's count", after.counted - before.counted, "", 0, 0)
    note = f"{found['person']} for {before.true}"
    yield Figure("points: error of the person's count", 100 * (found["person"] / before.true - 1), "%", -1, 1, note)
    note = f"{before.missed} by the truth; {found['machine_alone']} by the machine alone, for {before.false} false"
    yield Figure("points: misses listed", len(found["person_finds"]), "", note=note)
    truth = json.loads((stills / "truth.json").read_text())["stills"]
    listed = {number for one in found["person_finds"] for number in _shown(one["xyxy_px"], truth[one["frame"]])}
    yield Figure("points: listed, but not missed", len(listed & before.found), "", at_most=0)

    run = skycount("import", boxes, "--kind", "boxes", "--yes", *station)
    after = match(stills, data_dir, survey_id)
    note = f"{after.counted} for {after.true}: {after.missed} missed, {after.false} false; {run.seconds:.1f} s"
    yield Figure("boxes: error of the total", 100 * (after.counted / after.true - 1), "%", -1, 1, note)


def _write_truth(stills: Path, folder: Path) -> tuple[Path, Path]:
    truth = json.loads((stills / "truth.json").read_text())
    numbers = {name: str(number) for number, name in enumerate(truth["counts"], 1)}
    rows, images = ["file,x,y,species"], []
    for still, sightings in truth["stills"].items():
        with Image.open(stills / still) as picture:
            width, height = picture.size
        detections = []
        for one in sightings:
            (x1, y1, x2, y2), species = one["xyxy"], truth["animals"][str(one["animal"])]["species"]
            rows.append(f"{still},{(x1 + x2) / 2:.1f},{(y1 + y2) / 2:.1f},{species}")
            box = [x1 / width, y1 / height, (x2 - x1) / width, (y2 - y1) / height]
            detections.append({"category": numbers[species], "conf": 1.0, "bbox": box})
        rows += [f"{still},,,"] * (not sightings)
        images.append({"file": still, "detections": detections})
    points, boxes = folder / "points.csv", folder / "boxes.json"
    points.write_text("\n".join(rows))
    boxes.write_text(json.dumps({"images": images, "detection_categories": {n: name for name, n in numbers.items()}}))
    return points, boxes
