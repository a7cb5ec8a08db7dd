"""An agent and a real station, with the toy models."""

from dataclasses import dataclass
from pathlib import Path

import pytest

from skycount_core.enrolment import Enrolment
from skycount_edge import agent
from skycount_edge.screening import Screener
from skycount_ground.base.settings import Settings
from skycount_ground.base.store.tables import Survey
from skycount_ground.operations.opening import open_station
from skycount_ground.operations.serving import Counting, counting
from tests import toy_models
from tests.toy_shots import current_count, rows


@pytest.fixture(scope="session")
def toy_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toys")
    toy_models.write_gate(folder / "gate.onnx")
    toy_models.write_gate(folder / "blind.onnx", species=["seal"])
    toy_models.write_gate(folder / "doubtful.onnx", confident_score=0.95)
    toy_models.write_detector(folder / "verifier.onnx")
    return folder


@pytest.fixture(scope="session")
def toy_screener(toy_files):
    """`blind` sees only seals, and `doubtful` is confident of nothing."""

    def toy_screener(name="gate", audit_share=0.2, **options):
        return Screener(toy_files / f"{name}.onnx", "onnxruntime", scale=1, audit_share=audit_share, **options)

    return toy_screener


@dataclass
class Ground:
    run: Counting
    outbox_dir: Path
    screener: Screener

    @property
    def enrolment(self) -> Enrolment:
        return self.run.enrolment

    def fly(self, source, screener=None, enrolment=None, stop=None, on_progress=None, on_event=None, **options):
        return agent.fly(
            source,
            screener or self.screener,
            enrolment or self.enrolment,
            self.outbox_dir,
            agent.FlightOptions(**{"survey": "Reef"} | options),
            on_progress=on_progress or (lambda progress: self.run.check()),
            on_event=on_event or print,
            stop=stop,
        )

    def rows(self, table, *conditions):
        return rows(self.run.station, table, *conditions)

    def count(self):
        self.run.finish(self.rows(Survey)[0].id)
        return current_count(self.run.station)

    def found(self):
        return {name: number for name, number in self.count().counts.items() if number}


@pytest.fixture
def ground(tmp_path, toy_files, toy_screener):
    model = str(toy_files / "verifier.onnx")
    settings = Settings(data_dir=tmp_path / "station", model=model, runtime="onnxruntime", link_port=0)
    with open_station(settings) as station, counting(station) as run:
        yield Ground(run, tmp_path / "outbox", toy_screener())
