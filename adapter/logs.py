"""Logging. Only ids of our own, counts and kinds of error go in: never text, patient data or secrets."""

import logging
import sys
import threading
import traceback
import warnings
from contextlib import suppress
from pathlib import Path

import structlog


class _Stderr:
    def info(self, line: str) -> None:
        with suppress(OSError):  # a full disk must not end the thread that reports it
            print(f"{line}\n", end="", file=sys.stderr, flush=True)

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


class _Libraries(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and record.exc_info[1]:
            log_failure("a library failed", record.exc_info[1], logger=record.name)
        else:
            log.warning("a library warned", logger=record.name, where=f"{record.filename}:{record.lineno}")


def mask_libraries() -> None:
    """Their messages and tracebacks may quote the input, so only where each came from is logged."""
    logging.lastResort = _Libraries(logging.WARNING)
    warnings.showwarning = lambda _message, kind, filename, line, *_: log.warning(
        "a library warned", error=kind.__name__, where=f"{Path(filename).name}:{line}"
    )
    threading.excepthook = lambda failed: log_failure("thread failed", failed.exc_value or failed.exc_type())
