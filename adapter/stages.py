"""Threads that repeat a step for as long as the service runs."""

import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from adapter.errors import StoreError
from adapter.logs import log, log_failure
from adapter.store.database import Database

IDLE = 0.1  # seconds between looks at an empty queue, which another process may fill
STANDBY = 1.0  # between tries for a stage that another process runs, or for a store that is away
AFTER_FAILURE = 5.0


@contextmanager
def in_thread(name: str, run: Callable[[], object], stop: Callable[[], object]) -> Iterator[None]:
    thread = threading.Thread(target=run, name=name)
    thread.start()
    try:
        yield
    finally:
        stop()
        thread.join()


@contextmanager
def repeating(
    name: str,
    step: Callable[[], bool],
    *,
    exclusive: Database | None = None,
    idle: float = IDLE,
    turn: Callable[[], AbstractContextManager[object]] = nullcontext,
    bell: threading.Event | None = None,
    rings: Collection[threading.Event] = (),
) -> Iterator[None]:
    """Calls `step` until the exit: again at once if it returns True, else after `idle` seconds.

    Its `bell` ends that wait, and a step that returns True `rings` the bells of the stages that it leaves work for.
    With `exclusive`, one of the processes on that store runs it, and another takes over when that one dies.
    `turn` is entered each time that this process starts to run it, and left when it stops or fails.
    """
    stopping, woken = threading.Event(), bell or threading.Event()

    def step_and_rest() -> bool:
        if step():
            for each in rings:
                each.set()
        else:
            woken.wait(idle)
        woken.clear()  # before the next look, so that no ring is missed
        return not stopping.is_set()

    def stop() -> None:
        stopping.set()
        woken.set()

    def take_turn() -> None:
        with exclusive.exclusive(f"stage {name}") if exclusive else nullcontext(True) as ours:
            if not ours:
                return
            if exclusive and exclusive.shared:
                log.info("stage runs here", stage=name)
            with turn():
                while step_and_rest():
                    if exclusive:
                        exclusive.check_locks()

    def run() -> None:
        while not stopping.is_set():
            try:
                take_turn()
                stopping.wait(STANDBY)
            except Exception as error:  # such as a full disk; nothing was committed, so the step can be repeated
                log_failure("stage failed", error, stage=name)
                stopping.wait(STANDBY if isinstance(error, StoreError) else AFTER_FAILURE)

    with in_thread(name, run, stop):
        yield
