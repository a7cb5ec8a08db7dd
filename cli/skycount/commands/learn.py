from pathlib import Path
from typing import Annotated

import typer

from skycount.options.common import AsJson, DatabaseUrl, DataDir
from skycount.options.model import RuntimeName

app = typer.Typer()


@app.command()
def learn(
    survey: Annotated[str, typer.Argument(metavar="SURVEY", help="The name or id of a reviewed survey.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model file to write, which must not exist.")] = Path(
        "learnt.onnx"
    ),
    minutes: Annotated[float, typer.Option(metavar="N", help="The longest that training may take.")] = 5.0,
    apply: Annotated[
        bool | None,
        typer.Option(help="Verify the survey again with the new model. The default is to, if it does better."),
    ] = None,
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
    runtime: RuntimeName = None,
    as_json: AsJson = False,
) -> None:
    """Fine-tune a survey's verifier on its reviews, and count again with every review kept."""
    import shlex
    from dataclasses import asdict

    from skycount.display import terminal
    from skycount.workflows import learning
    from skycount_ground.base.settings import load_settings
    from skycount_ground.operations.opening import existing_station

    settings = load_settings(data_dir=data_dir, database_url=database_url, runtime=runtime)
    with existing_station(settings) as station, terminal.progress() as bars:
        task = bars.add_task("", total=100)

        def report(stage: str, share: float | None) -> None:
            bars.update(task, description=stage, completed=None if share is None else round(100 * share))

        learnt = learning.learn(station, survey, out, minutes, apply, report)
    if as_json:
        terminal.print_json(asdict(learnt))
        return
    old, new = learnt.old, learnt.new
    rows = [
        ("Confirmed animals found", old.confirmed, old.found, new.found),
        ("Of those, the wrong species", None, old.misnamed, new.misnamed),
        ("Rejected ones counted", old.rejected, old.false, new.false),
    ]
    title = "Learnt from {confirmed:,} confirmed and {rejected:,} rejected animals".format(**learnt.trained_on)
    terminal.print_table(["Held back", "Of", "Old model", "New model"], rows, title=title)
    weights = "and has new weights" if learnt.tuned else "and keeps the old weights, which no new ones clearly beat"
    terminal.say(f"The new model remembers {learnt.look_alikes:,} views of rejected things, {weights}.")
    terminal.say()
    if learnt.applied:
        names = learnt.counts_before | learnt.counts
        counts = [(name, learnt.counts_before.get(name, 0), learnt.counts.get(name, 0)) for name in names]
        terminal.print_table(["Count", "Before", "Now"], counts, title="Verified again, with every review kept")
    elif apply is None:
        terminal.say("The new model did no better on them, so the survey keeps its verifier; --apply overrules that.")
    terminal.say()
    if new.is_worse_than(old):
        terminal.warn(f"{out} loses animals or makes more mistakes, so count later flights with the old model")
    else:
        terminal.say("To count another flight with the new model:")
        terminal.say(f"  skycount count PATH --model {shlex.quote(str(out))}", "bold cyan")
