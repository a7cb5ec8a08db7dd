"""The seal paper's own pair, FF-YOLOv10 on the aircraft and PP-YOLOv7 on the ground, from tiles to a count."""

import numpy as np
import pytest
import torch

import skycount
from skycount.simulator.card import write_stills
from skycount.simulator.scene import paint_scene
from skycount_training.datasets import Dataset, Tile
from skycount_training.models import NetworkSpec
from skycount_training.train.process_group import ProcessGroup
from skycount_training.train.recipe import Recipe
from skycount_training.train.run import Job, train_model
from tests.toy_models import CM_PER_PX, paint
from tests.toy_shore import SIDE_PX, toy_shore

TILE_PX = 64
TOY = Recipe(crops=1600, batch=8, sides_px=(64,), learning_rate=2e-2, paste_share=0, mined_at=())


def shore_tiles(count):
    """From another shore than the flight's. The paper has one species, so a square of either colour is a seal."""
    rng, ground = np.random.default_rng(0), paint_scene(1000, 640, 640, CM_PER_PX, seals=0).pixels_bgr
    for number in range(count):
        x, y = rng.integers(len(ground) - TILE_PX, size=2)
        picture = ground[y : y + TILE_PX, x : x + TILE_PX].copy()
        corners = rng.integers(6, TILE_PX - SIDE_PX - 6, (min(1, number % 4), 2))
        xyxy = np.hstack([corners, corners + SIDE_PX])
        for box in xyxy:
            paint(picture, ("seal", "gull")[number % 2], box)
        yield Tile(f"tile{number}", picture, xyxy.astype(np.float32), np.zeros(len(xyxy), np.int64), str(number))


def test_the_pair_trains_at_a_toy_size_and_counts_a_simulated_flight(tmp_path):
    tiles = list(shore_tiles(96))
    dataset, models = Dataset(("seal",), tiles[:64], tiles[64:], ()), {}
    for tier, architecture in (("screener", "ff-yolov10"), ("model", "pp-yolov7")):
        job = Job(NetworkSpec(architecture, 1, width=0.0625), tmp_path / f"{architecture}.onnx", TOY)
        train_model(job, dataset, CM_PER_PX, ProcessGroup(torch.device("cpu")))
        models[tier] = job.out
    flight, truth = toy_shore()
    write_stills(flight, tmp_path / "card")
    result = skycount.count(
        tmp_path / "card", **models, data_dir=tmp_path / "station", audit_share=0, runtime="onnxruntime"
    )
    assert result.counts == {"seal": pytest.approx(sum(truth.values()), abs=1)}
