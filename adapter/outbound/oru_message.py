"""A revision of an order as an ORU^R01 of HL7 2.5.1."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import lru_cache

from hl7apy.consts import VALIDATION_LEVEL
from hl7apy.exceptions import HL7apyException
from hl7apy.parser import parse_message, parse_segment

from adapter.errors import RefusedError
from adapter.inbound import er7
from adapter.inbound.er7 import escaped
from adapter.inbound.selection import APPLICATION
from adapter.outbound.oru_orders import Revision
from adapter.outbound.oru_results import Line
from adapter.outbound.oru_text import segment, timestamp
from adapter.report import Patient
from adapter.settings.destination import OruDestination
from fhir_profiles.elements import Identifier

_NOTICE = "Findings that software read from a radiology report. This is not the signed report."
_NO_NAME = "^^^^^^U"  # PID-5 is required, and this is a name of unspecified type with no parts
_FRAME = 5  # MSH, PID, OBR, its NTE and the first OBX
_ACKS = {"original": ("", ""), "commit": ("AL", "NE"), "application": ("AL", "AL")}
_ENCODINGS = {"UNICODE UTF-8": "utf-8", "GB 18030-2000": "gb18030", "8859/1": "latin-1", "ASCII": "ascii"}


def message(revision: Revision, to: OruDestination, now: datetime) -> bytes:
    """The report's own numbers are in no ORC or OBR field, so a receiver cannot file this over it."""
    order, stamp = revision.order, timestamp(now.isoformat())
    request = {1: "1", 3: f"{order.filler}^{APPLICATION}", 4: "^".join(to.service), 7: timestamp(order.effective)}
    msh = _header(order.control_id, to, stamp)
    rest = [
        segment("OBR", request | {22: stamp, 24: "RAD", 25: revision.result}),
        segment("NTE", {1: "1", 3: _NOTICE}),
        *_results(revision.lines, request[7]),
    ]
    _validate([msh, segment("PID", {3: "1", 5: _NO_NAME}), *rest])  # the echo is the hospital's, in its own version
    encoding = _ENCODINGS[to.charset]
    try:
        addressed = f"{msh}\r{order.pid}\r".encode(encoding)
    except UnicodeEncodeError:
        raise RefusedError(f"the patient's PID cannot be written in {to.charset}: change `charset`") from None
    return addressed + "".join(f"{each}\r" for each in rest).encode(encoding, "replace")


def text_of(raw: bytes) -> str:
    """A segment on each line."""
    return raw.decode(er7.declared_encoding(er7.header(raw)) or "ascii", "replace").replace("\r", "\n").rstrip()


def pid_for(patient: Patient, to: OruDestination) -> str:
    """For a report that did not come in HL7v2."""
    if not patient.matchable:
        cause = "the report names its patient by no identifier, so there is nothing to put in PID-3"
        raise RefusedError(f"{cause}: set `fhir_source.patient_system`, and have the source save it again")
    identifiers = (f"{escaped(each.value)}^^^{_authority(each, to)}" for each in patient.matchable)
    return segment("PID", {1: "1", 3: "~".join(identifiers), 5: _NO_NAME})


def _authority(identifier: Identifier, to: OruDestination) -> str:
    system = identifier.system or ""
    kind = "ISO" if system.startswith("urn:oid:") else "URI"
    return to.authorities.get(system) or f"&{escaped(system.removeprefix('urn:oid:'))}&{kind}"


def _header(control_id: str, to: OruDestination, stamp: str) -> str:
    parties = {3: APPLICATION, 4: to.sending_facility, 5: to.receiving_application, 6: to.receiving_facility}
    kind = {9: "ORU^R01^ORU_R01", 10: control_id, 11: to.processing_id, 12: "2.5.1"}
    accept, application = _ACKS[to.ack]
    return segment("MSH", {2: "^~\\&", **parties, 7: stamp, **kind, 15: accept, 16: application, 18: to.charset})


def _results(lines: Sequence[Line], exam: str) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        fields = {1: str(number), 2: line.kind, 3: line.code, 4: line.sub_id, 5: line.value, 6: line.units}
        yield segment("OBX", fields | {8: line.flag, 11: line.status, 14: exam})
        if line.note:
            yield segment("NTE", {1: "1", 3: line.note})


def _validate(segments: Sequence[str]) -> None:
    """hl7apy takes over a millisecond a segment, so it gets the frame whole, and each distinct result once."""
    try:
        parse_message("\r".join(segments[:_FRAME]), VALIDATION_LEVEL.STRICT).validate()
        for each in segments[_FRAME:]:
            fields = dict(enumerate(each.split("|")[1:], 1))
            # The first OBX vouches for the numbering and the time, which are all that differ in most of the others.
            _validate_segment(segment("OBX", fields | {1: "", 4: "", 14: ""}) if each.startswith("OBX") else each)
    except (HL7apyException, ValueError) as error:
        raise RefusedError(f"the message would not be valid HL7 2.5.1: {error}"[:1000]) from error


@lru_cache(maxsize=4096)
def _validate_segment(text: str) -> None:
    parse_segment(text, "2.5.1", validation_level=VALIDATION_LEVEL.STRICT).validate()
