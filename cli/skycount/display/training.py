"""Run `train` under a progress bar, and show what it wrote."""

import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any

from skycount.display import terminal
from skycount_core.errors import SkycountError
from skycount_core.model_file import ModelFile, ModelInfo
from skycount_training.datasets import Dataset, PointLabels, SplitBy, read_dataset
from skycount_training.train.loop import State
from skycount_training.train.plan import Request, plan_jobs, resize_factor
from skycount_training.train.process_group import ProcessGroup, join_process_group
from skycount_training.train.run import Job, train_model

PLAIN_REPORTS = 10


def train(
    request: Request,
    data: Path,
    cm_per_px: float,
    split_by: SplitBy,
    device: str | None,
    as_json: bool,
    points: PointLabels | None = None,
) -> None:
    logging.getLogger("timm").setLevel(logging.ERROR)  # it warns of the classifier that a backbone leaves out
    starts = request.starts()
    for out, start in starts.items():
        if isinstance(start, ModelFile) and out.resolve() == start.path.resolve():
            raise SkycountError(f"{out}: this would write over the model that it starts from; choose another --out")
    with join_process_group(device) as process_group:
        factor = resize_factor(data, cm_per_px, points)
        dataset = read_dataset(data, factor=factor, split_by=split_by, seed=request.seed, points=points)
        jobs = plan_jobs(request, starts, len(dataset.train), process_group.device.type == "cuda")
        if process_group.is_main:
            for note in dataset.notes:
                terminal.note(note)
            terminal.note(
                f"{len(dataset.train):,} training and {len(dataset.val):,} validation tiles of "
                f"{', '.join(dataset.species)}, at {cm_per_px / factor:.3g} cm per pixel, "
                f"on {process_group.device.type}"
            )
        written = {
            job.out: info for job in jobs if (info := _run(job, dataset, cm_per_px / factor, process_group, data))
        }
    if not written:
        return
    for job in jobs:
        job.checkpoint.unlink()
    if as_json:
        terminal.print_json([{"file": out, **asdict(info)} for out, info in written.items()])
    else:
        _show(written)


def _run(job: Job, dataset: Dataset, cm_per_px: float, process_group: ProcessGroup, data: Path) -> ModelInfo | None:
    name = (data.resolve() if data.is_dir() else data.resolve().parent).name
    if not process_group.is_main:
        return train_model(job, dataset, cm_per_px, process_group, name)
    with terminal.progress() as bars:
        task, shown = bars.add_task(job.out.stem, total=100, detail="preparing"), 0

        def report(state: State) -> None:
            nonlocal shown
            detail = f"{state.crops:,} crops, loss {state.loss:.2f}" + (", calibrating" if state.progress == 1 else "")
            bars.update(task, completed=int(100 * state.progress), detail=detail)
            if bars.disable and (reached := int(state.progress * PLAIN_REPORTS)) > shown:  # a log shows no bar
                shown = reached
                terminal.note(f"{job.out.stem}: {state.progress:.0%}, {detail}")

        try:
            return train_model(job, dataset, cm_per_px, process_group, name, report)
        except KeyboardInterrupt:
            terminal.note("Add --resume to the same command to go on.")
            raise


def _show(written: dict[Path, ModelInfo]) -> None:
    rows = []
    for out, info in written.items():
        rows.append([out, info.architecture, info.precision, *_figures(info.provenance["validation"])])
        if before := info.provenance.get("validation_before_int8"):
            rows.append(["", "before quantising", "float16", *_figures(before)])
    columns = ["File", "Network", "Weights", "mAP50", "mAP50-95", "Animals in windows", "Empty ground in windows"]
    terminal.print_table(columns, rows, title="On the validation tiles", text_columns=3)
    options = [
        f"{'--screener' if info.kind == 'gate' else '--model'} {terminal.typed(out)}" for out, info in written.items()
    ]
    terminal.say()
    terminal.say("To count a flight:")
    terminal.say(f"  skycount count PATH {' '.join(options)}", "bold cyan")


def _figures(validation: dict[str, Any]) -> list[str | None]:
    precisions = [f"{validation[key]:.3f}" if key in validation else None for key in ("map50", "map50_95")]
    return [*precisions, *(f"{validation['floor'][key]:.1%}" for key in ("recall", "false_area"))]
