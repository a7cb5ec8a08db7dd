import re
import unicodedata
from collections.abc import Collection

MAX_NAME_LETTERS = 200
JOINERS = "\u200c\u200d"  # unseen, but part of the spelling in some scripts


def tidy_name(name: str) -> str:
    printable = "".join(
        one if one.isprintable() or one in JOINERS else " " for one in unicodedata.normalize("NFC", name)
    )
    return " ".join(printable.split())[:MAX_NAME_LETTERS]


def name_key(name: str) -> str:
    """Names that differ only in letter case, spacing, a last full stop or the shape of an apostrophe are one name."""
    return unicodedata.normalize("NFKC", tidy_name(name)).casefold().replace("\u2019", "'").removesuffix(".")


def series_name(species: str, class_name: str) -> str:
    """A class has counts and a trend of its own beside its species', under a name such as "seal (pup)"."""
    return f"{species} ({class_name})" if species and class_name else species or class_name


def series_parts(names: Collection[str], species: Collection[str]) -> dict[str, tuple[str, str]]:
    """Each name's species and class, where only the name was kept. A species may have brackets too, so a class is told
    by its species being there, and by not being among the known `species` itself."""
    keys, whole = set(map(name_key, names)), set(map(name_key, species))
    split = {name: name_key(name) not in whole and re.fullmatch(r"(.+?) \(([^()]+)\)", name) for name in names}
    return {name: (m[1], m[2]) if m and name_key(m[1]) in keys else (name, "") for name, m in split.items()}
