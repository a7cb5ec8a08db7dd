"""`skycount fly` and `skycount serve` as real processes, with faults dealt to them at random while a camera writes."""

import random
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from subprocess import DEVNULL

from skycount.simulator.card import write_stills
from skycount_ground.base.settings import Settings
from skycount_ground.base.store.tables import FrameRow, Sighting, WindowRow
from skycount_ground.intake.enrolment.devices import enrol
from skycount_ground.operations.opening import open_station
from tests import toy_models
from tests.radio import Radio
from tests.servers import Server, wait_until
from tests.toy_shore import toy_shore
from tests.toy_shots import current_count, rows

SKYCOUNT = (sys.executable, "-m", "skycount")
LINK_FAULTS = ("kill_agent", "kill_station", "cut_link", "stall_link")
DISK_FAULTS = ("refuse_writes", "fill_outbox")


class ServedStation(Server):
    """`port` is the link's. `station` reads the same database from this process."""

    def __init__(self, *options):
        self.options = options

    def prepare(self):
        self.station = open_station(Settings(data_dir=self.folder / "station", link_port=self.port))
        self._closing = ExitStack()
        self._closing.enter_context(self.station)
        self.enrolment = enrol(self.station, "aircraft")[1]

    def __exit__(self, *error):
        self._closing.close()
        super().__exit__(*error)

    def command(self):
        return [
            *SKYCOUNT,
            "serve",
            "--data-dir=station",
            "--port=0",
            f"--link-port={self.port}",
            *map(str, self.options),
        ]


@dataclass(frozen=True)
class Outcome:
    frames: list  # name and gap
    windows: int
    unsent_windows: int
    sightings: int
    counts: dict


def prepare(folder, seed, lines, stills_per_line):
    """Write the toy models and a card of overlapping stills, and give the true counts."""
    flight, truth = toy_shore(seed, lines, stills_per_line)
    write_stills(flight, folder / "stills")
    toy_models.write_gate(folder / "gate.onnx")
    toy_models.write_detector(folder / "verifier.onnx")
    return truth


def drill(folder, faults, seed=0):
    """Fly the prepared stills through these faults in a seeded order, drain the outbox, and say what arrived."""
    with (
        ServedStation("--model", folder / "verifier.onnx", "--runtime=onnxruntime") as ground,
        Radio(ground.port, kbps=2000, delay_s=0.02) as radio,
    ):
        flight = Drill(folder, ground, radio, random.Random(seed))
        try:
            flight.run(faults)
        finally:
            flight.stop_agent()
        count = wait_until(lambda: current_count(ground.station))
        frames = sorted((frame.name, frame.gap) for frame in rows(ground.station, FrameRow))
        windows, sightings = (len(rows(ground.station, table)) for table in (WindowRow, Sighting))
        return Outcome(frames, windows, count.windows_unsent, sightings, count.counts)


def deal(kinds, number):
    return [kinds[index % len(kinds)] for index in range(number)]


class Drill:
    def __init__(self, folder, ground, radio, rng):
        self.ground, self.radio, self.rng = ground, radio, rng
        self.stills, self.card = sorted((folder / "stills").glob("*.JPG")), ground.folder / "card"
        self.card.mkdir()
        self.command = [
            *(*SKYCOUNT, "fly", self.card, "--ground", radio.reroute(ground.enrolment).to_url()),
            *("--outbox", ground.folder / "outbox", "--screener", folder / "gate.onnx", "--runtime=onnxruntime"),
        ]
        self.agent = None

    def run(self, faults):
        faults = self.rng.sample(faults, len(faults))
        for index, fault in enumerate(faults):
            self.due = len(self.stills) // (len(faults) - index + 1)
            getattr(self, fault)()
        self.due = len(self.stills)
        self.take_stills()
        self.stop_agent()
        subprocess.run(self.command, check=True, capture_output=True)

    def start_agent(self, *options):
        self.agent = subprocess.Popen([*self.command, "--watch", *options], stdout=DEVNULL, stderr=DEVNULL)

    def stop_agent(self):
        if self.agent:
            assert self.agent.poll() is None, "the agent ended by itself"
            self.agent.kill()
            self.agent.wait()
            self.agent = None

    def take_stills(self):
        for _ in range(self.due):
            shutil.copy(self.stills.pop(0), self.card)

    def get_busy(self, least_bytes=3000):
        """Return at some moment at which reports are being stored, sent or verified."""
        if self.agent is None:
            self.start_agent()
        before = self.radio.sent_bytes
        self.take_stills()
        wait_until(lambda: self.agent.poll() is not None or self.radio.sent_bytes > before + least_bytes)
        time.sleep(self.rng.uniform(0, 0.3))

    def kill_agent(self):
        self.get_busy()
        self.stop_agent()

    def kill_station(self):
        self.get_busy()
        self.ground.stop()
        self.ground.start()

    def cut_link(self):
        self.get_busy()
        self.radio.up = False
        self.radio.cut()
        time.sleep(self.rng.uniform(0, 0.5))
        self.radio.up = True

    def stall_link(self):
        self.get_busy()
        self.radio.stalled = True
        time.sleep(self.rng.uniform(0.2, 1.5))
        self.radio.stalled = False

    def refuse_writes(self):
        """The kernel fails each of the agent's writes, those that would delete delivered reports too."""
        import resource  # Windows has none

        due, self.due = self.due, self.due // 2
        self.get_busy(least_bytes=0)
        resource.prlimit(self.agent.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        self.due = due - self.due
        self.take_stills()
        time.sleep(self.rng.uniform(0.7, 1.5))
        resource.prlimit(self.agent.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)

    def fill_outbox(self):
        self.stop_agent()
        self.start_agent("--max-outbox-mb=0.001")
        self.take_stills()
        newest = max(path.name for path in self.card.iterdir())
        wait_until(lambda: rows(self.ground.station, FrameRow, FrameRow.name == newest))
        self.stop_agent()
