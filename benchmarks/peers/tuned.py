"""YOLO11n tuned for speed as a screener: INT8 on OpenVINO, the whole still at half size, decoded ahead in a thread.

tuned.py WEIGHTS TILES CACHE FLIGHT OUT    writes a window round each box, and the seconds of all but start-up
"""

import json
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from ultralytics import YOLO

INPUT_HW = (1504, 2016)  # half of a 4000 x 3000 still, rounded up to the network's stride
MARGIN_PX = 24  # at that size
CALIBRATION_STEP = 8


def quantised(weights: Path, tiles: Path, cache: Path) -> Path:
    """Ultralytics writes beside the weights and the labels, so it is given copies of both."""
    model = cache / f"{weights.stem}_int8_openvino_model"
    if not (model / "metadata.yaml").exists():
        for part in ("images", "labels"):
            shutil.copytree(tiles / part / "val", cache / part, copy_function=shutil.copyfile, dirs_exist_ok=True)
            (cache / part).chmod(0o755)
        peer = YOLO(shutil.copyfile(weights, cache / weights.name))
        (cache / "some.txt").write_text("\n".join(map(str, sorted((cache / "images").iterdir())[::CALIBRATION_STEP])))
        listing = {"path": str(cache), "train": "some.txt", "val": "some.txt", "names": list(peer.names.values())}
        (cache / "data.yaml").write_text(json.dumps(listing))
        peer.export(format="openvino", int8=True, imgsz=INPUT_HW, data=str(cache / "data.yaml"))
    return model


def screen(model: Path, stills: list[Path]) -> dict[str, object]:
    """In MegaDetector's format, as `skycount screen` writes it."""
    detect = partial(YOLO(model, task="detect"), imgsz=INPUT_HW, conf=0.1, max_det=3000, verbose=False)
    detect(np.zeros((*INPUT_HW, 3), np.uint8))
    started = time.perf_counter()
    with ThreadPoolExecutor(1) as decoder:
        decoded = decoder.map(lambda still: cv2.imread(str(still), cv2.IMREAD_REDUCED_COLOR_2), stills)
        found = [detect(picture)[0].boxes for picture in decoded]
    info = {"seconds": time.perf_counter() - started}
    images = []
    for still, boxes in zip(stills, found, strict=True):
        height, width = boxes.orig_shape
        corners = (boxes.xyxy.numpy().reshape(-1, 2, 2) + np.array([[-MARGIN_PX], [MARGIN_PX]])) / [width, height]
        xywh = np.diff(corners.clip(0, 1), axis=1, prepend=0).reshape(-1, 4)
        windows = [{"conf": conf, "bbox": box} for conf, box in zip(boxes.conf.tolist(), xywh.tolist(), strict=True)]
        images.append({"file": still.name, "width": 2 * width, "height": 2 * height, "detections": windows})
    return {"info": info, "images": images}


if __name__ == "__main__":
    weights, tiles, cache, flight, out = (Path(word).absolute() for word in sys.argv[1:])
    out.write_text(json.dumps(screen(quantised(weights, tiles, cache), sorted(flight.glob("*.JPG")))))
