"""A shot in; its windows, their pictures and its overview out."""

from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from skycount_core import pictures
from skycount_core.candidates import candidate_windows, window_margin_px
from skycount_core.errors import SkycountError
from skycount_core.frames import Camera, Frame, Rect, Window, WindowKind, audit_seed
from skycount_core.heat import open_heat
from skycount_core.model_file import DEFAULT_SCREENER, SIDE_MULTIPLE_PX, ModelFile
from skycount_core.mosaics.coverage import on_searched_ground
from skycount_core.overlap import overlapped
from skycount_core.pictures import PictureError, Pixels
from skycount_core.scale import MAX_FACTOR, MIN_FACTOR, Scale, check_scale, frame_scale
from skycount_core.widening import MAX_WIDENING, thresholds
from skycount_edge.screening.cutting import OVERVIEW_LONG_SIDES_PX, overview_picture, window_picture
from skycount_edge.screening.grids import audit_windows, whole_frame_windows
from skycount_edge.screening.looking import look, room_for
from skycount_edge.sources import Shot
from skycount_proto.v1 import link_pb2 as pb

DEFAULT_AUDIT_SHARE = 0.02


@dataclass(frozen=True)
class Screened:
    """`windows` holds the audits, then the candidates best first. `pictures` has one for each, if any were cut."""

    shot: Shot
    frame: Frame  # the shot's, or a gap in its place if the picture proved black or damaged
    windows: tuple[Window, ...] = ()
    pictures: tuple[bytes, ...] = ()
    overview: bytes | None = None
    scale: Scale | None = None
    by: "Screener | None" = None  # given with any windows


def check_options(scale: float | None, audit_share: float) -> None:
    if scale is not None:
        check_scale(scale)
    if not 0 <= audit_share <= 1:
        raise SkycountError(f"the audit share must lie between 0 and 1, not {audit_share:g}")


class Screener:
    """Safe to call from several threads. The same shot always gives the same windows.

    `scale` overrides geometry, as in `frame_scale`. With `send_frames`, a frame that has a confident candidate goes
    whole. Without `cut_pictures`, frames are decoded only as large as the model needs, and nothing is encoded.
    """

    def __init__(
        self,
        model: ModelFile | str | Path = DEFAULT_SCREENER,
        runtime: str | None = None,
        *,
        scale: float | None = None,
        audit_share: float = DEFAULT_AUDIT_SHARE,
        send_frames: bool = False,
        cut_pictures: bool = True,
        confident_only: bool = False,
    ) -> None:
        check_options(scale, audit_share)
        self._heat = open_heat(model, runtime)
        self.info, self.runtime, self.workers = self._heat.info, self._heat.runtime, self._heat.workers
        self.id = bytes.fromhex(self.info.screener_id or "")  # empty unless it was learnt
        self._window_cm_per_px = self.info.window_cm_per_px or self.info.training_cm_per_px
        usual_px = 100 * max(species.length_m for species in self.info.species) / self._window_cm_per_px
        self._margin_px = window_margin_px(usual_px)
        self.scale, self._audit_share = scale, audit_share
        self._send_frames, self._cut_pictures, self._confident_only = send_frames, cut_pictures, confident_only
        self._heat(np.zeros((SIDE_MULTIPLE_PX, SIDE_MULTIPLE_PX, 3), np.uint8), 1.0)

    def with_model(self, model: ModelFile) -> "Screener":
        """With these settings. A `scale` stands for a resolution, which is kept if both models know theirs."""
        scale = None
        if self.scale and self.info.scale_known and model.info.scale_known:
            scale = self.scale * self.info.training_cm_per_px / model.info.training_cm_per_px
            scale = min(max(scale, MIN_FACTOR), MAX_FACTOR)
        return Screener(model, self.runtime, scale=scale, audit_share=self._audit_share, send_frames=self._send_frames)

    def prepare(self, frame: Frame) -> None:
        """Finish starting up, for a flight of frames like this one."""
        if frame.camera is not None:
            factor = frame_scale(frame, self.info, self.scale).to_model
            self._heat.prepare(
                *(max(1, round(side * factor)) for side in (frame.camera.width_px, frame.camera.height_px))
            )

    def finest_factor(self, frame: Frame) -> float:
        return self._decode_factor(frame_scale(frame, self.info, self.scale))

    def _to_windows(self, scale: Scale) -> float:
        return scale.to_training * self.info.training_cm_per_px / self._window_cm_per_px

    def _decode_factor(self, scale: Scale) -> float:
        return min(max(self._to_windows(scale), scale.to_model), 1.0) if self._cut_pictures else scale.to_model

    def is_confident(self, window: Window) -> bool:
        return window.kind is WindowKind.CANDIDATE and window.score >= self.info.confident_score

    def stream(self, shots: Iterable[Shot], widening: Callable[[], int] = lambda: 0) -> Generator[Screened, None, None]:
        """Screen several shots at once, and give them back in order. `widening` is asked for each."""
        return overlapped(lambda shot: self.screen(shot, widening()), shots, self.workers)

    def screen(
        self, shot: Shot, widening: int = 0, scale: float | None = None, cm_per_px: float | None = None
    ) -> Screened:
        """The windows of level 0 are the first windows of every other level. The rest is as for `frame_scale`."""
        frame = shot.frame
        if frame.gap is not None or frame.camera is None:
            return Screened(shot, frame)
        chosen = frame_scale(frame, self.info, scale or self.scale, None if self.scale else cm_per_px)
        try:
            with room_for(frame.camera, chosen.to_model):
                return self._screen(shot, frame.camera, widening, chosen)
        except PictureError as error:
            return Screened(shot, replace(frame, gap=str(error)))

    def screen_as(self, shot: Shot, record: pb.FrameRecord, widening: int = 0) -> Screened:
        """At the scale of an earlier screening."""
        scale = record.cm_per_px / self.info.training_cm_per_px
        return self.screen(shot, widening, scale or None, record.basis_cm_per_px or None)

    def _screen(self, shot: Shot, camera: Camera, widening: int, scale: Scale) -> Screened:
        frame = shot.frame
        factor = self._decode_factor(scale)
        if self._cut_pictures and not camera.ortho:  # however wrong the height, the overview must serve to measure it
            factor = max(factor, min(1.0, OVERVIEW_LONG_SIDES_PX[0] / max(camera.width_px, camera.height_px)))
        pixels = look(shot, factor)
        frame_px = np.array([camera.width_px, camera.height_px])
        width, height = (frame_px * self._to_windows(scale)).round().clip(1).astype(int).tolist()
        small = pictures.resize(pixels, scale.to_model / factor)
        planned = self._plan(audit_seed(frame), small, (width, height), widening)
        windows = tuple(_rescaled(window, frame_px / (width, height)) for window in planned)
        windows = on_searched_ground(windows, camera)
        if not self._cut_pictures:
            return Screened(shot, frame, windows, scale=scale, by=self)
        to_pixels, zoom = pixels.shape[1::-1] / frame_px, self._to_windows(scale)
        cut = tuple(window_picture(pixels, _rescaled(window, to_pixels), zoom) for window in windows)
        overview = overview_picture(small if max(small.shape) >= OVERVIEW_LONG_SIDES_PX[0] else pixels)
        return Screened(shot, frame, windows, cut, overview, scale, self)

    def _plan(self, seed: str, pixels: Pixels, size_px: tuple[int, int], widening: int) -> list[Window]:
        """Windows at the scale that the verifier needs, at which the frame measures `size_px`."""
        scores = [self.info.confident_score] if self._confident_only else thresholds(self.info, widening)
        cell_px = self._heat.cell_px * self.info.cm_per_px / self._window_cm_per_px
        candidates = candidate_windows(self._heat(pixels, scores[-1]), cell_px, size_px, scores, self._margin_px)
        if self._send_frames and candidates and self.is_confident(candidates[0]):
            candidates = whole_frame_windows(size_px, candidates[0].score, 2 * self._margin_px)
        elif widening >= MAX_WIDENING:
            candidates += whole_frame_windows(size_px, 0.0, 2 * self._margin_px)
        return audit_windows(seed, size_px, self._audit_share, self._margin_px) + candidates


def _rescaled(window: Window, scale_xy: np.ndarray) -> Window:
    x_scale, y_scale = scale_xy.tolist()

    def rescaled(rect: Rect) -> Rect:
        return round(rect[0] * x_scale), round(rect[1] * y_scale), round(rect[2] * x_scale), round(rect[3] * y_scale)

    return replace(window, xyxy_px=rescaled(window.xyxy_px), context_xyxy_px=rescaled(window.context_xyxy_px))
