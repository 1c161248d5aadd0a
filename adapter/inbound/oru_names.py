"""Who and what an HL7 message is about: the patient's identifiers and the report's aliases."""

import json

from msgspec import Struct

from adapter.inbound.er7 import Segment
from adapter.report import Alias, Patient
from adapter.settings import Feed
from fhir_profiles.elements import Identifier

_SCHEMES = {"ISO": "urn:oid:", "UUID": "urn:uuid:", "URI": ""}


class Names(Struct, frozen=True, kw_only=True):
    aliases: tuple[Alias, ...]
    identifier: Identifier | None
    accessions: tuple[Identifier, ...]


def patient_of(pid: Segment | None, feed: Feed) -> Patient:
    if pid is None:
        return Patient()
    identifiers = [
        _identifier(value, [pid.part(each, 4, part) for part in (1, 2, 3)], feed)
        for each in pid.repetitions(3)
        if (value := pid.part(each))
    ]
    return Patient(identifiers=tuple(identifiers))


def names_of(obr: Segment, orc: Segment | None, msh: Segment, feed: Feed) -> Names:
    filler, filler_issuers = _order_number(obr if obr.get(3) or orc is None else orc, 3, msh, feed)
    field = int(feed.accession_field.removeprefix("OBR-"))
    accession, issuers = (filler, filler_issuers) if field == 3 else _order_number(obr, field, msh, feed)
    aliases = [
        *(Alias(kind="filler", issuer=issuer, value=filler.value) for issuer in filler_issuers if filler),
        *(Alias(kind="accession", issuer=issuer, value=accession.value) for issuer in issuers if accession),
    ]
    return Names(aliases=tuple(aliases), identifier=accession or filler, accessions=(accession,) if accession else ())


def _order_number(segment: Segment, field: int, msh: Segment, feed: Feed) -> tuple[Identifier | None, list[str]]:
    """The number and its issuer's names. The sender's own stays among them, so a later mapping splits no report."""
    if not segment.get(field):
        return None, []
    facility = [msh.get(4, part) for part in (1, 2, 3)]
    own = [segment.get(field, part) for part in (2, 3, 4)]
    number = _identifier(segment.get(field), own if any(own) else facility, feed)
    as_sent = json.dumps([facility[0] or facility[1] or msh.get(3), facility[1], *own[:2]])
    return number, [as_sent, number.system] if number.system else [as_sent]


def _identifier(value: str, authority: list[str], feed: Feed) -> Identifier:
    namespace, universal, kind = authority
    implied = _SCHEMES[kind] + universal if universal and kind in _SCHEMES else None
    system = feed.authorities.get(universal) if universal else None
    if not system and not implied:
        system = feed.authorities.get(namespace)
    return Identifier(system=system or implied, value=value, assigner=namespace or universal or None)
