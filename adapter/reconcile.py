"""The difference between what a destination should hold and what it was given."""

from collections.abc import Sequence

from msgspec import Struct

from fhir_profiles.elements import Json
from fhir_profiles.transaction import WITHDRAWN


class Stored(Struct, frozen=True, kw_only=True):
    """One resource of one report, as one destination should hold it."""

    number: int
    body: Json
    digest: str
    sent: str | None = None  # the digest that the destination confirmed
    subject: str | None = None  # the destination's patient, from the first attempt on

    @property
    def live(self) -> bool:
        """A Device belongs to no report: it is created when something refers to it, and never withdrawn."""
        return bool(self.body["resourceType"] != "Device" and self.body["status"] != WITHDRAWN)


def changes(stored: Sequence[Stored], wanted: Sequence[Json]) -> list[Json]:
    """What is new or different, and the withdrawal of what is no longer wanted.

    An Observation that newer software or mappings would write the same is left as it is, with the Device that made it.
    """
    before = {each.body["id"]: each.body for each in stored}
    kept = {body["id"] for body in wanted}
    gone = [each.body | {"status": WITHDRAWN} for each in stored if each.live and each.body["id"] not in kept]
    changed = [body for body in wanted if _content(before.get(body["id"], {})) != _content(body)]
    needs_device = any("device" in body for body in changed)
    return [body for body in changed if needs_device or body["resourceType"] != "Device"] + gone


def _content(body: Json) -> Json:
    return body | {"device": None}


def withdrawals_due(stored: Sequence[Stored]) -> list[Stored]:
    """What was never attempted needs no withdrawal."""
    return [each for each in stored if not each.live and each.subject and each.sent != each.digest]


def writes_due(stored: Sequence[Stored]) -> list[Stored]:
    return [each for each in stored if each.live and each.sent != each.digest]


def has_moved(stored: Sequence[Stored], subject: str) -> bool:
    """True if the destination now knows the report's patient as someone else than it was written for."""
    return any(each.live and each.subject not in (None, subject) for each in stored)
