"""The store on a PostgreSQL server, which several processes can share. Importing this needs the `postgres` extra."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import psycopg
from psycopg.adapt import Dumper
from sqlalchemy import URL, Connection, create_engine, event, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from adapter.errors import SetupError, StoreError
from adapter.store.text import encoded

# Both ends notice in about half a minute that the other's machine is gone. The server then frees its locks.
_CLIENT = {
    "connect_timeout": "10",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "4",
    "tcp_user_timeout": "30000",
}
_SESSION = """
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 4;
    SET lock_timeout = '30s';
    SET default_transaction_isolation = 'read committed';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""
_WRITER = 0x7261646F6273  # "radobs"
_PASSING = ("08", "25006", "40", "53", "55P03", "57", "58")  # SQLSTATEs that say nothing about the data


class Postgres:
    def __init__(self, url: str, label: str) -> None:
        parsed = _parsed(url)
        self.place = f"the PostgreSQL database {parsed.database or parsed.username} at {parsed.host or 'its socket'}"
        self._name = f"radobs {label}".strip()
        self.engine = create_engine(
            parsed.set(query={**_CLIENT, **parsed.query, "client_encoding": "utf8", "application_name": self._name}),
            hide_parameters=True,
            max_overflow=-1,
            pool_size=10,
            pool_pre_ping=True,
        )
        event.listen(self.engine, "connect", _configure)
        self._held: dict[int, list[Connection]] = {}  # for each thread, the sessions of its locks

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """It ends in a commit, as psycopg forgets its prepared statements at a rollback."""
        with self._reaching(), self.engine.begin() as connection:
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One writer at a time, as in SQLite: what it read stays true, and serial numbers follow the commits.

        The holder of a lock writes in that lock's session, so it cannot commit once the lock is lost.
        """
        with self._reaching(), ExitStack() as stack:
            held = self._sessions()
            connection = held[-1] if held else stack.enter_context(self.engine.connect())
            with connection.begin():
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITER})")
                yield connection

    @contextmanager
    def exclusive(self, name: str) -> Iterator[bool]:
        number = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8]) >> 1
        with ExitStack() as stack:
            with self._reaching():
                connection = stack.enter_context(self.engine.connect())
                taken = _ask(connection, f"pg_try_advisory_lock({number})")
            if taken:
                stack.enter_context(self._holding(connection, number))
            yield taken

    def check_locks(self) -> None:
        with self._reaching():
            for connection in self._sessions():
                _ask(connection, "true")

    def has_other_labels(self) -> bool:
        others = "datname = current_database() AND application_name LIKE 'radobs %' AND application_name <> :own"
        with self.read() as connection:
            return bool(
                connection.scalar(text(f"SELECT count(*) FROM pg_stat_activity WHERE {others}"), {"own": self._name})
            )

    @contextmanager
    def _holding(self, connection: Connection, number: int) -> Iterator[None]:
        held = self._held.setdefault(threading.get_ident(), [])
        held.append(connection)
        try:
            yield
        finally:
            held.remove(connection)
            with suppress(DBAPIError):  # the lock went with the session
                if not connection.invalidated:
                    _ask(connection, f"pg_advisory_unlock({number})")

    def _sessions(self) -> list[Connection]:
        """SQLAlchemy would silently connect again, to a session with no lock."""
        held = self._held.get(threading.get_ident(), [])
        if any(connection.invalidated for connection in held):
            raise StoreError(f"a lock in {self.place} was lost with its connection")
        return held

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            state = getattr(error.orig, "sqlstate", None)
            passing = state.startswith(_PASSING) if state else isinstance(error.orig, psycopg.OperationalError)
            if passing or error.connection_invalidated:
                for connection in self._held.get(threading.get_ident(), ()):
                    connection.invalidate()  # or a stage could go on to park a report for the database's fault
                raise StoreError(f"cannot use {self.place}: {str(error.orig).splitlines()[0]}") from error
            raise


class _Text(Dumper):
    def dump(self, obj: str) -> bytes:
        return encoded(obj)


def _parsed(url: str) -> URL:
    """With a bare @ in the password, the rest of it would be taken for the host, and be shown in errors."""
    with suppress(ArgumentError, ValueError):
        parsed = make_url(url.strip())
        if parsed.drivername in ("postgres", "postgresql", "postgresql+psycopg") and url.count("@") <= 1:
            return parsed.set(drivername="postgresql+psycopg")
    raise SetupError("`database_url` must be like postgresql://USER:PASSWORD@HOST:5432/NAME, with %40 for any other @")


def _configure(connection: psycopg.Connection, _record: object) -> None:
    encoding = connection.info.parameter_status("server_encoding")
    if encoding != "UTF8":
        connection.close()
        raise SetupError(f"the PostgreSQL database is encoded in {encoding}: create it with ENCODING 'UTF8'")
    connection.adapters.register_dumper(str, _Text)
    connection.execute(_SESSION)
    connection.commit()


def _ask(connection: Connection, expression: str) -> bool:
    with connection.begin():
        return bool(connection.exec_driver_sql(f"SELECT {expression}").scalar())
