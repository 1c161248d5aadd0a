"""Observations as the lines of an ORU, one for each OBX segment."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct

from adapter.inbound.er7 import escaped
from adapter.inbound.selection import APPLICATION
from adapter.outbound.oru_text import fitted, formatted, timestamp
from adapter.outbound.states import state_of
from adapter.settings.destination import OruDestination
from fhir_profiles import urls
from fhir_profiles.elements import Json, coded_as
from mappings.systems import OWN, RADLEX, SNOMED

OWN_SYSTEM = f"99{APPLICATION}"

_SYSTEMS = {SNOMED: "SCT", RADLEX: "RadLex", urls.LOINC: "LN"}
_SITE = coded_as(SNOMED, "363698007", "Finding site") | {"text": "Finding site"}
_ACCESSION = f"accession^Accession number of the source report^{OWN_SYSTEM}"
_FOR = f"focus^Sub-id of the finding that it is for^{OWN_SYSTEM}"
_LONGEST_STRING = 199


class Line(Struct, frozen=True, kw_only=True):
    """Its fields are escaped."""

    kind: str
    code: str
    sub_id: str
    value: str
    status: str
    units: str = ""
    note: str = ""
    flag: str = ""

    @property
    def key(self) -> str:
        """What a receiver files it under."""
        return f"{self.code.partition('^')[0]}|{self.sub_id}"


def lines_of(resources: Sequence[Json], to: OruDestination) -> list[Line]:
    """Given the live resources of a report, with its Devices."""
    devices = {f"Device/{each['id']}": each for each in resources if each["resourceType"] == "Device"}
    observations = [each for each in resources if each["resourceType"] == "Observation"]
    found = [line for each in observations for line in _finding(each, devices[each["device"]["reference"]], to)]
    accessions = [order["identifier"]["value"] for each in observations[:1] for order in each.get("basedOn", ())]
    statuses = sorted((line.status for line in found), key=lambda status: status != to.statuses.machine_read)
    return found + [
        Line(kind="ST", code=_ACCESSION, sub_id=str(number), value=fitted(value, _LONGEST_STRING), status=statuses[0])
        for number, value in enumerate(accessions, 1)
    ]


def _finding(observation: Json, device: Json, to: OruDestination) -> Iterator[Line]:
    """The finding, score or recommendation, then its details under the same OBX-4."""
    sub_id, status = _sub_id(observation["id"]), getattr(to.statuses, state_of(observation))
    software = ", ".join(f"{each['type']['text']} {each['value']}" for each in device["version"])
    words = [each["text"] for each in observation.get("note", ())] or filter(None, [observation.get("valueString")])
    note = formatted([*words, f"Read by radobs: {software}"])
    flag = "~".join(each["coding"][0]["code"] for each in observation.get("interpretation", ()))
    kind, value, _ = next(_values(observation, to), ("ST", "See the results with this sub-id", ""))
    code = _coded(observation["code"], to)
    yield Line(kind=kind, code=code, sub_id=sub_id, value=value, status=status, note=note, flag=flag)
    numbers: Counter[str] = Counter()
    for code, kind, value, units in _details(observation, to):
        numbers[code] += 1
        shared = kind in ("NM", "DT") or code == _FOR  # these may share a code, so they are numbered
        place = f"{sub_id}.{numbers[code]}" if shared else sub_id
        yield Line(kind=kind, code=code, sub_id=place, value=value, units=units, status=status)


def _sub_id(own_id: str) -> str:
    return own_id.replace("-", "")[-16:]


def _details(observation: Json, to: OruDestination) -> Iterator[tuple[str, str, str, str]]:
    site = [{"code": _SITE, "valueCodeableConcept": observation["bodySite"]}] if "bodySite" in observation else []
    for detail in (*site, *observation.get("component", ())):
        yield from ((_coded(detail["code"], to), *value) for value in _values(detail, to))
    yield from ((_FOR, "ST", _sub_id(each["identifier"]["value"]), "") for each in observation.get("focus", ()))


def _values(element: Json, to: OruDestination) -> Iterator[tuple[str, str, str]]:
    """OBX-2, OBX-5 and OBX-6. A period gives its first and its last day."""
    if size := element.get("valueQuantity"):
        yield "NM", f"{size['value']:f}".rstrip("0").rstrip("."), f"{size['code']}^{size['unit']}^UCUM"
    elif period := element.get("valuePeriod"):
        yield from (("DT", timestamp(period[end]), "") for end in ("start", "end"))
    elif words := element.get("valueString"):
        yield "ST", fitted(words, _LONGEST_STRING), ""
    elif concept := element.get("valueCodeableConcept"):
        yield "CE", _coded(concept, to), ""


def _coded(concept: Json, to: OruDestination) -> str:
    """A CE has room for two codes. The second is radobs's own, by which an echo is known whatever its MSH says."""
    codes = {each["system"]: each["code"] for each in concept.get("coding", ())}
    names = _SYSTEMS | to.coding_systems
    system = next((each for each in (*to.coding_systems, *codes) if each in codes and each in names), None)
    own, text = escaped(codes.get(OWN, "")), fitted(concept.get("text", ""), to.text_length)
    if system is None:
        return f"{own or 'unmapped'}^{text}^{OWN_SYSTEM}"
    return f"{escaped(codes[system])}^{text}^{names[system]}" + (f"^{own}^^{OWN_SYSTEM}" if own else "")
