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


def acknowledgements(raw: bytes, outcome: Outcome, reason: str, feed: Feed, now: datetime) -> list[bytes]:
    """None if the sender asked for no answer, and two if it asked for both kinds and the feed gives them."""
    try:
        msh = er7.header(raw)
    except UnreadableError as error:
        msh, outcome, reason = _NO_HEADER, "failed" if outcome == "failed" else "refused", reason or str(error)
    return [_message(msh, code, reason, now) for code in _codes(msh, outcome, feed)]


def _codes(msh: er7.Segment, outcome: Outcome, feed: Feed) -> list[str]:
    if feed.ack == "none" or msh.get(9) == "ACK":  # two listeners would answer each other for ever
        return []
    if feed.ack == "original" or msh.get(15) not in ("AL", "NE", "SU", "ER"):
        return [_ORIGINAL[outcome]]
    wanted = ("AL", "SU" if outcome == "stored" else "ER")
    codes = [table[outcome] for field, table in ((15, _COMMIT), (16, _ORIGINAL)) if msh.get(field) in wanted]
    return codes if feed.ack == "both" and outcome == "stored" else codes[:1]


def _message(msh: er7.Segment, code: str, reason: str, now: datetime) -> bytes:
    """Before version 2.5, ERR has no field for words."""
    segments = [_header(msh, now), ["MSA", code, msh.raw(10)]]
    if reason and "2.1" <= msh.get(12) < "2.5":
        segments[1].append(msh.delimiters.escaped(reason[:70]))
    elif reason:
        segments.append(["ERR", "", "", "207", "E", "", "", "", msh.delimiters.escaped(reason)])
    text = "".join(msh.delimiters.field.join(fields) + "\r" for fields in segments)
    return text.encode("latin-1").translate(None, b"\x0b\x1c")  # copied from a damaged header, they would end the frame


def _header(msh: er7.Segment, now: datetime) -> list[str]:
    parts = {"2.1": 1, "2.2": 2, "2.3": 2}.get(msh.get(12), 3)  # MSH-9 grew with the versions
    event = msh.raw(9).split(msh.delimiters.component)[1:2] or [""]
    kind = msh.delimiters.component.join(("ACK", *event, "ACK")[:parts])
    parties = [msh.raw(field) for field in (5, 6, 3, 4)]
    fields = ["MSH", msh.raw(2), *parties, f"{now:%Y%m%d%H%M%S%z}", "", kind, secrets.token_hex(10)]
    return [*fields, msh.raw(11) or "P", msh.raw(12) or "2.5.1", *([""] * 5 + [msh.raw(18)] if msh.raw(18) else [])]


def batched(answers: list[bytes]) -> bytes:
    """The answer to a batch that came in one frame."""
    return b"BHS|^~\\&\r" + b"".join(answers) + b"BTS|%d\r" % len(answers)
