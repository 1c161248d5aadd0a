"""What a plan would do to a report's Observations."""

from collections.abc import Iterator, Mapping, Sequence

from adapter.archive.job import Effect
from adapter.plan import Plan
from adapter.reconcile import Stored, changes
from fhir_profiles.elements import Json
from fhir_profiles.transaction import WITHDRAWN


def effects(stored: Mapping[str, Sequence[Stored]], planned: Plan) -> tuple[Effect, ...]:
    """Each Observation counts once, however many destinations hold it."""
    found: dict[str, Effect] = {}
    for destination in sorted({*stored, *planned.resources}):
        before = stored.get(destination, ())
        live = {each.body["id"]: each.body for each in before if each.live}
        for body in changes(before, planned.wanted(destination, before)):
            if body["resourceType"] == "Observation" and (body["id"] in live or body["id"] not in found):
                found[body["id"]] = _effect(live.get(body["id"]), body)
    return tuple(found.values())


def _effect(old: Json | None, new: Json) -> Effect:
    if old is None or new["status"] == WITHDRAWN:
        return Effect(action="withdrawn" if old else "added", finding=new["code"]["text"])
    before, after = dict(_statements(old)), dict(_statements(new))
    differing = (name for name in before | after if before.get(name) != after.get(name))
    detail = "; ".join(f"{name}: {before.get(name, 'none')} → {after.get(name, 'none')}" for name in differing)
    return Effect(action="changed", finding=old["code"]["text"], detail=detail or "its codes, evidence or confidence")


def _statements(observation: Json) -> Iterator[tuple[str, str]]:
    for name, element in (("finding", "code"), ("site", "bodySite"), ("value", "valueCodeableConcept")):
        if element in observation:
            yield name, _words(observation[element])
    for part in observation.get("component", ()):
        size = part.get("valueQuantity")
        yield _words(part["code"]), f"{size['value']:g} mm" if size else _words(part.get("valueCodeableConcept", {}))


def _words(concept: Json) -> str:
    return str(concept.get("text") or next((each.get("display") for each in concept.get("coding", ())), ""))
