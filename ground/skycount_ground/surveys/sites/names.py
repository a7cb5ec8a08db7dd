import unicodedata

MAX_NAME_LETTERS = 200


def tidy_name(name: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in unicodedata.normalize("NFC", name))
    return " ".join(printable.split())[:MAX_NAME_LETTERS]


def name_key(name: str) -> str:
    """Names that differ only in letter case, spacing or the shape of an apostrophe are one name."""
    return unicodedata.normalize("NFKC", tidy_name(name)).casefold().replace("\u2019", "'")
