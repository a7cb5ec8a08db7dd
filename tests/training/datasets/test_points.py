import cv2
import numpy as np

from skycount_training.datasets import PointLabels, list_pictures, load_picture


def test_marks_become_squares_and_an_empty_picture_stays(tmp_path):
    for name in ("a.png", "b.png", "unnamed.png"):
        cv2.imwrite(str(tmp_path / name), np.zeros((100, 200, 3), np.uint8))
    (tmp_path / "marks.csv").write_text("file,x,y,species\na.png,50,40,yak\na.png,198,40,Yak\nb.png,,,\n")
    listing = list_pictures(tmp_path, ("train", "val"), PointLabels(tmp_path / "marks.csv", 20))
    boxes = [load_picture(one, listing.species).xyxy_px.round().tolist() for one in listing.splits["train"]]
    assert (listing.species, boxes) == (["yak"], [[[40, 30, 60, 50], [188, 30, 200, 50]], []])
