"""Past totals from a spreadsheet. A later import of the same visit replaces the earlier, until it is undone."""

import difflib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, partial

from sqlalchemy import Row, insert, select
from sqlalchemy.orm import Session

from skycount_core.tables import TableError
from skycount_ground.intake.imports.count_table import CountRow, parse_counts
from skycount_ground.intake.imports.service import Kind, Offer, Plan
from skycount_ground.intake.imports.tables import Import, PastTotal
from skycount_ground.surveys.sites.finding import SAMPLE_KM, apart_km, sites_near
from skycount_ground.surveys.sites.names import name_key, series_name, tidy_name
from skycount_ground.surveys.sites.service import create_site, is_in_use, locate_site
from skycount_ground.surveys.sites.tables import FieldRecord, Site

FIRST_YEAR = 1800
MAX_SITES, MAX_METHODS = 10_000, 10
NAMES_LISTED = 8

VisitKey = tuple[str, int | None, str | None, str, str]


def totals_in_force(session: Session) -> dict[VisitKey, list[Row]]:
    """Several rows of one file with the same site, year, date, species and method are replicates."""
    query = select(*PastTotal.__table__.columns).join(Import).order_by(Import.created_at, Import.id, PastTotal.number)
    held: dict[VisitKey, list[Row]] = {}
    key_of = cache(name_key)
    for row in session.connection().execute(query):
        key = row.site_id, row.year, row.day, key_of(row.species), key_of(row.method)
        if key not in held or held[key][0].import_id != row.import_id:
            held[key] = []
        held[key].append(row)
    return held


def _read(offer: Offer) -> list[CountRow]:
    given = {"species": tidy_name(offer.species or ""), "method": tidy_name(offer.method or "")}
    rows = [
        replace(
            row,
            species=row.species or given["species"],
            method=row.method or given["method"],
            year=None if row.day and row.year == row.day.year else row.year,
        )
        for row in parse_counts(offer.data, offer.name)
    ]
    for what, example in (("species", "seal"), ("method", "ground count")):
        if not all(getattr(row, what) for row in rows):
            raise TableError(
                f"{offer.name}: not every count has a {what}; add that column, or give one such as {example!r}"
            )
    if early := [row.year for row in rows if row.year is not None and row.year < FIRST_YEAR]:
        raise TableError(f"{offer.name}: year is {early[0]}; write years with four digits")
    if len({row.site for row in rows}) > MAX_SITES:
        raise TableError(f"{offer.name}: a table may name at most {MAX_SITES:,} sites")
    if len(methods := dict.fromkeys(row.method for row in rows)) > MAX_METHODS:
        raise TableError(f"{offer.name}: a table may name at most {MAX_METHODS} methods; it has {_listed(methods)}")
    return [replace(row, species=series_name(row.species, row.class_name)) for row in rows]


def _plan(session: Session, offer: Offer, rows: list[CountRow]) -> Plan:
    sites, held = {site.key: site for site in session.scalars(select(Site))}, totals_in_force(session)
    known = {name: sites.get(name_key(name)) for name in dict.fromkeys(row.site for row in rows)}
    visits: dict[VisitKey, list[tuple[float, float | None]]] = defaultdict(list)
    for row in rows:
        site_id = site.id if (site := known[row.site]) else f"new {row.site}"
        key = site_id, row.year, row.day.isoformat() if row.day else None, name_key(row.species), name_key(row.method)
        visits[key].append((row.count, row.se))
    tally = {"new": 0, "changed": 0, "same": 0}
    for key, counts in visits.items():
        before = [(one._mapping["count"], one.se) for one in held.get(key, [])]
        same = sorted(before, key=repr) == sorted(counts, key=repr)
        tally["same" if same else "changed" if before else "new"] += len(counts)
    places = {row.site: (row.lat, row.lon) for row in reversed(rows) if row.lat is not None and row.lon is not None}
    for name, place in places.items():
        if (site := known[name]) and apart_km(site, *place) > SAMPLE_KM:
            raise TableError(f"{offer.name}: {name!r} lies more than {SAMPLE_KM:g} km from the site of that name")
    new = [name for name, site in known.items() if site is None]
    located = [name for name in places if (site := known[name]) and site.lat is None]
    years = [row.year or (row.day.year if row.day else 0) for row in rows]
    span = f"from {min(years)} to {max(years)}" if min(years) < max(years) else f"in {years[0]}"
    lines = {
        f"{_counts(len(rows))} at {len(known):,} site{'s' * (len(known) > 1)}, {span}, "
        f"summing to {sum(row.count for row in rows):,.0f}.": True,
        f"Species: {_listed(row.species for row in rows)}. Methods: {_listed(row.method for row in rows)}.": True,
        "Each class has its own trend, and is not added to its species, whose total has the class 'all'.": (
            any(row.class_name for row in rows)
        ),
        f"Rows of one site and year are repeat visits, and are not added up ({len(rows) - len(visits):,} here).": (
            len(rows) > len(visits)
        ),
        f"Adds {_counts(tally['new'])}.": tally["new"],
        f"Replaces {_counts(tally['changed'])} that an earlier import gave otherwise.": tally["changed"],
        f"The station already holds {_counts(tally['same'])} of these.": tally["same"],
        f"New sites: {_listed(new)}.": new,
        f"Gives a position to {_listed(located)}.": located,
    }
    changes = tally["new"] or tally["changed"] or located
    warnings = [line for name in new[:100] if (line := _twin(session, name, places.get(name), sites))]
    if repeated := sum(len(counts) - len(set(counts)) for counts in visits.values()):
        warnings.append(f"The file repeats {_counts(repeated)} exactly. Each is taken as another visit.")
    summary = [line for line, holds in lines.items() if holds]
    return Plan(summary, partial(_apply, rows, places, new, located) if changes else None, warnings)


def _apply(
    rows: list[CountRow],
    places: dict[str, tuple[float, float]],
    new: list[str],
    located: list[str],
    session: Session,
    made: Import,
) -> None:
    """It keeps all its rows, so that undoing an earlier import of the same ones takes nothing from it."""
    sites = {name: create_site(session, name) for name in dict.fromkeys(row.site for row in rows)}
    for name, place in places.items():
        locate_site(session, sites[name], *place)
    made.details = {"sites": [sites[name].id for name in new], "located": [sites[name].id for name in located]}
    values = [
        {"import_id": made.id, "number": number, "site_id": sites[row.site].id, "day": row.day and row.day.isoformat()}
        | {name: getattr(row, name) for name in ("year", "species", "method", "count", "se")}
        for number, row in enumerate(rows)
    ]
    session.connection().execute(insert(PastTotal), values)


def _undo(session: Session, undone: Import) -> None:
    """Its sites and their positions go too, unless something else has come to rest on them."""
    for site in filter(None, (session.get(Site, one) for one in undone.details["sites"])):
        if not site.shapes and not is_in_use(session, site):
            session.delete(site)
    for site in filter(None, (session.get(Site, one) for one in undone.details["located"])):
        if not site.shapes and not session.scalar(select(FieldRecord.survey_id).filter_by(site_id=site.id).limit(1)):
            site.lat = site.lon = site.cell_lat = site.cell_lon = None


def _twin(session: Session, name: str, place: tuple[float, float] | None, sites: dict[str, Site]) -> str | None:
    """A misspelt site would split its series in two."""
    advice = "If they are one place, merge them on the Programme page."
    if place and (near := [one for one in sites_near(session, *place) if not one.named]):
        return f"The new site {name!r} lies beside {near[0].name!r}. {advice}"
    digits = [letter for letter in name if letter.isdigit()]
    unnumbered = [key for key in sites if [letter for letter in key if letter.isdigit()] == digits]
    if alike := difflib.get_close_matches(name_key(name), unnumbered, 1, 0.85):
        return f"The new site {name!r} is spelt much like {sites[alike[0]].name!r}. {advice}"
    return None


def _counts(number: int) -> str:
    return f"{number:,} count{'s' * (number != 1)}"


def _listed(names: Iterable[str]) -> str:
    each = list(dict.fromkeys(names))
    return ", ".join(each[:NAMES_LISTED]) + f" and {len(each) - NAMES_LISTED:,} more" * (len(each) > NAMES_LISTED)


TOTALS = Kind(_read, _plan, _undo)
