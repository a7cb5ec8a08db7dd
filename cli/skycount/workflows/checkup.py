"""What `doctor` finds out about this machine."""

import platform
import shutil
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from skycount.display import terminal
from skycount.simulator.scene import paint_scene
from skycount_core.model_file import read_model
from skycount_core.runtimes import RUNTIMES
from skycount_core.runtimes.checks import check_runtimes
from skycount_core.runtimes.session import cpu_count

EXTRA_MODULES = {"ground": "sqlalchemy", "train": "timm", "s3": "s3fs"}
SCENE_SIDE_PX = 512


def examine(models: Sequence[str], runtime: str | None) -> dict[str, Any]:
    checks = []
    for name in terminal.track(models, "Checking models"):
        model = read_model(name)
        scene = paint_scene(0, SCENE_SIDE_PX, SCENE_SIDE_PX, model.info.cm_per_px, seals=20).pixels_bgr
        found = list(check_runtimes(model, scene, (runtime,) if runtime else RUNTIMES))
        chosen = next((check for check in found if check.verdict in ("ok", "wrong output")), None)
        checks += [{"model": name, "chosen": check is chosen, **asdict(check)} for check in found]
    return {
        "skycount": version("skycount"),
        "python": platform.python_version(),
        "system": f"{platform.system()} on {platform.machine()}",
        "cores": cpu_count(),
        "free_disk_gb": round(shutil.disk_usage(Path.cwd()).free / 1e9, 1),
        "extras": [extra for extra, module in EXTRA_MODULES.items() if find_spec(module)],
        "runtimes": checks,
    }


def faults(findings: dict[str, Any]) -> list[str]:
    """What would make a count wrong or impossible. A runtime that cannot start is passed over if another can."""
    checks = findings["runtimes"]
    wrong = [
        f"{check['runtime']} gives other output than the CPU for {check['model']}; choose another with --runtime"
        for check in checks
        if check["verdict"] == "wrong output"
    ]
    unserved = {check["model"] for check in checks} - {check["model"] for check in checks if check["chosen"]}
    return wrong + [f"no runtime that was checked can run {model}" for model in sorted(unserved)]


def show(findings: dict[str, Any]) -> None:
    terminal.print_facts(
        [
            ("Skycount", f"{findings['skycount']}, on Python {findings['python']}"),
            ("Machine", f"{findings['system']}, {findings['cores']} cores, {findings['free_disk_gb']} GB free here"),
            ("Extras", ", ".join(findings["extras"]) or "none: this is the aircraft's install"),
        ]
    )
    terminal.say()
    numbers = {"ms_per_megapixel": ".1f", "score_gap": ".3f", "box_gap_px": ".2f"}
    rows = [
        (
            check["model"],
            check["runtime"],
            check["verdict"] + (", chosen" if check["chosen"] else ""),
            *(None if check[key] is None else format(check[key], style) for key, style in numbers.items()),
        )
        for check in findings["runtimes"]
    ]
    columns = ["Model", "Runtime", "Result", "ms a megapixel", "Score gap", "Box gap px"]
    terminal.print_table(columns, rows, text_columns=3)
    for check in findings["runtimes"]:
        if check["cause"]:
            terminal.warn(check["cause"])
