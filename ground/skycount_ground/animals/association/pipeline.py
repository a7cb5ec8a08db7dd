"""Association from end to end, with no store: frames are registered and placed, and their sightings become animals."""

from collections.abc import Sequence

import numpy as np

from skycount_core.geometry import Floats
from skycount_core.model_file import Species
from skycount_ground.animals.association.candidates import Evidence
from skycount_ground.animals.association.chains import chain_labels, link_chains
from skycount_ground.animals.association.interleaved import join_interleaved
from skycount_ground.animals.association.judging import Animals, judge
from skycount_ground.animals.association.looks import find_looks
from skycount_ground.animals.association.pins import apply_pins
from skycount_ground.animals.association.second_opinion import screened_scores
from skycount_ground.geometry.placement.half_turns import turn_mistagged_lines
from skycount_ground.geometry.placement.pipeline import Registrar, register_frames, ties_from_patterns
from skycount_ground.geometry.placement.placement import Placement, place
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
) -> tuple[Placement, Animals]:
    """`windows` is as for `find_looks`, and `pin` is as for `apply_pins`."""
    placement, ties = register_frames(tags, registrar)
    if pattern_ties := ties_from_patterns(tags, placement, sightings):
        placement = place(tags, ties | pattern_ties)
    if turned := turn_mistagged_lines(tags, placement, sightings):
        placement = place(turned, ties | pattern_ties)
    spots = locate(tags, placement, sightings, ties)
    looks = find_looks(tags, placement, sightings, spots, windows)
    label = chain_labels(link_chains(Evidence(tags, placement, sightings, spots, looks[1]), *looks))
    label = join_interleaved(label, sightings.frame, placement.island[sightings.frame], spots)
    decided = np.zeros(len(label), bool)
    if pin is not None:
        label, decided = apply_pins(label, sightings.frame, pin), pin >= 0
    screened = screened_scores(sightings, windows)
    return placement, judge(label, sightings, spots, placement, looks, screened, species, decided)
