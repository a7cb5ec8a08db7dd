"""YOLO: a text file for each picture, whose rows are boxes, outlines or oriented boxes as shares of its sides."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from skycount_core.picture_files import LabelError, files_under, is_picture
from skycount_training.datasets.labels import (
    SPLIT_WORDS,
    Box,
    DatasetError,
    Faults,
    LabelledPicture,
    Listing,
    checked_box,
    number,
    numbered_lines,
    read_text,
    round_points,
)

CLASS_LISTS = ("classes.txt", "obj.names", "classes.names")
MAX_DESCRIPTION_BYTES = 1 << 20


def read_yolo(description: Path, root: Path, splits: Sequence[str], faults: Faults) -> Listing:
    """`description` is a data.yaml, or a list of class names with one to a line."""
    settings = _settings(description)
    listing = Listing()
    names = _class_names(description, settings, listing)
    for split in splits:
        pictures: dict[Path, LabelledPicture] = {}
        for place in _places(description, root, settings, split):
            paths = _in_folder(place, faults) if place.is_dir() else _in_list(place, root, faults)
            for picture, label_file in paths.items():
                labels = _read_labels(label_file, names, "kpt_shape" in settings, faults) if label_file else []
                pictures[picture] = LabelledPicture(picture, labels)
        listing.splits[split] = list(pictures.values())
    return listing


def _settings(description: Path) -> dict[str, Any]:
    if description.stat().st_size > MAX_DESCRIPTION_BYTES:
        raise DatasetError(f"{description}: a data set's description may be at most 1 MiB")
    if description.name.lower() in CLASS_LISTS:
        return {"names": [name for _, name in numbered_lines(description)]}
    try:
        settings = yaml.load(read_text(description), yaml.BaseLoader)  # every value stays text: `no` is a name
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{description}:{mark.line + 1}" if mark else description
        raise DatasetError(f"{place}: not valid YAML: {getattr(error, 'problem', 'it cannot be parsed')}") from None
    if not isinstance(settings, dict):
        raise DatasetError(f"{description}: expected keys such as `train` and `names`")
    return {SPLIT_WORDS.get(key.lower(), key.lower()): value for key, value in settings.items()}


def _class_names(description: Path, settings: dict[str, Any], listing: Listing) -> dict[float, str]:
    names = settings.get("names")
    pairs = list(enumerate(names) if isinstance(names, list) else names.items() if isinstance(names, dict) else ())
    if not pairs or not all(isinstance(name, str) for _, name in pairs):
        raise DatasetError(f"{description}: `names` must list the classes, such as names: [seal, gull]")
    try:
        return {key: listing.species_called(name) for key, name in sorted((number(k), name) for k, name in pairs)}
    except LabelError as error:
        raise DatasetError(f"{description}: in `names`, {error}") from None


def _places(description: Path, root: Path, settings: dict[str, Any], split: str) -> list[Path]:
    """The folders and lists of pictures that make up a split."""
    stated = settings.get(split)
    if not stated or stated in ("null", "~"):
        words = [word for word, meaning in SPLIT_WORDS.items() if meaning == split] or [split]
        usual = [place for word in words for place in (root / "images" / word, root / word / "images", root / word)]
        found = next(([place] for place in usual if place.is_dir()), [])
        if found or split != "train":
            return found
        if "val" in settings or "test" in settings:
            raise DatasetError(f"{description}: `train` must name the folder of the training pictures")
        return [root / "images" if (root / "images").is_dir() else root]
    places = []
    for entry in stated if isinstance(stated, list) else [stated]:
        if not isinstance(entry, str) or not isinstance(base := settings.get("path", "."), str):
            raise DatasetError(f"{description}: `path` and `{split}` must be names of folders or files")
        place = _locate(entry, [root / base.replace("\\", "/"), root])
        if place is None:
            raise DatasetError(f"{description}: `{split}` names {entry}, which does not exist")
        places.append(place)
    return places


def _locate(entry: str, bases: Sequence[Path]) -> Path | None:
    """Exports write paths as they were elsewhere, such as ../train/images, so their tails are tried too."""
    parts = Path(entry.replace("\\", "/")).parts
    tails = [Path(*parts[start:]) for start in range(max(1, len(parts) - 1))]
    inside_first = sorted(tails, key=lambda tail: ".." in tail.parts)
    return next((base / tail for tail in inside_first for base in bases if (base / tail).exists()), None)


def _label_folder(pictures: Path) -> Path:
    """The folder with `labels` in place of its last `images`, or else the pictures' own."""
    parts = pictures.absolute().parts
    for index in reversed(range(len(parts))):
        if parts[index].lower() == "images":
            twins = (Path(*parts[:index], name, *parts[index + 1 :]) for name in ("labels", "Labels"))
            return next((twin for twin in twins if twin.is_dir()), pictures)
    return pictures


def _in_folder(folder: Path, faults: Faults) -> dict[Path, Path | None]:
    """Each picture's label file. A picture without one shows empty ground."""

    def key(path: Path, base: Path) -> str:
        return "/".join([*path.parts[len(base.parts) : -1], path.stem]).casefold()

    label_folder = _label_folder(folder)
    texts = [path for path in files_under(label_folder) if path.suffix.lower() == ".txt"]
    label_files = {key(path, label_folder): path for path in texts if not _is_companion(path)}
    pictures = {path: key(path, folder) for path in files_under(folder) if is_picture(path)}
    for orphan in sorted(label_files.keys() - pictures.values()):
        faults.add(label_files[orphan], 1, f"its picture is missing from {folder}")
    if pictures and not label_files:
        faults.add(folder, None, "no label files lie beside these pictures, or in a matching `labels` folder")
    return {path: label_files.get(name) for path, name in pictures.items()}


def _is_companion(path: Path) -> bool:
    return path.name.lower() in CLASS_LISTS or path.stem.lower().startswith(("readme", "licen"))


def _in_list(list_file: Path, root: Path, faults: Faults) -> dict[Path, Path | None]:
    found: dict[Path, Path | None] = {}
    for line, entry in numbered_lines(list_file):
        picture = _locate(entry, [list_file.parent, root])
        if picture is None:
            faults.add(list_file, line, f"the picture {entry} is missing")
            continue
        label_files = (_label_folder(picture.parent) / f"{picture.stem}{suffix}" for suffix in (".txt", ".TXT"))
        found[picture] = next((path for path in label_files if path.is_file()), None)
    return found


def _read_labels(path: Path, names: dict[float, str], keypoints: bool, faults: Faults) -> list[tuple[str, Box]]:
    labels = []
    for line, row in numbered_lines(path):
        try:
            labels.append(_parse_row(row, names, keypoints))
        except LabelError as error:
            faults.add(path, line, error)
    return labels


def _parse_row(row: str, names: dict[float, str], keypoints: bool) -> tuple[str, Box]:
    cells = row.replace(";", " ").replace(", ", " ").split()
    kind, *values = map(number, cells if len(cells) > 1 else row.split(","))
    if kind not in names:
        raise LabelError(f"unknown class {kind:g}; the classes run from {min(names):g} to {max(names):g}")
    if len(values) in (4, 5) or (keypoints and len(values) > 4):  # a fifth value is a model's confidence
        x, y, width, height = values[:4]
        return names[kind], checked_box((x - width / 2, y - height / 2, x + width / 2, y + height / 2))
    if len(values) < 6 or len(values) % 2:
        raise LabelError(f"expected a class and then x y width height, or pairs of x y, but found {len(values)} values")
    return names[kind], checked_box(round_points(values))
