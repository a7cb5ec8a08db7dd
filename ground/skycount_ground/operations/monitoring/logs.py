"""Logs on standard error: warnings in words on a terminal, and otherwise every event as a line of JSON.

An unforeseen error's own message can quote a row or a request, so only its kind and its stack are logged.
"""

import json
import logging
import re
import sys
import traceback
from datetime import datetime, timezone
from typing import Any

import sqlalchemy as sa

from skycount_core.errors import SkycountError

CREDENTIALS_IN_URL = re.compile(r"://[^/\s]*@")


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(LogFormatter(as_json=not sys.stderr.isatty()))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("skycount_ground").setLevel(logging.WARNING if sys.stderr.isatty() else logging.INFO)
    logging.captureWarnings(True)


class LogFormatter(logging.Formatter):
    """`extra={"fields": {...}}` adds fields to a line."""

    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self.as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, timezone.utc).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _without_credentials(record.getMessage()),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            line["error"] = describe(error)
            line["stack"] = [f"{at.filename}:{at.lineno} {at.name}" for at in traceback.extract_tb(error.__traceback__)]
        if self.as_json:
            return json.dumps(line)
        summary = ": ".join(line[name] for name in ("level", "message", "error") if name in line)
        return "\n  ".join([summary, *line.get("stack", [])])


def describe(error: BaseException) -> str:
    """The error's kind, with its words if it is of a kind that quotes no data."""
    kind = type(error).__name__
    if isinstance(error, sa.exc.OperationalError):
        return f"{kind}: {_without_credentials(str(error.orig).partition(chr(10))[0])}"
    return f"{kind}: {_without_credentials(str(error))}" if isinstance(error, SkycountError | OSError) else kind


def _without_credentials(text: str) -> str:
    return CREDENTIALS_IN_URL.sub("://***@", text)
