"""Cameras whose sensor and lens are known, by the makers' nominal figures."""

import math
from dataclasses import dataclass

from skycount_core.errors import SkycountError
from skycount_core.frames import Band

FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)
FULL_HD_PX = (1920, 1080)


@dataclass(frozen=True)
class Preset:
    sensor_width_mm: float
    sensor_height_mm: float
    focal_mm: float
    exif_models: tuple[str, ...] = ()
    band: Band = Band.VISIBLE
    full_hd_width_mm: float | None = None  # of the sensor, where the 1080p mode reads only its middle

    @property
    def focal_35mm(self) -> float:
        return self.focal_mm * FULL_FRAME_DIAGONAL_MM / math.hypot(self.sensor_width_mm, self.sensor_height_mm)

    def px_per_mm(self, long_px: int, short_px: int) -> float:
        """A picture of another shape than the sensor keeps the whole of one of its sides."""
        if self.full_hd_width_mm and (long_px, short_px) == FULL_HD_PX:
            return long_px / self.full_hd_width_mm
        return max(long_px / self.sensor_width_mm, short_px / self.sensor_height_mm)


def _thermal(size_px: tuple[int, int], pitch_um: float, focal_mm: float, *exif_models: str) -> Preset:
    return Preset(size_px[0] * pitch_um / 1000, size_px[1] * pitch_um / 1000, focal_mm, exif_models, Band.THERMAL)


PRESETS = {
    "phantom-3": Preset(6.24, 4.68, 3.61, ("FC300S", "FC300X", "FC300C")),
    "phantom-4": Preset(6.24, 4.68, 3.61, ("FC330",)),
    "phantom-4-pro": Preset(13.2, 8.8, 8.8, ("FC6310", "FC6310S", "FC6310R")),
    "mavic-pro": Preset(6.24, 4.68, 4.73, ("FC220",)),
    "mavic-2-pro": Preset(13.2, 8.8, 10.26, ("L1D-20c",)),
    "mavic-3": Preset(17.42, 13.06, 12.29, ("L2D-20c",)),
    "mavic-3e": Preset(17.42, 13.06, 12.29, ("M3E",)),
    "air-2s": Preset(13.2, 8.8, 8.38, ("FC3411",)),
    "mini-2": Preset(6.24, 4.68, 4.49, ("FC7203", "FC7303")),
    "mini-3": Preset(9.68, 7.26, 6.72, ("FC3582", "FC3682")),
    "mini-4-pro": Preset(9.68, 7.26, 6.72, ("FC8482",)),
    "mavic-3t": Preset(6.4, 4.8, 4.4, ("M3T", "M3TD")),
    "matrice-30": Preset(6.4, 4.8, 4.5, ("M30", "M30T")),
    "zenmuse-h20": Preset(6.29, 4.71, 4.5, ("ZH20", "ZH20T")),
    "zenmuse-p1-35mm": Preset(35.9, 24.0, 35.0, ("ZenmuseP1",)),
    "zenmuse-xt2": Preset(7.4, 5.55, 8.0, ("XT2",)),
    "sensefly-soda": Preset(13.2, 8.8, 10.6, ("S.O.D.A.",)),
    "sony-a6000-16mm": Preset(23.5, 15.6, 16.0, ("ILCE-6000", "ILCE-5100")),
    "sony-rx1r-2": Preset(35.9, 24.0, 35.0, ("DSC-RX1RM2",)),
    "pi-camera-2": Preset(3.68, 2.76, 3.04, ("RP_imx219", "imx219"), full_hd_width_mm=1920 * 1.12e-3),
    "pi-camera-3": Preset(6.45, 3.63, 4.74, ("imx708",)),
    "pi-hq-6mm": Preset(6.287, 4.712, 6.0, ("RP_imx477", "imx477"), full_hd_width_mm=3840 * 1.55e-3),
    "mavic-2ea-thermal": _thermal((640, 512), 12, 9.0, "MAVIC2-ENTERPRISE-ADVANCED"),
    "mavic-3t-thermal": _thermal((640, 512), 12, 9.1, "M3T", "M3TD"),
    "matrice-30t-thermal": _thermal((640, 512), 12, 9.1, "M30T"),
    "matrice-4t-thermal": _thermal((640, 512), 12, 12.0, "M4T", "M4TD"),
    "zenmuse-h20t-thermal": _thermal((640, 512), 12, 13.5, "ZH20T"),
    "zenmuse-h20n-thermal": _thermal((640, 512), 12, 12.0, "ZH20N"),
    "zenmuse-h30t-thermal": _thermal((1280, 1024), 12, 24.0, "ZH30T"),
    "zenmuse-xt-640-19mm": _thermal((640, 512), 17, 19.0, "FLIR", "XT2"),
    "zenmuse-xt-336-13mm": _thermal((336, 256), 17, 13.0, "FLIR", "XT2"),
}


def find_preset(name: str) -> Preset:
    key = "-".join(name.lower().replace("_", " ").split())
    if key not in PRESETS:
        raise SkycountError(f"no camera preset is named {name!r}; there are {', '.join(PRESETS)}")
    return PRESETS[key]


def preset_of(exif_model: str, band: Band, aspect: float) -> Preset | None:
    """A payload's cameras share its model name, and differ in band or in shape."""
    known = [preset for preset in PRESETS.values() if exif_model in preset.exif_models and preset.band is band]
    return min(known, key=lambda preset: abs(preset.sensor_width_mm / preset.sensor_height_mm - aspect), default=None)
