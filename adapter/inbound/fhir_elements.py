"""The elements that radobs reads, as DSTU2 to R5 have them. Others are not looked at, so no version's rules apply."""

import re
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from adapter.errors import UnreadableError
from adapter.inbound import fhir_xml
from fhir_profiles import elements
from fhir_profiles.elements import Json

_LITERAL = re.compile(r"(?:(https?://.+)/|/)?([A-Z][A-Za-z]+)/(\w[\w.-]{0,63})(?:/_history/[\w.-]+)?", re.ASCII)


class Element(Struct, frozen=True, kw_only=True, rename="camel"):
    pass


_Read = TypeVar("_Read", bound=Element)


class Coding(Element, frozen=True):
    system: str = ""
    code: str = ""
    display: str = ""


class Concept(Element, frozen=True):
    coding: tuple[Coding, ...] = ()
    text: str = ""

    @property
    def name(self) -> str:
        return self.text or next((coding.display for coding in self.coding if coding.display), "")


class Named(Element, frozen=True):
    display: str = ""


class Identifier(Element, frozen=True):
    system: str = ""
    value: str = ""
    type: Concept = Concept()
    assigner: Named = Named()

    def plain(self) -> elements.Identifier:
        return elements.Identifier(system=self.system or None, value=self.value)


class Reference(Element, frozen=True):
    reference: str = ""
    type: str = "Patient"
    identifier: Identifier = Identifier()


class Attachment(Element, frozen=True):
    """Or a Binary, whose data was `content` before R4."""

    content_type: str = ""
    data: str = ""
    content: str = ""
    url: str = ""


class Times(Element, frozen=True):
    start: str = ""
    last_updated: str = ""
    last_modified: str = ""


class Narrative(Element, frozen=True):
    div: str = ""


class Resource(Element, frozen=True):
    resource_type: str = ""
    id: str = ""
    meta: Times = Times()


class Identified(Resource, frozen=True):
    identifier: tuple[Identifier, ...] = ()


class Event(Identified, frozen=True):
    status: str = ""
    code: Concept = Concept()
    subject: Reference = Reference()


class Observation(Event, frozen=True):
    value_string: str = ""


class DiagnosticReport(Event, frozen=True):
    text: Narrative = Narrative()
    contained: tuple[Json, ...] = ()
    based_on: tuple[Reference, ...] = ()
    category: tuple[Concept, ...] | Concept = ()
    effective_date_time: str = ""
    effective_period: Times = Times()
    issued: str = ""
    specimen: tuple[Reference, ...] = ()
    result: tuple[Reference, ...] = ()
    conclusion: str = ""
    presented_form: tuple[Attachment, ...] = ()

    @property
    def categories(self) -> tuple[Concept, ...]:
        return self.category if isinstance(self.category, tuple) else (self.category,)


class Address(Struct, frozen=True, kw_only=True):
    server: str | None
    type: str
    id: str


def address(reference: str, kind: str | None = None) -> Address | None:
    """Of a literal reference, if it is to that kind of resource."""
    found = _LITERAL.fullmatch(reference[:2000])
    return Address(server=found[1], type=found[2], id=found[3]) if found and kind in (None, found[2]) else None


def decode(raw: bytes) -> Json:
    """JSON or XML."""
    if fhir_xml.is_fhir(raw):
        return fhir_xml.resource(raw)
    try:
        return msgspec.json.decode(raw.decode("utf-8-sig"), type=dict[str, Any])
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise UnreadableError(f"it is not a JSON object, nor FHIR XML: {error}") from error


def parsed(content: Json, kind: type[_Read]) -> _Read:
    try:
        try:
            return msgspec.convert(content, kind)
        except msgspec.ValidationError:
            return msgspec.convert(_without_nulls(content), kind)
    except (msgspec.ValidationError, RecursionError) as error:
        raise UnreadableError(f"the {str(content.get('resourceType'))[:40]} is malformed: {error}") from error


def _without_nulls(value: object) -> object:
    """FHIR forbids them, but serialisers of other languages write them."""
    if isinstance(value, dict):
        return {name: _without_nulls(each) for name, each in value.items() if each is not None}
    return [_without_nulls(each) for each in value if each is not None] if isinstance(value, list) else value
