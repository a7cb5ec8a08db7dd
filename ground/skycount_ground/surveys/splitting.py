"""Another day or another site is another survey. Those split from one survey, and it, are its *family*."""

import math
from collections.abc import Callable
from datetime import datetime, timedelta
from itertools import count

import numpy as np
import shapely
from sqlalchemy import ColumnElement, func, or_, select
from sqlalchemy.orm import Session

from skycount_core.frames import Frame
from skycount_core.geometry import LocalPlane
from skycount_ground.base.errors import ConflictError
from skycount_ground.base.station import Station
from skycount_ground.base.store.database import fetch, lock
from skycount_ground.base.store.tables import FrameRow, Survey, SurveyKind
from skycount_ground.surveys.areas.service import load_area, set_area
from skycount_ground.surveys.areas.shapes import Area
from skycount_ground.surveys.service import create_survey
from skycount_ground.surveys.sites.finding import KM_PER_DEGREE, SAMPLE_KM, SITE_KM, site_of, sites_holding
from skycount_ground.surveys.sites.service import field_record, flown_positions, found_site

NIGHT, SHORT_NIGHT = timedelta(hours=12), timedelta(hours=6)  # without a frame; the shorter if the date changes
SAMPLE_PAUSE = timedelta(days=7)  # a sample of transects may take many days
MAX_FAMILY = 400


def family_of(session: Session, survey_id: str) -> list[str]:
    """The survey first, and then the others in the order made."""
    first_id = func.coalesce(Survey.split_from, Survey.id)
    kin = select(Survey.id).where(first_id == session.scalar(select(first_id).where(Survey.id == survey_id)))
    return list(session.scalars(kin.order_by(Survey.id != survey_id, Survey.created_at, Survey.id)))


def survey_for(station: Station, asked_id: str, frame: Frame, named: bool = False, area: Area | None = None) -> str:
    """The survey of the frame's day and site, in the family of the one that was asked for. It is made if need be.

    A flight that a person gave to a `named` survey may begin as far from its other flights as a sample's may.
    All that is flown at `area`, which the flight's surveys are yet to be given, is of one site.
    """
    with station.write() as session:
        lock(session, "opening")
        asked = fetch(session, Survey, asked_id)
        for survey_id in (family := family_of(session, asked_id)):
            survey = fetch(session, Survey, survey_id)
            wide = named and survey_id == asked_id
            if _is_its_day(session, survey, frame.time) and _is_its_site(session, survey, frame, wide, area):
                return survey_id
        if len(family) >= MAX_FAMILY:
            raise ConflictError(
                f"{asked.name!r} has been sent frames of {MAX_FAMILY} days or sites; begin a new survey"
            )
        name = unused_name(session, f"{asked.name}, {frame.time:%Y-%m-%d}" if frame.time else asked.name)
        made = create_survey(session, name, asked.kind, asked.species)
        made.split_from, made.model_id = asked.split_from or asked.id, asked.model_id
        made.classes = asked.classes
        if _is_its_site(session, asked, frame):
            set_area(session, made.id, load_area(session, asked_id))
            if site := site_of(session, asked_id):
                field_record(session, made.id).site_id = site.id
            made.terrain = asked.terrain and station.pictures.put(made.id, station.pictures.get(asked.terrain))
    station.changes.publish(made.id, "survey")
    return made.id


def unused_name(session: Session, name: str) -> str:
    return first_unused(name, set(session.scalars(select(Survey.name))).__contains__)


def first_unused(name: str, is_taken: Callable[[str], bool]) -> str:
    return next(free for n in count(1) if not is_taken(free := name if n == 1 else f"{name} ({n})"))


def _is_its_day(session: Session, survey: Survey, time: datetime | None) -> bool:
    if time is None or not _holds(session, survey, FrameRow.time.is_not(None)):
        return True
    own = FrameRow.survey_id == survey.id
    before = session.scalar(select(func.max(FrameRow.time)).where(own, FrameRow.time <= time))
    after = session.scalar(select(func.min(FrameRow.time)).where(own, FrameRow.time >= time))
    if survey.kind == SurveyKind.SAMPLE:
        return any(abs(time - near) <= SAMPLE_PAUSE for near in (before, after) if near)
    return any(
        abs(time - near) <= (NIGHT if near.date() == time.date() else SHORT_NIGHT) for near in (before, after) if near
    )


def _is_its_site(
    session: Session, survey: Survey, frame: Frame, wide: bool = False, coming: Area | None = None
) -> bool:
    lat, lon = frame.pose.lat, frame.pose.lon
    if lat is None or lon is None or not _holds(session, survey, FrameRow.lat.is_not(None)):
        return True
    if survey.kind == SurveyKind.TOTAL and not wide and _is_another_site(session, survey, LocalPlane(lat, lon)):
        return False
    reach_km = SAMPLE_KM if wide or survey.kind == SurveyKind.SAMPLE else SITE_KM
    if (area := load_area(session, survey.id)) and _apart_m(area, LocalPlane(lat, lon)) <= 1000 * reach_km:
        return True
    if coming and _apart_m(coming, LocalPlane(lat, lon)) <= 1000 * SITE_KM and was_flown_at(session, survey.id, coming):
        return True
    north = reach_km / KM_PER_DEGREE
    east = north / max(math.cos(math.radians(lat)), 1e-6)
    across = or_(*(FrameRow.lon.between(lon + turn - east, lon + turn + east) for turn in (-360, 0, 360)))
    return _holds(session, survey, FrameRow.lat.between(lat - north, lat + north) & across)


def _is_another_site(session: Session, survey: Survey, here: LocalPlane) -> bool:
    """Sites that people have outlined are told apart however near they lie."""
    holding = {site.id for site, _ in sites_holding(session, np.array([[here.lat, here.lon]]), here)}
    if not holding:
        return False
    own = site_of(session, survey.id) or found_site(session, survey.id)
    return bool(own and own.shapes and own.id not in holding)


def was_flown_at(session: Session, survey_id: str, area: Area) -> bool:
    flown = area.plane.to_metres(flown_positions(session, survey_id))
    outlines = np.array(list(area.strata_m().values()), object)
    return bool(shapely.dwithin(outlines[:, None], shapely.points(flown), 1000 * SITE_KM).any())


def _apart_m(area: Area, here: LocalPlane) -> float:
    return min(outline.distance(shapely.Point(0, 0)) for outline in area.strata_m(here).values())


def _holds(session: Session, survey: Survey, condition: ColumnElement[bool]) -> bool:
    return bool(session.scalar(select(FrameRow.id).where(FrameRow.survey_id == survey.id, condition).limit(1)))
