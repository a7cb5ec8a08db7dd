"""Choosing video frames by the ground that they cover.

Movement is a share of the picture's side. It is taken from the poses and from the pixels, and the greater stands:
telemetry may be missing, coarse or wrong about the height, and open water shows no movement.
"""

import math
from dataclasses import dataclass
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from skycount_core.frames import Camera, Pose
from skycount_core.geometry import LocalPlane
from skycount_core.pictures import is_black
from skycount_edge.telemetry.attitude import wrap_deg

THUMBNAIL_PX = 96
TURN_DEG = 120.0  # a turn on the spot brings in new ground at the corners only
MIN_MATCH = 0.15  # the phase correlation's peak; unrelated pictures give about a third of this
REMATCH_SHARE = 0.08
BLIND_STEP_S = 0.5  # between frames, when neither poses nor pixels tell the movement
FROZEN_SHARE = 0.5  # this much flying with no change in the picture is a gap
MIN_DETAIL = 4.0  # grey levels


@dataclass(frozen=True)
class Sample:
    picture: av.VideoFrame
    clock_s: float
    pose: Pose
    camera: Camera
    origin: Any = None  # for the source's own use

    def pixels(self) -> np.ndarray:
        return np.ascontiguousarray(self.picture.to_ndarray(format="bgr24"))


Selection = tuple[Sample, str | None]  # with the reason, if it is a gap


def moved_share(start: Sample, end: Sample) -> float | None:
    """By the poses alone; None if they cannot tell."""
    a, b, camera = start.pose, end.pose, start.camera
    if a.lat is None or a.lon is None or b.lat is None or b.lon is None:
        return None
    if not (a.height_m and b.height_m and camera.focal_px):
        return None
    east, north = LocalPlane(a.lat, a.lon).to_metres([b.lat, b.lon]) * camera.focal_px / a.height_m
    shares = [abs(math.log(b.height_m / a.height_m))]
    if a.yaw_deg is None or b.yaw_deg is None:
        return max(*shares, math.hypot(east, north) / min(camera.width_px, camera.height_px))
    top_deg, new_top_deg = a.yaw_deg + (a.roll_deg or 0.0), b.yaw_deg + (b.roll_deg or 0.0)
    sin, cos = math.sin(math.radians(top_deg)), math.cos(math.radians(top_deg))
    shares += [abs(east * cos - north * sin) / camera.width_px, abs(east * sin + north * cos) / camera.height_px]
    return max(*shares, abs(wrap_deg(new_top_deg - top_deg)) / TURN_DEG)


class _Drift:
    """How far the picture has slid, by phase correlation against a recent thumbnail."""

    def __init__(self, thumbnail: np.ndarray) -> None:
        self._window = cv2.createHanningWindow((THUMBNAIL_PX, THUMBNAIL_PX), cv2.CV_32F)
        self._key, self._key_share = self._prepare(thumbnail), np.zeros(2)
        self.share = np.zeros(2)

    def _prepare(self, thumbnail: np.ndarray) -> np.ndarray:
        return (thumbnail - np.float32(thumbnail.mean())) * self._window

    def follow(self, thumbnail: np.ndarray) -> bool:
        """False if the pictures do not match."""
        current = self._prepare(thumbnail)
        shift_px, match = cv2.phaseCorrelate(self._key, current)
        matched = match >= MIN_MATCH
        if matched:
            self.share = self._key_share + np.array(shift_px) / THUMBNAIL_PX
        if not matched or np.abs(self.share - self._key_share).max() > REMATCH_SHARE:
            self._key, self._key_share = current, self.share
        return matched


@dataclass(frozen=True)
class _Tracked:
    sample: Sample
    thumbnail: np.ndarray
    drift: np.ndarray  # x, y, and the allowance for time in which movement was unknown


class Sampler:
    """Picks the last frame that still has the wanted overlap with the one before, and both ends of every run."""

    def __init__(self, overlap: float) -> None:
        self._step = 1 - overlap
        self._reformatter = VideoReformatter()
        self._picked: _Tracked | None = None
        self._held: _Tracked | None = None
        self._drift: _Drift | None = None
        self._gap: str | None = None

    def feed(self, sample: Sample) -> list[Selection]:
        thumbnail, held = self._thumbnail(sample.picture), self._held
        if is_black(thumbnail):
            return self.fail(sample, "the picture is black")
        if held and _repeats(thumbnail, held.thumbnail):
            frozen = (moved_share(held.sample, sample) or 0.0) > FROZEN_SHARE
            return self.fail(sample, "the picture is frozen") if frozen else []
        self._gap = None
        if not (held and self._picked and self._drift and _size(sample) == _size(held.sample)):
            selected = self.flush()
            self._drift = _Drift(thumbnail)
            self._picked = self._held = _Tracked(sample, thumbnail, np.zeros(3))
            return [*selected, (sample, None)]
        blind = 0.0
        if not self._drift.follow(thumbnail) and moved_share(held.sample, sample) is None:
            blind = self._step * (sample.clock_s - held.sample.clock_s) / BLIND_STEP_S
        self._held = _Tracked(sample, thumbnail, np.array([*self._drift.share, held.drift[2] + blind]))
        if self._moved(self._picked, self._held) <= self._step:
            return []
        selected = []
        if held is not self._picked:
            self._picked = held
            selected.append((held.sample, None))
        if not selected or self._moved(held, self._held) > self._step:
            self._picked = self._held
            selected.append((sample, None))
        return selected

    def fail(self, sample: Sample, reason: str) -> list[Selection]:
        """One gap stands for a whole run of bad frames."""
        selected = [] if reason == self._gap else [*self.flush(), (sample, reason)]
        self._gap = reason
        return selected

    def flush(self) -> list[Selection]:
        """End the run. Its last frame is picked unless it shows next to nothing new."""
        picked, held, self._picked = self._picked, self._held, None
        return [(held.sample, None)] if picked and held and self._moved(picked, held) > 0.01 else []

    def _moved(self, start: _Tracked, end: _Tracked) -> float:
        x, y, blind = np.abs(end.drift - start.drift)
        return max(max(x, y) + blind, moved_share(start.sample, end.sample) or 0.0)

    def _thumbnail(self, picture: av.VideoFrame) -> np.ndarray:
        side_px = 4 * THUMBNAIL_PX
        grey = self._reformatter.reformat(picture, side_px, side_px, "gray", interpolation="POINT").to_ndarray()
        return cv2.resize(grey, (THUMBNAIL_PX, THUMBNAIL_PX), interpolation=cv2.INTER_AREA)


def _size(sample: Sample) -> tuple[int, int]:
    return sample.camera.width_px, sample.camera.height_px


def _repeats(thumbnail: np.ndarray, earlier: np.ndarray) -> bool:
    """The same picture again. Ground without detail, such as snow or calm water, never counts as that."""
    detail = float(cv2.Laplacian(thumbnail, cv2.CV_16S).std())
    return detail > MIN_DETAIL and cv2.norm(thumbnail, earlier) / THUMBNAIL_PX <= detail / 12
