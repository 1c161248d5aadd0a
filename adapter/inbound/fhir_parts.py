"""What a report refers to: found in its own message, or among the server's answers. Nothing is fetched here."""

from collections.abc import Iterable, Mapping
from typing import Literal

from msgspec import Struct

from adapter.errors import RadobsError, UnreadableError
from adapter.fhir_client import FHIR_JSON
from adapter.inbound.fhir_elements import address, decode
from adapter.inbound.notifications import Entry
from fhir_profiles.elements import Json

Outcome = Literal["wanted", "done", "failing", "abandoned", "refused", "gone"]


class PendingError(RadobsError):
    """The server has not been asked yet."""


class FailingError(RadobsError):
    """The server should have it, and has not given it. No lesser text may take its place."""


class GoneError(UnreadableError):
    pass


class Fetched(Struct, frozen=True, kw_only=True):
    outcome: Outcome = "wanted"
    reason: str | None = None
    content_type: str = ""
    content: bytes = b""


class Answers:
    """The server's answers for one message. `asked` gains each URL that reading it needs, with the type to accept."""

    def __init__(self, fetched: Mapping[str, Fetched] | None = None) -> None:
        """With None, there is no server to ask."""
        self.fetched = fetched
        self.asked: dict[str, str] = {}

    @property
    def outcomes(self) -> set[Outcome]:
        return {(self.fetched or {}).get(url, Fetched()).outcome for url in self.asked}

    def get(self, url: str, accept: str = FHIR_JSON) -> Fetched:
        if self.fetched is None:
            raise UnreadableError(f"{url[:200]!r} would have to be fetched, which only a service with a source does")
        self.asked[url] = accept
        answer = self.fetched.get(url, Fetched())
        if answer.outcome == "done":
            return answer
        errors = {"wanted": PendingError, "refused": UnreadableError, "gone": GoneError}
        raise errors.get(answer.outcome, FailingError)(f"{url[:200]!r} was not fetched: {answer.reason}")


class Parts(Struct, frozen=True, kw_only=True):
    answers: Answers
    bundled: Mapping[str, Json]
    server: str | None  # to which relative references belong
    contained: tuple[Json, ...] = ()

    def at_hand(self, reference: str) -> Json | None:
        if reference.startswith("#"):
            return next((each for each in self.contained if each.get("id") == reference[1:]), None)
        at = address(reference)
        local = f"{at.type}/{at.id}" if at and at.server in (None, self.server) else reference
        return self.bundled.get(self._absolute(reference)) or self.bundled.get(local)

    def fetched(self, reference: str, accept: str = FHIR_JSON) -> Fetched:
        if reference.startswith(("#", "urn:")):
            raise UnreadableError(f"{reference[:200]!r} is not in the message")
        return self.answers.get(self._absolute(reference), accept)

    def resource(self, reference: str, kind: str) -> Json:
        found = self.at_hand(reference) or decode(self.fetched(reference).content)
        if found.get("resourceType") != kind:
            raise UnreadableError(f"{reference[:200]!r} is no {kind}")
        return found

    def _absolute(self, reference: str) -> str:
        return f"{self.server}/{reference.lstrip('/')}" if self.server and ":" not in reference else reference


def by_reference(entries: Iterable[Entry]) -> dict[str, Json]:
    """Of several versions the first counts, which in a history is the newest."""
    index: dict[str, Json] = {}
    for entry in (each for each in entries if each.resource):
        index.setdefault(entry.full_url, entry.resource)
        index.setdefault(f"{entry.resource.get('resourceType')}/{entry.resource.get('id')}", entry.resource)
    return index
