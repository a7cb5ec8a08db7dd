"""Drawing a round of reviews. The caller commits, and then publishes a change on the topic "reviews"."""

from dataclasses import replace

import numpy as np
from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from skycount_ground.animals.records.inventory import Inventory
from skycount_ground.base.errors import NotFoundError
from skycount_ground.base.indices import NONE
from skycount_ground.base.store.database import in_chunks, insert_new
from skycount_ground.base.store.tables import Drawn, DrawRound, Sighting, Survey
from skycount_ground.estimates.sampling.review_sample import ReviewSample, read_sample, sample_of
from skycount_ground.estimates.statistics import expectations
from skycount_ground.estimates.statistics.difference import correct
from skycount_ground.estimates.statistics.forecast import Forecast, forecast
from skycount_ground.geometry.effort.cover import Cover
from skycount_ground.geometry.effort.service import Ground
from skycount_ground.geometry.effort.views import Views, Windows, cover_of, views_of
from skycount_ground.review.samples.draws import Kind, freeze, upcoming
from skycount_ground.review.samples.frozen import Units, place
from skycount_ground.surveys.service import edit_survey


def draw_round(
    session: Session,
    survey_id: str,
    operator: str,
    size: int,
    kinds: tuple[Kind, ...] = tuple(Kind),
    species: str | None = None,
    restart: bool = False,
    rng: np.random.Generator | None = None,
) -> int:
    """Freeze what is new, and draw the `size` unanswered units that narrow the interval most. Gives how many it found.

    With `restart`, all is frozen afresh, and what has been reviewed so far is certain instead of a sample.
    """
    sample, new = frozen_sample(session, edit_survey(session, survey_id), rng or np.random.default_rng(), restart)
    frozen, number = sample.frozen, sample.frozen.rounds + 1
    file = new.to_bytes() if len(new.key) else None
    session.execute(delete(DrawRound).filter_by(survey_id=survey_id, number=number))  # left by `end_series`
    session.add(DrawRound(survey_id=survey_id, number=number, series=frozen.series, frozen=file, operator=operator))
    for ids in in_chunks(new.subject_id[new.kind == Kind.ANIMAL].astype(str).tolist()):
        session.connection().execute(update(Sighting).where(Sighting.id.in_(ids)).values(pinned=True))

    pool = sample.observations.pool
    order = upcoming(pool, correct(sample.observations, worth_of(sample, species)).variance.error_scales(), kinds)
    chosen = order[np.cumsum(~pool.answered[order]) <= size]
    after = pool.with_drawn(chosen)
    chances = after.chances(replace(after, answered=after.drawn).thresholds)
    first = session.scalar(select(func.count()).where(Drawn.survey_id == survey_id)) or 0
    common = {"survey_id": survey_id, "series": frozen.series, "round": number}
    subjects = frozen.units.subject_id[chosen].astype(str).tolist()
    rows = zip(chosen.tolist(), pool.kind[chosen].tolist(), subjects, chances[chosen].tolist(), strict=True)
    keys = "unit", "kind", "subject_id", "probability"
    insert_new(
        session,
        Drawn,
        [{**common, "position": at, **dict(zip(keys, row, strict=True))} for at, row in enumerate(rows, first)],
    )
    return int(np.count_nonzero(~pool.answered[chosen]))


def audits_run_out(session: Session, survey: Survey, kinds: tuple[Kind, ...]) -> bool:
    """Whether a person has searched every audit window that the station holds."""
    sample = read_sample(session, survey)
    windows = sample.inventory.windows
    return Kind.AUDIT in kinds and bool(
        sample.answers.searched[windows.audit & (sample.inventory.window_stratum != NONE)].all()
    )


def forecast_reviews(
    session: Session, survey: Survey, precision: float, kinds: tuple[Kind, ...], species: str | None
) -> Forecast | None:
    def work_out() -> Forecast | None:
        sample, _ = _foreseen(session, survey)
        return forecast(
            sample.inventory.design, correct(sample.observations, worth_of(sample, species)), precision, kinds
        )

    now = read_sample(session, survey)
    return now.inventory.ground.keeps("forecast", (now, precision, kinds, species), work_out)


def count_drawable(session: Session, survey: Survey, kinds: tuple[Kind, ...]) -> int:
    """The most that `draw_round` would find now."""
    pool = _foreseen(session, survey)[0].observations.pool
    return int(np.count_nonzero(~pool.drawn & ~pool.answered & np.isin(pool.kind, kinds)))


def is_draw_due(session: Session, survey: Survey) -> bool:
    """Whether a draw would freeze anything, which the interval leaves out until then."""
    return len(_foreseen(session, survey)[1].key) > 0


def _foreseen(session: Session, survey: Survey) -> tuple[ReviewSample, Units]:
    """Units that are not frozen yet get random numbers that no draw uses."""
    now = read_sample(session, survey)
    rng = np.random.default_rng(0)
    return now.inventory.ground.keeps("foreseen", now, lambda: frozen_sample(session, survey, rng))


def frozen_sample(
    session: Session, survey: Survey, rng: np.random.Generator, restart: bool = False
) -> tuple[ReviewSample, Units]:
    """The sample as it is once all that is new has been frozen, and those new units. Nothing is stored."""
    sample = read_sample(session, survey)
    inventory, frozen = sample.inventory, sample.frozen
    if (restart and not frozen.lapsed) or not frozen.series:
        frozen = place(frozen.series + 1, frozen.rounds, Units.from_bytes([]), inventory)
        sample = sample_of(session, survey, inventory, frozen)
    new = _freeze(sample, rng)
    if len(new.key):
        sample = sample_of(
            session, survey, inventory, place(frozen.series, frozen.rounds, frozen.units + new, inventory)
        )
    return sample, new


def worth_of(sample: ReviewSample, species: str | None) -> np.ndarray:
    """For `correct`: one species, or all."""
    worth = np.array([species is None or name.casefold() == species.casefold() for name in sample.species], float)
    if species and not worth.any():
        raise NotFoundError(f"this survey counts {', '.join(sample.species) or 'nothing yet'}, and not {species!r}")
    return worth


def _freeze(sample: ReviewSample, rng: np.random.Generator) -> Units:
    inventory, answers = sample.inventory, sample.answers
    animals, windows = sample.unfrozen_animals, sample.unfrozen_windows
    window_rate, window_share = (
        inventory.ground.keeps("rates", inventory, lambda: _window_rates(inventory))
        if len(windows)
        else np.empty((2, 0))
    )
    share, sent = expectations.animal_shares(inventory.cover)
    animal_rate = expectations.animal_rates(inventory.score, inventory.threshold)
    stratum = np.concatenate([inventory.strata_of(inventory.transect[animals]), inventory.window_stratum[windows]])
    window_kinds = np.where(inventory.windows.audit[windows], Kind.AUDIT, Kind.CANDIDATE)
    pool = freeze(
        rng,
        kind=np.concatenate([np.full(len(animals), Kind.ANIMAL), window_kinds]),
        stratum=stratum,
        species=np.full(len(stratum), NONE),
        rate=np.concatenate([animal_rate[animals], window_rate[windows]]),
        share=np.concatenate([share[animals], window_share[windows]]),
        sent=np.concatenate([sent[animals], inventory.windows.sent[windows]]),
        expansion=inventory.design.expansions[stratum],
        reviewed=np.concatenate([answers.judged[animals], answers.searched[windows]]),
    )

    before = sample.observations.pool
    reached = np.array([before.key[before.used & (before.kind == kind)].max(initial=0.0) for kind in Kind])

    def padded(values: np.ndarray) -> np.ndarray:
        return np.concatenate([values[animals], np.zeros(len(windows), values.dtype)])

    return Units(
        kind=pool.kind,
        subject_id=np.concatenate(
            [inventory.sighting_ids[inventory.best_sighting[animals]], inventory.windows.ids[windows]]
        ),
        species=padded(inventory.species),
        counted=padded(inventory.counted),
        score=padded(inventory.score),
        rate=pool.rate,
        share=pool.share,
        size=pool.size,
        key=pool.key,
        late=pool.key < reached[pool.kind],
    )


def _window_rates(inventory: Inventory) -> tuple[np.ndarray, np.ndarray]:
    windows, ground = inventory.windows, inventory.ground
    probes = ground.keeps("probes", windows, lambda: _cover_of_probes(ground, windows))
    area_px = windows.areas_px
    for kind in (windows.audit, ~windows.audit):
        area_px[kind] /= area_px[kind].mean() if kind.any() else 1
    return expectations.window_rates(inventory.cover, inventory.score, inventory.threshold, probes, area_px)


def _cover_of_probes(ground: Ground, windows: Windows) -> Cover:
    probes_px = windows.points_px(expectations.PROBES).reshape(-1, 2)
    probe, frame = np.arange(len(probes_px)), np.repeat(windows.frame, len(expectations.PROBES))
    points_m = ground.frames.on_ground(frame, probes_px)
    views = views_of(ground.frames, ground.chosen, points_m, Views(probe, frame, probes_px, probe))
    return cover_of(views, windows, len(probe))
