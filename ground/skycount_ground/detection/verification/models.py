"""The verifiers that the station knows, and which one a survey uses."""

import json
from pathlib import Path

from sqlalchemy import update

from skycount_core.frames import Band
from skycount_core.learnt_screener import screener_of
from skycount_core.model_file import DEFAULT_SCREENER, ModelFile, parse_model, read_model
from skycount_ground.base.errors import StationError
from skycount_ground.base.station import Station
from skycount_ground.base.store.base import now
from skycount_ground.base.store.database import fetch, insert_new
from skycount_ground.base.store.ids import derived_id
from skycount_ground.base.store.tables import Flight, FrameRow, Model, Survey, WindowRow, WindowState
from skycount_ground.detection.verification.names import is_model_file, named_model
from skycount_ground.surveys.series import end_series
from skycount_ground.surveys.service import changing_species, edit_survey, find_survey, want_association

MODELS_GROUP = "models"


def add_model(station: Station, model: ModelFile | str | Path, name: str | None = None) -> str:
    """Keep a verifier's file, and give its id, which comes from its content. One that it holds may be named instead."""
    if isinstance(model, str) and not is_model_file(model):
        return named_model(station, model).id
    model = model if isinstance(model, ModelFile) else read_model(model)
    name = name or model.path.stem
    if model.info.kind != "detector":
        raise StationError(f"{name}: a gate only screens; a verifier must give boxes and species")
    key = station.pictures.put(MODELS_GROUP, model.path.read_bytes())
    row = {"id": derived_id("", key), "name": name, "file": key, "info": json.loads(model.info.to_json())}
    with station.write() as session:
        insert_new(session, Model, [row])
    return row["id"]


def open_model(station: Station, model_id: str) -> ModelFile:
    with station.read() as session:
        model = fetch(session, Model, model_id)
    return parse_model(station.pictures.get(model.file), Path(f"{model.id}.onnx"))


def survey_screener(station: Station, survey_id: str) -> ModelFile:
    """The screener that the survey's model carries, or else the shipped gate."""
    with station.read() as session:
        model = fetch(session, Model, str(fetch(session, Survey, survey_id).model_id))
    learnt = screener_of(open_model(station, model.id)) if model.info.get("screener_id") else None
    return learnt or read_model(DEFAULT_SCREENER)


def survey_band(station: Station, survey: str | None) -> Band | None:
    """That of the model of the survey with this name or id, if there is one."""
    with station.read() as session:
        held = find_survey(session, survey) if survey else None
        model = fetch(session, Model, held.model_id) if held and held.model_id else None
    return Band(model.info.get("band", Band.VISIBLE)) if model else None


def usual_band(station: Station) -> Band:
    """That of the model of new surveys."""
    name = station.settings.model
    if is_model_file(name):
        return read_model(name).info.band
    return Band(named_model(station, name).info.get("band", Band.VISIBLE))


def verify_with(station: Station, survey_id: str, model_id: str) -> int:
    """Make this the survey's verifier, and say how many windows it is to verify again, behind live flights.

    With the verifier that the survey has already, those are only the windows that were set aside.
    Old sightings stand until their frame is verified again, and every review is kept. A drawn sample starts afresh.
    If the model has another screener, the count says of each frame that it has yet to be screened again.
    """
    with station.write() as session:
        survey = edit_survey(session, survey_id)
        models = [fetch(session, Model, one) for one in (model_id, survey.model_id) if one]
        if len({model.info.get("screener_id") for model in models}) > 1:
            searched = update(FrameRow).where(FrameRow.survey_id == survey_id, FrameRow.gap.is_(None))
            # With no scale, a frame's next record replaces its windows.
            session.execute(searched.values(to_rescreen=True, screened_cm_per_px=None))
            session.execute(update(Flight).where(Flight.survey_id == survey_id).values(widening=0))
        states = [WindowState.SET_ASIDE]
        if survey.model_id != model_id:
            with changing_species(session, survey):
                survey.model_id = model_id
            end_series(session, survey_id)
            states.append(WindowState.VERIFIED)
            # The results of work in hand, by the old verifier, are then thrown away.
            in_hand = update(WindowRow).where(WindowRow.survey_id == survey_id, WindowRow.state == WindowState.QUEUED)
            session.execute(in_hand.values(claim=None, claimed_until=None, attempts=0))
            want_association(session, survey_id)
        again = update(WindowRow).where(WindowRow.survey_id == survey_id, WindowRow.state.in_(states))
        queued = session.connection().execute(
            again.values(state=WindowState.QUEUED, bulk=True, queued_at=now(), attempts=0, error=None)
        )
    station.changes.publish(survey_id, "frames")
    return queued.rowcount
