from pathlib import Path
from typing import Annotated

import typer

from skycount.options.common import AsJson

app = typer.Typer()

Seed = Annotated[int, typer.Option(metavar="N", min=0, help="Another number gives another shore.")]


@app.command()
def demo(
    serve: Annotated[bool, typer.Option("--serve/--no-serve", help="Serve the console afterwards, or exit.")] = True,
    port: Annotated[
        int | None, typer.Option(metavar="N", help="Of the console. The default is 8000, or any if that is taken.")
    ] = None,
    data_dir: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the simulated survey here. By default nothing is kept.")
    ] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Count the seals on a simulated shore, and open the result in the console."""
    from skycount.workflows.demo import run_demo

    run_demo(seed, data_dir, port, serve=serve, as_json=as_json)


@app.command()
def simulate(
    folder: Annotated[Path, typer.Argument(file_okay=False, help="Where to write the stills and truth.json.")],
    seed: Seed = 0,
) -> None:
    """Write the demo's simulated flight as tagged stills, to try other commands on."""
    from skycount.display import terminal
    from skycount.simulator.demo_flight import write_demo_stills

    truth = write_demo_stills(folder, seed)
    terminal.say(f"{folder}: {len(truth['stills'])} simulated stills of {truth['counts']['seal']} seals")
