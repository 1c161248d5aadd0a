"""Logging. Only ids of our own, counts and kinds of error go in: never text, patient data or secrets."""

import sys
import traceback
from pathlib import Path

import structlog


class _Stderr:
    def info(self, line: str) -> None:
        print(line, file=sys.stderr, flush=True)

    warning = error = info


log = structlog.wrap_logger(
    _Stderr(),
    processors=[
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.LogfmtRenderer(key_order=["timestamp", "level", "event"]),
    ],
)


def log_failure(event: str, error: BaseException, **context: object) -> None:
    """Where it failed and with what kind of error. The message is left out, as it may quote the data."""
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    where = " ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    log.error(event, error=type(error).__name__, where=where, **context)
