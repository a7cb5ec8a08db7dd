"""Train and export the shipped models: `make models`."""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from crops import FIRST_SHORE_SEED
from sites import for_training, other_camera, other_ground, read_ground, read_split, read_tile, transplanted

from skycount.simulator.scene import paint_scene
from skycount_core.model_file import BASE_VERIFIER, DEFAULT_VERIFIER, SHIPPED_DIR, read_model
from skycount_training.datasets import TILE_PX, Tile, read_dataset
from skycount_training.models import NetworkSpec
from skycount_training.models.gate import GateSpec
from skycount_training.networks import Spec
from skycount_training.train.process_group import join_process_group
from skycount_training.train.recipe import Recipe
from skycount_training.train.run import Job, train_model

CM_PER_PX = 4.0
GENERATED_TILES = 200
RESCALED_TILES, TRANSPLANTED_HERDS = 1200, 1500
DATA_NAME = f"public drone tiles of seals, gulls, sheep and empty ground, and {GENERATED_TILES} generated shores"
# Trains a model further, gently and in batches that suit a CPU.
REFINING = Recipe(
    crops=60_000, batch=16, sides_px=(192, 128, 288), learning_rate=5e-4, trunk_rate_share=0.12, frozen_share=0.3
)
MODELS: dict[str, tuple[Spec | str, Recipe]] = {  # a name stands for the model that it is trained from
    BASE_VERIFIER: (
        NetworkSpec("ieca-yolov7", 3, "convnext_pico.d1_in1k", width=0.75, last_hidden_units=256),
        Recipe(crops=700_000, sides_px=(256, 128, 352), trunk_rate_share=0.12),
    ),
    DEFAULT_VERIFIER: (
        BASE_VERIFIER,
        replace(REFINING, crops=260_000, batch=24, sides_px=(128, 96, 224), paste_share=0.75, vary_looks=True),
    ),
    "gate": (GateSpec(), Recipe(crops=300_000, sides_px=(320,), trunk_rate_share=0.2, vary_looks=True)),
    "ff-yolov10": (
        NetworkSpec("ff-yolov10", 3, "mobilenetv4_conv_small.e2400_r224_in1k"),
        Recipe(crops=160_000, trunk_rate_share=0.3),
    ),
}


def generated_tile(number: int, seal: int) -> Tile:
    scene = paint_scene(
        FIRST_SHORE_SEED + number,
        TILE_PX,
        TILE_PX,
        CM_PER_PX,
        seals=number % 5,
        clutter=8,
        sea_share=0.3 * (number % 2),
    )
    xyxy_px = scene.seals_xyxy_px.astype(np.float32).reshape(-1, 4)
    return Tile(f"generated_{number}", scene.pixels_bgr, xyxy_px, np.full(len(xyxy_px), seal), "generated")


def other_sites(data: Path, rng: np.random.Generator) -> list[Tile]:
    """Woods, lawns and villages, also at other scales, and training herds transplanted onto any empty ground."""
    (occupied, empty), (ground, _) = read_split(data, "train"), read_ground(data)
    made = [*map(read_tile, ground), *(other_ground(ground, rng) for _ in range(RESCALED_TILES))]
    for number, path in enumerate(rng.permutation(np.array(occupied))[:TRANSPLANTED_HERDS]):
        herd = transplanted(read_tile(path), other_ground(ground if number % 2 else empty, rng), rng)
        made.append(other_camera(herd, rng))
    return [for_training(tile, "other site") for tile in made]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tiles/ and ground/")
    parser.add_argument("--only", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--out", type=Path, default=SHIPPED_DIR)
    parser.add_argument("--minutes", type=float, help="the most that each may train")
    parser.add_argument("--start", type=Path, help="a folder of model files to refine, which a CPU can do")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    dataset = read_dataset(args.data / "tiles")
    generated = [generated_tile(number, dataset.species.index("seal")) for number in range(GENERATED_TILES)]
    elsewhere = other_sites(args.data, np.random.default_rng(args.seed))
    dataset = replace(dataset, train=dataset.train + generated + elsewhere)
    with join_process_group() as process_group:
        for name in args.only:
            origin, recipe = MODELS[name]
            if args.start:
                start, recipe = read_model(args.start / f"{name}.onnx"), replace(REFINING, vary_looks=recipe.vary_looks)
            elif isinstance(origin, str):
                start = read_model(args.out / f"{origin}.onnx" if origin in args.only else origin)
            else:
                start = origin
            job = Job(start, args.out / f"{name}.onnx", replace(recipe, minutes=args.minutes, seed=args.seed))
            if info := train_model(job, dataset, CM_PER_PX, process_group, DATA_NAME, partial(print, end="\r")):
                print(f"\n{job.out}: {info.provenance}")


if __name__ == "__main__":
    main()
