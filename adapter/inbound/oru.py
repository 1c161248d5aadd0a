"""An ORU^R01 or MDM message as reports."""

import time
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo

from msgspec import Struct
from msgspec.structs import replace

from adapter.errors import UnreadableError
from adapter.inbound import er7, selection
from adapter.inbound.er7 import Segment
from adapter.inbound.orders import Order, orders_of
from adapter.inbound.oru_body import body_of
from adapter.inbound.oru_names import names_of, patient_of
from adapter.inbound.oru_status import effect_of
from adapter.inbound.times import Moment, hl7_time
from adapter.modality import modality_of
from adapter.report import ONLY_CONFIRMS, Report, Skipped
from adapter.report_text import as_addendum, text_problem
from adapter.settings import Feed

MAX_SECONDS = 10  # of this thread's processor time; it bounds many orders that each have a slow attachment

_NOTICES = ("T01", "T03", "T05", "T07", "T09")  # MDM events that carry no text


class _Times(Struct, frozen=True, kw_only=True):
    sent: datetime | None
    exam: Moment | None
    changed: Moment | None
    problem: str | None


def read(raw: bytes, feed: Feed) -> list[Report] | Skipped:
    segments, undecodable = _decoded(raw, feed)
    if reason := selection.message_passed_over(segments, feed):
        return Skipped(reason=reason)
    orders = orders_of(segments)
    reasons = selection.orders_passed_over(orders, feed)
    if all(reasons):
        return Skipped(reason=reasons[0] or "")
    orders = [order for order, reason in zip(orders, reasons, strict=True) if not reason]
    reports = _combined(_with_bare_orders(orders, [*_reports(orders, feed)]))
    if reason := _changes_nothing(orders[0], reports[0]):
        return Skipped(reason=reason)
    problem = undecodable or _incomplete(segments)
    return [replace(each, text="", unreadable=problem, confirms=False) for each in reports] if problem else reports


def _decoded(raw: bytes, feed: Feed) -> tuple[list[Segment], str | None]:
    """Text that cannot be decoded is not read, but the message still says which report it supersedes."""
    encoding = feed.encoding or er7.declared_encoding(er7.header(raw))
    try:
        return er7.parse(raw, encoding), None
    except (ValueError, LookupError):
        cause = f"the message is not in the character set {str(encoding)[:20]!r}: correct MSH-18, or set `encoding`"
        return er7.parse(raw, None), cause


def _incomplete(segments: Sequence[Segment]) -> str | None:
    if any(each.name == "DSC" and each.raw(1) for each in segments):
        return "the message is continued in another (DSC), and those are not joined: have the source send it whole"
    if any(field.strip() == "OBX" for each in segments if each.name == "OBR" for field in each.fields):
        return "the OBX segments are run into the OBR: their segment terminators were lost"
    return None


def _changes_nothing(order: Order, report: Report) -> str | None:
    if order.event is None or report.status == "cancelled":
        return None
    if order["TXA"].get(19) == "OB":
        return "the document is obsolete (TXA-19): its replacement decides"
    if order.event in _NOTICES and not report.text and not report.unreadable:
        return f"MDM^{order.event} only announces a document, and carries no text"
    return None


def _reports(orders: Sequence[Order], feed: Feed) -> Iterator[Report]:
    deadline = time.thread_time() + MAX_SECONDS
    for order in orders:
        if time.thread_time() > deadline:
            raise UnreadableError(f"its attachments take more than the limit of {MAX_SECONDS} seconds to read")
        yield _report(order, feed)


def _report(order: Order, feed: Feed) -> Report:
    body, names, times = body_of(order), names_of(order, feed), _times(order, feed)
    effect = effect_of(order, body, feed)
    problem = body.problem or times.problem or effect.problem
    # A document's times tell of its text, so an event that leaves the text alone has only the time of sending.
    dated = order.event is None or not (effect.confirms or effect.status == "cancelled")
    parent = names.parent if effect.addendum or order.event == "T10" else None
    procedure = (order["OBR"].get(4, 2) or order["OBR"].get(4, 5))[:500]
    return Report(
        text=as_addendum(body.text) if effect.addendum else body.text,
        unreadable=None if effect.status == "cancelled" else problem or (ONLY_CONFIRMS if effect.confirms else None),
        status=effect.status,
        addendum_only=effect.addendum,
        confirms=effect.confirms and not problem,
        aliases=names.aliases,
        document=names.document if parent or not effect.addendum else None,
        parent=parent,
        identifier=names.identifier,
        accessions=names.accessions,
        patient=patient_of(order["PID"], feed),
        pid=er7.echoed(order["PID"]),
        procedure=procedure,
        modality=modality_of([order["OBR"].get(24)], procedure),
        effective=times.exam.date_time if times.exam else None,
        issued=times.changed.instant if times.changed else None,
        changed=times.changed.start if times.changed and dated else None,
        sent=times.sent,
    )


def _times(order: Order, feed: Feed) -> _Times:
    sent, problem = _time(order["MSH"], 7, feed.timezone)
    zone = sent.zone if sent else feed.timezone
    obr, txa = order["OBR"], order["TXA"] if order.event is not None else None
    exam, exam_problem = _time(*(txa, 4) if txa and not obr.get(7) else (obr, 7), zone)
    changed, change_problem = _time(*(txa, 8) if txa and txa.raw(8) else (obr, 22), zone)
    problem = problem or exam_problem or change_problem
    return _Times(sent=sent.start if sent else None, exam=exam, changed=changed, problem=problem)


def _time(segment: Segment, field: int, zone: tzinfo | None) -> tuple[Moment | None, str | None]:
    """TXA-8 repeats, with the latest edit last."""
    try:
        return hl7_time(segment.part(segment.repetitions(field)[-1]), zone), None
    except ValueError as error:
        return None, f"{segment.name}-{field}: {error}"


def _with_bare_orders(orders: Sequence[Order], reports: Sequence[Report]) -> list[Report]:
    """An order with no OBX goes the way of the one that has the text, unless it states another status."""
    leaders = [(order, report) for order, report in zip(orders, reports, strict=True) if order.results]

    def following(order: Order, report: Report) -> Report:
        for leader, led in () if order.results else leaders:
            agrees = order.event is not None or order.value("OBR-25") in ("", leader.value("OBR-25"))
            if agrees and led.patient == report.patient:
                return replace(report, status=led.status, addendum_only=led.addendum_only, unreadable=None)
        return report

    return list(map(following, orders, reports))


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
    text = "\n\n".join(dict.fromkeys(each.text for each in with_text))
    confirms = not text and (first.confirms or second.confirms)
    return replace(
        with_text[0],
        text=text,
        unreadable=first.unreadable or second.unreadable or (text_problem(text) if with_text[1:] else None),
        confirms=confirms,
        addendum_only=all(each.addendum_only for each in with_text),
        aliases=tuple(dict.fromkeys(first.aliases + second.aliases)),
        accessions=tuple(dict.fromkeys(first.accessions + second.accessions)),
        procedure="; ".join(dict.fromkeys(filter(None, (first.procedure, second.procedure)))),
    )
