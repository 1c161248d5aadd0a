"""What passes between the coordinator and a worker."""

from msgspec import Struct

from adapter.archive.job import Change, Failure
from adapter.archive.sources import Chunk
from adapter.report import Alias, Report
from adapter.results import Result


class Arrived(Struct, frozen=True, kw_only=True):
    """A version of a report. `arrival` is its place in the order of jobs, chunks and entries."""

    arrival: int
    place: str
    report: Report


class Deferred(Struct, frozen=True, kw_only=True):
    rows: dict[int, list[Arrived]]


class Outdated(Struct, frozen=True, kw_only=True):
    """Reports that another model analysed: live ones, or ones that only an archive has."""

    ids: list[str]
    live: bool


class Task(Struct, frozen=True, kw_only=True):
    number: int
    work: Chunk | Deferred | Outdated


class Staged(Struct, frozen=True, kw_only=True):
    """As it is stored, encoded by the worker so that the coordinator need not."""

    id: str
    digest: str
    input: str | None
    model: str | None
    versions: bytes  # a list of Arrived; empty if the id is a live report's, which is only analysed anew
    analysis: bytes | None  # less its text


class Prepared(Struct, frozen=True, kw_only=True):
    """All that is to be written for one report."""

    id: str
    claims: tuple[str, ...]  # its id and names, which show whether another worker had it in hand too
    arrival: int
    arrived: bytes  # the versions that this task brought, in case it did
    known: bool  # it was staged before
    held: bool  # by the service, whose results stand until it is applied
    names: tuple[Alias, ...]  # the new ones
    staged: Staged | None  # None if that is unchanged
    analysed: bool
    unaddressed: bool
    result: Result | None
    change: Change | None
    failure: Failure | None


class Batch(Struct, frozen=True, kw_only=True):
    read: int = 0
    skipped: list[str] = []  # the reason for each
    reports: list[Prepared]
    failures: list[Failure] = []
    replaced: list[str] = []  # staged reports that were for research alone, and are now read with their systems


def arrival(job_id: int, chunk: int) -> int:
    """That of a chunk's first entry."""
    return job_id << 44 | chunk << 20
