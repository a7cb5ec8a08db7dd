"""The tables of a frame's way through the station. Pixels are those of the upright, full-size frame."""

from datetime import datetime
from enum import Enum
from typing import Any

from sqlalchemy import BigInteger, ForeignKey, Index, false
from sqlalchemy.orm import Mapped, mapped_column

from skycount_core.frames import Band, Camera, Distortion, Frame, Ortho, Pose, Rect, Window, WindowKind
from skycount_ground.base.store.base import Base, now, owned_by


class Model(Base):
    """A verifier. Its file lies in the picture store, where workers on other machines find it."""

    __tablename__ = "models"

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    file: Mapped[str]
    info: Mapped[dict[str, Any]]  # the fields of ModelInfo
    created_at: Mapped[datetime] = mapped_column(default=now)


class SurveyKind(str, Enum):
    TOTAL = "total"
    SAMPLE = "sample"  # of strip transects


class Survey(Base):
    __tablename__ = "surveys"

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    kind: Mapped[SurveyKind] = mapped_column(default=SurveyKind.TOTAL)
    species: Mapped[list[str]] = mapped_column(default=list)  # empty: all that the verifier knows
    classes: Mapped[list[str]] = mapped_column(default=list, server_default="[]")  # in lower case
    model_id: Mapped[str | None] = mapped_column(ForeignKey("models.id"))  # set when its first flight opens
    terrain: Mapped[str | None]  # a key of the picture store
    split_from: Mapped[str | None]  # the survey that its frames were sent to, which is of another day or site
    created_at: Mapped[datetime] = mapped_column(default=now)
    finalised_at: Mapped[datetime | None]

    # The animals are current while these are equal. Whatever association reads raises `revision` when it changes.
    revision: Mapped[int] = mapped_column(BigInteger, default=0)
    linked_revision: Mapped[int] = mapped_column(BigInteger, default=0)
    link_claim: Mapped[str | None]
    link_after: Mapped[datetime | None]  # the end of the claim's lease, or of the rest that follows association
    link_error: Mapped[str | None]


class Device(Base):
    """An enrolled aircraft."""

    __tablename__ = "devices"

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    token_hash: Mapped[str] = mapped_column(unique=True)
    survey_id: Mapped[str | None] = mapped_column(ForeignKey("surveys.id", ondelete="SET NULL"))  # for new flights
    created_at: Mapped[datetime] = mapped_column(default=now)
    revoked_at: Mapped[datetime | None]
    internal: Mapped[bool] = mapped_column(default=False, server_default=false())  # the station's own agent


class Flight(Base):
    __tablename__ = "flights"

    id: Mapped[str] = mapped_column(primary_key=True)
    survey_id: Mapped[str] = owned_by("surveys.id", index=True)
    edge_id: Mapped[str] = mapped_column(index=True)  # what the aircraft calls it
    device_id: Mapped[str | None] = mapped_column(ForeignKey("devices.id", ondelete="SET NULL"))
    name: Mapped[str] = mapped_column(default="")
    screener: Mapped[str] = mapped_column(default="")
    opened_at: Mapped[datetime] = mapped_column(default=now)
    closed_at: Mapped[datetime | None]
    widening: Mapped[int] = mapped_column(default=0)  # the level asked of the aircraft
    link_bytes: Mapped[int] = mapped_column(BigInteger, default=0)
    heard_at: Mapped[datetime | None]
    heartbeat: Mapped[dict[str, Any] | None]  # the latest


class FrameRow(Base):
    __tablename__ = "frames"
    __table_args__ = (
        Index(None, "survey_id", "name", "id"),
        Index(None, "flight_id", "name"),
        Index(None, "flight_id", "whole_wanted"),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    survey_id: Mapped[str] = owned_by("surveys.id")
    flight_id: Mapped[str] = owned_by("flights.id")
    content_id: Mapped[str] = mapped_column(index=True)  # Frame.id
    name: Mapped[str]
    time: Mapped[datetime | None]
    time_is_utc: Mapped[bool] = mapped_column(default=False, server_default=false())  # else a camera's clock gave it
    frame_number: Mapped[int | None]  # in its video file
    frame_rate: Mapped[float | None]
    gap: Mapped[str | None]

    lat: Mapped[float | None]
    lon: Mapped[float | None]
    height_m: Mapped[float | None]
    yaw_deg: Mapped[float | None]
    pitch_deg: Mapped[float | None]
    roll_deg: Mapped[float | None]
    above_ground: Mapped[bool] = mapped_column(default=False)
    width_px: Mapped[int | None]
    height_px: Mapped[int | None]
    focal_px: Mapped[float | None]
    camera_name: Mapped[str] = mapped_column(default="")
    ortho: Mapped[dict[str, Any] | None]  # the fields of Ortho, for a piece of an orthomosaic
    distortion: Mapped[list[Any] | None]  # the fields of Distortion
    band: Mapped[str] = mapped_column(default=Band.VISIBLE.value)

    screened_cm_per_px: Mapped[float | None]  # measured, or assumed where the tags fall short; it scales verification
    basis_cm_per_px: Mapped[float | None]  # what the aircraft takes to be true; None where the user set the scale
    shed: Mapped[bool] = mapped_column(default=False)  # the aircraft cannot screen it again
    widening: Mapped[int] = mapped_column(default=0)  # the level that it was screened at
    screener_id: Mapped[str | None]  # of the learnt screener that chose its windows
    to_rescreen: Mapped[bool] = mapped_column(default=False, server_default=false())  # for the survey's new model
    overview: Mapped[str | None]  # a key of the picture store
    whole_wanted: Mapped[bool] = mapped_column(default=False)  # asked of the aircraft, and not yet here

    # [lat, lon] of the picture's top left, top right, bottom right and bottom left; None if it cannot be placed.
    # Ingest takes it from the pose, and association refines it.
    footprint: Mapped[list[Any] | None]
    cm_per_px: Mapped[float | None]  # likewise; None if it is not known
    height_unchecked: Mapped[bool] = mapped_column(default=False)  # `cm_per_px` rests on a height above take-off alone
    visit: Mapped[int] = mapped_column(default=0, server_default="0")  # numbered by association, in order of time
    scouting: Mapped[bool] = mapped_column(default=False, server_default=false())  # too coarse to search any ground

    @property
    def record(self) -> Frame:
        """The frame as the aircraft told it."""
        pose = Pose(self.lat, self.lon, self.height_m, self.yaw_deg, self.pitch_deg, self.roll_deg, self.above_ground)
        camera = None
        if self.width_px and self.height_px:
            ortho = Ortho.from_json(self.ortho) if self.ortho else None
            optics = self.focal_px, self.camera_name, Distortion(*self.distortion) if self.distortion else None
            camera = Camera(self.width_px, self.height_px, *optics, band=Band(self.band), ortho=ortho)
        timing = self.time_is_utc, self.frame_number, self.frame_rate
        return Frame(self.content_id, self.name, self.time, pose, camera, self.gap, *timing)


class WindowState(str, Enum):
    UNSENT = "unsent"  # the frame's record lists it, and its picture has not come
    SPARE = "spare"  # an audit that is there for people to search; judging the screener has not needed it
    QUEUED = "queued"
    VERIFIED = "verified"
    SET_ASIDE = "set_aside"  # the verifier failed on it


class WindowRow(Base):
    __tablename__ = "windows"
    __table_args__ = (
        Index(None, "survey_id", "id"),
        Index(None, "survey_id", "state", "id"),
        Index("ix_windows_by_kind", "survey_id", "kind", "id"),  # audits are few among the windows
        Index(None, "frame_id", "state"),
        Index(None, "state", "bulk", "queued_at"),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    survey_id: Mapped[str] = owned_by("surveys.id")
    frame_id: Mapped[str] = owned_by("frames.id")
    kind: Mapped[WindowKind]
    x1: Mapped[int]
    y1: Mapped[int]
    x2: Mapped[int]
    y2: Mapped[int]
    context_x1: Mapped[int]
    context_y1: Mapped[int]
    context_x2: Mapped[int]
    context_y2: Mapped[int]
    score: Mapped[float] = mapped_column(default=0.0)
    probability: Mapped[float] = mapped_column(default=1.0)
    picture: Mapped[str | None]  # a key of the picture store; it shows the context rectangle

    state: Mapped[WindowState] = mapped_column(default=WindowState.UNSENT)
    bulk: Mapped[bool] = mapped_column(default=False)  # queued for re-verification, behind live flights
    queued_at: Mapped[datetime | None]
    claim: Mapped[str | None]
    claimed_until: Mapped[datetime | None]
    attempts: Mapped[int] = mapped_column(default=0)
    error: Mapped[str | None]
    boxes: Mapped[list[Any] | None]  # verify.sightings.Box, before the frame's windows are merged

    @property
    def xyxy_px(self) -> Rect:
        return self.x1, self.y1, self.x2, self.y2

    @property
    def context_xyxy_px(self) -> Rect:
        return self.context_x1, self.context_y1, self.context_x2, self.context_y2

    @property
    def record(self) -> Window:
        return Window(self.kind, self.xyxy_px, self.context_xyxy_px, self.score, self.probability)


class Sighting(Base):
    """When a frame is verified again, a box on the same spot keeps the sighting's id."""

    __tablename__ = "sightings"
    __table_args__ = (Index(None, "survey_id", "id"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    survey_id: Mapped[str] = owned_by("surveys.id")
    frame_id: Mapped[str] = owned_by("frames.id", index=True)
    animal_id: Mapped[str | None] = mapped_column(index=True)  # None until it is associated
    x1: Mapped[float]
    y1: Mapped[float]
    x2: Mapped[float]
    y2: Mapped[float]
    species: Mapped[str]
    score: Mapped[float]  # the verifier's; 0 where it does not see this
    appearance: Mapped[bytes | None]  # for association
    embedding: Mapped[bytes | None]  # how it looks to the verifier, if that says
    by_operator: Mapped[bool] = mapped_column(default=False)
    pinned: Mapped[bool] = mapped_column(default=False)  # a person's work refers to it, so it is never deleted

    @property
    def xyxy_px(self) -> tuple[float, float, float, float]:
        return self.x1, self.y1, self.x2, self.y2


class Status(str, Enum):
    UNREVIEWED = "unreviewed"
    CONFIRMED = "confirmed"
    REJECTED = "rejected"
    UNSURE = "unsure"


class Exclusion(str, Enum):
    REPEAT = "repeat"  # on ground that an earlier visit searched
    OUTSIDE = "outside"  # of the area, or of a sample's transects


_FILTERED_BY = "status", "counted", "species", "flight_id", "time", "lat", "lon"


class Animal(Base):
    """Made by association. `species`, `counted` and `status` are the machine's opinion with the reviews applied."""

    __tablename__ = "animals"
    __table_args__ = (
        Index(None, "survey_id", "id"),
        Index(None, "survey_id", "status", "counted", "species", "id"),
        Index(None, "survey_id", "excluded"),
        # These hold every column that counts and lists filter by, so that neither has to visit the table.
        Index("ix_animals_filtered", "survey_id", *_FILTERED_BY),
        Index("ix_animals_by_score", "survey_id", "score", "id", *_FILTERED_BY),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    survey_id: Mapped[str] = owned_by("surveys.id")
    sighting_id: Mapped[str]  # its best view, which its crop shows
    frame_id: Mapped[str]  # of that view, as are the flight and the time
    flight_id: Mapped[str]
    time: Mapped[datetime | None]
    lat: Mapped[float | None]
    lon: Mapped[float | None]
    length_m: Mapped[float | None]
    views: Mapped[int] = mapped_column(default=1)
    score: Mapped[float]
    machine_species: Mapped[str]
    machine_counted: Mapped[bool]
    features: Mapped[bytes | None]  # what it is scored from

    species: Mapped[str]
    counted: Mapped[bool]
    status: Mapped[Status] = mapped_column(default=Status.UNREVIEWED)
    excluded: Mapped[Exclusion | None]  # such an animal is never `counted`


class Verdict(str, Enum):
    CONFIRM = "confirm"
    REJECT = "reject"
    CHANGE_SPECIES = "change_species"
    UNSURE = "unsure"
    ADD = "add"  # the operator drew the sighting
    UNDO = "undo"


class Review(Base):
    """It is about the sighting that the operator saw, so it follows that sighting through association."""

    __tablename__ = "reviews"
    __table_args__ = (Index(None, "survey_id", "id"),)

    id: Mapped[str] = mapped_column(primary_key=True)  # within a survey, a later review has a greater id
    survey_id: Mapped[str] = owned_by("surveys.id")
    verdict: Mapped[Verdict]
    sighting_id: Mapped[str] = owned_by("sightings.id", index=True)
    species: Mapped[str | None]  # what the operator confirmed it as
    class_name: Mapped[str | None]  # None leaves the animal's class as it was
    animal_sighting_ids: Mapped[list[str]] = mapped_column(default=list)  # of the animal as it then was
    apart_from: Mapped[list[str] | None]  # sightings, in other frames, of the animals that a mark was put beside
    undoes_id: Mapped[str | None] = mapped_column(unique=True)
    blind: Mapped[bool] = mapped_column(default=False)  # a second opinion, which does not change the count
    seen: Mapped[bool] = mapped_column(default=True)  # False if accepted in bulk without looking
    teaches: Mapped[bool] = mapped_column(default=False, server_default=false())  # it was not picked out by hand
    operator: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)


class Rescoring(Base):
    """What a survey's verdicts have taught. It holds only for the verifier that it was made with."""

    __tablename__ = "rescorings"

    survey_id: Mapped[str] = owned_by("surveys.id", primary_key=True)
    revision: Mapped[int]  # rises whenever it is replaced
    model_id: Mapped[str | None]
    verdicts: Mapped[int]  # that it learnt from; 0 without a correction
    correction: Mapped[bytes | None] = mapped_column(deferred=True)  # a .npz file; None if it did no better


class DrawRound(Base):
    """One request for more reviews. The rounds of a series extend one sample; only the latest series is in force."""

    __tablename__ = "draw_rounds"

    survey_id: Mapped[str] = owned_by("surveys.id", primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    series: Mapped[int]
    frozen: Mapped[bytes | None] = mapped_column(deferred=True)  # the units that joined the pool, as a .npz file
    operator: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)


class WindowSearch(Base):
    """An operator searched a window and marked all the animals in it that were not known."""

    __tablename__ = "looks"

    id: Mapped[str] = mapped_column(primary_key=True)
    survey_id: Mapped[str] = owned_by("surveys.id", index=True)
    window_id: Mapped[str] = owned_by("windows.id", index=True)
    operator: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)
    undone_at: Mapped[datetime | None]


class Drawn(Base):
    """A unit that a round drew."""

    __tablename__ = "drawn_units"
    __table_args__ = (Index(None, "survey_id", "series", "position"),)

    survey_id: Mapped[str] = owned_by("surveys.id", primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)  # in the queue
    series: Mapped[int]
    round: Mapped[int]
    unit: Mapped[int]  # its place in the series' pool
    kind: Mapped[int]
    subject_id: Mapped[str]  # a window, or the sighting that stands for an animal
    probability: Mapped[float]  # of review once its round is answered; later rounds raise it
