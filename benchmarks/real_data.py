"""The folder of real pictures and files that tests, benchmarks and recipes read."""

import os
import sys
from pathlib import Path

FOLDER = Path(os.environ.get("SKYCOUNT_REAL_DATA") or Path(__file__).resolve().parents[2] / "shared/data").absolute()


class MissingDataError(Exception):
    pass


def real_data(part: str) -> Path:
    if not (path := FOLDER / part).exists():
        raise MissingDataError(f"{path} is missing; name the real data in SKYCOUNT_REAL_DATA (docs/contributing.md)")
    return path


if __name__ == "__main__":
    try:
        for wanted in sys.argv[1:]:
            real_data(wanted)
    except MissingDataError as error:
        sys.exit(str(error))
