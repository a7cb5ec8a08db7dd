"""Give a shipped verifier its ranges for INT8, its embeddings and its weights for scoring animals: `make scoring`.

The ranges and embeddings come from training tiles, and the weights from flights and mosaics of validation tiles.
The work folder keeps the surveys for any models, and what each pair of models found in them.
"""

import argparse
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from crops import typical_crops
from embedding import fit_projection, gather, with_embeddings
from flights import SURVEYS, lay_out
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sqlalchemy import select

import skycount
from skycount_core.frames import Frame
from skycount_core.geometry import LocalPlane, cm_per_px, pixel_to_ground, transform_points
from skycount_core.model_file import DEFAULT_SCREENER, DEFAULT_VERIFIER, described, read_model, write_model
from skycount_ground.animals.association.pipeline import associate_sightings
from skycount_ground.animals.association.reading import read_sightings, read_windows
from skycount_ground.animals.scoring.covariates import DEFAULT_WEIGHTS, Histories, covariates
from skycount_ground.animals.scoring.logistic import fit_logistic
from skycount_ground.base.settings import Settings
from skycount_ground.base.store.tables import Survey
from skycount_ground.detection.verification.verifier import MIN_SCORE
from skycount_ground.geometry.frames import read_frames
from skycount_ground.geometry.placement.service import StoredRegistrar
from skycount_ground.geometry.placement.sightings import Sightings
from skycount_ground.operations.opening import open_station
from skycount_training.export.ranges import note_input_ranges

TERMS = "intercept margin probe views misses screener_doubt novelty excess_length herd clutter overlap mosaic"
PENALTY = 0.5
HERD_M = 18.0  # a tile's diagonal


@dataclass(frozen=True)
class Example:
    """A survey's animals, as association found them."""

    survey: str
    histories: Histories
    is_real: np.ndarray
    on_empty_ground: np.ndarray
    weight: float = 1.0

    def __getitem__(self, rows: np.ndarray) -> "Example":
        return Example(self.survey, self.histories[rows], self.is_real[rows], self.on_empty_ground[rows])


def read_example(name: str, truth_file: Path, data_dir: Path, min_score: float) -> Example:
    """Each true animal makes one found animal real: the one that shows it best."""
    with open_station(Settings(data_dir=data_dir, database_url=None)) as station, station.read() as session:
        survey = session.scalars(select(Survey)).one()
        frames = read_frames(session, station.pictures, survey)
        stored, windows = read_sightings(session, survey, frames), read_windows(session, survey, frames)
        registrar = StoredRegistrar(station, session, survey.id, frames)
    kept = stored.sightings.score >= min_score
    sightings = Sightings(*(column[kept] for column in vars(stored.sightings).values()))
    _, animals = associate_sightings(
        frames.tags, registrar, sightings, windows, stored.species, embeddings=stored.embeddings[kept]
    )
    truth = json.loads(truth_file.read_text())
    shown = [_shown(truth, row.record) for row in frames.rows]
    agreement = np.zeros((len(animals.score), max(numbers.max(initial=0) for numbers, *_ in shown) + 1))
    is_real, in_herd = np.zeros((2, len(animals.score)), bool)
    for row, own, (numbers, centres_px, lengths_px) in zip(
        frames.rows, sightings.slices(len(shown)), shown, strict=True
    ):
        if len(numbers):
            apart_px, found = cdist(sightings.centre_px[own], centres_px), animals.of_sighting[own]
            apart = apart_px / lengths_px
            np.add.at(agreement, (found, numbers[apart.argmin(1)]), sightings.score[own] * (apart.min(1) <= 0.5))
            in_herd[found[apart_px.min(1) * _m_per_px(row.record) < HERD_M]] = True
    rows, columns = linear_sum_assignment(agreement, maximize=True)
    is_real[rows[agreement[rows, columns] > 0]] = True
    return Example(name, animals.histories, is_real[animals.score > 0], ~in_herd[animals.score > 0])


def _shown(truth: dict[str, Any], frame: Frame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The numbers of the true animals that a frame may show, and their centres and lengths in its pixels."""
    if not frame.camera.ortho:
        true = truth["stills"][frame.name]
        corners_px = np.reshape([one["xyxy"] for one in true], (-1, 2, 2))
        return np.array([one["animal"] for one in true], int), corners_px.mean(1), np.ptp(corners_px, axis=1).max(1)
    lat_lon, length_m = ([one[key] for one in truth["animals"]] for key in ("lat_lon", "length_m"))
    from_middle_m = LocalPlane(frame.pose.lat, frame.pose.lon).to_metres(lat_lon)
    centres_px = transform_points(np.linalg.inv(pixel_to_ground(frame.pose, frame.camera)), from_middle_m)
    return np.arange(len(length_m)), centres_px, np.divide(length_m, _m_per_px(frame))


def _m_per_px(frame: Frame) -> float:
    return cm_per_px(frame.pose, frame.camera) / 100


def with_variants(examples: dict[str, Example], rng: np.random.Generator) -> dict[str, Example]:
    """Tiles hold herds, and a patchwork of them scatters its look-alikes and keeps them still. Real ground may not."""
    variants = {}
    for site in ("", "new-"):
        line, sparse = examples[f"{site}line"], examples[f"{site}sparse"]
        false = sparse[sparse.on_empty_ground]
        crowded = replace(false.histories, spots_m=false.histories.spots_m * [0.3, 0.1, 1])
        fleeting = replace(false.histories, missed=false.histories.missed + 3)
        for name, herds in (("solitary", line), ("rare", sparse)):
            variants[site + name] = herds[herds.on_empty_ground | (rng.random(len(herds.is_real)) < 0.1)]
        variants[f"{site}boulders"] = replace(false, histories=crowded)
        variants[f"{site}boulder shore"] = _repeated(variants[f"{site}boulders"], 5)
        variants[f"{site}surf"] = replace(false, histories=fleeting)
    return examples | variants


def _repeated(example: Example, times: int) -> Example:
    """A survey so many times as large, which weighs no more."""
    copy, row = np.divmod(np.arange(times * len(example.is_real)), len(example.is_real))
    large = example[row]
    apart = replace(large.histories, spots_m=large.histories.spots_m + np.outer(copy, [0, 0, 10_000]))
    return replace(large, histories=apart, weight=1 / times)


def fit_weights(examples: dict[str, Example], names: list[str]) -> dict[str, float]:
    """Also prints what they count in each example, and what weights that were fitted without its survey count."""
    designs = {}
    for name, example in examples.items():
        values = covariates(example.histories)
        designs[name] = np.column_stack([values[term] for term in names])

    def fit(without: str | None = None) -> np.ndarray:
        rows = [
            (designs[name], one.is_real, np.full(len(one.is_real), one.weight), one.histories.in_mosaic)
            for name, one in examples.items()
            if one.survey != without
        ]
        design, is_real, weight, in_mosaic = map(np.concatenate, zip(*rows, strict=True))
        # Mosaics hold half of the animals but no second view of any, so they fit their own term alone.
        weights = fit_logistic(design, is_real, PENALTY, weight * ~in_mosaic)
        own = design * (np.array(names) == "mosaic")
        return (weights + fit_logistic(own, is_real, PENALTY, weight, design @ weights)).round(2)

    weights = fit()
    for name, example in examples.items():
        real, counted = example.is_real, designs[name] @ np.column_stack([weights, fit(example.survey)]) >= 0
        (found, found_unseen), (false, false_unseen) = counted[real].sum(0), counted[~real].sum(0)
        print(
            f"{name:>18}: {found} of {real.sum()} real and {false} false; left out, {found_unseen} and {false_unseen}"
        )
    return dict(zip(names, weights.tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tiles/ and ground/")
    parser.add_argument("--work", type=Path, default=Path(".bench/scoring"))
    parser.add_argument("--verifier", default=DEFAULT_VERIFIER, help="the model file to begin from")
    parser.add_argument("--screener", default=DEFAULT_SCREENER, help="the one that it will work with")
    parser.add_argument("--out", type=Path, help="by default, that file is replaced")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    model, screener = read_model(args.verifier), read_model(args.screener)
    out = args.out or model.path
    found = args.work / f"models-{xxhash.xxh3_64(model.path.read_bytes() + screener.path.read_bytes()).hexdigest()}"
    found.mkdir(parents=True, exist_ok=True)
    meanwhile = ThreadPoolExecutor(1)  # laying out and gathering each keep only one core busy
    laid_out = meanwhile.map(lambda name: lay_out(args.data, name, args.work, args.seed), SURVEYS)
    boxes, embedded = found / "boxes.npz", found / "embedded.onnx"
    note_input_ranges(model, typical_crops(args.data, np.random.default_rng(args.seed)))
    if not boxes.exists():
        np.savez(boxes, **gather(model, args.data, args.seed))
    model = with_embeddings(model, *fit_projection(dict(np.load(boxes))))
    write_model(described(model.onnx, replace(model.info, scoring=DEFAULT_WEIGHTS), embedded), embedded)
    surveys = {}
    for name, (pictures, truth_file) in zip(SURVEYS, laid_out, strict=True):
        if not (data_dir := found / name).exists():
            shutil.rmtree(partial := data_dir.with_suffix(".part"), ignore_errors=True)
            skycount.count(pictures, screener=screener.path, model=embedded, data_dir=partial)
            partial.rename(data_dir)
        surveys[name] = truth_file, data_dir

    def examples(min_score: float) -> dict[str, Example]:
        read = {name: read_example(name, *paths, min_score) for name, paths in surveys.items()}
        return with_variants(read, np.random.default_rng(args.seed))

    print(f"DEFAULT_WEIGHTS = {fit_weights(examples(MIN_SCORE), list(DEFAULT_WEIGHTS))}")
    weights = fit_weights(examples(0), TERMS.split())
    write_model(described(model.onnx, replace(model.info, scoring=weights), out), out)
    print(f"{out}: {weights}")


if __name__ == "__main__":
    main()
