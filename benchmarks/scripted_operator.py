"""An operator who answers a survey's reviews over REST, from a flight's truth.json."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx

from benchmarks.truth import _shown
from skycount_ground.base.accounts.service import issue_token
from skycount_ground.base.accounts.tables import Role
from skycount_ground.base.rest.fields import PREFIX
from skycount_ground.base.settings import Settings
from skycount_ground.operations.opening import open_station
from skycount_ground.operations.serving import serving

ROUND = 50
GROWTH = 0.2  # once the animals are spent, a round adds this share to the windows searched
NEAR_BEST = 1.05


class ScriptedOperator:
    """It is told nothing that the queue and the routes for animals and frames do not give a person.

    It judges a counted animal only when that is drawn. In a window, it only adds the animals that have no mark,
    one by one, with the requests that the console makes for a dragged box.
    """

    def __init__(self, client: httpx.Client, survey_id: str, flight: Path) -> None:
        self._client, self._survey = client, f"/surveys/{survey_id}"
        self.truth = json.loads((flight / "truth.json").read_text())
        self._frames: dict[str, dict[str, Any]] = {}
        self._boxes: dict[str, tuple[float, ...]] = {}
        self._identities: dict[str, int | None] = {}
        self._gives_classes = False
        self.animals_reviewed = 0

    def give_classes(self) -> None:
        """From now on, it says of each animal that it confirms whether that is an adult or a pup."""
        self._call("PATCH", self._survey, json={"classes": ["adult", "pup"]})
        self._gives_classes = True

    def figures(self) -> dict[str, Any]:
        """The estimate, as it now stands, of the flight's first species."""
        species = next(iter(self.truth["counts"]))
        return next(
            one for one in self._call("GET", f"{self._survey}/estimate")["species"] if one["species"] == species
        )

    def review(self, precision: float, most_animals: int) -> dict[str, Any]:
        """Until the interval is within `precision`, or nearly as narrow as it can get. Gives the estimate."""
        size = ROUND
        while True:
            animals_left = most_animals - self.animals_reviewed
            kinds = ["candidate", "audit", *(["animal"] if animals_left else [])]
            drawn = self._draw(min(ROUND, animals_left) or size, kinds)
            if 0 < animals_left < ROUND:
                drawn += self._draw(ROUND - animals_left, kinds[:2])
            self.answer_queue()
            estimate = self._call("GET", f"{self._survey}/estimate")
            best = self._call("GET", f"{self._survey}/draws/needed", params={"kind": kinds})["best"] or 0
            reached = estimate["total"]["in_sight"]["precision"]
            enough = reached and reached <= (precision if best <= precision else best * NEAR_BEST)
            if not drawn or (enough and not estimate["provisional"]):
                return estimate
            size = max(ROUND, int(GROWTH * estimate["reviews"]["windows_searched"]))

    def review_animals(self, size: int) -> None:
        self._draw(size, ["animal"])
        self.answer_queue()

    def _draw(self, size: int, kinds: list[str]) -> int:
        return self._call("POST", f"{self._survey}/draws", json={"size": size, "kinds": kinds})["drawn"]

    def answer_queue(self) -> None:
        while items := self._call("GET", f"{self._survey}/draws/queue", params={"limit": ROUND})["items"]:
            if reviews := [self._verdict(item) for item in items if item["sighting_id"]]:
                self._call("POST", f"{self._survey}/reviews", json={"reviews": reviews})
                self.animals_reviewed += len(reviews)
            if looks := list(self._search([item for item in items if item["window_id"]])):
                self._call("POST", f"{self._survey}/looks", json={"looks": looks})
            while self._call("GET", f"{self._survey}/counts")["linking"]:
                time.sleep(0.05)

    def _search(self, windows: list[dict[str, Any]]) -> Iterator[dict[str, str]]:
        """Up to the first that holds a missed animal, since the console then shows that in the other windows too."""
        for item in windows:
            missed = self._missed(item)
            for mark in missed:
                self._call("POST", f"/frames/{item['frame_id']}/sightings", json=mark)
            yield {"window_id": item["window_id"]}
            if missed:
                return

    def answer_page(self, queue: str, size: int) -> tuple[int, int]:
        """Judge the head of a queue of animals. Gives how many the machine had wrong, and the count afterwards."""
        tasks = self._call("PUT", f"{self._survey}/desks/0", json={"queue": queue, "take": size})["tasks"]
        if reviews := [self._verdict({**task, "sighting_id": task["id"]}) for task in tasks]:
            self._call("POST", f"{self._survey}/reviews", json={"reviews": reviews})
            self.animals_reviewed += len(reviews)
        wrong = sum((review["verdict"] == "confirm") != (queue != "faint") for review in reviews)
        return wrong, self._call("GET", f"{self._survey}/counts")["total"]

    def _verdict(self, item: dict[str, Any]) -> dict[str, Any]:
        true = self._true_animal(item["frame_id"], item["xyxy_px"])
        duplicate = any(mark["outranks"] and self._identity(mark) == true for mark in item["marks"])
        if true is None or duplicate:
            return {"sighting_id": item["sighting_id"], "verdict": "reject"}
        said = {"sighting_id": item["sighting_id"], "verdict": "confirm", "species": self._species(true)}
        return said | ({"class_name": "pup" if true in self.truth["pups"] else "adult"} if self._gives_classes else {})

    def _missed(self, item: dict[str, Any]) -> list[dict[str, Any]]:
        known = {self._identity(mark) for mark in item["marks"] if mark["known"]}
        frame, (left, top, right, bottom) = self._frame(item["frame_id"]), item["xyxy_px"]
        missed = []
        for sighting in self.truth["stills"][frame["name"]]:
            x1, y1, x2, y2 = sighting["xyxy"]
            if left <= (x1 + x2) / 2 < right and top <= (y1 + y2) / 2 < bottom and sighting["animal"] not in known:
                box = [max(x1, 0), max(y1, 0), min(x2, frame["width_px"]), min(y2, frame["height_px"])]
                shown = {"apart_from": touched_animals(box, item["marks"]), "amends": True}
                missed.append({"xyxy_px": box, "species": self._species(sighting["animal"]), "shown": shown})
        return missed

    def _identity(self, mark: dict[str, Any]) -> int | None:
        """Which true animal a marked one is, by its own crop."""
        if mark["animal_id"] not in self._identities:
            animal = self._call("GET", f"/animals/{mark['animal_id']}")
            if animal["sighting_id"] not in self._boxes:
                self._read_frame(animal["frame_id"])
            box = self._boxes[animal["sighting_id"]]
            self._identities[mark["animal_id"]] = self._true_animal(animal["frame_id"], box)
        return self._identities[mark["animal_id"]]

    def _true_animal(self, frame_id: str, xyxy_px: tuple[float, ...]) -> int | None:
        return next(iter(_shown(xyxy_px, self.truth["stills"][self._frame(frame_id)["name"]])), None)

    def _species(self, true: int) -> str:
        return self.truth["animals"][str(true)]["species"]

    def _frame(self, frame_id: str) -> dict[str, Any]:
        return self._frames.get(frame_id) or self._read_frame(frame_id)

    def _read_frame(self, frame_id: str) -> dict[str, Any]:
        frame = self._frames[frame_id] = self._call("GET", f"/frames/{frame_id}")
        self._boxes |= {one["id"]: one["xyxy_px"] for one in frame["sightings"]}
        return frame

    def _call(self, method: str, path: str, **options: Any) -> Any:
        response = self._client.request(method, path, **options)
        if response.is_error:
            raise RuntimeError(f"{method} {path}: {response.text}")
        return response.json()


def touched_animals(xyxy_px: list[float], marks: list[dict[str, Any]]) -> list[str]:
    """Those that the console keeps a new mark apart from: known or judged, and with a box that meets its own."""
    x1, y1, x2, y2 = xyxy_px
    boxes = {mark["animal_id"]: mark["xyxy_px"] for mark in marks if mark["known"] or mark["status"] != "unreviewed"}
    return [one for one, box in boxes.items() if box[0] <= x2 and x1 <= box[2] and box[1] <= y2 and y1 <= box[3]]


@contextmanager
def operator_of(stills: Path, data_dir: Path, survey_id: str) -> Iterator[ScriptedOperator]:
    """With the station served for as long as it works."""
    with open_station(Settings(data_dir=data_dir, database_url=None, port=0, link_port=0)) as station:
        with station.write() as session:
            headers = {"Authorization": f"Bearer {issue_token(session, 'script', Role.OPERATOR)}"}
        with (
            serving(station) as served,
            httpx.Client(base_url=served.url + PREFIX, headers=headers, timeout=300, trust_env=False) as client,
        ):
            yield ScriptedOperator(client, survey_id, stills)
