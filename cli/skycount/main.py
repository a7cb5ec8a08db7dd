"""The `skycount` command."""

import atexit
import gc
import importlib
import io
import os
import pkgutil
import signal
import sys
from collections.abc import Sequence
from typing import Annotated, Any, NoReturn

import typer

from skycount import commands
from skycount.display.help import Command, Commands
from skycount_core.errors import SkycountError

INTERRUPTED_STATUS = 130
RESUMING = {"count": "; the same command completes the survey"}
TRAINING_COMMANDS = {"train", "evaluate"}
TRAINING_MODULES = {"faster_coco_eval", "timm", "torch", "torchvision", "yaml"}


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"skycount {version('skycount')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Count wildlife from a drone, and estimate the population. Start with `skycount demo`."""


def build_app(only: str | None = None) -> typer.Typer:
    """Each module of `commands` holds an `app`, whose commands are added here. `only` spares loading the others."""
    app = typer.Typer(
        cls=Commands,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    )
    app.callback()(_root)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [only] if only in names else names:
        part = importlib.import_module(f"{commands.__name__}.{name}").app
        for command in part.registered_commands:
            command.cls = Command
        app.add_typer(part)
    return app


def _add_variables(group: Any) -> None:
    """Let SKYCOUNT_DATA_DIR stand for --data-dir, and so on for each option of each command."""
    for command in getattr(group, "commands", {}).values():
        _add_variables(command)
        for option in command.params:
            if option.param_type_name == "option" and option.envvar is None:
                option.envvar = "SKYCOUNT_" + max(option.opts, key=len).lstrip("-").replace("-", "_").upper()
                option.show_envvar = False


def _fail(cause: object, status: int = 1) -> NoReturn:
    from skycount.display.terminal import note, plain

    for line in getattr(cause, "details", ()):
        note(line)
    print(plain("skycount: " + " ".join(str(cause).splitlines())), file=sys.stderr)
    sys.exit(status)


def _set_up_process() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a service manager's stop is as clean as Ctrl-C
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows would write to a file in a code page that lacks most letters
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    sys.setswitchinterval(0.001)  # else cores idle while threads that run networks wait for the interpreter's lock
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "10")  # else its idle threads spin on cores that others need
    gc.set_threshold(20_000, 50)  # the libraries make many objects, and little garbage
    atexit.register(gc.freeze)  # spares a last search through all of those


def run(arguments: Sequence[str] | None = None) -> NoReturn:
    """Without `arguments`, this is the whole process."""
    if arguments is None:
        _set_up_process()
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        command = typer.main.get_command(build_app(arguments[0]))
        _add_variables(command)
        status = command.main(arguments, "skycount", standalone_mode=False)
    except (KeyboardInterrupt, typer.Abort):
        status = INTERRUPTED_STATUS
    except typer.TyperException as error:
        _fail(error.format_message(), error.exit_code)
    except ModuleNotFoundError as error:
        if not error.name or error.name.startswith("skycount"):
            raise
        extra = "train" if arguments[0] in TRAINING_COMMANDS or error.name in TRAINING_MODULES else "ground"
        _fail(f'this needs {error.name}, which comes with the "{extra}" extra: install "skycount[{extra}]"')
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else error)
    except SkycountError as error:
        _fail(error)
    if status == INTERRUPTED_STATUS:
        _fail("stopped" + RESUMING.get(arguments[0], ""), INTERRUPTED_STATUS)
    sys.exit(status or 0)
