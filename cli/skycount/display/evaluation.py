"""What `evaluate` shows."""

from dataclasses import asdict
from pathlib import Path

from rich.progress import TaskID

from skycount.display import terminal
from skycount_core.errors import SkycountError
from skycount_training.evaluate.gate import screening_points
from skycount_training.evaluate.page import write_page
from skycount_training.evaluate.run import Evaluation, Subject, evaluate


def show_detector(subject: Subject, runtime: str | None, page: Path | None, as_json: bool) -> None:
    if page and page.suffix.lower() not in (".html", ".htm"):
        raise SkycountError(f"{page}: the page's name must end in .html")
    for note in subject.notes:
        terminal.warn(note)
    with terminal.progress() as bars:
        tasks: dict[str, TaskID] = {}

        def report(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, total=total)
            bars.update(tasks[stage], completed=done)

        evaluation = evaluate(subject, runtime, conditions=page is not None, report=report)
    if page:
        write_page(evaluation, page)
    if as_json:
        terminal.print_json(evaluation.summary() | {"page": page})
    else:
        _print_summary(evaluation, page)


def _print_summary(evaluation: Evaluation, page: Path | None) -> None:
    scores, subject = evaluation.scores, evaluation.subject
    precisions = {name: (f"{one.ap50:.3f}", f"{one.ap50_95:.3f}") for name, one in scores.species.items()}
    terminal.print_table(
        ["Species", "AP50", "AP50-95", "Labelled", "Counted", "Missed", "False"],
        [
            (name, *precisions.get(name, (None, None)), count.labelled, count.counted, count.missed, count.false)
            for name, count in evaluation.counts.items()
        ],
        title=_title(subject),
    )
    terminal.say()
    facts: list[tuple[str, object]] = [("mAP50", f"{scores.map50:.3f}"), ("mAP50-95", f"{scores.map50_95:.3f}")]
    if scores.false_per_empty_tile is not None:
        facts.append(
            ("False boxes per empty tile", f"{scores.false_per_empty_tile:.3f} at {scores.balanced_score:.2f}")
        )
    if evaluation.conditions:
        facts.append(
            ("mAP50 when", ", ".join(f"{name} {one.map50:.3f}" for name, one in evaluation.conditions.items()))
        )
    terminal.print_facts([*facts, ("Page", page)] if page else facts)


def show_gate(subject: Subject, as_json: bool) -> None:
    points = screening_points(subject)
    if as_json:
        named = {"model": subject.model.info.architecture, "split": subject.split, "pictures": len(subject.pictures)}
        terminal.print_json(named | {name: asdict(point) for name, point in points.items()})
        return
    rows = [(name, f"{one.score:.3f}", f"{one.recall:.1%}", f"{one.false_area:.1%}") for name, one in points.items()]
    terminal.print_table(["Threshold", "Score", "Animals kept", "Empty ground sent"], rows, title=_title(subject))


def _title(subject: Subject) -> str:
    return f"{subject.model.info.architecture}, on {len(subject.pictures):,} {subject.split} pictures"
