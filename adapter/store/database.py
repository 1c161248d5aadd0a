"""Connections and transactions."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from pydantic import SecretStr
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DBAPIError

from adapter.errors import SetupError

FILE_NAME = "radobs.sqlite3"

LULL = 0.005  # seconds without a message that end a burst
LONGEST_YIELD = 0.1  # seconds that one write gives way for, so that an endless burst starves nothing

Transaction = Connection


class Database:
    """Opens the store in a data directory, and brings its schema up to date."""

    def __init__(self, data_dir: Path, url: SecretStr | None = None) -> None:
        self._engine = create_engine(
            URL.create("sqlite", database=str(data_dir / FILE_NAME)),
            connect_args={"timeout": 30, "isolation_level": None},  # the driver's own BEGIN comes too late
            hide_parameters=True,
            max_overflow=-1,
        )
        event.listen(self._engine, "connect", _configure)
        self._writer = threading.Lock()  # SQLite makes a second writer sleep and poll, which would delay ACKs
        self._burst_until = 0.0
        try:
            self._migrate()
        except (DBAPIError, CommandError) as error:
            self.close()
            raise SetupError(f"cannot open {data_dir / FILE_NAME}: {getattr(error, 'orig', error)}") from error

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """One consistent view."""
        with self._engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def write(self, *, urgent: bool = False) -> Iterator[Transaction]:
        """On disk when the block ends. A sender waits for an urgent write, so the others give way to those."""
        deadline = time.monotonic() + LONGEST_YIELD
        while not urgent and time.monotonic() < min(self._burst_until, deadline):
            time.sleep(LULL)
        with self._writer, self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
        if urgent:
            self._burst_until = time.monotonic() + LULL

    def close(self) -> None:
        self._engine.dispose()

    def _migrate(self) -> None:
        with self.write() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "adapter.store:migrations")
            command.upgrade(config, "head")


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")
