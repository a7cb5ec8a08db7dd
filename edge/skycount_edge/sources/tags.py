"""A still's EXIF and XMP, in the project's conventions."""

import re
import struct
import warnings
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from pathlib import PurePath
from typing import IO

from PIL import BmpImagePlugin, Image, ImageFile, JpegImagePlugin, PngImagePlugin, TiffImagePlugin, WebPImagePlugin
from PIL.ExifTags import IFD, Base

from skycount_core.frames import Band, Distortion
from skycount_core.thermal import is_thermal
from skycount_core.wire import MAX_DISTORTION
from skycount_edge.source_options import Lens
from skycount_edge.sources.base import SourceError
from skycount_edge.sources.cameras import Optics
from skycount_edge.sources.pose_tags import NO_HEMISPHERE, Fields, Properties, lacks_hemisphere, read_pose
from skycount_edge.sources.xmp import read_properties
from skycount_edge.telemetry.readings import Reading, finite

warnings.filterwarnings("ignore", module=r"PIL\.TiffImagePlugin")  # a damaged tag is only an unknown value

MM_PER_FOCAL_PLANE_UNIT = {2: 25.4, 3: 10.0, 4: 1.0, 5: 0.001}
ROLL_TO_UPRIGHT_DEG = {3: 180.0, 6: -90.0, 8: 90.0}
DJI_NAME = re.compile(
    r"(?P<shot>.*DJI_[\d_]+)_(?:(?P<thermal>T)|(?P<zoom>Z)|(?P<multispectral>MS_[A-Z]+)|[VWDSR])$", re.IGNORECASE
)
AUTEL_THERMAL_NAME = re.compile(r"IRX_\d+$", re.IGNORECASE)
MALFORMED = (SyntaxError, ValueError, TypeError, IndexError, KeyError, EOFError, OSError, struct.error)

PLUGINS = (
    JpegImagePlugin.JpegImageFile,
    PngImagePlugin.PngImageFile,
    TiffImagePlugin.TiffImageFile,
    BmpImagePlugin.BmpImageFile,
    WebPImagePlugin.WebPImageFile,
)


@dataclass(frozen=True)
class StillTags:
    reading: Reading
    optics: Optics
    size_px: tuple[int, int]  # upright
    roll_to_upright_deg: float  # what turning the stored picture upright adds to the camera's roll
    camera_name: str
    lens: Lens
    scan_offset: int | None  # where a JPEG's picture data starts
    caveat: str | None = None


def read_tags(file: IO[bytes], name: str) -> StillTags:
    """Reads the header alone."""
    image = _open(file)
    scan_offset = file.tell() if image.format == "JPEG" else None
    main, exif, gps = _exif_fields(image)
    xmp = read_properties(image.info.get("xmp") or main.get(Base.XMLPacket) or exif.get(Base.XMLPacket) or b"")
    make, model = _text(main.get(Base.Make)), _text(main.get(Base.Model))
    orientation = int(finite(main.get(Base.Orientation)) or 1)
    turned = orientation in (5, 6, 7, 8) and image.format != "TIFF"  # Pillow gives a TIFF's upright size
    camera_name = model if model.startswith(make) else f"{make} {model}".strip()
    reading, lens = read_pose(gps, xmp, camera_name), _lens(image, xmp, make, name)
    band = lens.band if camera_name or lens is not Lens.VISIBLE else None
    return StillTags(
        reading=replace(reading, time=_time(main, exif)),
        optics=_optics(exif, xmp, model, band, orientation),
        size_px=(image.height, image.width) if turned else image.size,
        roll_to_upright_deg=ROLL_TO_UPRIGHT_DEG.get(orientation, 0.0),
        camera_name=camera_name,
        lens=lens,
        scan_offset=scan_offset,
        caveat=NO_HEMISPHERE if lacks_hemisphere(gps, reading.pose) else None,
    )


def _open(file: IO[bytes]) -> ImageFile.ImageFile:
    """By the plugins, since `Image.open` goes on to parse a DJI JPEG's previews, and warns of those that are gone."""
    for plugin in PLUGINS:
        file.seek(0)
        try:
            return plugin(file)
        except MALFORMED:
            continue
    raise SourceError("not a readable picture, or cut short" if file.seek(0, 2) else "the file is empty")


def _exif_fields(image: ImageFile.ImageFile) -> tuple[Fields, Fields, Fields]:
    try:
        exif = Image.Image.getexif(image)  # a PNG's own method would decode it
        return exif, exif.get_ifd(IFD.Exif), exif.get_ifd(IFD.GPSInfo)
    except MALFORMED:
        return {}, {}, {}


def _text(value: object) -> str:
    return value.strip("\0 ")[:64] if isinstance(value, str) else ""


def _positive(value: object) -> float | None:
    number = finite(value)
    return number if number and 1e-3 < number < 1e7 else None


def _time(main: Fields, exif: Fields) -> datetime | None:
    written = _text(exif.get(Base.DateTimeOriginal) or exif.get(Base.DateTimeDigitized) or main.get(Base.DateTime))
    fraction_s = finite("0." + _text(exif.get(Base.SubsecTimeOriginal))) or 0.0
    zone = re.fullmatch(r"([+-]\d\d):(\d\d)", _text(exif.get(Base.OffsetTimeOriginal)))
    try:
        time = datetime.fromisoformat("{}-{}-{}T{}:{}:{}".format(*re.findall(r"\d+", written)))
        if zone:
            time = time.replace(tzinfo=timezone(timedelta(hours=int(zone[1]), minutes=int(zone[1][0] + zone[2]))))
        return time + timedelta(seconds=fraction_s) if 1970 <= time.year < 2200 else None
    except (IndexError, ValueError, OverflowError):  # an unset clock writes zeros or blanks
        return None


def _optics(exif: Fields, xmp: Properties, model: str, band: Band | None, orientation: int) -> Optics:
    """`DewarpData` is this very lens's calibration, and `CalibratedFocalLength` only its design."""
    designed_px = _positive(xmp.get("CalibratedFocalLength") or xmp.get("CalibratedFocalLength.X"))
    measured_px, distortion = _dewarp_data(xmp.get("DewarpData", ""), orientation)
    is_dewarped = finite(xmp.get("DewarpFlag")) == 1
    calibrated_px = (designed_px or measured_px) if is_dewarped else (measured_px or designed_px)
    centre_px = _positive(xmp.get("CalibratedOpticalCenterX"))
    recorded_px = max(_positive(exif.get(tag)) or 0 for tag in (Base.ExifImageWidth, Base.ExifImageHeight))
    resolution = _positive(exif.get(Base.FocalPlaneXResolution))
    unit_mm = MM_PER_FOCAL_PLANE_UNIT.get(int(finite(exif.get(Base.FocalPlaneResolutionUnit)) or 2))
    return Optics(
        model=model,
        calibrated_px=calibrated_px,
        full_size_px=2 * centre_px if centre_px and calibrated_px else recorded_px or None,
        focal_35mm=_positive(exif.get(Base.FocalLengthIn35mmFilm)),
        focal_mm=_positive(exif.get(Base.FocalLength)),
        px_per_mm=resolution / unit_mm if resolution and unit_mm else None,
        digital_zoom=max(_positive(exif.get(Base.DigitalZoomRatio)) or 1.0, 1.0),
        distortion=None if is_dewarped else distortion,
        band=band,
    )


def _dewarp_data(written: str, orientation: int) -> tuple[float | None, Distortion | None]:
    """From DJI's `date;fx,fy,cx,cy,k1,k2,p1,p2,k3`, in which the principal point is from the picture's middle."""
    numbers = [number for part in written.partition(";")[2].split(",") if (number := finite(part)) is not None]
    if len(numbers) != 9 or not (_positive(numbers[0]) and _positive(numbers[1])):
        return None, None
    fx, fy, cx, cy, k1, k2, p1, p2, k3 = numbers
    turn = {3: -1, 6: 1j, 8: -1j}.get(orientation, 1)  # (p2, p1) turns with the picture, as a vector does
    centre, tangential = complex(cx / fx, cy / fy) * turn, complex(p2, p1) * turn
    values = k1, k2, tangential.imag, tangential.real, k3, centre.real, centre.imag
    return (fx + fy) / 2, Distortion(*values) if max(map(abs, values)) <= MAX_DISTORTION else None


def _lens(image: ImageFile.ImageFile, xmp: Properties, make: str, name: str) -> Lens:
    if is_thermal(image) or xmp.get("ImageSource") == "InfraredCamera" or make.startswith("FLIR"):
        return Lens.THERMAL
    if xmp.get("ImageSource") == "ZoomCamera":
        return Lens.ZOOM
    return lens_by_name(name)


def lens_by_name(name: str) -> Lens:
    if AUTEL_THERMAL_NAME.match(PurePath(name).stem):
        return Lens.THERMAL
    match = DJI_NAME.match(PurePath(name).stem)
    return Lens(match.lastgroup) if match and match.lastgroup != "shot" else Lens.VISIBLE


def band_by_name(name: str) -> Band | None:
    lens = lens_by_name(name)
    return lens.band if lens is not Lens.VISIBLE or DJI_NAME.match(PurePath(name).stem) else None


def shot_stem(path: PurePath) -> str:
    """What the names of one shot's files share."""
    match = DJI_NAME.match(path.stem)
    return (match["shot"] if match else path.stem).lower()
