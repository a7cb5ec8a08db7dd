"""Two overlapping frames and a third far off, and files about them."""

import json
from itertools import count

from skycount_ground.base.store.tables import Animal
from skycount_ground.operations.tasks.associating import associate_due
from skycount_ground.surveys.frames.sightings import renew_sightings
from skycount_ground.surveys.service import want_association

SHIFT_PX = 1000  # between the first two frames
SEALS_PX = [(1500, 500), (1900, 1300), (2600, 700), (3100, 2200), (2200, 2500), (3500, 1500)]  # in the first


def box(x, y):
    return [x - 37, y - 20, x + 37, y + 20]


def views(seals):
    return [(frame, x - SHIFT_PX * frame, y) for frame in (0, 1) for x, y in seals]


def table(seals, species="seal"):
    return "file,x,y,species\n" + "".join(f"{frame:04}.jpg,{x},{y},{species}\n" for frame, x, y in views(seals))


def megadetector(seals, conf=0.9, name="animal"):
    images = [{"file": f"D:\\card\\{frame:04}.JPG", "detections": []} for frame in (0, 1)]
    for frame, x, y in views(seals):
        bbox = [(x - 37) / 4000, (y - 20) / 3000, 74 / 4000, 40 / 3000]
        images[frame]["detections"].append({"category": "1", "conf": conf, "bbox": bbox})
    images[0]["detections"].append({"category": "2", "conf": 0.99, "bbox": [0.1, 0.1, 0.02, 0.02]})
    images.append({"file": "0002.jpg", "failure": "Failure image access"})
    return json.dumps({"images": images, "detection_categories": {"1": name, "2": "person"}})


class Shore:
    """The machine found `seals`, one more in the far frame, and a gull there."""

    def __init__(self, make, client, seals):
        self.make, self.client, self.survey = make, client, make.survey()
        flight = make.flight(self.survey)
        make.serial = count()  # so that the frames are 0000.jpg and on
        self.frames = [make.frame(flight, east_m) for east_m in (0, 20, 300)]
        found = [[[*box(x, y), 0.95, "seal", ""] for at, x, y in views(seals) if at == frame] for frame in (0, 1)]
        found[0].append([200, 200, 225, 220, 0.95, "gull", ""])
        for frame, boxes in zip(self.frames, [*found, [[*box(900, 900), 0.95, "seal", ""]]], strict=True):
            make.window(frame, (0, 0, 4000, 3000), boxes=boxes, score=0.9)
        with make.station.write() as session:
            renew_sightings(session, self.survey.id, [frame.id for frame in self.frames])
            want_association(session, self.survey.id)
        self.path = f"/surveys/{self.survey.id}"
        self.counts()

    def send(self, kind, content, confirm=True, **said):
        query = {"kind": kind, "survey_id": self.survey.id, "confirm": confirm, **said}
        return self.client.post("/imports", params=query, content=content)

    def bring(self, kind, content, **said):
        answer = self.send(kind, content, **said)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def counts(self):
        associate_due(self.make.station, self.survey.id)
        return self.client.get(f"{self.path}/counts").json()["counts"]

    def comparison(self, *fields):
        found = self.client.get(f"{self.path}/comparison").raise_for_status().json()
        return [found[name] for name in fields] if fields else found

    def animals(self):
        return self.make.rows(Animal, Animal.survey_id == self.survey.id)
