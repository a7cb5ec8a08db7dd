"""How far two operators agree on the animals that one of them reviewed blind."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import Row, select
from sqlalchemy.orm import Session

from skycount_ground.animals.counts.standing import stands
from skycount_ground.base.store.tables import Review, Sighting, Verdict

MAX_DISPUTES_NAMED = 100
Label = str | None  # a species, or None for "no animal"


class Agreement(BaseModel):
    operators: tuple[str, str]
    animals: int = Field(description="Judged by both, and blind by at least one. Unsure verdicts are left out")
    agreed: int = Field(description="Both said the same species, or both rejected it")
    kappa: float | None = Field(description="Cohen's; null if both gave one and the same answer throughout")
    first_disputed: list[str] = Field(description="Ids of animals")


def cohens_kappa(pairs: Sequence[tuple[Label, Label]]) -> float | None:
    first, second = Counter(one for one, _ in pairs), Counter(other for _, other in pairs)
    total, agreed = len(pairs), sum(one == other for one, other in pairs)
    by_chance = sum(times * second[label] for label, times in first.items())
    return (agreed * total - by_chance) / (total**2 - by_chance) if by_chance < total**2 else None


def agreements(session: Session, survey_id: str) -> list[Agreement]:
    """Of an operator's verdicts on an animal, the latest blind one is taken, or else the latest."""
    reviews = select(Sighting.animal_id).join(Review).where(Review.survey_id == survey_id, Review.seen, stands())
    seconded = reviews.where(Review.blind).correlate(None)
    query = reviews.add_columns(Review.operator, Review.verdict, Review.species, Review.blind)
    latest: dict[str, dict[str, Row[Any]]] = defaultdict(dict)
    for review in session.execute(query.where(Sighting.animal_id.in_(seconded)).order_by(Review.blind, Review.id)):
        latest[review.animal_id][review.operator] = review
    shared: dict[tuple[str, str], dict[str, tuple[Label, Label]]] = defaultdict(dict)
    for judged_id, said in sorted(latest.items()):
        for first, second in combinations(sorted(said), 2):
            one, other = said[first], said[second]
            if (one.blind or other.blind) and Verdict.UNSURE not in (one.verdict, other.verdict):
                shared[first, second][judged_id] = one.species, other.species
    return [_agreement(operators, labels) for operators, labels in sorted(shared.items())]


def _agreement(operators: tuple[str, str], labels: dict[str, tuple[Label, Label]]) -> Agreement:
    disputed = [animal_id for animal_id, (one, other) in labels.items() if one != other]
    return Agreement(
        operators=operators,
        animals=len(labels),
        agreed=len(labels) - len(disputed),
        kappa=cohens_kappa(list(labels.values())),
        first_disputed=disputed[:MAX_DISPUTES_NAMED],
    )
