"""Times as HL7v2 and FHIR write them. A zone is never guessed: without one, only the date is passed on."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from msgspec import Struct

_HL7 = re.compile(r"(\d{4})(\d\d)?(\d\d)?(\d\d)?(\d\d)?(\d\d)?(\.\d{1,6})?([+-]\d{4})?")
_FHIR = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d)(?:T(\d\d):(\d\d)(?::(\d\d)(\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?)?)?")


class Moment(Struct, frozen=True, kw_only=True):
    start: datetime  # in UTC if the zone is unknown, which still orders one source's versions
    zone: tzinfo | None
    parts: int  # 1 for a year, up to 6 for a second

    @property
    def instant(self) -> str | None:
        return self.start.isoformat() if self.zone and self.parts > 3 else None

    @property
    def date_time(self) -> str:
        return self.instant or "-".join(self.start.date().isoformat().split("-")[: self.parts])

    @property
    def end(self) -> datetime:
        """The first moment after the period that the precision implies."""
        if self.parts == 1:
            return self.start.replace(year=self.start.year + 1)
        if self.parts == 2:
            return (self.start + timedelta(days=31)).replace(day=1)
        return self.start + timedelta(seconds=(86400, 3600, 60, 1)[self.parts - 3])


def hl7_time(value: str, zone: tzinfo | None) -> Moment | None:
    return _moment(_HL7, value, zone)


def fhir_time(value: str) -> Moment | None:
    return _moment(_FHIR, value, None)


def _moment(notation: re.Pattern[str], value: str, zone: tzinfo | None) -> Moment | None:
    """None for an empty value, ValueError for a wrong one."""
    if not value:
        return None
    found = notation.fullmatch(value)
    if not found or not 1800 < int(found[1]) < 3000:
        raise ValueError(f"{value[:40]!r} is not a time")
    *digits, fraction, offset = found.groups()
    given = [int(part) for part in digits if part]
    year, month, day, hour, minute, second = given + [0, 1, 1, 0, 0, 0][len(given) :]
    try:
        zone = _offset(offset) if offset else zone
        start = datetime(year, month, day, hour, minute, second, tzinfo=zone or UTC)
    except ValueError:
        raise ValueError(f"{value!r} is not a time") from None
    return Moment(start=start + timedelta(seconds=float(fraction or 0)), zone=zone, parts=len(given))


def _offset(offset: str) -> tzinfo:
    if offset == "Z":
        return UTC
    size = timedelta(hours=int(offset[1:3]), minutes=int(offset[-2:]))
    return timezone(-size if offset[0] == "-" else size)
