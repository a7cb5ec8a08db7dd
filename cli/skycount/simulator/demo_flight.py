"""The flight that `demo` counts and `simulate` writes."""

from pathlib import Path

from skycount.display import terminal
from skycount.simulator.card import Truth, write_stills
from skycount.simulator.flight import Plan, SimulatedFlight

DEMO_PLAN = Plan()


def write_demo_stills(folder: Path, seed: int) -> Truth:
    with terminal.progress() as bars:
        bar = bars.add_task("Simulating stills", total=DEMO_PLAN.lines * DEMO_PLAN.stills_per_line)
        return write_stills(SimulatedFlight(DEMO_PLAN, seed), folder, lambda: bars.advance(bar))
