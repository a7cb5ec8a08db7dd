"""A Darwin Core Archive: one sampling event, with animals as occurrences and estimates as measurements."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

import shapely

from skycount_ground.estimates.statistics.wording import interval_text
from skycount_ground.publishing.details.tables import LICENCES
from skycount_ground.publishing.exports.sheets import write_table
from skycount_ground.publishing.source import Source
from skycount_ground.surveys.areas.kml import xml_text
from skycount_ground.surveys.areas.shapes import M2_PER_KM2
from skycount_ground.surveys.blur import BLURRED_NOTE

TERMS = "http://rs.tdwg.org/dwc/terms/"
DUBLIN_CORE = {"license": "http://purl.org/dc/terms/"}
BLURRED_UNCERTAINTY_M = 7900  # from the middle of a blurred cell to its corner
EXACT_UNCERTAINTY_M = 10
PLACE = ("decimalLatitude", "decimalLongitude", "geodeticDatum", "coordinateUncertaintyInMeters", "dataGeneralizations")
COLUMNS = {
    "Event": (
        "eventID",
        "eventDate",
        "samplingProtocol",
        "sampleSizeValue",
        "sampleSizeUnit",
        "eventRemarks",
        *PLACE,
        "license",
    ),
    "Occurrence": (
        *(
            "eventID",
            "occurrenceID",
            "basisOfRecord",
            "occurrenceStatus",
            "kingdom",
            "scientificName",
            "vernacularName",
        ),
        *("individualCount", "identificationVerificationStatus", "eventDate", *PLACE, "recordedBy"),
    ),
    "MeasurementOrFact": (
        *("eventID", "measurementID", "measurementType", "measurementValue", "measurementAccuracy", "measurementUnit"),
        "measurementRemarks",
    ),
}


def write_darwin_core(source: Source, path: Path) -> None:
    rows = {"Event": _event(source), "Occurrence": _occurrences(source), "MeasurementOrFact": _measurements(source)}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("meta.xml", _meta())
        archive.writestr("eml.xml", _eml(source))
        for table, columns in COLUMNS.items():
            write_table(archive, f"{table.lower()}.csv", columns, rows[table], "utf-8")


def _protocol(source: Source) -> str:
    return f"drone photographs, {'strip transects' if source.estimate.effort.sampled else 'total count'}"


def _place(source: Source, lat: float | None, lon: float | None, reach_m: float = 0.0) -> tuple:
    """`reach_m` is how far the searched ground reaches from its middle. The blurred cell may hold only its edge."""
    if lat is None:
        return (None,) * len(PLACE)
    uncertainty_m = round(2 * reach_m + BLURRED_UNCERTAINTY_M if source.blurred else reach_m + EXACT_UNCERTAINTY_M)
    return lat, lon, "EPSG:4326", uncertainty_m, BLURRED_NOTE if source.blurred else None


def _reach_m(source: Source) -> float:
    return float(shapely.minimum_bounding_radius(source.inventory.ground.effort.searched.convex_hull))


def _event_date(source: Source) -> str:
    times = map(source.clock, (source.estimate.effort.first_time, source.estimate.effort.last_time))
    return "/".join(dict.fromkeys(time.isoformat(timespec="seconds") for time in times if time))


def _middle(source: Source) -> tuple:
    """The place of the searched ground as a whole."""
    ground = source.inventory.ground
    if ground.effort.searched.is_empty:
        return _place(source, None, None)
    circle = shapely.minimum_bounding_circle(ground.effort.searched.convex_hull)
    lat, lon = ground.frames.plane.to_lat_lon(circle.centroid.coords[0]).round(6).tolist()
    return _place(source, *source.blur(lat, lon), _reach_m(source))


def _event(source: Source) -> Iterator[tuple]:
    size = round(source.estimate.effort.searched_km2 * M2_PER_KM2), "square metre"
    _, licence_url = LICENCES.get(source.publication.licence or "", (None, None))
    remarks = " ".join(source.estimate.notes)
    yield source.survey.id, _event_date(source), _protocol(source), *size, remarks, *_middle(source), licence_url


def _occurrences(source: Source) -> Iterator[tuple]:
    """The animals on the searched ground; and for a species that was looked for and not found, its absence."""

    def record(record_id: str, status: str, species: str) -> tuple:
        scientific = source.scientific_names.get(species.casefold(), "Animalia")
        return (
            source.survey.id,
            f"urn:skycount:{record_id}",
            "MachineObservation",
            status,
            "Animalia",
            scientific,
            species,
        )

    reach_m = _reach_m(source) * source.blurred
    event_date, authors = _event_date(source), " | ".join(source.publication.authors)
    for animal in source.animals():
        if animal.stratum is not None:
            checked = "verified by a person" if animal.status == "confirmed" else "unverified"
            place = _place(source, animal.lat, animal.lon, reach_m)
            yield (
                *record(animal.animal_id, "present", animal.species),
                1,
                checked,
                animal.time or event_date,
                *place,
                authors,
            )
    for number, figures in enumerate(source.estimate.species):
        # An absence of "Animalia" would be false.
        if figures.none_found and str(figures.species).casefold() in source.scientific_names:
            absent = record(f"{source.survey.id}:absent:{number}", "absent", str(figures.species))
            yield *absent, 0, None, event_date, *_middle(source), authors


def _measurements(source: Source) -> Iterator[tuple]:
    for number, figures in enumerate(source.estimate.species):
        if figures not in source.listed:
            continue
        span, what = figures.population, "population" if figures.availability else "animals in sight"
        remarks = f"Accuracy is the standard error. 95% interval: {interval_text(span)}."
        if figures.none_found and span.high is None:
            remarks = "None found on the searched ground, so there is no interval. That does not prove it absent."
        yield (
            *(
                source.survey.id,
                f"urn:skycount:{source.survey.id}:estimate:{number}",
                f"estimated {what}: {figures.species}",
            ),
            *(span.estimate, span.se, "individuals", remarks + " Provisional." * source.estimate.provisional),
        )
        for index, part in enumerate(figures.classes):
            remarks = f"Accuracy is the standard error. 95% interval: {interval_text(part.population)}."
            yield (
                *(source.survey.id, f"urn:skycount:{source.survey.id}:estimate:{number}:class:{index}"),
                *(f"estimated {what}: {figures.species}, {part.name}", part.population.estimate, part.population.se),
                *("individuals", remarks + " Provisional." * source.estimate.provisional),
            )


def _meta() -> str:
    parts = []
    for table, columns in COLUMNS.items():
        tag, key = ("core", "id") if table == "Event" else ("extension", "coreid")
        fields = "".join(
            f'    <field index="{index}" term="{DUBLIN_CORE.get(term, TERMS)}{term}"/>\n'
            for index, term in enumerate(columns)
        )
        parts.append(
            f'  <{tag} rowType="{TERMS}{table}" encoding="UTF-8" fieldsTerminatedBy="," linesTerminatedBy="\\n" '
            f'fieldsEnclosedBy="&quot;" ignoreHeaderLines="1">\n'
            f'    <files><location>{table.lower()}.csv</location></files>\n    <{key} index="0"/>\n{fields}  </{tag}>\n'
        )
    head = '<?xml version="1.0" encoding="UTF-8"?>\n<archive xmlns="http://rs.tdwg.org/dwc/text/" metadata="eml.xml">\n'
    return f"{head}{''.join(parts)}</archive>\n"


def _eml(source: Source) -> str:
    people = [
        f"<individualName><surName>{xml_text(one)}</surName></individualName>" for one in source.publication.authors
    ]
    parties = people or ["<positionName>Survey leader</positionName>"]
    creators, rights = "".join(f"<creator>{party}</creator>\n" for party in parties), ""
    if source.publication.licence:
        title, url = LICENCES[source.publication.licence]
        link = f'<ulink url="{url}"><citetitle>{title}</citetitle></ulink>'
        rights = f"<intellectualRights><para>This work is licensed under {link}.</para></intellectualRights>\n"
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<eml:eml xmlns:eml="https://eml.ecoinformatics.org/eml-2.2.0" system="skycount" '
        f'packageId="{source.survey.id}"><dataset>\n<title>{xml_text(source.survey.name)}</title>\n'
        f"{creators}<abstract><para>Animals counted with Skycount from {_protocol(source)}.</para></abstract>\n"
        f"{rights}<contact>{parties[0]}</contact>\n</dataset></eml:eml>\n"
    )
