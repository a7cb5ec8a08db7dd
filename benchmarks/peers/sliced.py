"""YOLO11n as it is usually installed: SAHI on PyTorch, half size, 640 px slices that overlap by 20%.

sliced.py WEIGHTS FLIGHT [--full-size]    prints the CPU seconds, then the seconds, of all but start-up
"""

import sys
import time
from pathlib import Path

import cv2
from sahi import AutoDetectionModel
from sahi.predict import get_sliced_prediction


def main(weights: str, flight: str, size: str = "") -> None:
    reading = cv2.IMREAD_COLOR if size == "--full-size" else cv2.IMREAD_REDUCED_COLOR_2
    model = AutoDetectionModel.from_pretrained(
        "ultralytics", model_path=weights, confidence_threshold=0.25, device="cpu", image_size=640
    )

    def detect(still: Path) -> None:
        picture = cv2.cvtColor(cv2.imread(str(still), reading), cv2.COLOR_BGR2RGB)
        slices = {"slice_height": 640, "slice_width": 640, "overlap_height_ratio": 0.2, "overlap_width_ratio": 0.2}
        get_sliced_prediction(picture, model, **slices, verbose=0)

    stills = sorted(Path(flight).glob("*.JPG"))
    detect(stills[0])
    started_cpu, started = time.process_time(), time.perf_counter()
    for still in stills:
        detect(still)
    print(time.process_time() - started_cpu, time.perf_counter() - started)


if __name__ == "__main__":
    main(*sys.argv[1:])
