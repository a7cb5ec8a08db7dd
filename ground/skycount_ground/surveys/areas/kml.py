"""Writing KML."""

import re
from collections.abc import Iterable, Iterator
from typing import Any
from xml.sax.saxutils import escape, quoteattr

MEDIA_TYPE = "application/vnd.google-earth.kml+xml"
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_STYLE = (
    '<Style id="s"><IconStyle><scale>0.5</scale></IconStyle><LabelStyle><scale>0</scale></LabelStyle>'
    "<LineStyle><color>ff00d7ff</color><width>2</width></LineStyle><PolyStyle><color>3000d7ff</color></PolyStyle></Style>"
)


def xml_text(value: object) -> str:
    return escape(_NOT_XML.sub(" ", str(value)))


def kml_lines(name: str, features: Iterable[dict[str, Any]]) -> Iterator[str]:
    """A document from GeoJSON features. Each is named by its first property."""
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<kml xmlns="http://www.opengis.net/kml/2.2"><Document>\n'
    yield f"<name>{xml_text(name)}</name>{_STYLE}\n"
    for feature in features:
        if feature["geometry"]:
            properties = {key: value for key, value in feature["properties"].items() if value is not None}
            data = "".join(
                f"<Data name={quoteattr(key)}><value>{xml_text(value)}</value></Data>"
                for key, value in properties.items()
            )
            yield (
                f"<Placemark><name>{xml_text(next(iter(properties.values()), ''))}</name><styleUrl>#s</styleUrl>"
                f"<ExtendedData>{data}</ExtendedData>{_geometry(**feature['geometry'])}</Placemark>\n"
            )
    yield "</Document></kml>\n"


def _geometry(type: str, coordinates: Any) -> str:
    if type.startswith("Multi"):
        return f"<MultiGeometry>{''.join(_geometry(type[5:], part) for part in coordinates)}</MultiGeometry>"
    if type == "Polygon":
        sides = ["outerBoundaryIs"] + ["innerBoundaryIs"] * (len(coordinates) - 1)
        rings = (
            f"<{side}>{_geometry('LinearRing', ring)}</{side}>" for side, ring in zip(sides, coordinates, strict=True)
        )
        return f"<Polygon>{''.join(rings)}</Polygon>"
    points = " ".join(f"{lon:.8f},{lat:.8f}" for lon, lat in ([coordinates] if type == "Point" else coordinates))
    return f"<{type}><coordinates>{points}</coordinates></{type}>"
