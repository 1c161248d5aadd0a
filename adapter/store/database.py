"""Connections, transactions and locks."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from pydantic import SecretStr
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from adapter.errors import SetupError, StoreError
from adapter.store.sqlite import FILE_NAME, Sqlite

if TYPE_CHECKING:
    from adapter.store.postgres import Postgres

__all__ = ["FILE_NAME", "Database", "Transaction", "store_exists"]

LULL = 0.005  # seconds without a message that end a burst
LONGEST_YIELD = 0.1  # seconds that one write gives way for, so that an endless burst starves nothing

Transaction = Connection

_MIGRATING = threading.Lock()  # Alembic keeps its state in module globals


def store_exists(data_dir: Path, url: SecretStr | None) -> bool:
    """False if opening it would make a new SQLite file."""
    return bool(url) or os.path.lexists(data_dir / FILE_NAME)


class Database:
    """Opens the store, in PostgreSQL if there is a URL and else in the data directory, and migrates its schema.

    While PostgreSQL is away or the disk is full, the methods raise `StoreError`.
    """

    def __init__(self, data_dir: Path, url: SecretStr | None = None, *, label: str = "") -> None:
        self._backend = _postgres(url, label) if url else Sqlite(data_dir)
        self.place = self._backend.place  # for messages; it holds no password
        self.shared = bool(url)  # several services may be using it
        self._writer = threading.Lock()  # SQLite makes a second writer sleep and poll, which would delay ACKs
        self._unhurried = threading.Lock()  # so that a sender finds at most one write ahead of it that is not urgent
        self._burst_until = 0.0
        self.arrival = threading.Event()  # set after each urgent write, for the stage that reads messages
        try:
            self._migrate()
        except (DBAPIError, CommandError, StoreError) as error:
            self.close()
            cause = error.__cause__ if isinstance(error, StoreError) else error
            raise SetupError(f"cannot open {self.place}: {getattr(cause, 'orig', cause)}") from error

    def read(self) -> AbstractContextManager[Transaction]:
        """One consistent view."""
        return self._backend.read()

    @contextmanager
    def write(self, *, urgent: bool = False) -> Iterator[Transaction]:
        """The only writer in any process, and on disk when the block ends.

        A sender waits for an urgent write, so the others give way to those.
        """
        with self._hurrying() if urgent else self._giving_way(), self._writer, self._backend.write() as connection:
            yield connection

    def exclusive(self, name: str) -> AbstractContextManager[bool]:
        """Yields at once whether this holder has the lock, against all threads and processes. A kill frees it.

        After any `StoreError` in this thread the lock is lost, and its writes raise another until the block is left.
        """
        return self._backend.exclusive(name)

    def check_locks(self) -> None:
        """Raises `StoreError` if this thread has lost a lock. Not within a write."""
        self._backend.check_locks()

    def has_other_labels(self) -> bool:
        """Whether a live process has PostgreSQL open with a `label`, and not with ours."""
        return self._backend.has_other_labels()

    def close(self) -> None:
        self._backend.engine.dispose()

    @contextmanager
    def _hurrying(self) -> Iterator[None]:
        self._burst_until = time.monotonic() + LONGEST_YIELD
        yield
        self._burst_until = time.monotonic() + LULL
        self.arrival.set()

    @contextmanager
    def _giving_way(self) -> Iterator[None]:
        deadline = time.monotonic() + LONGEST_YIELD
        with self._unhurried:
            while (left := min(self._burst_until, deadline) - time.monotonic()) > 0:
                time.sleep(min(left, LULL))
            yield

    def _migrate(self) -> None:
        with _MIGRATING, self.write() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "adapter.store:migrations")
            command.upgrade(config, "head")


def _postgres(url: SecretStr, label: str) -> "Postgres":
    try:
        from adapter.store.postgres import Postgres
    except ImportError as error:
        raise SetupError("`database_url` needs psycopg: in the radobs folder, run pip install '.[postgres]'") from error
    return Postgres(url.get_secret_value(), label)
