"""Orthomosaics, read piece by piece. rasterio is imported only when one is opened."""

from pathlib import Path
from typing import TYPE_CHECKING

from skycount_core.mosaics.files import MOSAIC_SUFFIXES, MosaicError, NoGeoreferenceError, may_be_mosaic

if TYPE_CHECKING:
    from skycount_core.mosaics.raster import Mosaic

__all__ = ["MOSAIC_SUFFIXES", "MosaicError", "NoGeoreferenceError", "may_be_mosaic", "open_mosaic"]


def open_mosaic(path: Path, within: Path | None = None) -> "Mosaic":
    """Close it after use. A VRT may name only TIFF files on this machine, and with `within` only those in there."""
    try:
        from skycount_core.mosaics.raster import Mosaic
    except ModuleNotFoundError:
        raise MosaicError('an orthomosaic needs the extra: pip install "skycount[mosaics]"') from None
    return Mosaic(path, within)
