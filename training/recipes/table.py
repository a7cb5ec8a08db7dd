"""Train the five papers' networks and their baselines alike, and print their table: `make table`.

A network whose scores are already in the output folder is not trained again, only timed.
"""

import argparse
import json
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from skycount_core.model_file import ModelFile, read_model
from skycount_core.runtimes import open_session
from skycount_training.datasets import Dataset, read_dataset, read_split
from skycount_training.evaluate.metrics import score
from skycount_training.export.graph import trace
from skycount_training.export.write import detect_tiles
from skycount_training.models import ARCHITECTURES, NetworkSpec, build_network
from skycount_training.networks import title
from skycount_training.train.process_group import join_process_group
from skycount_training.train.recipe import Recipe
from skycount_training.train.run import Job, train_model

RECIPE = Recipe(crops=32_000)
# A few minutes of one CPU core for each network. Pasting, mining and calibrating in full would take longer than that.
BRIEF = Recipe(crops=20_000, batch=16, sides_px=(128, 192), learning_rate=1e-3, paste_share=0, mined_at=())
BRIEF_VALIDATION_TILES = 40
TIMED_SHAPE = (1, 512, 512, 3)
PAPERS = [NetworkSpec(name, 3) for name in ARCHITECTURES]
SPECS = {title(spec): spec for paper in PAPERS for spec in (paper.baseline(), paper)}


def train_and_score(
    spec: NetworkSpec, dataset: Dataset, tiles: Path, out: Path, recipe: Recipe
) -> dict[str, dict[str, float | None]]:
    with join_process_group() as process_group:
        torch.backends.cudnn.benchmark = False  # tuning kernels would take longer than these runs
        train_model(Job(spec, out, recipe), dataset, 4.0, process_group)
    figures = {}
    for split in ("test", "newsite"):
        species, held_out = read_split(tiles, split)
        scores = score(held_out, detect_tiles(read_model(out), held_out), species)
        figures[split] = {"map50": scores.map50, "map50_95": scores.map50_95, "false": scores.false_per_empty_tile}
    return figures


def cpu_ms_per_megapixel(model: ModelFile) -> float:
    session, pixels = open_session(model), np.random.default_rng(0).integers(256, size=TIMED_SHAPE, dtype=np.uint8)
    seconds = []
    for _ in range(6):
        started = time.process_time()
        session.run(pixels)
        seconds.append(time.process_time() - started)
    return 1000 * min(seconds) / (pixels[..., 0].size / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tiles", type=Path)
    parser.add_argument("--only", nargs="+", choices=SPECS, default=list(SPECS), help="train and print only these")
    parser.add_argument("--out", type=Path, default=Path("runs/table"))
    parser.add_argument("--brief", action="store_true", help="a short recipe with small crops, which a CPU can do")
    parser.add_argument("--crops", type=int)
    parser.add_argument("--seed", type=int, default=0, help="give each seed its own --out")
    args = parser.parse_args()
    recipe, dataset = BRIEF if args.brief else RECIPE, read_dataset(args.tiles)
    recipe = replace(recipe, crops=args.crops or recipe.crops, seed=args.seed)
    if args.brief:
        dataset = replace(dataset, val=dataset.val[:: 1 + len(dataset.val) // BRIEF_VALIDATION_TILES])
    for name in args.only:
        if not (saved := args.out / f"{name}.json").exists():
            figures = train_and_score(SPECS[name], dataset, args.tiles, saved.with_suffix(".onnx"), recipe)
            saved.write_text(json.dumps(figures))
    print(
        "| Network | Test mAP50 | mAP50-95 | New-site AP50 | False per empty tile | Parameters | CPU ms per megapixel |"
    )
    print("|---|---:|---:|---:|---:|---:|---:|")
    for name in args.only:
        test, newsite = json.loads((args.out / f"{name}.json").read_text()).values()
        network = build_network(SPECS[name])
        speed = cpu_ms_per_megapixel(replace(read_model("verifier"), onnx=trace(network)))
        accuracy = f"{test['map50']:.3f} | {test['map50_95']:.3f} | {newsite['map50']:.2f} | {test['false']:.2f}"
        print(f"| {name} | {accuracy} | {network.detecting_parameters() / 1e6:.2f} M | {speed:.0f} |")


if __name__ == "__main__":
    main()
