"""Runs a survey's model over the pictures of windows."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from skycount_core import pictures
from skycount_core.detections import Detections
from skycount_core.detector import Detector
from skycount_core.frames import Frame, Rect
from skycount_core.model_file import SIDE_MULTIPLE_PX, ModelInfo
from skycount_core.pictures import PictureError, Pixels
from skycount_core.scale import MAX_FACTOR, MIN_FACTOR, frame_scale
from skycount_ground.base.station import Station
from skycount_ground.detection.verification.appearance import describe, pack_embeddings
from skycount_ground.detection.verification.models import open_model
from skycount_ground.surveys.frames.sightings import Box

# Weak sightings are kept because several views of an animal can agree where none is sure alone.
MIN_SCORE = 0.1
MIN_SCORE_WITH_OWN_SCORING = 0.02  # such a verifier can tell yet fainter animals from noise
MAX_WINDOW_PIXELS = 50_000_000
MODELS_IN_MEMORY = 3


@dataclass(frozen=True)
class Job:
    window_id: str
    frame_id: str
    frame: Frame
    cm_per_px: float | None
    context_xyxy_px: Rect
    picture: str


class Verifier:
    def __init__(self, station: Station) -> None:
        self.station = station
        self.failed_at_s: dict[str, float] = {}  # by survey, where the fault was not a window's own
        self._opening = threading.Lock()
        self._detector = lru_cache(MODELS_IN_MEMORY)(self._open_detector)

    def detector(self, model_id: str) -> Detector:
        with self._opening:
            return self._detector(model_id)

    def _open_detector(self, model_id: str) -> Detector:
        return Detector(open_model(self.station, model_id), self.station.settings.runtime)

    def verify(self, model_id: str, jobs: Sequence[Job]) -> list[list[Box] | str]:
        """For each job its boxes, or why it cannot be verified. Faults that are not a window's own are raised."""
        detector = self.detector(model_id)
        outcomes: dict[str, list[Box] | str] = {}
        readable, store = [], self.station.pictures
        for job, stored in zip(jobs, store.get_each([job.picture for job in jobs]), strict=True):
            try:
                # Reading it singly tells a picture that is missing from a store that is failing.
                readable.append((job, _pixels(job, stored or store.get(job.picture), detector)))
            except FileNotFoundError:
                outcomes[job.window_id] = "its picture is missing from the store"
            except PictureError as error:
                outcomes[job.window_id] = str(error)
        outcomes.update(zip((job.window_id for job, _ in readable), _find_each(detector, readable), strict=True))
        return [outcomes[job.window_id] for job in jobs]


def _pixels(job: Job, stored: bytes, detector: Detector) -> Pixels:
    x1, y1, x2, y2 = job.context_xyxy_px
    if (x2 - x1) * (y2 - y1) * _factor(job, detector) ** 2 > MAX_WINDOW_PIXELS:
        raise PictureError(f"a window may cover at most {MAX_WINDOW_PIXELS / 1e6:g} megapixels")
    return pictures.decode(stored, max_pixels=MAX_WINDOW_PIXELS)


def try_on_blank(detector: Detector) -> None:
    detector.detect([np.zeros((SIDE_MULTIPLE_PX, SIDE_MULTIPLE_PX, 3), np.uint8)], MIN_SCORE)


def _find_each(detector: Detector, batch: Sequence[tuple[Job, Pixels]]) -> Sequence[list[Box] | str]:
    try:
        return _find(detector, batch)
    except Exception as error:
        # If the model fails on a blank picture too, the windows are not to blame.
        try_on_blank(detector)
        if len(batch) == 1:
            return [f"the verifier failed on it: {error!r:.200}"]
    return [_find_each(detector, [item])[0] for item in batch]


def _find(detector: Detector, batch: Sequence[tuple[Job, Pixels]]) -> list[list[Box]]:
    floor = MIN_SCORE_WITH_OWN_SCORING if detector.info.scoring else MIN_SCORE
    found = detector.detect_in_frames(
        [pixels for _, pixels in batch],
        [job.context_xyxy_px for job, _ in batch],
        [_factor(job, detector) for job, _ in batch],
        min(floor, *(species.threshold for species in detector.info.species)),
    )
    return [_boxes(detector, *item, boxes) for item, boxes in zip(batch, found, strict=True)]


def model_factor(frame: Frame, screened_cm_per_px: float | None, info: ModelInfo) -> float:
    """From the frame's pixels to the model's. The aircraft's scale holds, since the user may have set it."""
    if screened_cm_per_px is None:
        return frame_scale(frame, info).to_model
    scale = min(max(screened_cm_per_px / info.training_cm_per_px, MIN_FACTOR), MAX_FACTOR)
    return frame_scale(frame, info, scale).to_model


def _factor(job: Job, detector: Detector) -> float:
    return model_factor(job.frame, job.cm_per_px, detector.info)


def _boxes(detector: Detector, job: Job, pixels: Pixels, found: Detections) -> list[Box]:
    origin, far = np.reshape(job.context_xyxy_px, (2, 2))
    in_picture = (found.xyxy_px.reshape(-1, 2, 2) - origin) * (pixels.shape[1::-1] / (far - origin))
    boxes = []
    edges, embeddings = found.xyxy_px.astype(float).round(1).tolist(), pack_embeddings(found.embeddings)
    for (x1, y1, x2, y2), score, species, spot, embedding in zip(
        edges, found.scores.tolist(), found.species, in_picture, embeddings, strict=True
    ):
        if x1 < x2 and y1 < y2:
            name, appearance = detector.info.species[species].name, describe(pixels, spot)
            boxes.append(Box(x1, y1, x2, y2, round(score, 4), name, appearance.hex(), embedding.tobytes().hex()))
    return boxes
