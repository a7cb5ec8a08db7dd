"""A small orthomosaic whose animals are the toy models' coloured squares, with many of them on its pieces' seams."""

import numpy as np
import rasterio
from pyproj import Transformer
from rasterio import warp

from skycount_core.mosaics import grid
from tests.toy_models import paint

CRS, WEST_M, NORTH_M, M_PER_PX = "EPSG:32630", 522_000.0, 6_215_000.0, 0.04
TRANSFORM = rasterio.Affine(M_PER_PX, 0, WEST_M, 0, -M_PER_PX, NORTH_M)
SIDE_PX, PIECE_PX, ANIMAL_PX, CORNER_PX = 1000, 640, 24, 300
AREA_M2 = (SIDE_PX**2 - CORNER_PX**2) * M_PER_PX**2
# Pieces end at 388 and 612, so these lie across their edges, in their overlaps and clear of both.
_STEPS_PX = (120, 376, 490, 600, 850)
ANIMALS_PX = [(x, y) for x in _STEPS_PX for y in _STEPS_PX if max(x, y) > CORNER_PX]


def small_pieces(monkeypatch):
    monkeypatch.setattr(grid, "PIECE_PX", PIECE_PX)


def lat_lon(points_px):
    east, north = (np.array(points_px, float) * (M_PER_PX, -M_PER_PX) + (WEST_M, NORTH_M)).T
    return np.column_stack(Transformer.from_crs(CRS, 4326).transform(east.tolist(), north.tolist()))


def planes():
    """Red, green, blue and alpha. The north-west corner has no data."""
    picture = np.random.default_rng(0).integers(90, 110, (SIDE_PX, SIDE_PX, 3), np.uint8)
    for x, y in ANIMALS_PX:
        paint(picture, "seal", (x, y, x + ANIMAL_PX, y + ANIMAL_PX))
    bands = np.concatenate([picture.transpose(2, 0, 1)[::-1], np.full((1, SIDE_PX, SIDE_PX), 255, np.uint8)])
    bands[:, :CORNER_PX, :CORNER_PX] = 0
    return bands


def write_mosaic(path, bands=None, crs=CRS, transform=TRANSFORM, driver="GTiff", **options):
    bands = planes() if bands is None else bands
    count, height, width = bands.shape
    if driver == "GTiff":
        options = {"tiled": True} | ({"photometric": "RGB", "alpha": "YES"} if count == 4 else {}) | options
    with rasterio.open(path, "w", driver, width, height, count, crs, transform, bands.dtype, **options) as file:
        file.write(bands)
    return path


def reprojected(path, crs):
    with rasterio.open(path) as file:
        transform, width, height = warp.calculate_default_transform(file.crs, crs, *file.shape[::-1], *file.bounds)
        bands = np.zeros((file.count, height, width), np.uint8)
        warp.reproject(rasterio.band(file, file.indexes), bands, dst_crs=crs, dst_transform=transform)
    return write_mosaic(path.with_name("reprojected.tif"), bands, crs, transform)


def write_vrt(path, tiles, size_px=(SIDE_PX, SIDE_PX), band=""):
    """`tiles` gives each file's name and its x, y, width and height."""
    colours = "".join(
        f'<VRTRasterBand dataType="Byte" band="{number}"{band}><ColorInterp>{colour}</ColorInterp>'
        + "".join(
            f'<SimpleSource><SourceFilename relativeToVRT="1">{name}</SourceFilename><SourceBand>{number}</SourceBand>'
            f'<SrcRect xOff="0" yOff="0" xSize="{width}" ySize="{height}"/>'
            f'<DstRect xOff="{x}" yOff="{y}" xSize="{width}" ySize="{height}"/></SimpleSource>'
            for name, (x, y, width, height) in tiles.items()
        )
        + "</VRTRasterBand>"
        for number, colour in enumerate(("Red", "Green", "Blue", "Alpha"), 1)
    )
    placed = f"<SRS>{CRS}</SRS><GeoTransform>{', '.join(map(str, TRANSFORM.to_gdal()))}</GeoTransform>"
    path.write_text(f'<VRTDataset rasterXSize="{size_px[0]}" rasterYSize="{size_px[1]}">{placed}{colours}</VRTDataset>')
    return path
