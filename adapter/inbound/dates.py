"""Dates as people and spreadsheets write them. Which number is the day is never guessed."""

import re
from datetime import date, tzinfo
from typing import Literal

from adapter.inbound.times import Moment, hl7_time

DateOrder = Literal["dmy", "mdy"]

_MONTHS = "january february march april may june july august september october november december"
_NUMBERS = {name: number for number, month in enumerate(_MONTHS.split(), 1) for name in (month, month[:3], month[:4])}
_COMPACT = re.compile(r"\d{4}|\d{8}(?:\d\d){0,3}(?:\.\d{1,6})?(?:[+-]\d{4})?")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+")
_CLOCK = re.compile(
    r"(?:t|,?\s+(?:at )?|:)(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?"
    r"\s*(?:([ap])\.?m\.?)?\s*(z|utc|gmt|[+-]\d\d(?::?\d\d)?)?$"
)
_PART = re.compile(r"(\d+)(?:st|nd|rd|th)?|([a-z]+)")


def written_time(value: str, zone: tzinfo | None, order: DateOrder | None) -> Moment | None:
    """None for an empty value, ValueError for a wrong or ambiguous one."""
    text = " ".join(value[:80].lower().split())
    if not text:
        return None
    clock = _CLOCK.search(text)
    day = _WEEKDAY.sub("", text[: clock.start()] if clock else text)
    digits = (day if _COMPACT.fullmatch(day) else _day(day, value, order)) + (_time(clock) if clock else "")
    try:
        return hl7_time(digits, zone)
    except ValueError:
        raise ValueError(f"{value[:40]!r} is not a date{f' in the order {order}' if order else ''}") from None


def _day(text: str, value: str, order: DateOrder | None) -> str:
    """As HL7 writes it."""
    parts = _PART.findall(text)
    numbers, words = [number for number, _ in parts if number], [word for _, word in parts if word]
    if len(words) == 1 and words[0] in _NUMBERS and len(numbers) == 2:
        (year, day), month = numbers if len(numbers[0]) == 4 else numbers[::-1], str(_NUMBERS[words[0]])
    elif not words and len(numbers) in (2, 3) and len(numbers[0]) == 4:
        return "".join(number.zfill(2) for number in numbers)
    elif not words and len(numbers) == 3:
        day, month, year = _ordered(numbers, value, order)
    else:
        raise ValueError(f"{value[:40]!r} is not a date: write it as 2024-01-31")
    if len(year) == 2:  # an exam is in the past
        year = ("20" if 2000 + int(year) <= date.today().year else "19") + year  # noqa: DTZ011
    return year + month.zfill(2) + day.zfill(2) if max(len(month), len(day)) <= 2 and len(year) == 4 else "?"


def _ordered(numbers: list[str], value: str, order: DateOrder | None) -> tuple[str, str, str]:
    first, second, year = numbers
    if not order and (len(year) < 4 or (int(first) != int(second) and max(int(first), int(second)) <= 12)):
        raise ValueError(f"{value[:40]!r} could have the day or the month first: give --date-order dmy or mdy")
    return (first, second, year) if order == "dmy" or (not order and int(first) > 12) else (second, first, year)


def _time(clock: re.Match[str]) -> str:
    hour, minute, second, half, offset = clock.groups("")
    hours = int(hour) % 12 + (12 if half == "p" else 0) if half and int(hour) <= 12 else int(hour)
    zone = "+0000" if offset.isalpha() else offset and offset.replace(":", "").ljust(5, "0")
    return f"{hours:02}{minute}{second}{zone}"
