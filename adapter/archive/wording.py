"""A job in words, for the command line and the console."""

from collections.abc import Iterator
from datetime import timedelta

from adapter.archive.job import Job, Totals


def progress(job: Job) -> str:
    if sending := job.sending:
        left = _left((sending.total - sending.done) / sending.rate, "at least") if job.active else ""
        if job.active and sending.waiting_for:
            left = f"; it waits, as a destination is down or busy: {', '.join(sending.waiting_for)}"
        return f"{sending.done:,} of {sending.total:,} reports, up to {sending.rate:g} a second{left}"
    made = job.progress
    share = f" ({made.share:.0%})" if made.share is not None else ""
    left = _left(made.seconds_left, "about") if job.active and made.seconds_left else ""
    return f"{made.read:,} read{share}, {made.rate:,.0f} a second{left}"


def account(job: Job, totals: Totals) -> Iterator[str]:
    made = job.progress
    yield f"Job {job.id}, {job.status}: {progress(job)}"
    if job.reason:
        yield f"Stopped: {job.reason}"
    yield (
        f"read: {made.read:,}, analysed: {made.analysed:,}, done before: {made.unchanged:,}, "
        f"passed over: {sum(made.skipped.values()):,}, failed: {totals.failed:,}"
    )
    yield from (f"Passed over, {count:,}: {reason}" for reason, count in made.skipped.items())
    if made.unaddressed:
        yield f"For research only, as they lack a patient or an accession with its system: {made.unaddressed:,}"
    yield (
        f"Findings added: {totals.added:,}, changed: {totals.changed:,}, withdrawn: {totals.withdrawn:,}; "
        f"reports to apply: {totals.reports:,}"
    )
    if job.sending and job.sending.overtaken:
        yield f"Not applied, as a newer version or a later job has overtaken them: {job.sending.overtaken:,}"


def _left(seconds: float, bound: str) -> str:
    return f", {bound} {timedelta(seconds=min(round(seconds), 10**9))} left"
