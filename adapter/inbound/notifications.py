"""What a body says of DiagnosticReports: it holds some, names some, or tells of their deletion."""

from typing import Literal

from msgspec import Struct, json

from adapter.inbound.fhir_elements import Element, Reference, Times, address, parsed
from fhir_profiles.elements import Json

REPORT = "DiagnosticReport"

_NOTIFYING = ("history", "subscription-notification")


class _Request(Element, frozen=True):
    method: str = ""
    url: str = ""


class Entry(Element, frozen=True):
    full_url: str = ""
    resource: Json = {}  # noqa: RUF012 (msgspec copies it)
    request: _Request = _Request()
    response: Times = Times()


class _Bundle(Element, frozen=True):
    type: str = ""
    timestamp: str = ""
    entry: tuple[Entry, ...] = ()


class _Parameter(Element, frozen=True):
    name: str = ""
    value_code: str = ""
    value_reference: Reference = Reference()
    part: tuple["_Parameter", ...] = ()


class _Event(Element, frozen=True):
    focus: Reference = Reference()


class _Status(Element, frozen=True):
    """SubscriptionStatus, or the Parameters that stand for it in R4."""

    type: str = ""
    notification_event: tuple[_Event, ...] = ()
    parameter: tuple[_Parameter, ...] = ()

    @property
    def kind(self) -> str:
        return self.type or next((each.value_code for each in self.parameter if each.name == "type"), "")

    @property
    def focuses(self) -> list[str]:
        parts = [part.value_reference for each in self.parameter for part in each.part if part.name == "focus"]
        return [each.reference for each in (*parts, *(e.focus for e in self.notification_event)) if each.reference]


class Change(Struct, frozen=True, kw_only=True):
    kind: Literal["held", "named", "deleted"]
    id: str = ""
    server: str | None = None  # if the Bundle says whose it is
    resource: Json = {}
    time: str = ""


class Notice(Struct, frozen=True, kw_only=True):
    changes: tuple[Change, ...] = ()
    entries: tuple[Entry, ...] = ()
    signal: str | None = None  # the kind of a notification that is about no resource, such as `heartbeat`


def notice(body: Json) -> Notice:
    if body.get("resourceType") != "Bundle":
        return Notice(changes=(Change(kind="held", resource=body),) if body.get("resourceType") == REPORT else ())
    bundle = parsed(body, _Bundle)
    status = _status(bundle)
    if status and not status.focuses and len(bundle.entry) == 1:
        return Notice(signal=status.kind)
    changes = [change for entry in bundle.entry if (change := _change(entry, bundle))]
    told = {change.id for change in changes}
    focuses = [found.id for each in (status.focuses if status else ()) if (found := address(each, REPORT))]
    changes += [Change(kind="named", id=each) for each in dict.fromkeys(focuses) if each not in told]
    return Notice(changes=tuple(changes), entries=bundle.entry)


def as_message(method: Literal["PUT", "DELETE"], resource_id: str, time: str) -> bytes:
    """For the inbox, what a request said with no body."""
    entry = {"request": {"method": method, "url": f"{REPORT}/{resource_id}"}}
    return json.encode({"resourceType": "Bundle", "type": "history", "timestamp": time, "entry": [entry]})


def _status(bundle: _Bundle) -> _Status | None:
    """HAPI sends a topic's notification as a transaction, so the Bundle's type does not tell."""
    first = bundle.entry[0].resource if bundle.entry else {}
    status = parsed(first, _Status) if first.get("resourceType") in ("SubscriptionStatus", "Parameters") else None
    return status if status and status.kind else None


def _change(entry: Entry, bundle: _Bundle) -> Change | None:
    at = address(entry.full_url, REPORT) or address(entry.request.url, REPORT)
    if at and entry.request.method == "DELETE":
        return Change(kind="deleted", id=at.id, server=at.server, time=entry.response.last_modified or bundle.timestamp)
    if entry.resource.get("resourceType") == REPORT:
        resource_id = str(entry.resource.get("id", ""))
        return Change(kind="held", id=resource_id, server=at.server if at else None, resource=entry.resource)
    return Change(kind="named", id=at.id) if at and not entry.resource and bundle.type in _NOTIFYING else None
