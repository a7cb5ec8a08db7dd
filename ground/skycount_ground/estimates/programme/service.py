"""The station's surveys and past totals, as one table of sites by years."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import cache

from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_ground.base.errors import NotFoundError
from skycount_ground.base.station import Station
from skycount_ground.base.store.tables import Survey
from skycount_ground.estimates.programme.digests import refresh_digests
from skycount_ground.estimates.programme.tables import SurveyDigest
from skycount_ground.estimates.statistics import seasons
from skycount_ground.estimates.statistics.programme import ProgrammeTrend, SiteCount, programme_trend
from skycount_ground.estimates.trends.surveys import LeftOut
from skycount_ground.intake.imports.totals import totals_in_force
from skycount_ground.surveys.sites.names import name_key
from skycount_ground.surveys.sites.tables import FieldRecord, Site
from skycount_ground.surveys.sites.views import SiteView, site_views

METHODS = {False: "drone", True: "drone transects"}  # by whether the survey is a sample


@dataclass(frozen=True)
class Choice:
    species: str | None = None  # the one counted most often, unless given
    summary: seasons.Summary = "mean"
    first_month: int | None = None
    months: int = 12  # of a season; visits in the rest of the year are passed over


@dataclass(frozen=True)
class Visit:
    """The count of a species, or of one class of it, on one visit: a survey's animals in sight, or a past total."""

    site_id: str | None
    species: str
    year: int | None
    day: date | None
    count: float
    se: float | None
    method: str
    provisional: bool = False
    survey_id: str = ""  # a past total has none
    survey: str = ""
    left_out: str | None = None  # why
    parts: tuple[str, str] | None = None  # the species and class, if any, that `species` names. A past total lacks them


class Programme(BaseModel):
    species: str | None
    all_species: list[str] = Field(
        description="Those that were found, with classes as in 'seal (pup)', the most often counted first"
    )
    summary: seasons.Summary
    first_month: int
    months: int
    sites: list[SiteView] = Field(description="All the station's, in the order of their names")
    trend: ProgrammeTrend = Field(description="Of the animals in sight. Its sites are named by their ids")
    left_out: list[LeftOut]


def read_programme(station: Station, choice: Choice, blurred: bool) -> Programme:
    refresh_digests(station)
    with station.read() as session:
        visits, sites = list(all_visits(session)), sites_by_name(session, blurred)
    key_of = cache(name_key)
    spelt = {key_of(one.species): one.species for one in reversed(visits)}
    ranked = commonest_first([(key_of(one.species), one.count) for one in visits])
    if choice.species and key_of(choice.species) not in spelt:
        raise NotFoundError(f"no count is of {choice.species!r}; there are {', '.join(spelt.values()) or 'none'}")
    species = key_of(choice.species) if choice.species else next(iter(ranked or spelt), None)
    own = [one for one in visits if key_of(one.species) == species]
    first = choice.first_month or season_start(own)
    order, methods = {site.id: n for n, site in enumerate(sites)}, {key_of(one.method): one.method for one in own}
    used = [one for one in own if not one.left_out and not (one.day and (one.day.month - first) % 12 >= choice.months)]
    counts = [
        SiteCount(
            site=str(one.site_id),
            year=seasons.season_year(one.year, one.day, first),
            count=one.count,
            se=one.se or 0.0,
            method=methods[key_of(one.method)],
            provisional=one.provisional,
        )
        for one in sorted(used, key=lambda one: order[str(one.site_id)])
    ]
    return Programme(
        species=spelt[species] if species else None,
        all_species=[spelt[name] for name in ranked],
        summary=choice.summary,
        first_month=first,
        months=choice.months,
        sites=sites,
        trend=programme_trend(counts, choice.summary),
        left_out=[
            LeftOut(survey_id=one.survey_id, name=one.survey, reason=one.left_out) for one in own if one.left_out
        ],
    )


def commonest_first(counts: list[tuple[str, float]]) -> list[str]:
    """The species of which any were counted: by how often, and then by how many."""
    found = defaultdict(list)
    for species, count in counts:
        if count:
            found[species].append(count)
    return sorted(found, key=lambda species: (len(found[species]), sum(found[species])), reverse=True)


def season_start(visits: list[Visit]) -> int:
    """For the visits of one species."""
    return seasons.first_month([one.day for one in visits if one.day and not one.left_out])


def sites_by_name(session: Session, blurred: bool) -> list[SiteView]:
    """Site 2 comes before Site 10."""
    sites = session.scalars(select(Site)).all()
    return site_views(session, sorted(sites, key=lambda one: re.sub(r"\d+", lambda n: n[0].zfill(9), one.key)), blurred)


def all_visits(session: Session) -> Iterator[Visit]:
    """The digests must be fresh."""
    query = (
        select(Survey.id, Survey.name, SurveyDigest.figures, SurveyDigest.mismatch)
        .add_columns(FieldRecord.site_id, FieldRecord.in_programme, FieldRecord.day)
        .join(SurveyDigest, SurveyDigest.survey_id == Survey.id)
        .outerjoin(FieldRecord, FieldRecord.survey_id == Survey.id)
        .order_by(Survey.created_at, Survey.id)
    )
    recounts: dict[tuple[object, ...], list[tuple[bool, Visit]]] = defaultdict(list)
    for survey_id, name, figures, mismatch, site_id, ruling, noted_day in session.connection().execute(query):
        if not figures["searched"]:
            continue
        day = date.fromisoformat(text) if (text := noted_day or figures["day"]) else None
        why = None if ruling else "Its field record leaves it out." if ruling is False else mismatch
        why = why if day else "Its frames have no date. Give one in its field record."
        why = why if site_id else "It has no site yet. Name one in its field record."
        why = figures.get("fault", why)
        method, provisional = METHODS[figures["sampled"]], figures["provisional"]
        for species, (count, se) in figures["species"].items():
            parts = tuple(figures["classes"].get(species, (species, "")))
            visit = Visit(site_id, species, None, day, count, se, method, provisional, survey_id, name, why, parts)
            recounts[figures["pictures"], site_id, day, species.casefold()].append((bool(ruling), visit))
    for rivals in recounts.values():
        yield from _counted_once(rivals)
    for rows in totals_in_force(session).values():
        for _, _, site_id, year, dated, species, method, count, se in rows:
            yield Visit(site_id, species, year, date.fromisoformat(dated) if dated else None, count, se, method)


def _counted_once(rivals: list[tuple[bool, Visit]]) -> Iterator[Visit]:
    """Counts of the same pictures are no replicates. They come oldest first, each with whether a person ruled it in."""
    _, best = max(reversed(rivals), key=lambda rival: (not rival[1].left_out, rival[0], not rival[1].provisional))
    for _, one in rivals:
        stands = one is best or one.left_out
        yield one if stands else replace(one, left_out=f"Its pictures are counted in {best.survey!r} too.")
