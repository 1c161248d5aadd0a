"""Who and what an HL7 message is about: the patient's identifiers and the report's aliases."""

import json
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from adapter.errors import UnreadableError
from adapter.inbound.er7 import Segment
from adapter.inbound.orders import Order, address
from adapter.report import Alias, Patient
from adapter.settings import Feed
from fhir_profiles.elements import Identifier

MAX_IDENTIFIERS = 100

_SCHEMES = {"ISO": "urn:oid:", "UUID": "urn:uuid:", "URI": ""}


class Names(Struct, frozen=True, kw_only=True):
    aliases: tuple[Alias, ...]
    identifier: Identifier | None
    accessions: tuple[Identifier, ...]
    document: str | None
    parent: str | None


class _Number(Struct, frozen=True, kw_only=True):
    identifier: Identifier
    issuers: tuple[str, ...]


def patient_of(pid: Segment, feed: Feed) -> Patient:
    if len(pid.repetitions(3)) > MAX_IDENTIFIERS:
        raise UnreadableError(f"PID-3 has more than {MAX_IDENTIFIERS} identifiers")
    identifiers = [
        _identifier(value, [pid.part(each, 4, part) for part in (1, 2, 3)], feed)
        for each in pid.repetitions(3)
        if (value := pid.part(each)) and (not feed.patient_id_types or pid.part(each, 5) in feed.patient_id_types)
    ]
    if len(bare := [each for each in identifiers if not each.assigner]) == 1 and feed.patient_system:
        identifiers[identifiers.index(bare[0])] = replace(bare[0], system=feed.patient_system)
    return Patient(identifiers=tuple(identifiers))


def names_of(order: Order, feed: Feed) -> Names:
    is_document = order.event is not None
    fillers = ("OBR-3", "ORC-3", "TXA-15") if is_document else ("OBR-3", "ORC-3")
    filler = next(filter(None, (_number(order, name, feed) for name in fillers)), None)
    accession = filler if feed.accession_field == "OBR-3" else _number(order, feed.accession_field, feed)
    if accession and feed.accession_system:
        named = replace(accession.identifier, system=feed.accession_system)
        accession = _Number(identifier=named, issuers=(*accession.issuers, feed.accession_system))
    document, parent = (_document_id(order, field, feed) if is_document else None for field in (12, 13))
    aliases = _aliases("filler", filler) + _aliases("accession", accession)
    aliases += _aliases("document", document) + _aliases("document", parent)
    first = accession or filler or document
    return Names(
        aliases=tuple(dict.fromkeys(aliases)),
        identifier=first.identifier if first else None,
        accessions=(accession.identifier,) if accession else (),
        document=document.identifier.value if document else None,
        parent=parent.identifier.value if parent and parent != document else None,
    )


def _aliases(kind: Literal["accession", "filler", "document"], number: _Number | None) -> list[Alias]:
    return [Alias(kind=kind, issuer=each, value=number.identifier.value) for each in number.issuers] if number else []


def _document_id(order: Order, field: int, feed: Feed) -> _Number | None:
    """Some senders give it as the universal id alone."""
    return _number(order, f"TXA-{field}", feed) or _number(order, f"TXA-{field}.3", feed)


def _number(order: Order, name: str, feed: Feed) -> _Number | None:
    """The number and its issuer's names. The sender's own stays among them, so a later mapping splits no report."""
    if not order.value(name):
        return None
    (segment, field, component), msh = address(name), order["MSH"]
    facility = [msh.get(4, part) for part in (1, 2, 3)]
    own = [order[segment].get(field, part) if component == 1 else "" for part in (2, 3, 4)]
    number = _identifier(order.value(name), own if any(own) else facility, feed)
    as_sent = json.dumps([facility[0] or facility[1] or msh.get(3), facility[1], *own[:2]])
    return _Number(identifier=number, issuers=(as_sent, number.system) if number.system else (as_sent,))


def _identifier(value: str, authority: list[str], feed: Feed) -> Identifier:
    namespace, universal, kind = authority
    implied = _SCHEMES[kind] + universal if universal and kind in _SCHEMES else None
    system = feed.authorities.get(universal) if universal else None
    if not system and not implied:
        system = feed.authorities.get(namespace)
    return Identifier(system=system or implied, value=value, assigner=namespace or universal or None)
