"""Each animal's species, score and place, from all the views that looked at it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skycount_core.counting import counts, impossible
from skycount_core.geometry import Floats
from skycount_core.model_file import Species
from skycount_ground.animals.association.occasions import Occasions
from skycount_ground.animals.scoring.covariates import Histories
from skycount_ground.animals.scoring.features import LOG_ODDS, Features, features_of, margins, scores
from skycount_ground.detection.verification.appearance import EMBEDDING_STEPS, STEPS_PER_LOG_UNIT
from skycount_ground.geometry.placement.pairs import search_spots
from skycount_ground.geometry.placement.sightings import Sightings, Spots
from skycount_ground.geometry.plane import Flags, Indices, Points, sum_by

CUT_WEIGHT = 0.1  # a view that shows part of an animal says less about it


@dataclass(frozen=True)
class AssociatedAnimals:
    """`species`, `score` and `counted` are the machine's opinion alone."""

    of_sighting: Indices
    species: Indices
    score: Floats
    counted: Flags
    views: Indices
    best_sighting: Indices
    position_m: Points  # NaN where its frames could not be placed
    length_m: Floats  # NaN where their scale is unknown
    features: Features
    histories: Histories  # of those whose score is not 0


@dataclass(frozen=True)
class Evidence:
    """What is known of each sighting besides its box and score."""

    spots: Spots
    placed: Flags
    scaled: Flags
    visit_datum: Indices  # animals are neighbours only within one, or one that lay still would be its own second box
    in_mosaic: Flags
    occasions: tuple[Occasions, Occasions]
    screened: Floats
    embeddings: NDArray[np.int8]
    decided: Flags  # no misses are held against its animal: a split would otherwise sink both parts


def judge(
    label: Indices,
    sightings: Sightings,
    evidence: Evidence,
    species: Sequence[Species],
    weights: Mapping[str, float] | None,
) -> AssociatedAnimals:
    count, spots = int(label.max(initial=-1)) + 1, evidence.spots
    weight = np.where(spots.cut, CUT_WEIGHT, 1.0) * (sightings.score > 0)
    votes = np.zeros((count, max(1, len(species))))
    np.add.at(votes, (label, sightings.species), weight * sightings.score + 1e-9)
    kind = votes.argmax(1)
    found = sum_by(label, weight, count)
    length_m = np.where(evidence.scaled, spots.length_m, np.nan)
    ruled_out = impossible(species, kind[label], length_m, spots.cut)
    possible = (found > 0) & (sum_by(label, weight * ruled_out, count) <= found / 2)

    merit = sightings.belief - spots.cut - (sightings.species != kind[label])
    by_merit = np.lexsort([-merit, label])
    best = by_merit[np.searchsorted(label[by_merit], np.arange(count))]
    best_screened = np.zeros(count)
    np.maximum.at(best_screened, label, evidence.screened)
    mean = sparse.csr_matrix(
        (weight / found.clip(1e-9)[label], (label, np.arange(len(label)))), (count, len(label)), "f"
    )
    histories = Histories(
        species=kind,
        margin=mean @ margins(species, kind[label], sightings.score),
        found=found,
        missed=_misses(label, sightings, evidence.occasions, count) * (sum_by(label, evidence.decided, count) == 0),
        screened=best_screened,
        length_m=spots.length_m[best],
        spots_m=search_spots(spots.position_m[best], evidence.visit_datum[best]),
        colour=mean @ sightings.appearance / STEPS_PER_LOG_UNIT,
        embedding=mean @ evidence.embeddings / EMBEDDING_STEPS,
        in_mosaic=evidence.in_mosaic[best],
    )[possible]
    features = features_of(histories, possible, weights)
    score = scores(species, kind, features[:, LOG_ODDS])
    return AssociatedAnimals(
        of_sighting=label,
        species=kind,
        score=score,
        counted=counts(species, kind, score),
        views=np.bincount(label, minlength=count),
        best_sighting=best,
        position_m=np.where(evidence.placed[best], spots.position_m[best], np.nan),
        length_m=length_m[best],
        features=features,
        histories=histories,
    )


def _misses(label: Indices, sightings: Sightings, occasions: tuple[Occasions, Occasions], count: int) -> Floats:
    """The occasions that found nothing: before the verifier's first sighting of each animal, between two, and after."""
    earlier, later = occasions
    order = np.flatnonzero(sightings.score > 0)
    order = order[np.argsort(label[order], kind="stable")]
    first = np.diff(label[order], prepend=-1) != 0
    next_frame = np.where(np.roll(first, -1), np.iinfo(np.int32).max, np.roll(sightings.frame[order], -1))
    missed = later.up_to(order, next_frame) + first * earlier.chance[order].sum(1)
    return sum_by(label[order], missed, count)
