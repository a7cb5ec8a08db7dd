"""Pieces of orthomosaics lie where their georeference says, and nothing moves them."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from skycount_core.geometry import local_scale
from skycount_ground.geometry.tags import Tags

Placed = TypeVar("Placed", bound=Any)  # a Placement, whose module imports this one


def with_pieces_fixed(placement: Placed, tags: Tags) -> Placed:
    """They form one component, as if tied without error."""
    piece = tags.is_piece
    if not piece.any():
        return placement
    to_ground = np.where(piece[:, None, None], tags.georeference, placement.to_ground)
    span_m = local_scale(to_ground, tags.size_px / 2) * np.sqrt(tags.size_px.prod(1))
    return replace(
        placement,
        to_ground=to_ground,
        nadir_m=np.where(piece, tags.position_m, placement.nadir_m),
        span_m=np.where(piece, span_m, placement.span_m),
        component=np.where(piece, placement.component[piece][0], placement.component),
        datum=np.where(piece, 0, placement.datum),
        scaled=placement.scaled | piece,
        measured=placement.measured | piece,
        height_checked=placement.height_checked | piece,
        heading_error_rad=placement.heading_error_rad * ~piece,
    )
