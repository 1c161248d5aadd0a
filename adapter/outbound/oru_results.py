"""Observations as the lines of an ORU, one for each OBX segment."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from adapter.inbound.er7 import escaped
from adapter.inbound.selection import APPLICATION
from adapter.outbound.oru_text import fitted, formatted
from adapter.outbound.states import state_of
from adapter.settings.destination import OruDestination
from fhir_profiles import urls
from fhir_profiles.elements import Json, coded_as
from mappings.systems import OWN, RADLEX, SNOMED

OWN_SYSTEM = f"99{APPLICATION}"

_SYSTEMS = {SNOMED: "SCT", RADLEX: "RadLex", urls.LOINC: "LN"}
_SITE = coded_as(SNOMED, "363698007", "Finding site") | {"text": "Finding site"}
_ACCESSION = f"accession^Accession number of the source report^{OWN_SYSTEM}"


class Line(Struct, frozen=True, kw_only=True):
    """Its fields are escaped."""

    kind: str
    code: str
    sub_id: str
    value: str
    status: str
    units: str = ""
    note: str = ""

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
    return found + [
        Line(kind="ST", code=_ACCESSION, sub_id=str(number), value=fitted(value, 199), status=found[0].status)
        for number, value in enumerate(accessions, 1)
    ]


def _finding(observation: Json, device: Json, to: OruDestination) -> Iterator[Line]:
    """The finding, then its details under the same OBX-4. Sizes share a code, so they are numbered."""
    sub_id, status = observation["id"].replace("-", "")[-16:], getattr(to.statuses, state_of(observation))
    software = ", ".join(f"{each['type']['text']} {each['value']}" for each in device["version"])
    note = formatted([*(each["text"] for each in observation.get("note", ())), f"Read by radobs: {software}"])
    certainty = observation.get("valueCodeableConcept")
    kind, value = ("CE", _coded(certainty, to)) if certainty else ("ST", "See the results with this sub-id")
    yield Line(kind=kind, code=_coded(observation["code"], to), sub_id=sub_id, value=value, status=status, note=note)
    details = [{"code": _SITE, "valueCodeableConcept": observation["bodySite"]}] if "bodySite" in observation else []
    sizes = 0
    for detail in (*details, *observation.get("component", ())):
        code = _coded(detail["code"], to)
        if size := detail.get("valueQuantity"):
            sizes += 1
            number, units = f"{size['value']:f}".rstrip("0").rstrip("."), f"{size['code']}^{size['unit']}^UCUM"
            yield Line(kind="NM", code=code, sub_id=f"{sub_id}.{sizes}", value=number, units=units, status=status)
        else:
            value = _coded(detail["valueCodeableConcept"], to)
            yield Line(kind="CE", code=code, sub_id=sub_id, value=value, status=status)


def _coded(concept: Json, to: OruDestination) -> str:
    """A CE has room for two codes. The second is radobs's own, by which an echo is known whatever its MSH says."""
    codes = {each["system"]: each["code"] for each in concept.get("coding", ())}
    names = _SYSTEMS | to.coding_systems
    system = next((each for each in (*to.coding_systems, *codes) if each in codes and each in names), None)
    own, text = escaped(codes.get(OWN, "")), fitted(concept.get("text", ""), to.text_length)
    if system is None:
        return f"{own or 'unmapped'}^{text}^{OWN_SYSTEM}"
    return f"{escaped(codes[system])}^{text}^{names[system]}" + (f"^{own}^^{OWN_SYSTEM}" if own else "")
