"""The rules that give codes, as a FHIR R4 ConceptMap from the project's own code system."""

from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Struct

from mappings.coder import load, own_code
from mappings.overlay import MappingError, Rule
from mappings.sheets import clean
from mappings.systems import BASE, OWN

_ACTIONS = {"equivalent": "code", "equal": "code", "unmatched": "remove"}


class _Target(Struct, kw_only=True, omit_defaults=True):
    code: str = ""
    display: str = ""
    equivalence: str
    comment: str = ""


class _Element(Struct, kw_only=True):
    code: str
    display: str = ""
    target: list[_Target]


class _Group(Struct, kw_only=True):
    source: str
    target: str
    element: list[_Element]


class _ConceptMap(Struct, kw_only=True, omit_defaults=True, rename="camel"):
    resource_type: str
    url: str = ""
    name: str = ""
    status: str = ""
    group: list[_Group] = []


def write(rules: Iterable[Rule]) -> bytes:
    """Phrases, suppressions, negatives and urgency have no place in it."""
    groups: dict[str, list[_Element]] = {}
    for rule in (rule for rule in rules if rule.system):
        equivalence = "equivalent" if rule.code else "unmatched"
        target = _Target(code=rule.code, display=rule.display, equivalence=equivalence, comment=rule.note)
        element = _Element(
            code=own_code(rule.kind, rule.key), display=load().displays[rule.kind][rule.key], target=[target]
        )
        groups.setdefault(rule.system, []).append(element)
    resource = _ConceptMap(
        resource_type="ConceptMap",
        url=f"{BASE}/ConceptMap/site",
        name="RadobsSiteMappings",
        status="active",
        group=[_Group(source=OWN, target=system, element=elements) for system, elements in groups.items()],
    )
    return msgspec.json.format(msgspec.json.encode(resource)) + b"\n"


def read(data: bytes, name: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each target as the place and cells of a row."""
    keys = {own_code(kind, key): {"kind": kind, "key": key} for kind, each in load().displays.items() for key in each}
    for index, group in enumerate(_decoded(data, name).group, 1):
        if group.source != OWN:
            raise MappingError(f"{name}, group {index}: its source must be {OWN}")
        for number, element in enumerate(group.element, 1):
            place = f"{name}, group {index}, element {number}"
            for target in element.target:
                if target.equivalence not in _ACTIONS:
                    raise MappingError(f"{place}: only an equivalent code can be written, not {target.equivalence!r}")
                cells = {"action": _ACTIONS[target.equivalence], "key": element.code, "system": group.target}
                cells |= {"code": target.code, "display": target.display, "note": target.comment}
                yield place, {column: clean(cell) for column, cell in cells.items()} | keys.get(element.code, {})


def _decoded(data: bytes, name: str) -> _ConceptMap:
    try:
        resource = msgspec.json.decode(data.decode("utf-8-sig"), type=_ConceptMap)
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise MappingError(f"{name}: it is not a FHIR R4 ConceptMap in UTF-8 JSON: {error}") from error
    if resource.resource_type != "ConceptMap":
        raise MappingError(f"{name}: it is a {resource.resource_type}, not a ConceptMap")
    return resource
