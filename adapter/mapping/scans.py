"""Work that reads every stored report runs in a thread, so that no request waits for it. It ends with the process."""

import threading
import time
from collections.abc import Callable
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

from adapter.errors import RadobsError
from adapter.logs import log_failure
from adapter.store.database import Database
from mappings.overlay import MappingError

T = TypeVar("T")
Work = Callable[[Callable[[int, T], None]], T]  # it tells its argument how many reports it has read, and what it found

PATIENCE = 0.7  # seconds that a request waits, which is enough for a small store
KEPT = 30  # a result is used again for so many times as long as it took
LONGEST_KEPT = 900  # seconds

_LOCK = threading.Lock()
_SCANS: WeakKeyDictionary[Database, dict[str, "Scan[Any]"]] = WeakKeyDictionary()


class _ReplacedError(Exception):
    pass


class Scan(Generic[T]):
    def __init__(self, key: str) -> None:
        self.key, self.started, self.examined = key, time.time(), 0
        self.found: T | None = None
        self.ended: float | None = None
        self.problem: str | None = None
        self.replaced = False
        self._awake = 0.0

    @property
    def usable(self) -> bool:
        return self.ended is None or time.time() - self.ended < min(KEPT * (self.ended - self.started), LONGEST_KEPT)

    def run(self, work: Work[T]) -> None:
        self._awake = time.thread_time()
        try:
            self.found = work(self._watch)
        except _ReplacedError:
            self.problem = "another took its place"
        except (RadobsError, MappingError) as error:
            self.problem = str(error)
        except Exception as error:
            log_failure("scan failed", error)
            self.problem = f"it failed with {type(error).__name__}"
        self.ended = time.time()

    def _watch(self, examined: int, found: T) -> None:
        """It rests as long as it worked: live messages need the same interpreter."""
        if self.replaced:
            raise _ReplacedError
        self.examined, self.found = examined, found
        time.sleep(time.thread_time() - self._awake)
        self._awake = time.thread_time()


def current(database: Database, kind: str) -> Scan[Any] | None:
    return _SCANS.get(database, {}).get(kind)


def ensure(database: Database, kind: str, key: str, work: Work[T], *, again: bool = False) -> Scan[T]:
    """One of a kind runs at a time. That with the same `key` is used if it still runs, or is recent and not `again`."""
    with _LOCK:
        if (earlier := current(database, kind)) and earlier.key == key:
            if earlier.ended is None or (earlier.usable and not again):
                return earlier
        elif earlier:
            earlier.replaced = True
        scan = _SCANS.setdefault(database, {})[kind] = Scan[T](key)
    thread = threading.Thread(target=scan.run, args=[work], name=f"scan {kind}", daemon=True)
    thread.start()
    thread.join(PATIENCE)
    return scan
