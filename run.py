"""Install Skycount into .venv if that is still to do, and run the demo or the tests. It needs Python alone.

python run.py demo [OPTIONS]
python run.py test [PYTEST'S OPTIONS]
"""

import os
import platform
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / os.environ.get("VENV", ".venv")
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
HAS_PYTORCH = (sys.platform, platform.machine()) != ("darwin", "x86_64")  # it has no wheels for Intel Macs
EXTRAS = {"ground": "ground", "dev": "ground,s3,train,dev" if HAS_PYTORCH else "ground,s3,dev"}
TASKS = {"demo": ("ground", "skycount", "demo"), "test": ("dev", "pytest")}
OLDEST, NEWEST = (3, 10), (3, 14)


def install(kind: str) -> None:
    stamp = VENV / f".{kind}"
    if stamp.exists() and stamp.stat().st_mtime >= (ROOT / "pyproject.toml").stat().st_mtime:
        return
    if not (VENV / "pyvenv.cfg").exists():
        if not OLDEST <= sys.version_info[:2] <= NEWEST:
            sys.exit("Skycount needs Python {}.{} to {}.{}".format(*OLDEST, *NEWEST))
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    print(f"Installing Skycount into {VENV}. The first time takes a few minutes.", file=sys.stderr)
    # An older wheel is better than a newer release that would have to be compiled, as on macOS 13.
    options = "--quiet", "--disable-pip-version-check", "--prefer-binary"
    if status := _python("pip", "install", *options, "--editable", f"{ROOT}[{EXTRAS[kind]}]"):
        sys.exit(status)
    stamp.touch()
    (VENV / ".ground").touch()


def _python(module: str, *arguments: str) -> int:
    path = os.pathsep.join([str(PROGRAMS), os.environ.get("PATH", "")])
    child = subprocess.Popen([str(PROGRAMS / "python"), "-m", module, *arguments], env={**os.environ, "PATH": path})
    usual = signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the child too, which stops in its own time
    try:
        return child.wait()
    finally:
        signal.signal(signal.SIGINT, usual)


def main(task: str = "", *arguments: str) -> int:
    os.chdir(ROOT)
    if task == "install":
        install(*arguments)
        return 0
    if task not in TASKS:
        sys.exit(__doc__)
    kind, *command = TASKS[task]
    install(kind)
    return _python(*command, *arguments)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
