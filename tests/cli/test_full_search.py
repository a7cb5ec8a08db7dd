"""Where the originals are at hand, a person can search a small site in full."""

import shutil
from unittest.mock import Mock

import pytest
from fastapi.testclient import TestClient

import skycount
from skycount.simulator.card import write_stills
from skycount_ground.base.accounts.service import issue_token
from skycount_ground.base.accounts.tables import Role
from skycount_ground.base.rest.fields import PREFIX
from skycount_ground.base.settings import Settings
from skycount_ground.estimates.sampling import routes
from skycount_ground.operations.app import create_app
from skycount_ground.operations.opening import open_station
from tests.ground.estimates.site import Site
from tests.toy_models import write_detector, write_gate
from tests.toy_shore import toy_shore


@pytest.mark.parametrize(("audit_share", "at_hand"), [(0.1, True), (0.0, True), (0.1, False)])
def test_draws_reach_all_the_ground_and_the_interval_closes(tmp_path, monkeypatch, audit_share, at_hand):
    flight, truth = toy_shore()
    write_stills(flight, card := tmp_path / "card")
    models = {"screener": write_gate(tmp_path / "gate.onnx"), "model": write_detector(tmp_path / "toy.onnx")}
    result = skycount.count(
        card, data_dir=tmp_path / "station", runtime="onnxruntime", audit_share=audit_share, **models
    )
    if not at_hand:
        shutil.rmtree(card)
        card.mkdir()
    with open_station(Settings(data_dir=tmp_path / "station")) as station:
        with station.write() as session:
            headers = {"Authorization": f"Bearer {issue_token(session, 'Ana', Role.OPERATOR)}"}
        site = Site.__new__(Site)
        site.client, site.url = TestClient(create_app(station), headers=headers), f"{PREFIX}/surveys/{result.survey_id}"
        assert (site.get("/draws/needed", precision=0.001)["reviews"] is not None) == at_hand
        assert (site.get("/draws/needed", precision=5)["best"] == 0) == at_hand
        promised = [site.get("/draws/needed")["drawable"]]
        while items := site.draw():
            site.answer(items)
            promised.append(site.get("/draws/needed")["drawable"])
        assert (None in promised) == at_hand and promised[-1] == 0
        monkeypatch.setattr(routes, "has_more_ground", asked := Mock(wraps=routes.has_more_ground))
        site.get("/draws/needed", precision=0.001)
        assert asked.call_count == 1
        estimate, total = site.get("/estimate"), sum(truth.values())
        span = estimate["total"]["population"]
        assert span["low"] == span["estimate"] == total and (span["high"] == total) == at_hand
        assert (estimate["reviews"]["ground_audited"] > 0.995) == at_hand
        assert not estimate["provisional"] and not site.get("/counts")["provisional"]
    if at_hand:
        again = skycount.count(
            card, data_dir=tmp_path / "station", runtime="onnxruntime", audit_share=audit_share, **models
        )
        assert (result.provisional, again.provisional) == (True, False)
