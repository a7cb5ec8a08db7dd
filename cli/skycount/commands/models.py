from typing import Annotated

import typer

from skycount.options.common import AsJson

app = typer.Typer()


@app.command()
def models(
    files: Annotated[
        list[str] | None, typer.Argument(metavar="[MODEL]...", help="Model files, or names of shipped models.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the shipped models, or describe model files."""
    from dataclasses import asdict

    from skycount.display import terminal
    from skycount_core.model_file import BASE_VERIFIER, DEFAULT_SCREENER, DEFAULT_VERIFIER, read_model, shipped_models

    opened = {name: read_model(name) for name in files or shipped_models()}
    if as_json:
        terminal.print_json([{"name": name, "path": file.path, **asdict(file.info)} for name, file in opened.items()])
        return
    defaults = {DEFAULT_SCREENER: "default screener", DEFAULT_VERIFIER: "default verifier", BASE_VERIFIER: "teaching"}
    uses = {"gate": "screener", "detector": "screener or verifier"}
    terminal.print_table(
        ["Model", "Use", "Architecture", "Species", "Weights", "cm per px", "MB"],
        [
            (
                name,
                defaults.get(name, uses[file.info.kind]),
                file.info.architecture,
                ", ".join(species.name for species in file.info.species),
                file.info.precision,
                f"{file.info.cm_per_px:g}",
                f"{file.path.stat().st_size / 1e6:.1f}",
            )
            for name, file in opened.items()
        ],
        text_columns=5,
    )
    for name in files or ():
        terminal.say()
        terminal.print_table(
            ["Species", "Length m", "Shortest m", "Longest m", "Threshold"],
            [
                (s.name, *(f"{value:.2f}" for value in (s.length_m, s.min_length_m, s.max_length_m, s.threshold)))
                for s in opened[name].info.species
            ],
            title=name,
        )
        terminal.print_facts(opened[name].info.provenance.items())
