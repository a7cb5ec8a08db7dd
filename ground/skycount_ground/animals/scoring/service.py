"""Scoring a survey's animals again from its verdicts. The caller holds the survey, and commits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlalchemy import Select, bindparam, select, update
from sqlalchemy.orm import Session

from skycount_core.counting import counts
from skycount_core.geometry import Floats
from skycount_core.model_file import Species
from skycount_ground.animals.counts.standing import apply_reviews, stands
from skycount_ground.animals.scoring.correction import Correction, Names, learn_correction
from skycount_ground.animals.scoring.features import LOG_ODDS, WIDTH, Features, scores
from skycount_ground.base.store.columns import read_columns
from skycount_ground.base.store.tables import Animal, Rescoring, Review, Sighting, Status, Survey
from skycount_ground.geometry.plane import Flags
from skycount_ground.surveys.series import has_drawn_sample
from skycount_ground.surveys.service import asks_about, model_species

MIN_VERDICTS = 8
MAX_VERDICTS = 400  # more are thinned evenly, which bounds the work for each animal
# Each page writes every animal that crosses the threshold, and so many others: those whose place in a queue moves most.
MAX_SCORES_WRITTEN = 5000
FEATURE_BYTES = f"V{2 * WIDTH}"


def rescore(session: Session, survey: Survey) -> None:
    """Learn from the standing verdicts, and bring the count up to date. A drawn sample freezes what was learnt."""
    if has_drawn_sample(session, survey.id):
        return
    before = session.get(Rescoring, survey.id)
    verdicts, correction = _learn(session, survey)
    if correction is None and not (before and before.verdicts):
        return
    session.merge(
        Rescoring(
            survey_id=survey.id,
            revision=before.revision + 1 if before else 1,
            model_id=survey.model_id,
            verdicts=verdicts if correction else 0,
            correction=correction.to_bytes() if correction else None,
        )
    )
    query = _scored(survey, Animal.score, Animal.machine_counted)
    ids, species, packed, old_score, was_counted = read_columns(session, query, "U", "U", FEATURE_BYTES, float, bool)
    score, counted = _opinions(session, survey, correction, ids, species, _unpack(packed))
    crossed, moved = counted != was_counted, np.abs(score - old_score)
    written = crossed.copy()
    written[np.argsort(-moved * ~crossed)[: min(MAX_SCORES_WRITTEN, np.count_nonzero(moved * ~crossed))]] = True
    rows = zip(ids[written].tolist(), score[written].tolist(), counted[written].tolist(), strict=True)
    if changes := [dict(zip(("row_id", "score", "machine_counted"), row, strict=True)) for row in rows]:
        session.connection().execute(update(Animal).where(Animal.id == bindparam("row_id")), changes)
    apply_reviews(session, survey.id, ids[crossed].tolist())


def corrected(session: Session, survey: Survey, columns: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """Columns of animals as association made them, with what the verdicts have taught."""
    holds = Rescoring.survey_id == survey.id, Rescoring.model_id == survey.model_id
    if not (file := session.scalar(select(Rescoring.correction).where(*holds))):
        return columns
    ids, species = np.array(columns["id"], "U"), np.array(columns["machine_species"], "U")
    features = _unpack(np.array(columns["features"], FEATURE_BYTES))
    score, counted = _opinions(session, survey, Correction.from_bytes(file), ids, species, features)
    return columns | {"score": score.tolist(), "machine_counted": counted.tolist()}


def _learn(session: Session, survey: Survey) -> tuple[int, Correction | None]:
    teaching = select(Sighting.animal_id).join(Review).where(Review.survey_id == survey.id, Review.teaches, stands())
    judged = Animal.status.in_([Status.CONFIRMED, Status.REJECTED]), Animal.id.in_(teaching), Animal.score > 0
    query = _scored(survey, Animal.status == Status.CONFIRMED).where(*judged)
    ids, species, packed, is_real = read_columns(session, query, "U", "U", FEATURE_BYTES, bool)
    if len(ids) < MIN_VERDICTS:
        return len(ids), None
    kept = np.linspace(0, len(ids) - 1, min(len(ids), MAX_VERDICTS)).astype(int)
    return len(ids), learn_correction(ids[kept], species[kept], _unpack(packed[kept]), is_real[kept])


def _scored(survey: Survey, *more: Any) -> Select[Any]:
    query = select(Animal.id, Animal.machine_species, Animal.features, *more)
    return query.where(Animal.survey_id == survey.id, Animal.features.is_not(None))


def _unpack(packed: np.ndarray) -> Features:
    return packed.view("<f2").reshape(-1, WIDTH)


def _opinions(
    session: Session, survey: Survey, correction: Correction | None, ids: Names, species: Names, features: Features
) -> tuple[Floats, Flags]:
    """Each animal's score, and whether the machine counts it."""
    known, (names, kind) = model_species(session, survey), np.unique(species, return_inverse=True)
    kinds: Sequence[Species] = [known.get(name, Species(name, 1.0, 0.0, np.inf)) for name in names.tolist()]
    log_odds = features[:, LOG_ODDS].astype(float) + (correction.shifts(ids, species, features) if correction else 0)
    score, asked = scores(kinds, kind, log_odds), np.array([asks_about(survey, one.name) for one in kinds], bool)
    return score, counts(kinds, kind, score) & asked[kind]
