"""Train the peer, YOLO11n, on the real data's tiles, and put its weights where the benchmarks look for them."""

import argparse
import shutil
import sys

from benchmarks.harness import scratch
from benchmarks.peers import SCRIPTS, WEIGHTS, run_peer
from benchmarks.real_data import MissingDataError, real_data


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.peers", description=__doc__)
    parser.add_argument("--epochs", type=int, default=100)
    epochs = parser.parse_args().epochs
    if WEIGHTS.exists():
        sys.exit(f"{WEIGHTS} is there already; move it away to train again")
    tiles = real_data("tiles")
    WEIGHTS.parent.mkdir(exist_ok=True)
    with scratch() as work:
        run_peer(SCRIPTS / "training.py", tiles, epochs, work)
        print(shutil.copyfile(work / "run/weights/best.pt", WEIGHTS))


if __name__ == "__main__":
    try:
        main()
    except MissingDataError as error:
        sys.exit(str(error))
