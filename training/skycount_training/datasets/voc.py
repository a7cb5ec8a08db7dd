"""Pascal VOC: one XML file for each picture, with boxes in pixels."""

from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from skycount_core.picture_files import LabelError, PictureFinder
from skycount_training.datasets.labels import (
    MAX_LABEL_FILE_BYTES,
    Faults,
    LabelledPicture,
    Listing,
    checked_box,
    number,
    numbered_lines,
)
from skycount_training.datasets.tiling import stated_or_real_size


def read_voc(files: dict[str, list[Path]], class_list: Path | None, finder: PictureFinder, faults: Faults) -> Listing:
    """`files` gives each split's XML files. With a `class_list`, any other class is a fault."""
    listing = Listing()
    allowed = {listing.species_called(name) for _, name in numbered_lines(class_list)} if class_list else set()
    for split, paths in files.items():
        pictures = (_read_file(path, finder, listing, allowed, faults) for path in paths)
        listing.splits[split] = [picture for picture in pictures if picture]
    if not class_list:
        listing.species.sort()
    return listing


def _read_file(
    path: Path, finder: PictureFinder, listing: Listing, allowed: set[str], faults: Faults
) -> LabelledPicture | None:
    try:
        root = _parse(path)
        if root.tag != "annotation":
            return None
        picture = _find_picture(root, path, finder)
        size_px = stated_or_real_size(picture, root.findtext("size/width"), root.findtext("size/height"))
    except expat.ExpatError as error:
        faults.add(path, error.lineno, f"not valid XML: {expat.ErrorString(error.code)}")
        return None
    except (LookupError, ValueError) as error:  # the parser's for an unknown encoding, and LabelError
        faults.add(path, 1, error)
        return None

    labels = []
    for animal in root.findall("object"):
        try:
            species = listing.species_called(animal.findtext("name", ""))
            if allowed and species not in allowed:
                raise LabelError(f"unknown class {species!r}; the classes are {', '.join(sorted(allowed))}")
            sides = [animal.findtext(f"bndbox/{side}") for side in ("xmin", "ymin", "xmax", "ymax")]
            if None in sides:
                raise LabelError("it needs a bndbox with xmin, ymin, xmax and ymax")
            labels.append((species, checked_box([number(side) for side in sides], size_px)))
        except LabelError as error:
            faults.add(path, int(animal.attrib["line"]), error)
    return LabelledPicture(picture, labels, size_px)


def _find_picture(root: Element, path: Path, finder: PictureFinder) -> Path:
    """Files are often renamed in pairs without their `filename` changing, so the file's own name comes first."""
    stated = root.findtext("filename", "").strip()
    return finder.find(path.stem if path.stem.casefold() in finder.by_stem or not stated else stated, path)


def _parse(path: Path) -> Element:
    """The tree, with lower-case tags and each element's `line`."""

    def refuse_entities(*_: object) -> None:
        raise LabelError("XML entities are not allowed")

    if path.stat().st_size > MAX_LABEL_FILE_BYTES:
        raise LabelError(f"a label file may be at most {MAX_LABEL_FILE_BYTES >> 20} MiB")
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler = lambda tag, _: builder.start(_plain(tag), {"line": str(parser.CurrentLineNumber)})
    parser.EndElementHandler = lambda tag: builder.end(_plain(tag))
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = refuse_entities
    parser.Parse(path.read_bytes(), True)
    return builder.close()


def _plain(tag: str) -> str:
    return tag.rpartition(":")[2].lower()
