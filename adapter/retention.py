"""Retention: text that is past its period is removed, a small batch at a time. So are old entries of the audit log."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager

from adapter.access import audit
from adapter.access.roles import Action, Actor, Role
from adapter.logs import log
from adapter.settings.retention import Retention
from adapter.store import purge, purge_archive
from adapter.store.database import Database, Transaction

DAY = 86_400
BATCH = 16  # messages in a write, which a sender may have to wait for
ROWS = 200  # of the archive's tables; five times as many of the audit log
PAUSE = 0.01  # seconds after a write, in which another process can have the store
INTERVAL = 3600  # seconds between the service's passes
SERVICE = Actor(name="builtin:retention", role=Role.ADMIN)

MESSAGES, REPORTS, ARCHIVED, ENTRIES, KEPT = "messages", "reports", "archive reports", "audit entries", "kept"


class Pass:
    """One walk over the store. It can be stopped at any point, and run beside another."""

    def __init__(self, database: Database, periods: Retention, by: Actor, *, dry_run: bool = False) -> None:
        self._database, self._periods, self._by, self._dry_run = database, periods, by, dry_run
        self.counts = Counter[str]()  # `KEPT` is the old messages that are still needed
        self.logged = False  # SQLite's write-ahead log may still hold what was removed
        self.last_job = 0  # the archive jobs up to this one are done with

    def steps(self, now: float) -> Iterator[None]:
        self.counts = Counter()
        if days := self._periods.text_days:
            yield from self._messages(now - days * DAY)
            yield from self._archives(now - days * DAY)
        if days := self._periods.audit_days:
            yield from self._entries(now - days * DAY)
        self.logged = not self._dry_run and not purge.empty_log(self._database)

    def _messages(self, before: float) -> Iterator[None]:
        counted: set[str] = set()  # a dry run meets a report again with each of its messages
        for state in purge.FINISHED:
            after = 0
            while old := self._old_messages(state, before, after):
                with self._transaction() as tx:
                    due = purge.due(tx, old, before)
                    if self._dry_run:
                        self.counts[REPORTS] += len({*due.reports} - counted)
                        counted.update(due.reports)
                    elif due.messages or due.reports:
                        purge.remove(tx, due)
                        self._record(tx, "text", messages=_listed(due.messages), reports=_listed(due.reports))
                        self.counts[REPORTS] += len(due.reports)
                self.counts.update({MESSAGES: len(due.messages), KEPT: len(old) - len(due.messages)})
                after = old[-1]
                yield

    def _old_messages(self, state: str, before: float, after: int) -> list[int]:
        with self._database.read() as tx:
            return purge.old_messages(tx, state, before, after, BATCH)

    def _archives(self, before: float) -> Iterator[None]:
        """What a job staged falls due only when another job grows old, so most passes need not look."""
        after = ""
        while True:
            with self._transaction() as tx:
                job = purge_archive.last_old_job(tx, before)
                if job <= self.last_job:
                    return
                if found := purge_archive.holding_text(tx, after, ROWS):
                    self._staged(tx, purge_archive.due(tx, found, job), job)
                    after = found[-1]
                elif self._dry_run or not purge_archive.remove_from_jobs(tx, job, ROWS):
                    break
            yield
        self.last_job = job

    def _staged(self, tx: Transaction, due: list[str], job: int) -> None:
        self.counts[ARCHIVED] += len(due)
        if not self._dry_run:
            purge_archive.close_failed(tx, job)
        if due and not self._dry_run:
            purge_archive.remove(tx, due)
            self._record(tx, "archive text", reports=_listed(due))

    def _entries(self, before: float) -> Iterator[None]:
        with self._database.read() as tx:
            self.counts[ENTRIES] = left = purge.count_old_entries(tx, before)
        for _ in range(0, 0 if self._dry_run else left, 5 * ROWS):
            with self._transaction() as tx:
                self._record(tx, "audit entries", entries=purge.remove_old_entries(tx, before, 5 * ROWS))
            yield

    def _transaction(self) -> AbstractContextManager[Transaction]:
        if self._dry_run:
            return self._database.read()
        time.sleep(PAUSE)
        return self._database.write()

    def _record(self, tx: Transaction, what: str, **details: object) -> None:
        audit.record(tx, self._by, Action.CHANGE, f"purge of {what}", **details)


def run(database: Database, periods: Retention, by: Actor, now: float, *, dry_run: bool = False) -> Pass:
    walk = Pass(database, periods, by, dry_run=dry_run)
    for _ in walk.steps(now):
        pass
    return walk


class Purger:
    """The service's stage: a pass at the start, and then every hour."""

    def __init__(self, database: Database, periods: Retention) -> None:
        self._pass, self._not_before = Pass(database, periods, SERVICE), 0.0
        self._steps: Iterator[None] | None = None

    def step(self) -> bool:
        if time.monotonic() < self._not_before:
            return False
        steps, self._steps = self._steps or self._pass.steps(time.time()), None  # after a failure it starts anew
        for _ in steps:
            self._steps = steps
            return True
        self._not_before = time.monotonic() + INTERVAL
        if counts := +self._pass.counts:
            log.info("purged", **{name.replace(" ", "_"): count for name, count in counts.items()})
        return False


def _listed(ids: list[int] | list[str]) -> str:
    return " ".join(map(str, ids))
