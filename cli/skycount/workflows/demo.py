"""The demo: a simulated flight, through the shipped models and both tiers, beside its truth."""

import socket
import tempfile
import time
from pathlib import Path

from skycount.display import terminal
from skycount.display.count import count_bars, show_summary, show_warnings
from skycount.simulator.demo_flight import write_demo_stills
from skycount.workflows.count_job import CountJob
from skycount.workflows.one_machine import count_source, open_recording
from skycount_ground.base.settings import Settings, load_settings
from skycount_ground.operations.opening import open_station

SURVEY_NAME = "Simulated shore"
USUAL_PORT = Settings.model_fields["port"].default


def run_demo(seed: int, data_dir: Path | None, port: int | None, *, serve: bool, as_json: bool) -> None:
    with tempfile.TemporaryDirectory(prefix="skycount-demo-") as scratch:
        settings = load_settings(data_dir=data_dir or Path(scratch, "station"), port=port, link_port=0)
        # Simulated seals must not reach a real station that the variables name.
        alone: dict[str, int | None] = {"database_url": None, "pictures_url": None, "redis_url": None}
        if port is None and not _is_free(USUAL_PORT):
            alone["port"] = 0
        with open_station(settings.model_copy(update=alone)) as station:
            terminal.note("A simulated drone photographs a generated shore. The models and all the rest are real.")
            stills = Path(scratch, "stills")
            truth = write_demo_stills(stills, seed)["counts"]
            job, started_s = CountJob(str(stills), name=SURVEY_NAME), time.monotonic()
            with count_bars() as on_progress:
                result = count_source(station, open_recording(job), job, on_progress)
            show_warnings(result)
            if as_json:
                terminal.print_json(result.to_json() | {"simulated": True, "truth": truth})
            else:
                show_summary(result, time.monotonic() - started_s, truth)
                terminal.say()
                terminal.say("These seals are simulated, so this says nothing of accuracy on real ones. For your own:")
                terminal.say("  skycount count FOLDER_OF_STILLS", "bold cyan")
            if serve and not as_json:
                from skycount.display.serving import serve_until_stopped

                terminal.say()
                serve_until_stopped(station, for_aircraft=False)


def _is_free(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True
