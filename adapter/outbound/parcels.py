"""A report's changes as transactions of the size and dialect that a FHIR destination takes."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from adapter.errors import RefusedError
from adapter.outbound.fhir_server import linked
from adapter.outbound.states import state_of
from adapter.reconcile import Stored
from adapter.settings.destination import WRITTEN, Destination
from fhir_profiles.elements import Json
from fhir_profiles.transaction import addressed_to, transaction


class Parcel(Struct, frozen=True, kw_only=True):
    """Complete in itself, so that one which is confirmed need not be sent again when a later one fails."""

    carries: Sequence[Stored]
    bundle: Json


def parcels(sending: Sequence[Stored], stored: Sequence[Stored], recorded: str, to: Destination) -> Iterator[Parcel]:
    if len({each.body["id"] for each in sending}) < len(sending):
        raise RefusedError("two resources have the same identifier, so one would overwrite the other")
    known = _bodies(sorted(stored, key=_rank))
    rest = sorted(sending, key=_rank)
    while rest:
        size = 1 if to.writes == "single" else min(len(rest), to.max_entries)
        while len((bundle := _bundle(rest[:size], known, recorded, to))["entry"]) > to.max_entries and size > 1:
            size -= 1
        if len(bundle["entry"]) > to.max_entries:  # a recommendation, with no room for its findings
            bundle = _bundle(rest[:1], [each for each in known if each["resourceType"] != "Observation"], recorded, to)
        yield Parcel(carries=rest[:size], bundle=bundle)
        rest = rest[size:]


def _bundle(sending: Sequence[Stored], known: Sequence[Json], recorded: str, to: Destination) -> Json:
    bundle = transaction(_bodies(sending), known, recorded)
    entries = [_in_dialect(each, to) for each in bundle["entry"]]
    if to.ids == "own":
        addresses = {each["fullUrl"]: each["request"]["url"] for each in entries}
        entries = [each | {"resource": linked(each["resource"], addresses)} for each in entries]
    return bundle | {"entry": [e for e in entries if to.provenance or e["resource"]["resourceType"] != "Provenance"]}


def _in_dialect(entry: Json, to: Destination) -> Json:
    resource, own_id = entry["resource"], entry["fullUrl"].removeprefix("urn:uuid:")
    if resource["resourceType"] == "Observation":
        resource = resource | {"status": getattr(to.statuses, state_of(resource))}
    if to.ids == "server":
        return entry | {"resource": resource}
    request = {"method": "PUT", "url": f"{resource['resourceType']}/{own_id}"}
    return entry | {"resource": resource | {"id": own_id}, "request": request}


def _bodies(group: Sequence[Stored]) -> list[Json]:
    return [addressed_to(each.body, each.subject) for each in group]


def _rank(each: Stored) -> tuple[int, bool]:
    return WRITTEN.index(each.body["resourceType"]), "focus" in each.body
