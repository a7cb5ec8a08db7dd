"""The whole pictures that a survey was counted from: its uploads, and the cards that `count` read."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, select, update
from sqlalchemy.orm import Session

from skycount_core.errors import SkycountError
from skycount_core.frames import Rect, split_name
from skycount_core.originals import read_original
from skycount_core.pictures import Pixels
from skycount_ground.base.errors import NotFoundError
from skycount_ground.base.station import Station
from skycount_ground.base.store.base import now
from skycount_ground.base.store.database import fetch
from skycount_ground.base.store.ids import derived_id
from skycount_ground.base.store.tables import Flight, FrameRow, Survey
from skycount_ground.intake.uploads.holding import holding_of
from skycount_ground.intake.uploads.tables import Upload, UploadState
from skycount_ground.surveys.service import require_open
from skycount_ground.surveys.splitting import family_of


class OriginalGoneError(NotFoundError):
    pass


def remember_card(station: Station, survey_id: str, name: str, root: Path, edge_id: str, **values: Any) -> None:
    """`values` are more columns of Upload."""
    path = str(root).encode(errors="replace").decode()
    card = Upload(id=derived_id(survey_id, path), survey_id=survey_id, name=name, path=path, state=UploadState.DONE)
    with station.write() as session:
        held = session.merge(card)
        for column, value in ({"removed": False, "notes": []} | values).items():
            setattr(held, column, value)
        session.flush()
        note_flights(held, [edge_id])


def uploads_of(session: Session, survey_id: str) -> list[Upload]:
    """The newest first. A card of several days lies with the survey of one of them."""
    query = select(Upload).where(Upload.survey_id.in_(family_of(session, survey_id)), ~Upload.removed)
    return list(session.scalars(query.where(Upload.state != UploadState.RECEIVING).order_by(Upload.created_at.desc())))


def feeding(session: Session, survey_id: str) -> ColumnElement[bool]:
    """A condition on Upload: it was given to this survey, or some of its frames were split off into it."""
    flown = set(session.scalars(select(Flight.edge_id).where(Flight.survey_id == survey_id)))
    of_kin = select(Upload.id, Upload.edge_ids).where(Upload.survey_id.in_(family_of(session, survey_id)[1:]))
    shared = [upload_id for upload_id, edge_ids in session.execute(of_kin) if not flown.isdisjoint(edge_ids)]
    return (Upload.survey_id == survey_id) | Upload.id.in_(shared)


def note_flights(upload: Upload, edge_ids: Iterable[str]) -> None:
    upload.edge_ids = sorted({*upload.edge_ids, *edge_ids})


def note_flight(station: Station, upload_id: str, edge_id: str) -> None:
    """While it is still being counted, since its first day may be deleted meanwhile and the others must keep it."""
    with station.read() as session:
        noted = session.scalar(select(Upload.edge_ids).where(Upload.id == upload_id))
    if noted is not None and edge_id not in noted:
        with station.write() as session:
            session.execute(update(Upload).where(Upload.id == upload_id).values(edge_ids=[*noted, edge_id]))


def note_count(session: Session, upload_id: str, device_id: str) -> None:
    """When the agent that counted an upload ends, note which flights it flew."""
    if upload := session.get(Upload, upload_id):
        note_flights(upload, session.scalars(select(Flight.edge_id).where(Flight.device_id == device_id)))
    else:  # it was removed meanwhile, so nothing else can find them
        land_flights(session, Flight.device_id == device_id)


def land_flights(session: Session, *flights: ColumnElement[bool]) -> None:
    session.execute(update(Flight).where(*flights, Flight.closed_at.is_(None)).values(closed_at=now()))


def open_survey_of(session: Session, upload: Upload) -> Survey:
    """Its own survey, or if that is finalised, another of its days or sites that is not."""
    flown = select(Survey).join(Flight).where(Flight.edge_id.in_(upload.edge_ids), Survey.finalised_at.is_(None))
    own = fetch(session, Survey, upload.survey_id)
    return require_open((own.finalised_at and session.scalar(flown.order_by(Survey.created_at).limit(1))) or own)


def hand_on_uploads(session: Session, survey_id: str) -> None:
    """For a survey that is to be deleted: uploads that hold another survey's originals too go to that one."""
    for heir_id in family_of(session, survey_id)[1:]:
        for upload in session.scalars(select(Upload).where(Upload.survey_id == survey_id, feeding(session, heir_id))):
            upload.survey_id = heir_id
    for upload in session.scalars(select(Upload).where(Upload.counted_for == survey_id)):
        upload.counted_for, upload.state = None, UploadState.DONE


def at_hand(station: Station, uploads: Sequence[Upload]) -> set[str]:
    """The ids of those whose files can be read now. A card may be taken out, and a backup holds no originals."""
    held = holding_of(station).ids() if any(upload.path is None for upload in uploads) else set()
    return {one.id for one in uploads if not one.removed and (Path(one.path).exists() if one.path else one.id in held)}


def absence(upload: Upload) -> str:
    if upload.path and not upload.removed:
        return f"{upload.name} is no longer where it was counted; put the card back, or upload its pictures here"
    return f"the pictures of {upload.name} are no longer at this station; upload them again"


def counted_with(survey: Survey) -> ColumnElement[bool]:
    """A condition on Survey: a count of an upload for `survey` searches this one's frames too."""
    return Survey.finalised_at.is_(None) & (Survey.model_id == survey.model_id)


class ForeignFrames:
    """What to leave out in counting an upload again: a card's new pictures, and those of a survey of its family that is
    finalised or has another model."""

    def __init__(self, station: Station, upload: Upload) -> None:
        with station.read() as session:
            survey = fetch(session, Survey, upload.counted_for or upload.survey_id)
            held = select(FrameRow.content_id, counted_with(survey)).join(Survey)
            held = held.where(Survey.id.in_(family_of(session, survey.id)))
            self._wanted = dict(session.execute(held).all())
        self._takes_new = upload.path is None
        self._met: dict[str, bool] = {}  # whether each was left out

    def skip(self, content_id: str) -> bool:
        self._met[content_id] = not self._wanted.get(content_id, self._takes_new)
        return self._met[content_id]

    @property
    def counted_before(self) -> int:
        """How many of the frames left out so far are in a survey already."""
        return sum(left_out and content_id in self._wanted for content_id, left_out in self._met.items())

    @property
    def were_all(self) -> bool:
        return set(self._met.values()) == {True}


def original_pixels(
    station: Station, frame: FrameRow, factor: float = 1.0, part: Rect | None = None, *, quickly: bool = False
) -> Pixels:
    """As `read_original`, from whichever upload or card holds a file whose content gives the frame's id."""
    with station.read() as session:
        uploads = uploads_of(session, frame.survey_id)
    holding, file = holding_of(station), split_name(frame.name)[0]
    for upload in uploads:
        try:
            root = Path(upload.path or holding.with_file(upload.id, file))
            return read_original(root, frame.record, factor, part, quickly=quickly)
        except SkycountError:
            continue
    cards = " or ".join(dict.fromkeys(upload.name for upload in uploads if upload.path))
    remedy = f"put {cards} back where it was counted, or upload" if cards else "upload"
    raise OriginalGoneError(f"the original of {file} is not at hand; {remedy} the flight's pictures to this survey")
