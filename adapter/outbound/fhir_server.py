"""A FHIR server as a destination."""

import re
import uuid
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from adapter.errors import NotYetError, RefusedError, UnavailableError
from adapter.fhir_client import FhirClient
from adapter.fhir_client.answers import failure
from adapter.settings.destination import WRITTEN, Destination
from fhir_profiles import urls
from fhir_profiles.elements import Json

_ECHO = {"Prefer": "return=representation"}
_LOCATION = re.compile(r"(?:^|/)([A-Z][A-Za-z]+/[A-Za-z0-9.-]+)(?:/_history/.*)?$")
_SMALLER = 'if the server limits or refuses transactions, set `max_entries`, or `writes = "single"`'


class FhirServer(FhirClient):
    def __init__(self, destination: Destination) -> None:
        super().__init__(destination)
        self.settings = destination
        self._checked = False

    def check_identities(self) -> None:
        """Once, before the first write: that a write will reach the resource that it means."""
        if not self._checked:
            (self._check_conditions if self.settings.ids == "server" else self._check_own_ids)()
        self._checked = True

    def _check_conditions(self) -> None:
        for kind in WRITTEN[:-1]:
            if self._sample(kind, str(uuid.uuid4())):
                raise UnavailableError(f'the server ignores `identifier` in a search of {kind}: set `ids = "own"`')

    def _check_own_ids(self) -> None:
        with suppress(RefusedError):  # a server that cannot search by identifier took no conditional writes
            for each in self._sample("Observation", ""):
                if _has(each, {"system": urls.RESOURCE_IDS}) and not _has(each, {"value": each.get("id")}):
                    raise UnavailableError('the server holds findings under its own ids: set `ids = "server"` again')

    def _sample(self, kind: str, value: str) -> list[Json]:
        entries = self.get(kind, identifier=f"{urls.RESOURCE_IDS}|{value}", _count="1").get("entry", ())
        return [each for entry in entries if (each := entry.get("resource", {})).get("resourceType") == kind]

    def transact(self, bundle: Json) -> None:
        """A server that treats a transaction as a batch answers 200 even when entries fail."""
        try:
            entries = self.resource("POST", "", bundle, _ECHO).get("entry", [])
        except RefusedError as error:
            if error.status == 412:  # several matches
                raise
            raise RefusedError(f"{error} ({_SMALLER})", status=error.status) from error
        if len(entries) != len(bundle["entry"]):
            raise NotYetError(f"the server answered {len(entries)} of the {len(bundle['entry'])} entries")
        for sent, entry in zip(bundle["entry"], entries, strict=True):
            response = entry.get("response", {})
            code = str(response.get("status"))[:3]
            if not code.startswith("2"):
                raise failure(int(code) if code.isdigit() else 500, response.get("outcome", {}))
            _check_identity(sent, entry.get("resource", {}))

    def write_singly(self, bundle: Json, addresses: dict[str, str]) -> None:
        """Each entry as a request. `addresses` gains where the server keeps each, and spares writing one twice."""
        for entry in bundle["entry"]:
            if entry["fullUrl"] not in addresses:
                addresses[entry["fullUrl"]] = self._write(entry, linked(entry["resource"], addresses))

    def _write(self, entry: Json, resource: Json) -> str:
        request, kind = entry["request"], resource["resourceType"]
        condition = {"If-None-Exist": request["ifNoneExist"]} if "ifNoneExist" in request else {}
        answer = self.request(request["method"], request["url"], resource, _ECHO | condition)
        written = answer.body
        _check_identity(entry, written)
        if "id" in resource or (written.get("resourceType") == kind and "id" in written):
            return f"{kind}/{resource.get('id') or written['id']}"
        location = _LOCATION.search(answer.headers.get("location") or answer.headers.get("content-location", ""))
        return location[1] if location else self._find(resource)

    def _find(self, resource: Json) -> str:
        kind, own = resource["resourceType"], resource["identifier"][0]
        page = self.get(kind, identifier=f"{own['system']}|{own['value']}")
        found = [each for entry in page.get("entry", ()) if _has(each := entry.get("resource", {}), own)]
        if len(found) != 1:
            raise NotYetError(f"the server did not say where it put a {kind}, and a search finds {len(found)}")
        return f"{kind}/{found[0]['id']}"


def linked(element: Any, addresses: Mapping[str, str]) -> Any:
    """With references to entries of a Bundle replaced by addresses."""
    if isinstance(element, list):
        return [linked(each, addresses) for each in element]
    if isinstance(element, dict):
        return {
            name: addresses.get(each, each) if name == "reference" else linked(each, addresses)
            for name, each in element.items()
        }
    return element


def _check_identity(entry: Json, returned: Json) -> None:
    sent = entry.get("resource", {})
    echoed = "identifier" in sent and returned.get("resourceType") == sent["resourceType"]
    if echoed and not _has(returned, sent["identifier"][0]):
        raise RefusedError(f"the server ignored the condition, and matched {sent['resourceType']}/{returned.get('id')}")


def _has(resource: Json, own: Json) -> bool:
    return any(own.items() <= each.items() for each in resource.get("identifier", ()))
