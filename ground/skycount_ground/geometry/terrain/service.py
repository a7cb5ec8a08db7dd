"""Setting what corrects a survey's heights: its terrain, and where each flight took off."""

import numpy as np
from sqlalchemy import select

from skycount_ground.base.errors import StationError
from skycount_ground.base.station import Station
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.tables import Flight, FrameRow, Survey
from skycount_ground.geometry.terrain.elevations import Unit, read_terrain, with_unit
from skycount_ground.geometry.terrain.tables import TakeOff
from skycount_ground.surveys.service import edit_survey, require_open, want_association


def set_terrain(station: Station, survey_id: str, geotiff: bytes, unit: Unit | None = None) -> tuple[int, int]:
    """How many of the survey's frames have a position, and how many of those the terrain covers."""
    with station.read() as session:
        require_open(fetch(session, Survey, survey_id))
        query = select(FrameRow.lat, FrameRow.lon).where(FrameRow.survey_id == survey_id, FrameRow.lat.is_not(None))
        lat_lon = np.array([tuple(row) for row in session.execute(query)], float).reshape(-1, 2)
    terrain = read_terrain(geotiff, unit)
    terrain.check_unit()
    covered = int(np.isfinite(terrain.elevation_m(lat_lon)).sum())
    if len(lat_lon) and not covered:
        raise StationError("the terrain has no elevation under any of the survey's frames")
    _store_terrain(station, survey_id, station.pictures.put(survey_id, with_unit(geotiff, unit) if unit else geotiff))
    return len(lat_lon), covered


def remove_terrain(station: Station, survey_id: str) -> None:
    _store_terrain(station, survey_id, None)


def _store_terrain(station: Station, survey_id: str, key: str | None) -> None:
    with station.write() as session:
        edit_survey(session, survey_id).terrain = key
        want_association(session, survey_id)
    station.changes.publish(survey_id, "frames")


def set_take_off(station: Station, flight_id: str, lat: float, lon: float) -> None:
    with station.read() as session:
        survey = fetch(session, Survey, fetch(session, Flight, flight_id).survey_id)
    if survey.terrain:
        terrain = read_terrain(station.pictures.get(survey.terrain))
        if np.isnan(terrain.elevation_m(np.array([[lat, lon]]))).any():
            raise StationError(f"the survey's terrain has no elevation at latitude {lat}, longitude {lon}")
    with station.write() as session:
        edit_survey(session, survey.id)
        session.merge(TakeOff(flight_id=flight_id, lat=lat, lon=lon))
        want_association(session, survey.id)
    station.changes.publish(survey.id, "frames")
