"""From the bytes of a user's file to its text."""

from skycount_core.errors import SkycountError


def decode_text(data: bytes, name: str, error: type[SkycountError] = SkycountError, strict: bool = True) -> str:
    """UTF-8, with or without a byte-order mark. Any other encoding is refused, since a guess can change names unseen.

    Pass `strict=False` for a device's file of which only the ASCII is read. NULs at the end are a cut file's padding.
    """
    advice = "save it as UTF-8 (in a spreadsheet, as CSV UTF-8)"
    if b"\0" in data[:100]:
        raise error(f"{name}: not UTF-8 text, but UTF-16 or a binary format; {advice}")
    try:
        return data.rstrip(b"\0").decode("utf-8-sig", "strict" if strict else "replace")
    except UnicodeDecodeError as fault:
        line = len(fault.object[: fault.end].splitlines())
        raise error(f"{name}, line {line}: not UTF-8 text, but Windows-1252 or another encoding; {advice}") from None
