"""The store as a file in the data directory."""

import hashlib
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DBAPIError

from adapter.errors import StoreError

FILE_NAME = "radobs.sqlite3"

# Errors that say nothing about the data.
_PASSING = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


class _Turn(threading.local):
    locks = 0
    failed = False


class Sqlite:
    def __init__(self, data_dir: Path) -> None:
        self.place, self._locks = str(data_dir / FILE_NAME), data_dir / "locks"
        self.engine = create_engine(
            URL.create("sqlite", database=self.place),
            connect_args={"timeout": 30, "isolation_level": None},  # the driver's own BEGIN comes too late
            hide_parameters=True,
            max_overflow=-1,
        )
        event.listen(self.engine, "connect", _configure)
        self._turn = _Turn()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._reaching(), self.engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        self.check_locks()
        with self._reaching(), self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def exclusive(self, name: str) -> Iterator[bool]:
        self._locks.mkdir(exist_ok=True)
        lock = FileLock(self._locks / hashlib.sha256(name.encode()).hexdigest(), thread_local=False)
        with ExitStack() as stack:
            with suppress(Timeout):
                stack.enter_context(lock.acquire(blocking=False))
                stack.enter_context(self._holding())
            yield lock.is_locked

    def check_locks(self) -> None:
        """A file lock lasts as long as its process, but a stage must not go on to park a report for a full disk."""
        if self._turn.failed:
            raise StoreError(f"{self.place} has failed since the lock was taken")

    def has_other_labels(self) -> bool:
        return False

    @contextmanager
    def _holding(self) -> Iterator[None]:
        self._turn.locks += 1
        try:
            yield
        finally:
            self._turn.locks -= 1
            self._turn.failed &= bool(self._turn.locks)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            if getattr(error.orig, "sqlite_errorcode", 0) & 0xFF not in _PASSING:
                raise
            self._turn.failed = bool(self._turn.locks)
            raise StoreError(f"cannot use {self.place}: {error.orig}") from error


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")
