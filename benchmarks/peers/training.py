"""YOLO11n trained from scratch by Ultralytics' own recipe, at the tiles' size.

training.py TILES EPOCHS WORK    leaves the best weights in WORK/run/weights/best.pt
"""

import json
import sys
from pathlib import Path

import yaml
from ultralytics import YOLO

if __name__ == "__main__":
    tiles, epochs, work = Path(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]).absolute()
    listing = yaml.safe_load((tiles / "data.yaml").read_text()) | {"path": str(tiles)}
    (work / "data.yaml").write_text(json.dumps(listing))
    recipe = {"epochs": epochs, "imgsz": 320, "pretrained": False, "plots": False}
    YOLO("yolo11n.yaml").train(data=str(work / "data.yaml"), project=str(work), name="run", **recipe)
