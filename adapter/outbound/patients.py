"""Finding the one patient that a report belongs to on a FHIR server."""

from collections.abc import Sequence

from adapter.errors import NotYetError
from adapter.fhir_client import FhirClient
from adapter.report import Patient
from fhir_profiles.elements import Identifier, Json

_MOST_MERGES = 10


def resolve(patient: Patient, server: FhirClient) -> str:
    """A reference to the patient. Every name that the server knows must lead to the same one."""
    candidates = _search(patient.matchable, server) if patient.matchable else []
    if patient.resource_id and patient.server == server.url:
        candidates.append(server.get(f"Patient/{patient.resource_id}"))
    elif not patient.matchable:
        raise NotYetError("the subject is a Patient of another server, and has no identifier to match here")
    survivors = sorted({f"Patient/{_survivor(candidate, server)['id']}" for candidate in candidates})
    if len(survivors) == 1:
        return survivors[0]
    names = " or ".join(identifier.token for identifier in patient.matchable)
    if not survivors:
        raise NotYetError(f"no patient has the identifier {names}")
    raise NotYetError(f"several patients match {names}: {', '.join(survivors)}")


def _search(identifiers: Sequence[Identifier], server: FhirClient) -> list[Json]:
    bundle = server.get("Patient", identifier=",".join(identifier.token for identifier in identifiers))
    if any(link.get("relation") == "next" for link in bundle.get("link", ())):
        raise NotYetError("the search for the patient's identifier returned more than a page of patients")
    # Some servers ignore a parameter, or match it loosely, so the answer is checked.
    wanted = {(identifier.system, identifier.value) for identifier in identifiers}
    return [
        found
        for found in (entry.get("resource", {}) for entry in bundle.get("entry", ()))
        if found.get("resourceType") == "Patient"
        and any((each.get("system"), each.get("value")) in wanted for each in found.get("identifier", ()))
    ]


def _survivor(patient: Json, server: FhirClient) -> Json:
    for _ in range(_MOST_MERGES):
        links = [link["other"] for link in patient.get("link", ()) if link.get("type") == "replaced-by"]
        if not links:
            return patient
        targets = {link.get("reference", "").removeprefix(f"{server.url}/").split("/_history")[0] for link in links}
        target = targets.pop()
        if targets or not target.startswith("Patient/"):
            raise NotYetError(f"Patient/{patient['id']} was merged, but not into one patient of this server")
        patient = server.get(target)
    raise NotYetError(f"the merges of Patient/{patient['id']} do not end")
