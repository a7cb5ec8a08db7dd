"""Two operators review, merge, undo, go offline and return at random, against a plain model of what they did."""

import random
from dataclasses import dataclass, field

import pytest

from skycount_ground.operations.tasks.associating import associate_due

ANIMALS, STEPS = 6, 90


@dataclass
class Said:
    id: str
    operator: str
    sighting_id: str
    verdict: str
    about: set  # the animal's sightings when it was said


@dataclass
class Model:
    sighting_ids: list
    verdicts: list = field(default_factory=list)
    merges: dict = field(default_factory=dict)  # the sightings of each decision in force, the oldest first

    def animal(self, sighting_id):
        """A sighting obeys the latest merge that names it."""
        latest = {one: merge_id for merge_id, merged in self.merges.items() for one in merged}
        return {one for one in self.sighting_ids if latest.get(one, one) == latest.get(sighting_id, sighting_id)}

    def standing(self, sighting_id):
        return [said for said in self.verdicts if said.sighting_id in self.animal(sighting_id)]

    def counts(self, sighting_id):
        live = []
        for said in self.standing(sighting_id):
            live = [*(other for other in live if other.sighting_id not in said.about), said]
        return not live or live[-1].verdict != "reject" or any(said.verdict == "confirm" for said in live)

    def count(self):
        return sum(self.counts(one) for one in self.sighting_ids if one == min(self.animal(one)))


class Operator:
    def __init__(self, name, client, url, model):
        self.name, self.client, self.url, self.model = name, client, url, model
        self.online, self.outbox, self.refusals = True, [], 0
        self.look()

    def look(self):
        self.seen = {said.id for said in self.model.verdicts}
        self.apart = {one: set(self.model.sighting_ids) - self.model.animal(one) for one in self.model.sighting_ids}

    def judge(self, sighting_id, verdict):
        shown = {"review_ids": sorted(self.seen), "amends": True, "apart_from": sorted(self.apart[sighting_id])}
        self.outbox.append({"sighting_id": sighting_id, "verdict": verdict, "shown": shown})

    def deliver(self, review):
        answer = self.client.post(f"{self.url}/reviews", json={"reviews": [review]}).json()
        sighting_id, verdict, shown = review.values()
        overruled = [
            said
            for said in self.model.standing(sighting_id)
            if said.operator != self.name and said.verdict != verdict and said.id not in shown["review_ids"]
        ]
        animal = self.model.animal(sighting_id)
        is_stale = bool(overruled or (verdict == "reject" and animal & set(shown["apart_from"])))
        assert (answer["stale"], len(answer["reviews"])) == ([sighting_id] * is_stale, not is_stale)
        self.refusals += is_stale
        self.model.verdicts += [Said(made["id"], self.name, sighting_id, verdict, animal) for made in answer["reviews"]]

    def undo(self):
        if own := [said for said in self.model.verdicts if said.operator == self.name]:
            undo = {"verdict": "undo", "undoes_id": own[-1].id}
            self.client.post(f"{self.url}/reviews", json={"reviews": [undo]}).raise_for_status()
            self.model.verdicts.remove(own[-1])

    def merge(self, pair):
        animal_ids = [self.client.get(f"/animals/{one}").json()["id"] for one in pair]
        if animal_ids[0] == animal_ids[1]:
            return
        body = {"animal_ids": animal_ids, "shown_review_ids": sorted(self.seen)}
        answer = self.client.post("/animals/merge", json=body)
        unseen = {said.id for one in pair for said in self.model.standing(one)} - self.seen
        assert answer.status_code == (409 if unseen else 201)
        if not unseen:
            self.model.merges[answer.json()["id"]] = self.model.animal(pair[0]) | self.model.animal(pair[1])


@pytest.mark.parametrize("seed", range(2))
def test_the_count_is_that_of_the_standing_verdicts_and_none_is_overruled_unseen(seed, make, client_as, station):
    rng, survey = random.Random(seed), make.survey()
    flight, url = make.flight(survey), f"/surveys/{survey.id}"
    model = Model([make.animal(make.frame(flight, 500 * n), score=0.99).id for n in range(ANIMALS)])
    operators = [Operator(name, client_as("operator", name), url, model) for name in ("ann", "bo")]
    for _ in range(STEPS):
        one = rng.choice(operators)
        [act] = rng.choices(["judge", "toggle", "look", "undo", "merge", "unmerge"], [8, 2, 4, 3, 3, 2])
        if act == "judge":
            one.judge(rng.choice(model.sighting_ids), rng.choice(["confirm", "reject", "reject", "unsure"]))
        one.online ^= act == "toggle"
        if not one.online:
            continue
        while one.outbox:
            one.deliver(one.outbox.pop(0))
        if act in ("look", "merge") and rng.random() < 0.8:
            one.look()
        if act == "undo":
            one.undo()
        elif act == "merge":
            one.merge(rng.sample(model.sighting_ids, 2))
        elif act == "unmerge" and model.merges:
            one.client.post(f"/decisions/{model.merges.popitem()[0]}/undo").raise_for_status()
            associate_due(station, survey.id)
        assert one.client.get(f"{url}/counts").json()["total"] == model.count()
    assert sum(one.refusals for one in operators) > 0
