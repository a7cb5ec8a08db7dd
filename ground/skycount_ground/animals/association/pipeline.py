"""Association from end to end, with no store: frames are registered and placed, and their sightings become animals."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from skycount_core.geometry import Floats
from skycount_core.model_file import Species
from skycount_ground.animals.association.chains import chain_labels, match_chains
from skycount_ground.animals.association.interleaved import join_interleaved
from skycount_ground.animals.association.judging import AssociatedAnimals, Evidence, judge
from skycount_ground.animals.association.motion import follow_herds
from skycount_ground.animals.association.occasions import find_occasions, screened_scores
from skycount_ground.animals.association.pairings import PairingModel
from skycount_ground.animals.association.pins import apply_pins
from skycount_ground.animals.association.repeats import visit_by_visit
from skycount_ground.base.cache import Cache
from skycount_ground.detection.verification.appearance import EMBEDDING_BYTES
from skycount_ground.geometry.placement.by_sightings import place_by_sightings
from skycount_ground.geometry.placement.pipeline import Registrar, register_frames
from skycount_ground.geometry.placement.placement import Pair, Placement
from skycount_ground.geometry.placement.sightings import Sightings, locate
from skycount_ground.geometry.plane import Indices
from skycount_ground.geometry.tags import Tags


def associate_sightings(
    tags: Tags,
    registrar: Registrar,
    sightings: Sightings,
    windows: Sequence[Floats],
    species: Sequence[Species],
    pin: Indices | None = None,
    joins: Mapping[Pair, Floats] | None = None,
    cache: Cache | None = None,
    embeddings: NDArray[np.int8] | None = None,
    weights: Mapping[str, float] | None = None,
    told_apart: Indices | None = None,
) -> tuple[Placement, AssociatedAnimals]:
    """`windows` is as for `find_occasions`, `pin` as for `apply_pins`, and `joins` as `read_joins` gives them."""
    placement, ties = register_frames(tags, registrar)
    placement = place_by_sightings(tags, placement, ties, sightings, joins or {}, cache or Cache())
    spots = locate(tags, placement, sightings, ties)
    apart = visit_by_visit(tags, placement)
    motion = follow_herds(tags, apart, sightings, spots)
    occasions = find_occasions(tags, apart, sightings, spots, motion, windows)
    told_apart = np.empty((0, 2), np.intp) if told_apart is None else told_apart
    following = match_chains(PairingModel(tags, apart, sightings, spots, motion, occasions[1], told_apart), *occasions)
    label = join_interleaved(chain_labels(following), sightings.frame, apart.datum[sightings.frame], spots, told_apart)
    decided = np.zeros(len(label), bool)
    if pin is not None:
        label, decided = apply_pins(label, sightings.frame, pin), pin >= 0
    if embeddings is None:
        embeddings = np.zeros((len(label), EMBEDDING_BYTES), np.int8)
    evidence = Evidence(
        spots=spots,
        placed=placement.placed[sightings.frame],
        scaled=placement.scaled[sightings.frame],
        visit_datum=apart.datum[sightings.frame],
        in_mosaic=tags.is_piece[sightings.frame],
        occasions=occasions,
        screened=screened_scores(sightings, windows),
        embeddings=embeddings,
        decided=decided,
    )
    return placement, judge(label, sightings, evidence, species, weights)
