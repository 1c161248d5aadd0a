"""How templates show times, numbers and messages. Times are in the service's zone."""

import time
from datetime import UTC, datetime

from markupsafe import Markup

Moment = datetime | float | None

NOTHING = "—"


def when(moment: Moment) -> str:
    if moment is None:
        return NOTHING
    local = _local(moment)
    return _time(local, f"{local:%Y-%m-%d %H:%M:%S}")


def ago(moment: Moment) -> str:
    if moment is None:
        return "never"
    seconds = time.time() - (local := _local(moment)).timestamp()
    return _time(local, f"in {duration(-seconds)}" if seconds < -1 else f"{duration(seconds)} ago")


def duration(seconds: float | None) -> str:
    if seconds is None:
        return NOTHING
    units = ((86400, "d"), (3600, "h"), (60, "min"))
    size, unit = next((each for each in units if seconds >= 2 * each[0]), (1, "s"))
    return f"{max(seconds, 0) // size:,.0f} {unit}"


def number(value: float | None, places: int = 0) -> str:
    return NOTHING if value is None else f"{value:,.{places}f}"


def sentence(message: object) -> str:
    """Errors are worded to follow a colon."""
    text = str(message)
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "?", "!")) else ".")


def _local(moment: datetime | float) -> datetime:
    return (moment if isinstance(moment, datetime) else datetime.fromtimestamp(moment, UTC)).astimezone()


def _time(local: datetime, text: str) -> str:
    exact = local.isoformat(timespec="seconds")
    return Markup('<time datetime="{0}" title="{0}">{1}</time>').format(exact, text)
