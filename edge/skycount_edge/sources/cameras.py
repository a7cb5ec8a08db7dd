"""Focal lengths in pixels, from whatever a camera states, a preset or the user's options."""

import math
from dataclasses import dataclass

from skycount_core.frames import Band, Distortion
from skycount_core.presets import FULL_FRAME_DIAGONAL_MM, Preset, find_preset, preset_of
from skycount_edge.source_options import SourceOptions

AGREEMENT = 1.15  # a 35 mm equivalent is rounded and loosely defined, but not by more than this
USUAL_FOCAL_35MM = 25.0  # of a drone's or a phone's main camera


@dataclass(frozen=True)
class Optics:
    """What a file states about its lens."""

    model: str = ""
    calibrated_px: float | None = None  # of the full-size picture
    full_size_px: float | None = None  # the longer side before any resizing
    focal_35mm: float | None = None
    focal_mm: float | None = None
    px_per_mm: float | None = None  # of the full-size picture
    digital_zoom: float = 1.0
    distortion: Distortion | None = None
    band: Band | None = None  # None if the file names no camera


def focal_length_px(size_px: tuple[int, int], optics: Optics, options: SourceOptions) -> float | None:
    long_px, short_px = max(size_px), min(size_px)
    preset = preset_of(optics.model, optics.band or Band.VISIBLE, long_px / short_px)
    stated = _stated_px(long_px, short_px, optics, preset)
    supplied = _supplied_px(long_px, short_px, optics, options)
    if options.override_tags:
        return supplied or stated or _nominal_px(long_px, short_px, optics, preset)
    return stated or supplied or _nominal_px(long_px, short_px, optics, preset)


def _nominal_px(long_px: int, short_px: int, optics: Optics, preset: Preset | None) -> float | None:
    if not (preset and optics.focal_mm):
        return None
    return optics.focal_mm * preset.px_per_mm(long_px, short_px) * optics.digital_zoom


def _stated_px(long_px: int, short_px: int, optics: Optics, preset: Preset | None) -> float | None:
    """The most exact of the file's statements that agrees with its 35 mm equivalent."""
    calibrated, by_resolution = optics.calibrated_px or 0.0, (optics.focal_mm or 0) * (optics.px_per_mm or 0)
    resized = long_px / optics.full_size_px if optics.full_size_px else 1.0
    precise = [focal_px * resized for focal_px in (calibrated, by_resolution) if focal_px]
    if not optics.focal_35mm:
        return precise[0] * optics.digital_zoom if precise else None
    # The equivalent is by the whole sensor's diagonal, and a 16:9 picture is a crop of the sensor.
    aspect = long_px / short_px if long_px / short_px < 1.6 else 4 / 3
    aspect = preset.sensor_width_mm / preset.sensor_height_mm if preset else aspect
    px_per_mm = max(long_px / aspect, short_px) * math.hypot(aspect, 1) / FULL_FRAME_DIAGONAL_MM
    rough = _zoomed_35mm(optics.focal_35mm, optics, preset) * px_per_mm
    exact = [focal_px * zoom for focal_px in precise for zoom in (optics.digital_zoom, 1.0)]
    exact.append(_nominal_px(long_px, short_px, optics, preset) or 0.0)
    # Resizing keeps the full-size calibration, and may leave no trace but this disagreement.
    return next((focal_px for focal_px in exact if _agree(focal_px, rough)), rough)


def _zoomed_35mm(stated: float, optics: Optics, preset: Preset | None) -> float:
    """Some cameras' equivalent holds the digital zoom already: it is then that many times the lens's own."""
    zoom = optics.digital_zoom
    own = preset.focal_35mm * (optics.focal_mm or preset.focal_mm) / preset.focal_mm if preset else USUAL_FOCAL_35MM
    holds_zoom = _agree(stated / zoom, own) and abs(stated / zoom - own) < abs(stated - own)
    return stated if holds_zoom else stated * zoom


def _agree(value: float, other: float) -> bool:
    return 1 / AGREEMENT < value / other < AGREEMENT


def _supplied_px(long_px: int, short_px: int, optics: Optics, options: SourceOptions) -> float | None:
    if options.focal_px:
        return options.focal_px
    if options.hfov_deg:
        return long_px / 2 / math.tan(math.radians(options.hfov_deg) / 2)
    if options.sensor_width_mm and optics.focal_mm:
        return optics.focal_mm * long_px / options.sensor_width_mm * optics.digital_zoom
    if options.camera:
        preset = find_preset(options.camera)
        return (optics.focal_mm or preset.focal_mm) * preset.px_per_mm(long_px, short_px) * optics.digital_zoom
    return None
