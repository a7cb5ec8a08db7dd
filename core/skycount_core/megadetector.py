"""MegaDetector's batch output format, version 1.4, which Timelapse, AddaxAI and other review tools read."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np

from skycount_core.detections import Detections
from skycount_core.errors import SkycountError
from skycount_core.frames import Frame, split_name

FORMAT_VERSION = "1.4"


class MegaDetectorWriter:
    """Stills go straight to the file, so any number take the same memory. Videos and `info` go last."""

    def __init__(self, file: IO[str]) -> None:
        self.info: dict[str, Any] = {"format_version": FORMAT_VERSION}
        self._file, self._separator = file, "\n"
        self._videos: dict[str, dict[str, Any]] = {}
        self._video_gaps: dict[str, list[dict[str, Any]]] = {}

    def add(self, frame: Frame, found: Detections) -> None:
        """Boxes are in frame pixels. A gap is written as a failure, never as a picture with nothing in it."""
        file, offset_s = split_name(frame.name)
        image = _image(frame, found)
        if offset_s is not None and "failure" in image:
            self._video_gaps.setdefault(file, []).append(image)
        elif frame.frame_number is not None:
            about = {"file": file, "frame_rate": frame.frame_rate}
            video = self._videos.setdefault(file, image | about | {"frames_processed": [], "detections": []})
            video["frames_processed"].append(frame.frame_number)
            video["detections"] += [{**one, "frame_number": frame.frame_number} for one in image["detections"]]
        else:
            self._write(image)

    def write_videos(self) -> None:
        """One entry for each file, as the format has it. A video of which nothing was read has only its gaps."""
        for name, video in sorted(self._videos.items()):
            video["frames_processed"].sort()
            video["detections"].sort(key=lambda one: one["frame_number"])
            if gaps := self._video_gaps.pop(name, None):
                video["gaps"] = {gap["file"]: gap["failure"] for gap in gaps}
            self._write(video)
        for failed in chain(*self._video_gaps.values()):
            self._write(failed)

    def _write(self, image: dict[str, Any]) -> None:
        self._file.write(self._separator + json.dumps(image))
        self._separator = ",\n"


def _image(frame: Frame, found: Detections) -> dict[str, Any]:
    if frame.gap is not None or frame.camera is None:
        return {"file": frame.name, "failure": frame.gap, "detections": None}
    size_px = [frame.camera.width_px, frame.camera.height_px]
    boxes = (np.hstack([found.xyxy_px[:, :2], found.sizes_px]) / (size_px * 2)).round(6).tolist()
    rows = zip(found.species.tolist(), found.scores.tolist(), boxes, strict=True)
    detections = [{"category": str(k + 1), "conf": round(s, 5), "bbox": box} for k, s, box in rows]
    return {"file": frame.name, "width": size_px[0], "height": size_px[1], "detections": detections}


@contextmanager
def write_megadetector(path: Path, categories: Sequence[str]) -> Iterator[MegaDetectorWriter]:
    """A file already at `path` is replaced only once the new one is whole."""
    if path.exists() and not path.is_file():
        raise SkycountError(f"{path}: not a plain file; name the JSON file to write")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.partial")
    try:
        with partial.open("w", encoding="utf-8") as file:
            writer = MegaDetectorWriter(file)
            file.write('{"images": [')
            yield writer
            writer.write_videos()
            names = {str(k + 1): name for k, name in enumerate(categories)}
            file.write(f'\n],\n"detection_categories": {json.dumps(names)},\n"info": {json.dumps(writer.info)}}}\n')
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
