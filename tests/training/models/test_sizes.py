import pytest

from benchmarks.network_sizes import PUBLISHED, SIZE_TOLERANCE, STEP_TOLERANCE, STEPS, size
from skycount_training.models import ARCHITECTURES


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_each_papers_model_is_near_its_published_size(architecture):
    _, published = PUBLISHED[architecture]
    assert size(architecture, ARCHITECTURES[architecture].changes) == pytest.approx(published, rel=SIZE_TOLERANCE)


@pytest.mark.parametrize("step", STEPS, ids=lambda step: step.name)
def test_each_ablation_row_changes_the_size_as_its_paper_says(step):
    if step.unreachable:
        assert step.measured() * step.published > 0
    else:
        assert step.measured() == pytest.approx(step.published, rel=STEP_TOLERANCE)


def test_the_seal_papers_counts_are_met_to_the_parameter():
    bin_numbers = 16  # which the paper counts, and which are no weights
    assert size("ff-yolov10", ("c2f-faster",)) == 1_780_323 - bin_numbers
    assert size("ff-yolov10", ("c2f-faster", "focal-modulation")) == 1_888_742 - bin_numbers
    assert size("pp-yolov7", ()) == 36_479_926
