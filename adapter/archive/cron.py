"""A crontab's five fields as a trigger. APScheduler's own reading starts the week on Monday, and differs on days."""

import re
from datetime import tzinfo

from apscheduler.triggers.base import BaseTrigger
from apscheduler.triggers.combining import OrTrigger
from apscheduler.triggers.cron import CronTrigger

_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_WEEKDAYS = re.compile(r"([0-7])(?:-([0-7])(?:/([1-7]))?)?")


def trigger(cron: str, zone: tzinfo | None) -> BaseTrigger:
    """As in cron, a day of the month and a day of the week, if both are given, each suffice."""
    if len(fields := cron.lower().split()) != 5:
        raise ValueError('`cron` has five fields: minute, hour, day, month and weekday, as in "0 2 * * sun"')
    minute, hour, day, month, weekday = fields
    days = {"day": day, "day_of_week": ",".join(name for each in weekday.split(",") for name in _weekdays(each))}
    ways = [days] if "*" in (day[0], weekday[0]) else [{name: value} for name, value in days.items()]
    return OrTrigger([CronTrigger(minute=minute, hour=hour, month=month, timezone=zone, **way) for way in ways])


def _weekdays(part: str) -> list[str]:
    numbered = re.sub("|".join(_DAYS), lambda name: str(_DAYS.index(name[0])), part.replace("*", "0-6"))
    if found := _WEEKDAYS.fullmatch(numbered):
        first, last = int(found[1]), int(found[2] or found[1])
        return [_DAYS[day % 7] for day in range(first, last + 1 + 7 * (last < first), int(found[3] or 1))]
    raise ValueError(f"{part!r} is no day of the week")
