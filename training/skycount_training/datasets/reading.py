"""From a path to tiles: tell the format, read only the splits that are asked for, and report every fault."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from skycount_core.picture_files import PictureFinder, files_under
from skycount_training.datasets.coco import read_coco
from skycount_training.datasets.labels import SPLIT_WORDS, DatasetError, Faults, Listing, numbered_lines, split_named_in
from skycount_training.datasets.points import PointLabels, read_point_labels
from skycount_training.datasets.splitting import SplitBy, carve, without_leaks
from skycount_training.datasets.tiling import TILE_PX, Tile, load_tiles
from skycount_training.datasets.voc import read_voc
from skycount_training.datasets.yolo import CLASS_LISTS, read_yolo

YAML_SUFFIXES = (".yaml", ".yml")


@dataclass(frozen=True)
class Dataset:
    species: tuple[str, ...]
    train: list[Tile]
    val: list[Tile]
    notes: tuple[str, ...] = ()  # what was left out or moved, for the user


def read_dataset(
    path: str | Path,
    *,
    factor: float = 1.0,
    tile_px: int = TILE_PX,
    split_by: SplitBy = "auto",
    seed: int = 0,
    points: PointLabels | None = None,
) -> Dataset:
    """Training and validation tiles, with the pictures' sides multiplied by `factor`. No other split is opened.

    A data set without validation pictures has some held out, by flight or by source photo.
    """
    listing = list_pictures(path, ("train", "val"), points)
    train, val = without_leaks(listing.splits["train"], listing.splits["val"])
    if leaked := len(listing.splits["val"]) - len(val):
        listing.notes.append(f"{leaked} validation pictures are copies of training pictures, and were not validated on")
    trained = {species for picture in train for species, _ in picture.labels}
    if not trained:
        raise DatasetError(f"{path}: no training picture has a label")
    if not any(picture.labels for picture in val):
        train, held = carve(train, split_by, seed)
        val += held
        listing.notes.append(f"{len(held)} of {len(train) + len(held)} pictures were held out for validation")
    if unseen := [species for species in listing.species if species not in trained]:
        listing.notes.append(f"left out, having no training label: {', '.join(unseen)}")
        for picture in val:
            picture.labels = [label for label in picture.labels if label[0] in trained]
    species = tuple(species for species in listing.species if species in trained)
    faults = Faults()
    train_tiles, val_tiles = (load_tiles(pictures, species, factor, tile_px, faults) for pictures in (train, val))
    faults.raise_any()
    return Dataset(species, train_tiles, val_tiles, tuple(listing.notes))


def read_split(
    path: str | Path, split: str, *, factor: float = 1.0, tile_px: int = TILE_PX
) -> tuple[tuple[str, ...], list[Tile]]:
    """The species and the tiles of one split, such as `test`."""
    listing = list_pictures(path, (split,))
    if not listing.splits[split]:
        raise DatasetError(f"{path}: it has no pictures in a split called {split!r}")
    faults = Faults()
    tiles = load_tiles(listing.splits[split], listing.species, factor, tile_px, faults)
    faults.raise_any()
    return tuple(listing.species), tiles


def list_pictures(path: str | Path, splits: Sequence[str], points: PointLabels | None = None) -> Listing:
    """The checked labels of those splits, with no picture decoded. Pictures in no named split are `train`."""
    path = Path(path)
    if not path.exists():
        raise DatasetError(f"{path}: no such file or folder")
    faults = Faults()
    if points:
        listing = read_point_labels(path, points, faults)
    else:
        listing = _read_format(path, [SPLIT_WORDS.get(split, split) for split in splits], faults)
    faults.raise_any()
    if not listing.species and "train" in splits and not points:
        raise DatasetError(f"{path}: no YOLO (data.yaml or classes.txt), COCO (.json) or Pascal VOC (.xml) labels")
    listing.splits = {split: listing.splits.get(SPLIT_WORDS.get(split, split), []) for split in splits}
    return listing


def _read_format(path: Path, splits: Sequence[str], faults: Faults) -> Listing:
    if path.is_file() and path.suffix.lower() == ".json":  # the file that the user names is read, whatever its name
        root = path.absolute().parent
        finder = PictureFinder(files_under(root.parent if root.name.lower() == "annotations" else root))
        return read_coco({splits[0]: [path.absolute()]}, finder, faults)
    if description := path if path.is_file() else _only_yaml(path):
        return read_yolo(description, description.parent, splits, faults)

    files = files_under(path)
    class_list = next((file for file in files if file.name.lower() in CLASS_LISTS), None)
    finder = PictureFinder(files)
    xml_files = [file for file in files if file.suffix.lower() == ".xml"]
    if xml_files:
        listing = read_voc(_voc_splits(path, xml_files, splits, faults), class_list, finder, faults)
        if any(listing.splits.values()) or faults.messages:
            return listing
    json_files = [file for file in files if file.suffix.lower() == ".json"]
    listing = read_coco(_by_split(path, json_files, splits), finder, faults)
    return read_yolo(class_list, path, splits, faults) if class_list and not listing.species else listing


def _only_yaml(folder: Path) -> Path | None:
    found = sorted(file for file in folder.iterdir() if file.suffix.lower() in YAML_SUFFIXES and file.name[0] != ".")
    found = [file for file in found if file.stem.lower() in ("data", "dataset")] or found
    if len(found) > 1:
        raise DatasetError(f"{folder}: name the one to read: {', '.join(file.name for file in found)}")
    return found[0] if found else None


def _by_split(root: Path, files: Sequence[Path], splits: Sequence[str]) -> dict[str, list[Path]]:
    def belongs(relative: Path, split: str) -> bool:
        if split not in SPLIT_WORDS:
            return split in (*relative.parts, relative.stem)
        named = relative.parent if relative.suffix.lower() == ".xml" else relative  # an XML file has its picture's name
        return (split_named_in(named) or "train") == split

    return {split: [file for file in files if belongs(file.relative_to(root), split)] for split in splits}


def _voc_splits(root: Path, files: Sequence[Path], splits: Sequence[str], faults: Faults) -> dict[str, list[Path]]:
    """By the lists in ImageSets/Main, where there are any."""
    lists = {SPLIT_WORDS.get(file.stem, file.stem): file for file in sorted(root.glob("ImageSets/Main/*.txt"))[::-1]}
    if "train" not in lists:
        return _by_split(root, files, splits)
    by_stem = {file.stem: file for file in files}
    found: dict[str, list[Path]] = {split: [] for split in splits}
    for split in (split for split in splits if split in lists):
        for line, stem in numbered_lines(lists[split]):
            if stem in by_stem:
                found[split].append(by_stem[stem])
            else:
                faults.add(lists[split], line, f"{stem}.xml is missing")
    return found
