"""Visits to sites, and imports of past totals."""

from datetime import timedelta

from tests.ground.estimates.site import Site
from tests.ground.making import TAKE_OFF


def visit(make, client, days=0, east_m=0, seals=(2, 2), name=None, north_m=0, **columns):
    """A survey whose flight has ended, with a frame for each number of seals."""
    survey = Site(make, client)
    for number, found in enumerate(seals):
        time = TAKE_OFF + timedelta(days=days, seconds=number)
        survey.frame(east_m + 80 * number, north_m, [(4 * n - 30, 0) for n in range(found)], time=time, **columns)
    assert client.patch(f"/flights/{survey.flight.id}", json={"closed": True}).is_success
    if name:
        survey.call("PATCH", "/record", json={"site": name})
    return survey


def site_name(survey):
    return survey.get("/record")["site"]["name"]


def import_totals(client, text, **params):
    params = {"confirm": True, "species": "Seal", "method": "ground", "name": "old.csv"} | params
    response = client.post("/imports", content=text.encode(), params=params)
    assert response.is_success, response.text
    return response.json()


def table(client, **params):
    """Each site's counts, by name."""
    programme = client.get("/programme", params=params).json()
    names = {site["id"]: site["name"] for site in programme["sites"]}
    return {names[row["site"]]: row["counts"] for row in programme["trend"]["sites"]}
