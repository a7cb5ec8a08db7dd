"""A VRT can make GDAL read any file or URL, or run code. So GDAL gets a copy that holds only a mosaic of TIFFs."""

import os
import re
from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element, ParseError, SubElement, tostring

from defusedxml import DefusedXmlException, ElementTree

from skycount_core.mosaics.files import TIFF_STARTS, MosaicError

MAX_VRT_BYTES = 16 << 20

_RECT = ("xOff", "yOff", "xSize", "ySize")
_SOURCE = {
    "SourceFilename": (),
    "SourceBand": (),
    "SourceProperties": ("RasterXSize", "RasterYSize", "DataType", "BlockXSize", "BlockYSize"),
    "SrcRect": _RECT,
    "DstRect": _RECT,
    **dict.fromkeys(("NODATA", "UseMaskBand", "ScaleOffset", "ScaleRatio", "LUT", "ColorTableComponent"), ()),
}
# For each element, the children that are copied and their attributes.
_KEPT: dict[str, dict[str, tuple[str, ...]]] = {
    "VRTDataset": {
        "SRS": ("dataAxisToSRSAxisMapping",),
        "GeoTransform": (),
        "VRTRasterBand": ("dataType", "band"),
        "MaskBand": (),
    },
    "MaskBand": {"VRTRasterBand": ("dataType",)},
    "VRTRasterBand": {
        **dict.fromkeys(("ColorInterp", "NoDataValue", "Description", "ColorTable"), ()),
        **dict.fromkeys(("SimpleSource", "ComplexSource"), ("resampling",)),
    },
    "ColorTable": {"Entry": ("c1", "c2", "c3", "c4")},
    "SimpleSource": _SOURCE,
    "ComplexSource": _SOURCE,
}
_PROJECTION = re.compile(r"[A-Z]+\[.*\]|EPSG:[0-9]+", re.DOTALL)
_REMEDY = "save it as a GeoTIFF"


def plain_vrt(path: Path, within: Path | None) -> tuple[str, list[Path]]:
    """The copy's text, and the TIFFs that it names."""
    if path.stat().st_size > MAX_VRT_BYTES:
        raise MosaicError(f"a VRT may be at most {MAX_VRT_BYTES >> 20} MiB")
    try:
        root = ElementTree.fromstring(path.read_bytes())
    except (ParseError, DefusedXmlException, LookupError, ValueError) as error:
        raise MosaicError(f"the VRT is damaged or cut short ({error})") from None
    if root.tag != "VRTDataset" or root.find(".//VRTRasterBand") is None:
        raise MosaicError("not a VRT of a raster")
    if kind := next((one.get("subClass") for one in root.iter() if one.get("subClass")), None):
        raise MosaicError(f"a VRT that computes its pixels ({kind[:40]}) is not read; {_REMEDY}")
    copy = Element(root.tag, {name: root.get(name, "") for name in ("rasterXSize", "rasterYSize")})
    _copy_children(root, copy)
    if not all(_PROJECTION.fullmatch(srs.text or "") for srs in copy.iter("SRS")):
        raise MosaicError(f"the VRT's projection is neither WKT nor an EPSG code; {_REMEDY}")
    names = list(copy.iter("SourceFilename"))
    tiffs = {name: _tiff(name, path.parent, within) for name in dict.fromkeys(one.text or "" for one in names)}
    for one in names:
        one.text = str(tiffs[one.text or ""])
    return tostring(copy, "unicode"), list(tiffs.values())


def _copy_children(original: Element, copy: Element) -> None:
    kept = _KEPT.get(original.tag, {})
    for child in original:
        if child.tag in kept:
            twin = SubElement(
                copy, child.tag, {name: child.attrib[name] for name in {*kept[child.tag]} & {*child.attrib}}
            )
            twin.text = (child.text or "").strip()
            _copy_children(child, twin)
        elif child.tag.endswith("Source"):  # leaving it out would pass its ground off as empty
            raise MosaicError(f"a VRT with a {child.tag[:40]} is not read; {_REMEDY}")


def _tiff(name: str, folder: Path, within: Path | None) -> Path:
    """A VRT that was moved with its tiles may still name them where they were, so they are sought beside it too."""
    written = PureWindowsPath(name)  # which reads either kind of slash
    for place in (_normal(folder / written.as_posix()), _normal(folder / written.name)):
        if (within is None or place.is_relative_to(_normal(within))) and place.is_file():
            with place.open("rb") as file:
                if file.read(4) not in TIFF_STARTS:
                    raise MosaicError(f"the VRT names {written.name}, which is not a TIFF; {_REMEDY}")
            return place
    where = "on this machine" if within is None else "among those given"
    raise MosaicError(f"the VRT names {written.name[-200:]}, which is not a file {where}")


def _normal(path: Path) -> Path:
    """Without asking the file system, which may lie across a network."""
    return Path(os.path.normpath(path.absolute()))
