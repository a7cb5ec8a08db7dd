import subprocess
import sys
from pathlib import Path
from typing import Annotated

import pytest
import typer

from skycount import main
from skycount.display import terminal
from skycount_core.errors import SkycountError


@pytest.fixture
def run_failing(monkeypatch, capsys):
    """The status and the standard error of a command that raises."""

    def run(error):
        app = typer.Typer()

        @app.command()
        def fail():
            raise error

        app.callback()(lambda: None)
        monkeypatch.setattr(main, "build_app", lambda only: app)
        with pytest.raises(SystemExit) as stop:
            main.run(["fail"])
        return stop.value.code, capsys.readouterr().err

    return run


@pytest.mark.parametrize(
    ("error", "status", "line"),
    [
        (SkycountError("two\nlines \x1b[2J"), 1, r"two lines \x1b[2J"),
        (FileNotFoundError(2, "No such file or directory", "a.jpg"), 1, "a.jpg: No such file or directory"),
        (typer.BadParameter("too low"), 2, "Invalid value: too low"),
        (KeyboardInterrupt(), 130, "stopped"),
        (
            ModuleNotFoundError(name="jinja2"),
            1,
            'this needs jinja2, which comes with the "ground" extra: install "skycount[ground]"',
        ),
        (
            ModuleNotFoundError(name="torch"),
            1,
            'this needs torch, which comes with the "train" extra: install "skycount[train]"',
        ),
    ],
)
def test_a_failure_is_one_line(run_failing, error, status, line):
    assert run_failing(error) == (status, f"skycount: {line}\n")


def test_a_variable_stands_for_an_option_until_the_option_is_given(monkeypatch):
    app, seen = typer.Typer(), []

    @app.command()
    def keep(folder: Annotated[Path, typer.Option("-d", "--data-dir")]):
        seen.append(str(folder))

    app.callback()(lambda: None)
    monkeypatch.setattr(main, "build_app", lambda only: app)
    monkeypatch.setenv("SKYCOUNT_DATA_DIR", "from-variable")
    for arguments in (["keep"], ["keep", "--data-dir", "from-option"]):
        with pytest.raises(SystemExit):
            main.run(arguments)
    assert seen == ["from-variable", "from-option"]


def test_help_loads_no_heavy_library():
    script = "import atexit, sys, skycount.main as m; atexit.register(lambda: print(*sys.modules)); m.run(['--help'])"
    shown = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "On the aircraft:" in shown
    heavy = {"cv2", "grpc", "numpy", "onnx", "pydantic", "rich", "sqlalchemy", "torch"}
    assert not heavy & set(shown.splitlines()[-1].split())


def test_a_count_begins_without_the_web_framework_or_scipy():
    script = "import sys, skycount.api; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"alembic", "fastapi", "scipy"} & set(loaded)


def test_names_in_a_table_stay_text_and_are_not_folded_in_a_pipe(capsys):
    terminal.print_table(["file", "count"], [["[red]a\x1b]0;b\x07" + "c" * 200, 1234], ["d", None]])
    _, _, first, second = capsys.readouterr().out.splitlines()
    assert first.split() == [r"[red]a\x1b]0;b\x07" + "c" * 200, "1,234"]
    assert second.split() == ["d", "-"]
