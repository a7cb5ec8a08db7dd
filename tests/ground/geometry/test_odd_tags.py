from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ground.geometry.surveys import Made

KNOWN = Made(lines=2, per_line=2, animals=40, pictured=True).fly()


def maybe(*values):
    return st.none() | st.sampled_from(values)


POSES = st.fixed_dictionaries(
    {},
    optional={
        "lat": maybe(0.0, 53.5, 53.6, 90.0, -90.0),
        "lon": maybe(0.0, 8.1, 180.0),
        "height_m": maybe(-50.0, 0.0, 1.0, 3.0, 588.0, 20_000.0),
        "yaw_deg": maybe(0.0, 90.0, 359.0),
        "pitch_deg": maybe(-180.0, -120.0, -60.0, -38.0, -6.0, 0.0, 90.0),
        "roll_deg": maybe(45.0, 90.0, 180.0),
    },
)
CAMERAS = st.fixed_dictionaries(
    {}, optional={"focal_px": maybe(1.0, 400.0, 1e6), "width_px": st.sampled_from([1, 4000, 60_000])}
)


@pytest.mark.filterwarnings("error")
@given(st.lists(st.tuples(POSES, CAMERAS), min_size=1, max_size=4), st.booleans(), st.sampled_from([0.0, 1.0]))
def test_whatever_the_tags_say_every_sighting_gets_an_animal_and_every_footprint_is_finite(odd, pictured, box_scale):
    frames = [
        replace(frame, pose=replace(frame.pose, **pose), camera=replace(frame.camera, **camera))
        for frame, (pose, camera) in zip(KNOWN.frames, odd * 4, strict=False)
    ]
    known = replace(KNOWN, frames=frames, boxes=KNOWN.boxes * [1, 1, *[box_scale] * 4])
    placement, animals = (known if pictured else known.without_overviews()).associate()
    assert animals.views.sum() == len(known.boxes)
    assert np.isfinite(placement.to_ground).all()
    assert np.isfinite(animals.score).all()
