"""Resources as a transaction Bundle that can be sent any number of times without making a duplicate."""

from collections.abc import Container, Iterable, Sequence
from urllib.parse import quote

from fhir_profiles import urls
from fhir_profiles.elements import Json, filled
from fhir_profiles.origin import provenance

WITHDRAWN = "entered-in-error"

_BY_IDENTIFIER = "identifier=" + quote(f"{urls.RESOURCE_IDS}|", safe="")


def transaction(changed: Sequence[Json], known: Iterable[Json], recorded: str) -> Json:
    """Writes `changed`. What they refer to is taken from `known`, and created only if the server lacks it."""
    known, written = list(known), {_address(resource) for resource in changed}
    foci = {
        focus["reference"] for each in changed if each.get("status") != WITHDRAWN for focus in each.get("focus", ())
    }
    findings = [each for each in known if _address(each) in foci - written and each["status"] != WITHDRAWN]
    missing = {reference for resource in (*changed, *findings) for reference in _references(resource)} - written
    present = written | {_address(each) for each in findings}
    entries = [_create(resource) for resource in known if _address(resource) in missing]
    # What is referred to comes first, as the entries may be written one at a time.
    entries += [_update(each) for each in changed if "focus" not in each]
    entries += [_create(each) for each in findings]
    entries += [_update(_focused(each, present)) for each in changed if "focus" in each]
    asserted = [each for each in changed if each["resourceType"] == "Observation" and each["status"] != WITHDRAWN]
    if asserted:
        entries.append(_record(provenance(asserted, recorded)))
    return filled(resourceType="Bundle", type="transaction", entry=entries)


def addressed_to(resource: Json, subject: str | None) -> Json:
    """The resource with a reference that the server can follow in place of its logical subject."""
    return resource | {"subject": {"reference": subject}} if subject and "subject" in resource else resource


def _address(resource: Json) -> str:
    return f"{resource['resourceType']}/{resource['id']}"


def _references(resource: Json) -> list[str]:
    if resource["resourceType"] != "Observation":
        return []
    return [each["reference"] for each in (resource["device"], *resource["derivedFrom"])]


def _focused(resource: Json, present: Container[str]) -> Json:
    """A finding that is not in the Bundle is named by its identifier alone."""
    foci = [
        _in_bundle(each) if each["reference"] in present else {"identifier": each["identifier"]}
        for each in resource["focus"]
    ]
    return resource | {"focus": foci}


def _create(resource: Json) -> Json:
    condition = _BY_IDENTIFIER + resource["id"]
    return _entry(resource, {"method": "POST", "url": resource["resourceType"], "ifNoneExist": condition})


def _update(resource: Json) -> Json:
    return _entry(resource, {"method": "PUT", "url": f"{resource['resourceType']}?{_BY_IDENTIFIER}{resource['id']}"})


def _entry(resource: Json, request: Json) -> Json:
    body = {name: value for name, value in resource.items() if name != "id"}  # the server assigns its own
    if resource["resourceType"] == "Observation":
        body |= {"device": _in_bundle(body["device"]), "derivedFrom": [_in_bundle(d) for d in body["derivedFrom"]]}
    return {"fullUrl": f"urn:uuid:{resource['id']}", "resource": body, "request": request}


def _record(record: Json) -> Json:
    """A Provenance has no identifier to be conditional on, so its id is ours."""
    body = record | {
        "target": [_in_bundle(target) for target in record["target"]],
        "agent": [agent | {"who": _in_bundle(agent["who"])} for agent in record["agent"]],
        "entity": [entity | {"what": _in_bundle(entity["what"])} for entity in record["entity"]],
    }
    request = {"method": "PUT", "url": _address(record)}
    return {"fullUrl": f"urn:uuid:{record['id']}", "resource": body, "request": request}


def _in_bundle(reference: Json) -> Json:
    if "reference" not in reference:
        return reference
    return reference | {"reference": "urn:uuid:" + reference["reference"].partition("/")[2]}
