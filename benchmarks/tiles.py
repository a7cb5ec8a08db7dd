"""`detect` with the shipped detectors on the test tiles and at the new site, by COCO's method."""

from collections.abc import Iterator

from benchmarks.harness import Figure, scratch, skycount
from benchmarks.real_data import real_data
from benchmarks.scorers import score_boxes
from skycount_training.evaluate.metrics import Scores

TARGETS = {"verifier": (0.915, 0.52, 0.65, 0.05), "ff-yolov10": (None, None, None, None)}


def measure(seed: int) -> Iterator[Figure]:
    for model, (map50, map50_95, new_site, false) in TARGETS.items():
        test, reef = _scores(model, "test"), _scores(model, "newsite")
        yield Figure(f"{model}: test mAP50", test.map50, at_least=map50)
        yield Figure(f"{model}: test mAP50-95", test.map50_95, at_least=map50_95)
        yield Figure(f"{model}: new-site AP50", reef.map50, at_least=new_site)
        yield Figure(f"{model}: false boxes per empty tile", test.false_per_empty_tile, at_most=false)


def _scores(model: str, split: str) -> Scores:
    with scratch() as work:
        skycount("detect", real_data(f"tiles/images/{split}"), "--scale", 1, "--model", model, "--out", work / "a.json")
        return score_boxes(work / "a.json", real_data("tiles"), split)
