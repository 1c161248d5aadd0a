"""Keeping two requests from being on their way to a destination at once.

When a courier dies, loses the database or gets no answer, the destination may still be working on its last write. The
same write again would then make a duplicate, and a withdrawal would be undone by the write that it overtook.
"""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from adapter.logs import log
from adapter.store import senders
from adapter.store.database import Database


class Handover:
    """The store says that a courier is sending from its first report until it is idle."""

    def __init__(self, database: Database, destination: str, timeout: float) -> None:
        self._database, self._destination, self._id = database, destination, uuid.uuid4().hex
        self._longest_request = 2 * timeout  # to connect, and to be answered
        self._marked: bool | None = False  # what the store says; None if that is from before this turn
        self._quiet_until = 0.0

    @contextmanager
    def turn(self) -> Iterator[None]:
        """For as long as this replica has the destination's lock."""
        with self._database.read() as tx:
            wait = senders.unfinished(tx, self._destination, self._id)
        if wait:
            log.warning(
                "waiting for the last request of a service that was cut off", to=self._destination, seconds=wait
            )
        self._marked, self._quiet_until = None, max(self._quiet_until, time.monotonic() + wait)
        yield
        self.rest()

    def outwait(self, sent: float) -> None:
        """Nothing more is sent while a request that left at this time may be alive."""
        self._quiet_until = sent + self._longest_request

    def may_send(self) -> bool:
        return self._mark(sending=True)

    def rest(self) -> None:
        self._mark(sending=False)

    def _mark(self, *, sending: bool) -> bool:
        if time.monotonic() < self._quiet_until:
            return False
        if self._marked != sending:
            with self._database.write() as tx:
                if sending:
                    senders.begin(tx, self._destination, self._id, self._longest_request)
                else:
                    senders.end(tx, self._destination)
            self._marked = sending
        return True
