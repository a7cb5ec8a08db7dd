"""A screener learnt on `warm`: its way up a slow link to an aircraft in flight, and its speed beside the tuned peer."""

import statistics
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from benchmarks.harness import Figure, scratch, skycount
from benchmarks.peers import screen_with_peer
from benchmarks.real_data import real_data
from benchmarks.scorers import ms_per_still
from benchmarks.screening import ROUNDS
from benchmarks.taught_species import learn_set
from skycount_core.learnt_screener import carried
from skycount_core.model_file import read_model
from skycount_edge.agent import FlightOptions, fly
from skycount_edge.screening import Screener
from skycount_ground.base.settings import Settings
from skycount_ground.base.store.tables import FrameRow, Survey
from skycount_ground.detection.verification.models import add_model
from skycount_ground.detection.verification.recounting import use_model
from skycount_ground.operations.opening import open_station
from skycount_ground.operations.serving import counting
from tests.radio import Radio
from tests.servers import wait_until
from tests.toy_shots import LiveCamera, rows, toy_shot

KBPS, DELAY_S = 180, 0.6
STILLS, STILL_PX, TILE_PX = 30, (4000, 3000), 512


def measure(seed: int) -> Iterator[Figure]:
    with scratch() as work:
        model = work / "warm.onnx"
        learn_set("warm", model)
        yield delivery(model, work)
        write_stills(work / "stills", seed)
        ours, theirs, rounds = work / "ours.json", work / "theirs.json", []
        for _ in range(ROUNDS):
            skycount("screen", work / "stills", "--screener", model, "--scale", 0.5, "--out", ours)
            screen_with_peer(work / "stills", theirs)
            rounds.append((ms_per_still(ours), ms_per_still(theirs)))
    our_ms, peer_ms = map(statistics.median, zip(*rounds, strict=True))
    note = f"{our_ms:.1f} ms a still against {peer_ms:.0f}"
    yield Figure("screening: speed over the peer's", peer_ms / our_ms, "times", at_least=5, note=note)


def delivery(model: Path, work: Path) -> Figure:
    switched, stop, camera = threading.Event(), threading.Event(), LiveCamera([toy_shot(0)])
    with (
        open_station(Settings(data_dir=work / "station", link_port=0)) as station,
        counting(station) as ground,
        Radio(ground.enrolment.port, KBPS, DELAY_S) as radio,
        ThreadPoolExecutor(1) as thread,
    ):
        model_id, link = add_model(station, model), radio.reroute(ground.enrolment)
        hooks = {"stop": stop, "on_event": lambda line: line.startswith("now screening") and switched.set()}
        thread.submit(fly, camera, Screener(), link, work / "outbox", FlightOptions(link_kbps=KBPS), **hooks)
        try:
            wait_until(lambda: rows(station, FrameRow))
            started_s = time.monotonic()
            use_model(station, rows(station, Survey)[0].id, model_id)
            seconds = time.monotonic() - started_s if switched.wait(120) else float("inf")
        finally:
            stop.set()
    note = f"{len((carried(read_model(model)) or (None, b''))[1]) / 1000:.0f} kB"
    return Figure(f"from the new model to the aircraft's switch, at {KBPS} kbit/s", seconds, "s", at_most=15, note=note)


def write_stills(folder: Path, seed: int) -> None:
    """The test tiles at twice their size, as the other flights have theirs, with the same grain and quality."""
    folder.mkdir()
    rng, (width, height) = np.random.default_rng(seed), STILL_PX
    paths = sorted(real_data("species/warm/test").iterdir())
    tiles = [cv2.resize(cv2.imread(str(path)), (TILE_PX, TILE_PX)) for path in paths]
    for number in range(STILLS):
        picks = rng.integers(len(tiles), size=(height // TILE_PX + 1, width // TILE_PX + 1))
        still = np.vstack([np.hstack([tiles[pick] for pick in row]) for row in picks])[:height, :width]
        grainy = (still + 2 * rng.standard_normal((height, width, 1), np.float32)).clip(0, 255).astype(np.uint8)
        cv2.imwrite(str(folder / f"DJI_{number:04}.JPG"), grainy, [cv2.IMWRITE_JPEG_QUALITY, 92])
