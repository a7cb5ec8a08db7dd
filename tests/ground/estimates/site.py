"""Surveys laid out in metres, and an operator's calls."""

import json

from tests.ground.making import ORIGIN

WHOLE_PX = (0, 0, 4000, 3000)


def box_at(east_m, north_m, frame_m=(0, 0)):
    """A seal's box in the frame taken over `frame_m`."""
    x, y = 2000 + 50 * (east_m - frame_m[0]), 1500 - 50 * (north_m - frame_m[1])
    return x - 30, y - 15, x + 30, y + 15


def rectangle(west_m, south_m, east_m, north_m, name=None, plane=ORIGIN):
    corners = [(west_m, south_m), (east_m, south_m), (east_m, north_m), (west_m, north_m), (west_m, south_m)]
    ring = plane.to_lat_lon(corners)[:, ::-1].tolist()
    return {"type": "Feature", "properties": {"name": name}, "geometry": {"type": "Polygon", "coordinates": [ring]}}


def geojson(*features):
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()


class Site:
    def __init__(self, make, client, **columns):
        self.make, self.client, self.survey = make, client, make.survey(**columns)
        self.flight, self.url = make.flight(self.survey), f"/surveys/{self.survey.id}"

    def frame(self, east_m=0, north_m=0, seals=(), **columns):
        """Sent whole. `seals` are offsets from its middle, in metres."""
        frame = self.make.frame(self.flight, east_m, north_m, widening=2, **columns)
        self.make.window(frame, WHOLE_PX)
        return frame, [self.make.animal(frame, box_at(*offset_m)) for offset_m in seals]

    def call(self, method, path, **options):
        response = self.client.request(method, self.url + path, **options)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def get(self, path, **params):
        return self.call("GET", path, params=params)

    def set_area(self, *features):
        return self.call("PUT", "/area", content=geojson(*features))

    def draw(self, size=1000, **options):
        self.call("POST", "/draws", json={"size": size, **options})
        return self.get("/draws/queue", limit=1000)["items"]

    def review(self, sighting_ids, verdict, **options):
        reviews = [{"sighting_id": sighting_id, "verdict": verdict, **options} for sighting_id in sighting_ids]
        self.call("POST", "/reviews", json={"reviews": reviews})

    def answer(self, items, false=(), missed=None):
        """`missed` has boxes by window."""
        ids = [item["sighting_id"] for item in items if item["sighting_id"]]
        for verdict, wanted in (("confirm", False), ("reject", True)):
            if chosen := [one for one in ids if (one in false) == wanted]:
                self.review(chosen, verdict)
        looks = [
            {
                "window_id": window,
                "missed": [{"xyxy_px": box, "species": "seal"} for box in (missed or {}).get(window, [])],
            }
            for item in items
            if (window := item["window_id"])
        ]
        if looks:
            self.call("POST", "/looks", json={"looks": looks})

    def seals(self, **params):
        return self.get("/estimate", species="seal", **params)["total"]

    def steps(self):
        return {step["key"]: step["change"] for step in self.seals()["steps"]}
