import pytest
from hypothesis import given
from hypothesis import strategies as st

from skycount_ground.review.queues.agreement import cohens_kappa

LABELS = st.sampled_from(["seal", "gull", None])


@pytest.mark.parametrize(
    ("pairs", "kappa"),
    [
        ([], None),
        ([("seal", "seal")] * 3, None),
        ([("seal", "seal"), (None, None)], 1),
        ([("seal", None), (None, "seal")], -1),
        ([("seal", "seal")] * 20 + [("seal", None)] * 5 + [(None, "seal")] * 10 + [(None, None)] * 15, 0.4),
    ],
)
def test_kappa(pairs, kappa):
    assert cohens_kappa(pairs) == kappa


@given(st.lists(st.tuples(LABELS, LABELS)))
def test_kappa_is_bounded_and_does_not_ask_who_was_first(pairs):
    kappa = cohens_kappa(pairs)
    assert kappa == cohens_kappa([pair[::-1] for pair in pairs])
    assert kappa is None or -1 <= kappa <= 1


def test_agreement_counts_only_blind_and_sure_verdicts_that_stand(make, client_as):
    survey = make.survey()
    frame = make.frame(make.flight(survey))
    ann, bo = client_as("operator", "ann"), client_as("operator", "bo")
    agreed, disputed, unsure, sighted, undone = animals = [make.animal(frame).id for _ in range(5)]
    ann.post(
        f"/surveys/{survey.id}/reviews", json={"reviews": [{"animal_id": one, "verdict": "confirm"} for one in animals]}
    )
    for animal_id, verdict in (
        (agreed, "confirm"),
        (disputed, "reject"),
        (unsure, "unsure"),
        (undone, "reject"),
        (undone, "undo"),
    ):
        bo.post(f"/animals/{animal_id}/reviews", json={"verdict": verdict, "blind": True})
    bo.post(f"/animals/{sighted}/reviews", json={"verdict": "reject"})

    assert ann.get(f"/surveys/{survey.id}/agreement").json() == [
        {"operators": ["ann", "bo"], "animals": 2, "agreed": 1, "kappa": 0, "first_disputed": [disputed]}
    ]
