"""The store as a file in the data directory."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, create_engine, event

FILE_NAME = "radobs.sqlite3"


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

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def exclusive(self, name: str) -> Iterator[bool]:
        self._locks.mkdir(exist_ok=True)
        lock = FileLock(self._locks / hashlib.sha256(name.encode()).hexdigest(), thread_local=False)
        with ExitStack() as stack:
            with suppress(Timeout):
                stack.enter_context(lock.acquire(blocking=False))
            yield lock.is_locked

    def check_locks(self) -> None:
        """A file lock lasts as long as its process."""

    def has_other_labels(self) -> bool:
        return False


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")
