"""What a server's answer means for the caller. Answers are read leniently: only what is needed is looked at."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import msgspec
from msgspec import Struct

from adapter.errors import DeliveryError, NotYetError, RefusedError, UnavailableError
from fhir_profiles.elements import Json

_UNAVAILABLE = (401, 429, 502, 503, 504)
_PASSING = (403, 404, 408, 409, 410, 423)


class Answer(Struct, frozen=True, kw_only=True):
    status: int
    headers: Mapping[str, str]
    content: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def body(self) -> Json:
        """Empty unless it is a JSON object."""
        try:
            return msgspec.json.decode(self.content, type=Json)
        except (ValueError, RecursionError, msgspec.DecodeError):
            return {}

    @property
    def retry_after(self) -> float:
        """In seconds. Azure gives milliseconds in a header of its own."""
        if (milliseconds := self.headers.get("x-ms-retry-after-ms", "")).isdecimal():
            return float(milliseconds) / 1000
        if (value := self.headers.get("retry-after", "0")).isdecimal():
            return float(value)
        try:
            return (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
        except (ValueError, TypeError):
            return 0


def failure(status: int, outcome: Json, retry_after: float = 0) -> DeliveryError:
    reason = ": ".join([f"the server answered {status}", *_diagnostics(outcome)])[:1000]
    if status in _UNAVAILABLE or 300 <= status < 400:
        return UnavailableError(reason, retry_after, status=status)
    return (NotYetError if status in _PASSING or status >= 500 else RefusedError)(reason, status=status)


def other_version(statement: Json) -> str | None:
    """What a CapabilityStatement declares, unless that is R4 or R4B."""
    version = str(statement.get("fhirVersion"))
    return None if version.startswith(("4.0", "4.3")) else version


def _diagnostics(outcome: Json) -> Iterator[str]:
    for issue in outcome.get("issue", ()):
        if text := issue.get("diagnostics") or issue.get("details", {}).get("text"):
            yield str(text)
