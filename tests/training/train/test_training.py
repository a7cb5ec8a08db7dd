import json
import subprocess
import sys
from dataclasses import replace

import pytest
import torch

from skycount import main
from skycount_core.errors import SkycountError
from skycount_core.model_file import read_model
from skycount_training.blocks.resample import OffsetConv
from skycount_training.models import NetworkSpec, build_network
from skycount_training.train.loop import Trainer
from skycount_training.train.plan import Request, plan_jobs, resize_factor
from skycount_training.train.process_group import ProcessGroup
from skycount_training.train.recipe import Recipe
from skycount_training.train.run import Job, train_model
from tests.training.squares import square_dataset, write_yolo

CPU = ProcessGroup(torch.device("cpu"))
TINY = NetworkSpec("ieca-yolov7", 1, width=0.25)
QUICK = Recipe(crops=1600, batch=8, sides_px=(64,), learning_rate=8e-3, paste_share=0)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_yolo(square_dataset(), tmp_path_factory.mktemp("squares"))


def test_a_schedule_ends_with_whichever_budget_runs_out_first():
    recipe = Recipe(crops=1000, minutes=1)
    assert [recipe.progress(*spent) for spent in [(0, 0), (500, 6), (100, 30), (2000, 0)]] == [0, 0.5, 0.5, 1]


def test_an_interrupted_run_resumes_and_learns_new_species(tmp_path):
    job, seen = Job(TINY, tmp_path / "squares.onnx", QUICK), []

    def interrupt(state):
        seen.append(state.crops)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_model(job, square_dataset(40), 4.0, CPU, report=interrupt)
    train_model(replace(job, resume=True), square_dataset(40), 4.0, CPU, report=lambda state: seen.append(state.crops))
    info = read_model(job.out).info
    assert min(seen[1:], default=QUICK.crops) > seen[0] or seen[0] == QUICK.crops
    assert [species.name for species in info.species] == ["red", "blue"]
    assert info.provenance["validation"]["map50"] > 0.5


@pytest.mark.parametrize("architecture", ["uav-yolov7", "rcaf-net"])
def test_learnt_offsets_keep_samples_near_their_pixels_while_training_begins(tmp_path, architecture):
    torch.manual_seed(0)
    network = build_network(NetworkSpec(architecture, 2, width=0.25))
    Trainer(network, square_dataset().train, 1.0, replace(QUICK, crops=120), CPU).run(tmp_path / "c.pt", lambda _: None)
    shifts_px = []
    for layer in network.modules():
        if isinstance(layer, OffsetConv):
            layer.register_forward_hook(lambda _, __, shifts: shifts_px.append(shifts.abs().mean().item()))
    network(torch.rand(2, 3, 64, 64))
    assert min(shifts_px) > 0 and max(shifts_px) < 0.2


def test_a_foreign_checkpoint_is_refused(tmp_path):
    job = Job(TINY, tmp_path / "squares.onnx", QUICK, resume=True)
    job.checkpoint.write_bytes(b"not a checkpoint")
    with pytest.raises(SkycountError, match="not a checkpoint"):
        train_model(job, square_dataset(), 4.0, CPU)


@pytest.mark.parametrize(("cm_per_px", "factor"), [(4, 1), (6, 1.5), (0.5, 2), (40, 2)])
def test_pictures_are_resized_so_that_animals_have_a_size_that_networks_see(data, cm_per_px, factor):
    assert resize_factor(data, cm_per_px) == factor


def test_the_two_tiers_share_one_time_budget(tmp_path):
    request = Request(tmp_path, minutes=8)
    jobs = plan_jobs(request, request.starts(), tiles=100, on_gpu=False)
    assert [(job.out.name, job.recipe.minutes) for job in jobs] == [("verifier.onnx", 6), ("screener.onnx", 2)]


def test_one_command_fine_tunes_both_tiers(data, tmp_path, capsys):
    with pytest.raises(SystemExit, match=r"^0$"):
        main.run(["train", str(data), "--cm-per-px=4", f"--out={tmp_path}", "--crops=4", "--batch=2", "--json"])
    verifier, screener = json.loads(capsys.readouterr().out)
    assert (verifier["kind"], screener["kind"], screener["precision"]) == ("detector", "gate", "int8")
    assert [species["name"] for species in verifier["species"]] == ["red", "blue"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["screener.onnx", "verifier.onnx"]


def test_torchrun_trains_one_model_on_two_processes(data, tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--nnodes=1"]
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    options = ["--cm-per-px=4", "--architecture=ieca-yolov7", "--width=0.1", "--crops=16", "--batch=2", "--device=cpu"]
    subprocess.run([*torchrun, *loopback, "-m", "skycount", "train", data, *options, "--out", tmp_path], check=True)
    assert read_model(tmp_path / "ieca-yolov7.onnx").info.provenance["recipe"]["crops"] == 16
