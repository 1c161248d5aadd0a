"""What the settings let a job read. Whoever cannot edit those can name no path or URL."""

from datetime import UTC, datetime

from msgspec import Struct

from adapter.archive.job import STORE
from adapter.archive.sources import Selection
from adapter.archive.sources.options import CONFIGURED
from adapter.errors import SetupError
from adapter.settings import Settings
from adapter.settings.archive import Schedule


class Planned(Struct, frozen=True, kw_only=True):
    name: str
    cron: str
    source: str
    timezone: str | None
    window: str | None
    apply: bool
    next_run: datetime | None


def timetable(settings: Settings, now: float) -> list[Planned]:
    return [
        Planned(
            name=name,
            cron=each.cron,
            source=each.source,
            timezone=each.timezone.key if each.timezone else None,
            window="-".join(f"{moment:%H:%M}" for moment in each.window) if each.window else None,
            apply=each.apply,
            next_run=each.trigger().get_next_fire_time(None, datetime.fromtimestamp(now, UTC)),
        )
        for name, each in settings.archive.schedules.items()
    ]


def offered(settings: Settings) -> dict[str, Selection]:
    plain = {name: Selection(source=name) for name in (STORE, *[CONFIGURED] * bool(settings.source))}
    return plain | {f"schedule:{name}": selection_of(each) for name, each in settings.archive.schedules.items()}


def chosen(settings: Settings, name: str) -> Selection:
    if name not in (sources := offered(settings)):
        raise SetupError(f"that source is not in the settings: choose from {', '.join(sources)}")
    return sources[name]


def selection_of(schedule: Schedule) -> Selection:
    return Selection(**schedule.model_dump(include={*Selection.__struct_fields__} - {"timezone"}))
