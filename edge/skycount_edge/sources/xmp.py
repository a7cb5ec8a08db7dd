"""The simple properties of an XMP packet, whether written as attributes or as elements.

Cameras write packets that are not well-formed XML (undeclared prefixes, padding with NULs), so this scans for
properties and does not parse.
"""

import re
from itertools import islice

MAX_STRUCTURES = 16
_NAME = r"([\w.-]{1,64}):(\w{1,64})"
_ATTRIBUTE = re.compile(rf"""\s{_NAME}\s{{0,8}}=\s{{0,8}}["']([^"'<]{{0,512}})["']""")
_ELEMENT = re.compile(rf"<{_NAME}>([^<]{{1,512}})</")
_STRUCTURE = re.compile(r"<[\w.-]{1,64}:(\w{1,32}OrientationNED|CalibratedFocalLength)\b([^>]{0,1024}>)")
_MAKERS = ("dji", "sensefly", "pix4d", "parrot")


def read_properties(packet: object) -> dict[str, str]:
    """Each value by its bare name, and also as `maker:Name` where its namespace is one of `_MAKERS`.

    A field of one of Skydio's structures is `Structure.Field`. Inside EXIF, the packet may be typed as numbers.
    """
    if isinstance(packet, tuple):
        packet = packet[0] if len(packet) == 1 else bytes(n & 255 for n in packet if isinstance(n, int))
    text = packet.decode(errors="replace") if isinstance(packet, bytes) else str(packet)
    found = _ATTRIBUTE.findall(text) + _ELEMENT.findall(text)
    namespaces = {"Camera": "pix4d"} | {name: value for prefix, name, value in found if prefix == "xmlns"}
    makers = {prefix: maker for prefix, uri in namespaces.items() for maker in _MAKERS if maker in uri.lower()}
    properties = {name: value.strip() for prefix, name, value in found if prefix != "xmlns"}
    for start in islice(_STRUCTURE.finditer(text), MAX_STRUCTURES):
        inside = "" if start[2].endswith("/>") else text[start.end() :][:2048].partition(f":{start[1]}>")[0]
        fields = _ATTRIBUTE.findall(start[2] + inside) + _ELEMENT.findall(inside)
        properties |= {f"{start[1]}.{name}": value.strip() for _, name, value in fields}
    return properties | {f"{makers[prefix]}:{name}": value.strip() for prefix, name, value in found if prefix in makers}
