"""An ORU^R01 message as reports."""

from collections.abc import Sequence
from datetime import tzinfo

from msgspec import Struct
from msgspec.structs import replace

from adapter.errors import UnreadableError
from adapter.inbound import er7
from adapter.inbound.er7 import Segment
from adapter.inbound.oru_body import body_of
from adapter.inbound.oru_names import names_of, patient_of
from adapter.inbound.times import Moment, hl7_time
from adapter.report import Report, Skipped, Status
from adapter.settings import Feed

MAX_ORDERS = 200

# OBR-25 and OBX-11.
_STATUSES: dict[str, Status] = {
    **dict.fromkeys(("O", "I", "S", "N", "R", "P", "M", "PRELIM", "PRELIMINARY", "WET READ"), "unsigned"),
    **dict.fromkeys(("F", "FINAL"), "signed"),
    **dict.fromkeys(("C", "CORRECTED"), "corrected"),
    **dict.fromkeys(("X", "D", "W", "CANCELLED", "CANCELED"), "cancelled"),
}
LABORATORY = frozenset(("BG", "BLB", "CH", "CP", "HM", "IMM", "LAB", "MB", "MCB", "MYC", "PAT", "SP", "SR", "TX", "VR"))


class _Order(Struct, frozen=True, kw_only=True):
    pid: Segment | None
    orc: Segment | None
    obr: Segment
    results: list[Segment]


def read(raw: bytes, feed: Feed) -> list[Report] | Skipped:
    segments, undecodable = _decoded(raw, feed)
    msh = segments[0]
    if msh.get(9) != "ORU" or msh.get(9, 2) not in ("R01", ""):
        return Skipped(reason=f"the message type is {msh.raw(9)[:20]!r}, not ORU^R01")
    if msh.get(11) not in feed.processing_ids:
        return Skipped(reason=f"the processing id (MSH-11) is {msh.get(11)[:20]!r}, which the feed does not take")
    orders = [order for order in _orders(segments) if order.obr.get(24) not in LABORATORY]
    if not orders:
        return Skipped(reason="it is a laboratory result (OBR-24)")
    reports = _combined([_report(order, msh, feed) for order in orders])
    return [replace(report, text="", unreadable=undecodable) for report in reports] if undecodable else reports


def _decoded(raw: bytes, feed: Feed) -> tuple[list[Segment], str | None]:
    """Text that cannot be decoded is not read, but the message still says which report it supersedes."""
    encoding = feed.encoding or er7.declared_encoding(er7.header(raw))
    try:
        return er7.parse(raw, encoding), None
    except (UnicodeError, LookupError):
        cause = f"the message is not in the character set {encoding[:20]!r}: correct MSH-18, or set `encoding`"
        return er7.parse(raw, "utf-8", "replace"), cause


def _orders(segments: Sequence[Segment]) -> list[_Order]:
    orders: list[_Order] = []
    pid = orc = results = None
    for segment in segments[1:]:
        if segment.name == "MSH":
            raise UnreadableError("there is a second MSH segment: send each message in a frame of its own")
        if segment.name == "PID":
            pid, orc, results = segment, None, None
        elif segment.name == "ORC":
            orc = segment
        elif segment.name == "OBR":
            orders.append(_Order(pid=pid, orc=orc, obr=segment, results=[]))
            orc, results = None, orders[-1].results
        elif segment.name == "OBX" and results is not None:
            results.append(segment)
    if not orders:
        raise UnreadableError("there is no OBR segment")
    if len(orders) > MAX_ORDERS:
        raise UnreadableError(f"there are more than {MAX_ORDERS} OBR segments")
    return orders


def _report(order: _Order, msh: Segment, feed: Feed) -> Report:
    sent, time_problem = _time(msh, 7, feed.timezone)
    zone = sent.zone if sent else feed.timezone
    exam, exam_problem = _time(order.obr, 7, zone)
    changed, change_problem = _time(order.obr, 22, zone)
    body, names = body_of(order.results), names_of(order.obr, order.orc, msh, feed)
    status, status_problem = _status(order)
    problem = body.problem or time_problem or exam_problem or change_problem or status_problem
    return Report(
        text=body.text,
        unreadable=None if status == "cancelled" else problem,
        status=status,
        addendum_only=body.addendum_only and status != "cancelled",
        aliases=names.aliases,
        identifier=names.identifier,
        accessions=names.accessions,
        patient=patient_of(order.pid, feed),
        procedure=order.obr.get(4, 2) or order.obr.get(4, 5),
        effective=exam.date_time if exam else None,
        issued=changed.instant if changed else None,
        changed=changed.start if changed else None,
        sent=sent.start if sent else None,
    )


def _time(segment: Segment, field: int, zone: tzinfo | None) -> tuple[Moment | None, str | None]:
    try:
        return hl7_time(segment.get(field), zone), None
    except ValueError as error:
        return None, f"{segment.name}-{field}: {error}"


def _status(order: _Order) -> tuple[Status, str | None]:
    """An unknown status is never signed. OBR-25 `A` means a partial result or an addendum, so OBX-11 decides."""
    stated, lines = order.obr.get(25).upper(), {obx.raw(11).strip().upper() for obx in order.results}
    if lines and {_STATUSES.get(line) for line in lines} == {"cancelled"}:
        return "cancelled", None
    codes = lines if stated in ("", "A") else {stated}
    if unknown := codes - _STATUSES.keys():
        return "unsigned", f"the status (OBR-25, else OBX-11) is {max(unknown)[:20]!r}, not F, C, P or X"
    statuses = {_STATUSES[code] for code in codes}
    if len(statuses) == 1:
        return statuses.pop(), None
    return "unsigned" if not statuses or "unsigned" in statuses else "corrected", None


def _combined(reports: Sequence[Report]) -> list[Report]:
    """One report may cover several orders, with its text under one of them, under each, or spread over them."""
    combined = [reports[0]]
    for report in reports[1:]:
        if _belong_together(combined[-1], report):
            combined[-1] = _as_one(combined[-1], report)
        else:
            combined.append(report)
    return combined


def _belong_together(first: Report, second: Report) -> bool:
    if first.patient != second.patient or first.status != second.status:
        return False
    one_is_bare = any(not each.text and not each.unreadable for each in (first, second))
    return one_is_bare or bool(first.text and first.text == second.text) or bool({*first.aliases} & {*second.aliases})


def _as_one(first: Report, second: Report) -> Report:
    with_text = [each for each in (first, second) if each.text] or [first]
    return replace(
        with_text[0],
        text="\n\n".join(dict.fromkeys(each.text for each in with_text)),
        unreadable=first.unreadable or second.unreadable,
        addendum_only=all(each.addendum_only for each in with_text),
        aliases=tuple(dict.fromkeys(first.aliases + second.aliases)),
        accessions=tuple(dict.fromkeys(first.accessions + second.accessions)),
        procedure="; ".join(dict.fromkeys(filter(None, (first.procedure, second.procedure)))),
    )
