"""Applying a job: its reports join the live ones, a few at a time, and the service's stages do the rest."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Literal

from msgspec.structs import replace

from adapter.archive import cases, control, grouping, schedules
from adapter.archive.batch import Arrived, Staged
from adapter.archive.job import Change, Failure, Job, Sending
from adapter.digest import digest
from adapter.errors import UnreadableError
from adapter.identity.versions import standing
from adapter.logs import log
from adapter.mapping.versions import Version, in_force
from adapter.planner import analysis_input
from adapter.settings import Settings
from adapter.store import archive_jobs, archive_names, inbox, reports, staging
from adapter.store.database import Database, Transaction

AHEAD = 8  # reports in the service's queues, which is all that a live message can come to wait behind
FEED = "archive job"  # of the messages that stand for its versions, and hold only their hashes

Fate = Literal["applied", "overtaken", "refused"]


class Applier:
    def __init__(self, database: Database, settings: Settings, model: Callable[[], str]) -> None:
        self._database, self._settings, self._model = database, settings, model
        self._mappings, self._not_before = Version(), 0.0

    def step(self) -> bool:
        """False if there is nothing to do just now."""
        now = time.time()
        with self._database.read() as tx:
            job = schedules.next_job(tx, self._settings, now, applying=True)
            if not (job and job.sending) or time.monotonic() < self._not_before:
                return False
            self._mappings = in_force(tx, self._mappings)
            room = min(AHEAD - staging.backlog(tx, now, AHEAD), 1 + int(job.sending.rate / 5))
            down = tuple(staging.paused_destinations(tx)) if room <= 0 else ()
        if stale := self._difference(job):
            with self._database.write() as tx:
                archive_jobs.save(tx, replace(job, state="failed", reason=control.out_of_date(job, stale)))
            return True
        if down != job.sending.waiting_for:
            with self._database.write() as tx:
                archive_jobs.save(tx, replace(job, sending=replace(job.sending, waiting_for=down)))
            if down:
                log.warning("archive job waits for a destination", job=job.id, destinations=", ".join(down))
            return True
        if room > 0:
            self._not_before = max(self._not_before, time.monotonic() - 0.1) + room / job.sending.rate
            self._feed(job, job.sending, room)
        return room > 0

    def _difference(self, job: Job) -> str | None:
        if not job.versions or job.versions.model != self._model():
            return "model"
        return None if job.versions.mappings == self._mappings.coder.version else "mappings"

    def _feed(self, job: Job, sending: Sending, limit: int) -> None:
        with self._database.write() as tx:
            if archive_jobs.get(tx, job.id) != job:
                return
            taken = archive_jobs.take_pending(tx, job.id, limit)
            staged = staging.load(tx, [each.report_id for each in taken])
            fates = Counter(self._apply(tx, job, each, staged.get(each.report_id)) for each in taken)
            sending = replace(sending, **{fate: getattr(sending, fate) + count for fate, count in fates.items()})
            archive_jobs.save(tx, replace(job, sending=sending, state="running" if len(taken) == limit else "done"))

    def _apply(self, tx: Transaction, job: Job, change: Change, staged: Staged | None) -> Fate:
        if staged is None or staged.digest != change.digest:
            return "overtaken"
        versions = grouping.addressed(cases.versions_of(staged))
        try:
            with tx.begin_nested():
                report_id = _add(tx, versions) if versions else staged.id
        except UnreadableError as error:
            last = versions[-1]
            failure = Failure(key=staged.id, arrival=last.arrival, place=last.place, reason=str(error))
            archive_jobs.add_failures(tx, job.id, [failure])
            return "refused"
        report = standing(reports.history(tx, report_id).versions)
        if analysis := cases.staged_analysis(staged, report, self._model()):
            reports.save_analysis(tx, report_id, analysis_input(report), analysis)
        elif not versions:
            return "overtaken"
        staging.replan(tx, report_id, time.time())
        return "applied"


def _add(tx: Transaction, versions: Sequence[Arrived]) -> str:
    """All versions at once, so that the planner never sees one that a later one supersedes."""
    names = {name for each in versions for name in each.report.aliases}
    if live_id := cases.sole(archive_names.live_owners(tx, names).values()):
        versions = grouping.joining(reports.history(tx, live_id).versions, versions)
    for each in versions:
        message_id = inbox.add(tx, FEED, digest(each.report).encode(), grouping.RECEIVED)
        reports.forget_versions(tx, message_id, time.time())
        reports.add_version(tx, message_id, 0, each.report, time.time())
        inbox.mark(tx, message_id, "read", None)
    return live_id or next(iter(archive_names.live_owners(tx, versions[-1].report.aliases).values()))
