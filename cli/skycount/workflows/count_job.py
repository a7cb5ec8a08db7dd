"""What to count, and the survey that it goes into."""

import hashlib
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_core import wire
from skycount_core.errors import SkycountError
from skycount_core.model_file import DEFAULT_SCREENER, shipped_models
from skycount_edge.source_options import SourceOptions
from skycount_edge.sources.card import PICTURE_SUFFIXES, VIDEO_SUFFIXES, relative_name, walk
from skycount_ground.base.store.database import fetch, lock
from skycount_ground.base.store.ids import derived_id
from skycount_ground.base.store.tables import Model, Survey
from skycount_ground.surveys.service import asks_about, create_survey, edit_survey, find_survey, model_species

HEAD_BYTES = 1 << 17  # past a still's tags and thumbnail, into its pixels


@dataclass(frozen=True)
class CountJob:
    path: str
    species: tuple[str, ...] = ()
    survey: str | None = None  # an id, or a name to find or create
    name: str | None = None  # of the flight, and of a survey made for it alone; the path's own unless given
    link_kbps: float | None = None
    audit_share: float | None = None
    screener: str = DEFAULT_SCREENER
    scale: float | None = None
    source_options: SourceOptions = field(default_factory=SourceOptions)

    @property
    def root(self) -> Path:
        return Path(self.path).expanduser().absolute()

    @property
    def flight_name(self) -> str:
        return wire.clean_text(self.name or self.root.resolve().name or "flight")


def own_survey_id(job: CountJob, model_id: str) -> str:
    """The same files, counted in the same way, have the same survey wherever they lie.

    The path would not do: next week's card is mounted where this week's was, and its animals must not be added on.
    """
    digest = hashlib.sha256()
    for path in sorted(map(Path, walk(job.root, PICTURE_SUFFIXES | VIDEO_SUFFIXES))):
        digest.update(relative_name(path, job.root).encode() + _glance(path, HEAD_BYTES))
        if path.suffix.lower() in VIDEO_SUFFIXES:
            digest.update(b"".join(_glance(path.with_suffix(suffix), HEAD_BYTES) for suffix in (".srt", ".SRT")))
    digest.update(_glance(shipped_models().get(job.screener, Path(job.screener))))
    if job.source_options.telemetry:
        digest.update(_glance(Path(job.source_options.telemetry).expanduser()))
    # A larger share only adds audits, so it joins the same survey, unless they compete for a limited link.
    chosen = job.link_kbps, job.link_kbps and job.audit_share, job.scale
    numbers = [value if value is None else float(value) for value in chosen]
    species = sorted(set(map(str.casefold, job.species)))
    return derived_id("", digest.hexdigest(), model_id, species, numbers, replace(job.source_options, telemetry=None))


def _glance(path: Path, most_bytes: int = -1) -> bytes:
    """A digest of a file's size and first bytes. A file that cannot be read is for the source to report."""
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            return hashlib.sha256(b"%d " % path.stat().st_size + file.read(most_bytes)).digest()
    except OSError:
        return b""


def open_survey(session: Session, job: CountJob, model_id: str, own_id: str | None) -> Survey:
    """The job's own survey, or without `own_id` the one that it names. A survey that exists keeps its verifier."""
    lock(session, "opening")
    survey = session.get(Survey, own_id) if own_id else find_survey(session, job.survey or "")
    if survey is None:
        name = job.survey or _unused_name(session, job.flight_name)
        survey = create_survey(session, name, species=job.species, survey_id=own_id)
    edit_survey(session, survey.id)
    survey.model_id = survey.model_id or model_id
    known = list(model_species(session, survey))
    for name in job.species:
        if name.casefold() not in map(str.casefold, known):
            verifier = fetch(session, Model, survey.model_id).name
            raise SkycountError(f"{name!r} is not a species of the model {verifier!r}, which knows {', '.join(known)}")
    asked = sorted(name.casefold() for name in known if asks_about(survey, name))
    if job.species and asked != sorted(set(map(str.casefold, job.species))):
        raise SkycountError(f"the survey {survey.name!r} counts {', '.join(asked)}; leave out --species, or --survey")
    return survey


def _unused_name(session: Session, name: str) -> str:
    taken = set(session.scalars(select(Survey.name)))
    return next(free for n in count(1) if (free := name if n == 1 else f"{name} ({n})") not in taken)
