"""A job, and its diff. These records are stored, so a new field needs a default."""

from typing import Literal

from msgspec import Struct

from adapter.archive.sources import Cursor, Selection
from adapter.settings.archive import Device

STORE = "store"  # as a source: the reports that another model analysed

State = Literal["queued", "running", "paused", "cancelled", "failed", "done"]
Action = Literal["added", "changed", "withdrawn"]


class Request(Struct, frozen=True, kw_only=True):
    """What is None is taken from `[archive]` where the job runs."""

    selection: Selection
    device: Device | None = None
    workers: int | None = None
    scheduler: str | None = None
    apply: bool = False  # without being asked again


class Versions(Struct, frozen=True, kw_only=True):
    model: str
    mappings: str
    overlay: int  # the number of the site's rules


class Progress(Struct, frozen=True, kw_only=True):
    cursor: Cursor | None = None
    chunks: int = 0
    share: float | None = None  # of the source, from 0 to 1
    exhausted: bool = False  # only deferred versions are left
    seconds: float = 0
    read: int = 0
    skipped: dict[str, int] = {}  # by reason: outside the filters, or no radiology report
    analysed: int = 0  # by the model
    unchanged: int = 0  # done before, with the same text and versions
    unaddressed: int = 0  # they name no patient, so they cannot be applied

    @property
    def rate(self) -> float:
        return self.read / self.seconds if self.seconds else 0

    @property
    def seconds_left(self) -> float | None:
        return self.seconds * (1 - self.share) / self.share if self.share else None


class Sending(Struct, frozen=True, kw_only=True):
    rate: float  # reports a second, at most
    total: int
    applied: int = 0
    overtaken: int = 0  # a later job has read or analysed them anew, so this diff no longer describes them
    refused: int = 0
    waiting_for: tuple[str, ...] = ()  # destinations that are down or busy, while the queues are full

    @property
    def done(self) -> int:
        return self.applied + self.overtaken + self.refused


class Job(Struct, frozen=True, kw_only=True):
    id: int = 0
    revision: int = 0  # rises with every change, so that only one process can move the job on
    state: State = "queued"
    request: Request
    in_service: bool = True  # else the command that started it runs it
    schedule: str | None = None
    created: float
    reason: str | None = None  # why it stopped
    versions: Versions | None = None  # from its first start on
    progress: Progress = Progress()
    sending: Sending | None = None  # once it is to be applied; `state` is then that of applying

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running")

    @property
    def status(self) -> str:
        if not self.sending:
            return self.state
        return {"queued": "apply queued", "running": "applying", "done": "applied"}.get(
            self.state, f"apply {self.state}"
        )


class Effect(Struct, frozen=True, kw_only=True):
    """What applying does to one Observation, in the mappings' words and not the report's, unless it is unmapped."""

    action: Action
    finding: str
    detail: str = ""


class Change(Struct, frozen=True, kw_only=True):
    report_id: str
    digest: str
    accession: str | None
    effects: tuple[Effect, ...]


class Failure(Struct, frozen=True, kw_only=True):
    key: str
    arrival: int
    place: str
    reason: str


class Totals(Struct, frozen=True, kw_only=True):
    reports: int  # that applying hands to the service, also those whose findings stay as they are
    added: int
    changed: int
    withdrawn: int
    failed: int
