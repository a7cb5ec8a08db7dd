import json

import cv2
import numpy as np
import pytest

from benchmarks.scorers import PointScores, WindowScores, score_points, score_windows


def write_report(path, **boxes):
    """Pictures of 200 x 100 px. A box is its confidence, left, top, width and height."""
    images = [
        {
            "file": f"{name}.jpg",
            "width": 200,
            "height": 100,
            "detections": [
                {"category": "1", "conf": conf, "bbox": np.divide(xywh, [200, 100] * 2).tolist()} for conf, *xywh in own
            ],
        }
        for name, own in boxes.items()
    ]
    info = {"thresholds": {"seal": 0.5}}
    path.write_text(json.dumps({"info": info, "detection_categories": {"1": "seal"}, "images": images}))
    return path


def test_windows_that_overlap_count_once_and_keep_an_animal_by_its_centre(tmp_path):
    sightings = [{"xyxy": [50, 10, 68, 20]}, {"xyxy": [55, 10, 75, 20]}]
    (tmp_path / "truth.json").write_text(json.dumps({"stills": {"a.jpg": sightings, "b.jpg": []}}))
    report = write_report(tmp_path / "windows.json", a=[(1, 0, 0, 40, 50), (1, 20, 0, 40, 50)], b=[])
    assert score_windows(report, tmp_path) == WindowScores(recall=0.5, area=0.075)


def test_a_mark_is_found_once_and_edges_are_left_out(tmp_path):
    for name in "ab":
        cv2.imwrite(str(tmp_path / f"{name}.jpg"), np.zeros((100, 200, 3), np.uint8))
    marks = [f"a.jpg,{x},50,seal" for x in (2, 50, 100, 150)]
    (tmp_path / "marks.csv").write_text("\n".join(["file,x,y,species", *marks, "b.jpg,,,"]))
    on_edge_mark, right, double, faint = (
        (conf, x, 45, 10, 10) for conf, x in ((1, 0), (0.9, 45), (0.8, 47), (0.3, 95))
    )
    report = write_report(tmp_path / "found.json", a=[double, faint, right, on_edge_mark], b=[(1, 100, 0, 6, 6)])
    scores = score_points(report, tmp_path / "marks.csv", tmp_path, length_px=10)
    assert scores == PointScores(f1=2 / 5, count_error=pytest.approx(-1 / 3), best_f1=4 / 6)
