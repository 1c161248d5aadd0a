"""The `[archive]` section."""

from datetime import date, datetime, time
from typing import TYPE_CHECKING, Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, model_validator

from adapter.settings.fields import Section

if TYPE_CHECKING:
    from apscheduler.triggers.base import BaseTrigger

Device = Literal["auto", "cpu", "cuda"]


def _start_and_end(window: object) -> object:
    return [each.strip().zfill(5) for each in window.split("-")] if isinstance(window, str) else window


class Schedule(Section):
    cron: str
    source: str = "store"
    timezone: ZoneInfo | None = None  # of `cron` and `window`; by default the machine's
    window: Annotated[tuple[time, time], BeforeValidator(_start_and_end)] | None = None
    apply: bool = False
    since: date | None = None
    until: date | None = None
    modalities: tuple[str, ...] = ()
    feed: str | None = None
    columns: dict[str, str] = {}
    date_order: Literal["dmy", "mdy"] | None = None
    accession_system: str | None = None
    patient_system: str | None = None
    fhir_base: str | None = None
    fhir_method: Literal["auto", "export", "search"] = "auto"

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        if self.window and (self.window[0] == self.window[1] or any(each.tzinfo for each in self.window)):
            raise ValueError('`window` is two different local times, as in "22:00-06:00"')
        if self.trigger().get_next_fire_time(None, datetime.now().astimezone()) is None:
            raise ValueError(f"the time {self.cron!r} never comes")
        return self

    def trigger(self) -> "BaseTrigger":
        from adapter.archive.cron import trigger

        return trigger(self.cron, self.timezone)

    def is_open(self, now: float) -> bool:
        if self.window is None:
            return True
        (start, end), moment = self.window, datetime.fromtimestamp(now, self.timezone).time()
        return start <= moment < end if start < end else not end <= moment < start


class Archive(Section):
    device: Device = "auto"
    workers: int | None = Field(default=None, gt=0)  # processes; by default one a core
    scheduler: str | None = None  # the address of a Dask cluster
    rate: float = Field(default=5, gt=0, allow_inf_nan=False)  # reports applied a second
    schedules: dict[str, Schedule] = {}
