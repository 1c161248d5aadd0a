"""A real PostgreSQL on loopback."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg

from tests.adapter.peers import HOST, free_port, until

PASSWORD = "not-for-any-log"


def programs() -> Path:
    on_path = shutil.which("initdb")
    found = Path(on_path) if on_path else max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    assert found, "the tests need PostgreSQL's initdb, on PATH or in /usr/lib/postgresql: apt-get install postgresql"
    return found.resolve().parent


class PostgresServer:
    """It can be stopped and started again on the same port and data."""

    def __init__(self) -> None:
        self.port, self._programs, self._process = free_port(), programs(), None
        self._folder = Path(tempfile.mkdtemp(prefix="radobs-postgres-"))  # pytest's folders are closed to other users
        self._as = {"cwd": self._folder}
        if os.geteuid() == 0:  # it refuses to run as root
            nobody = pwd.getpwnam("nobody")
            os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
            self._as |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        (self._folder / "password").write_text(PASSWORD)
        (self._folder / "password").chmod(0o644)
        options = ["--username=radobs", "--pwfile=password", "--auth=password", "--encoding=UTF8", "--no-locale"]
        command = [self._programs / "initdb", "--no-sync", *options, "data"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._as)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop(kill=True)
        shutil.rmtree(self._folder)

    def start(self):
        command = [self._programs / "postgres", "-D", "data", "-h", HOST, "-p", str(self.port), "-k", "", "-F"]
        with (self._folder / "output.log").open("ab") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log, **self._as)
        until(self._answers)
        return self

    def stop(self, *, kill: bool = False) -> None:
        """After a kill, the next start recovers as from a crash."""
        if self._process:
            self._process.send_signal(signal.SIGQUIT if kill else signal.SIGINT)
            self._process.wait(30)

    def url(self, name: str = "postgres") -> str:
        return f"postgresql://radobs:{PASSWORD}@{HOST}:{self.port}/{name}"

    def new_database(self, options: str = "") -> str:
        name = f"test_{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def drop(self, url: str) -> None:
        self.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def disconnect(self, url: str) -> None:
        """All at once: a wait after each would leave time to take a lock on a connection that is about to end."""
        end = "SELECT pid, pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            ended = [pid for pid, _ in connection.execute(end, [url.rpartition("/")[2]])]
            left = "SELECT 1 FROM pg_stat_activity WHERE pid = ANY(%s)"
            until(lambda: not connection.execute(left, [ended]).rowcount)

    def execute(self, statement: str) -> None:
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(statement)

    def _answers(self) -> bool:
        assert self._process.poll() is None, (self._folder / "output.log").read_text()
        try:
            self.execute("SELECT 1")
        except psycopg.OperationalError:
            return False
        return True
