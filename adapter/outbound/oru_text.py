"""Text as HL7 fields with the standard delimiters."""

import re
from collections.abc import Iterable
from datetime import datetime
from itertools import accumulate

from adapter.inbound.er7 import escaped

LONGEST_NOTE = 60_000  # HL7 allows 65,536

_QUALIFIED = re.compile(r"(.*?)( \((?:possible|absent|resolved|possibly resolved)\))?", re.S)


def fitted(text: str, limit: int) -> str:
    """Escaped, and no longer than the limit. Neither an escape nor a closing "(possible)" is cut."""
    if len(whole := escaped(text)) <= limit:
        return whole
    name, qualifier = _QUALIFIED.fullmatch(text).groups("")  # type: ignore[union-attr]
    pieces, ending = [escaped(character) for character in name[:limit]], f"...{qualifier}"
    fitting = sum(length <= limit - len(ending) for length in accumulate(map(len, pieces)))
    return "".join(pieces[:fitting]) + ending


def formatted(lines: Iterable[str]) -> str:
    """The breaks are added after escaping, or they would be escaped too."""
    lines = list(lines)
    return "\\.br\\".join(fitted(line, LONGEST_NOTE // len(lines) - 5) for line in lines)


def timestamp(fhir_time: str | None) -> str:
    """A date stays a date."""
    if not fhir_time or "T" not in fhir_time:
        return (fhir_time or "").replace("-", "")
    return f"{datetime.fromisoformat(fhir_time):%Y%m%d%H%M%S%z}"


def segment(name: str, fields: dict[int, str]) -> str:
    """Fields by their number in the standard, already escaped."""
    first = 2 if name == "MSH" else 1
    return "|".join((name, *(fields.get(number, "") for number in range(first, max(fields) + 1)))).rstrip("|")
