from typing import Annotated

import typer

from skycount.options.common import AsJson

app = typer.Typer()


@app.command()
def doctor(
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[MODEL]...", help="Models to check. The default is the screener and the verifier."),
    ] = None,
    runtime: Annotated[
        str | None, typer.Option("--runtime", metavar="NAME", help="Check only this one, and fail if it is absent.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check this machine: compare each runtime with the CPU's output, and time it."""
    from skycount.display import terminal
    from skycount.workflows import checkup
    from skycount_core.errors import SkycountError
    from skycount_core.model_file import DEFAULT_SCREENER, DEFAULT_VERIFIER

    findings = checkup.examine(files or [DEFAULT_SCREENER, DEFAULT_VERIFIER], runtime)
    (terminal.print_json if as_json else checkup.show)(findings)
    if faults := checkup.faults(findings):
        raise SkycountError("; ".join(faults))
