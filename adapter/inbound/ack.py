"""Acknowledgements, in HL7's original and enhanced modes."""

import secrets
from datetime import datetime
from typing import Literal

from adapter.errors import UnreadableError
from adapter.inbound import er7
from adapter.settings import Feed

Outcome = Literal["stored", "refused", "failed"]

_ORIGINAL = {"stored": "AA", "refused": "AE", "failed": "AR"}
_COMMIT = {"stored": "CA", "refused": "CR", "failed": "CE"}
_NO_HEADER = er7.header(b"MSH|^~\\&|||||||||P|2.5.1")


def acknowledgement(raw: bytes, outcome: Outcome, reason: str, feed: Feed, now: datetime) -> bytes | None:
    """None if the sender asked for no answer."""
    try:
        msh = er7.header(raw)
    except UnreadableError as error:
        msh, outcome, reason = _NO_HEADER, "failed" if outcome == "failed" else "refused", reason or str(error)
    code = _code(msh, outcome, feed)
    if code is None:
        return None
    segments = [_header(msh, now), ["MSA", code, msh.raw(10)]]
    if reason:
        segments.append(["ERR", "", "", "207", "E", "", "", "", msh.delimiters.escaped(reason)])
    return "".join(msh.delimiters.field.join(fields) + "\r" for fields in segments).encode("latin-1")


def _code(msh: er7.Segment, outcome: Outcome, feed: Feed) -> str | None:
    accept, application = msh.get(15), msh.get(16)
    if feed.ack == "original" or not accept:
        return _ORIGINAL[outcome]
    wanted = ("AL", "SU" if outcome == "stored" else "ER")
    if accept in wanted:
        return _COMMIT[outcome]
    return _ORIGINAL[outcome] if application in wanted else None


def _header(msh: er7.Segment, now: datetime) -> list[str]:
    kind = msh.delimiters.component.join(("ACK", msh.get(9, 2), "ACK"))
    parties = [msh.raw(field) for field in (5, 6, 3, 4)]
    fields = ["MSH", msh.raw(2), *parties, f"{now:%Y%m%d%H%M%S%z}", "", kind, secrets.token_hex(10)]
    return [*fields, msh.raw(11), msh.raw(12), *([""] * 5 + [msh.raw(18)] if msh.raw(18) else [])]
