"""What a FHIR server holds, in a form that two runs can be compared in."""

import base64
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from benchmarks.faults.traffic import Message, report_of
from fhir_profiles.elements import Json
from fhir_profiles.transaction import WITHDRAWN
from tests.adapter.peers import Ehr

Record = dict[str, Json]  # by address

_KINDS = ("Observation", "DocumentReference", "Device", "Provenance")
_RANDOM = ("id", "versionId", "lastUpdated")
_PORT = re.compile(r"(?<=127\.0\.0\.1):\d+")  # in the address of a report that came by the hook


def record(ehr: Ehr) -> Record:
    return {f"{kind}/{each['id']}": each for kind in _KINDS for each in ehr.search(kind, _count=1000)}


def live(held: Record, *kinds: str) -> list[Json]:
    return [each for each in held.values() if each["resourceType"] in kinds and each["status"] != WITHDRAWN]


def differences(held: Record, undisturbed: Record, messages: Sequence[Message]) -> list[str]:
    """Withdrawn resources are not compared, as a version that is superseded while it waits is never sent."""
    found, wanted = _contents(held), _contents(undisturbed)
    lost = [f"lost: {each}" for each in (wanted - found).elements()]
    extra = [f"{'doubled' if each in wanted else 'not wanted'}: {each}" for each in (found - wanted).elements()]
    return [*lost, *extra, *_shared_identifiers(held), *_misplaced(held, messages), *_untraceable(held)]


def _contents(held: Record) -> Counter[str]:
    standing = live(held, "Observation", "DocumentReference")
    return Counter(
        f"{_name(each, held)} {_PORT.sub('', json.dumps(_content(each, held), sort_keys=True))}" for each in standing
    )


def _name(resource: Json, held: Record) -> str:
    return f"{resource['resourceType']} of report {_report(resource, held)} on {resource['subject']['reference']}"


def _content(element: Any, held: Record) -> Any:
    """Without the ids, and with what each reference leads to in its place."""
    if isinstance(element, list):
        return [_content(each, held) for each in element]
    if not isinstance(element, dict):
        return element
    element = held.get(element.get("reference"), element)
    dropped = (*_RANDOM, "identifier") if "resourceType" in element else _RANDOM
    return {name: _content(each, held) for name, each in element.items() if name not in dropped}


def _shared_identifiers(held: Record) -> Iterator[str]:
    names = Counter(
        (each["resourceType"], each["identifier"][0]["value"]) for each in held.values() if "identifier" in each
    )
    return (f"doubled: {name}" for name, times in names.items() if times > 1)


def _misplaced(held: Record, messages: Sequence[Message]) -> Iterator[str]:
    """This is judged by the messages alone, so it holds the undisturbed run to account too."""
    last = {each.report: each for each in messages}
    wanted = {(each.report, f"Patient/{each.patient}") for each in last.values() if each.event != "cancellation"}
    found = {(_report(each, held), each["subject"]["reference"]) for each in live(held, "Observation")}
    yield from (f"wrong patient, or cancelled: report {report} on {patient}" for report, patient in found - wanted)
    yield from (f"lost: report {report} of {patient}" for report, patient in wanted - found)


def _report(resource: Json, held: Record) -> int:
    document = held[resource["derivedFrom"][0]["reference"]] if "derivedFrom" in resource else resource
    return report_of(base64.b64decode(document["content"][0]["attachment"]["data"]).decode())


def _untraceable(held: Record) -> Iterator[str]:
    targets = {target["reference"] for each in held.values() for target in each.get("target", ())}
    addresses = (f"Observation/{each['id']}" for each in live(held, "Observation"))
    return (f"no Provenance: {address}" for address in addresses if address not in targets)
