"""The peers' own Python environment. Ultralytics is AGPL, so it is never installed beside Skycount."""

import hashlib
import sys
from importlib.metadata import version
from pathlib import Path

from benchmarks.harness import WORK_DIR, Run, run
from benchmarks.real_data import FOLDER, MissingDataError, real_data

SCRIPTS = Path(__file__).parent
WEIGHTS = FOLDER.parent / "peers/yolo11n.pt"
PACKAGES = ("ultralytics", "sahi", "nncf", "onnx", "onnxslim")
SAME_AS_OURS = ("openvino", "onnxruntime")
NO_TELEMETRY = {"CI": "true", "ORT_DISABLE_TELEMETRY": "1", "YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "false"}


def run_peer(script: Path, *arguments: object) -> Run:
    """The first call installs the peers, which takes several minutes and gigabytes."""
    venv = WORK_DIR / "peers"
    if not (venv / "installed").exists():
        run(sys.executable, "-m", "venv", venv)
        pinned = [f"{name}=={version(name)}" for name in SAME_AS_OURS]
        run(venv / "bin/python", "-m", "pip", "install", *PACKAGES, *pinned)
        (venv / "installed").touch()
    return run(venv / "bin/python", script, *arguments, env=NO_TELEMETRY)


def peer_weights() -> Path:
    if not WEIGHTS.exists():
        raise MissingDataError(f"{WEIGHTS} is missing; `python -m benchmarks.peers` trains it")
    return WEIGHTS


def exports_folder() -> Path:
    """Where the peer's exports are kept between runs. Other weights get another folder."""
    return WORK_DIR / "peer-exports" / hashlib.sha256(peer_weights().read_bytes()).hexdigest()[:16]


def screen_with_peer(stills: Path, out: Path) -> Run:
    return run_peer(SCRIPTS / "tuned.py", peer_weights(), real_data("tiles"), exports_folder(), stills, out)
