"""The folder of the SQLite store and the API token."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import SecretStr

from adapter.errors import SetupError
from adapter.store import transfer
from adapter.store.database import Database, store_exists

LOCK = "service.lock"


def make(data_dir: Path) -> None:
    with _using():
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)


@contextmanager
def claimed(data_dir: Path, *, alone: bool = True) -> Iterator[None]:
    """A SQLite store has one service, which is `alone`. Replicas on PostgreSQL can share the folder."""
    make(data_dir)
    with ExitStack() as stack:
        with _using():
            try:
                stack.enter_context(FileLock(data_dir / LOCK).acquire(blocking=False))
            except Timeout:
                if alone:
                    raise SetupError(f"another service is using {data_dir}") from None
        yield


def copy_store(data_dir: Path, url: SecretStr) -> int:
    """Not beside a running service, whose next messages would be left behind. Returns the number of rows."""
    if not store_exists(data_dir, None):
        raise SetupError(f"there is no SQLite store in {data_dir}: name the service's with --data-dir")
    with claimed(data_dir), closing(Database(data_dir)) as source, closing(Database(data_dir, url)) as target:
        return transfer.copy(source, target)


@contextmanager
def _using() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SetupError(f"cannot use the data directory: {error}") from error
