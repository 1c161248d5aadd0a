"""What an order does to its report, from OBR-25 and OBX-11, or from an MDM's event and TXA."""

from collections.abc import Mapping

from msgspec import Struct

from adapter.inbound.orders import Order
from adapter.inbound.oru_body import Body
from adapter.report import Status
from adapter.settings.feed import Feed, Meaning

# OBR-25 (HL7 table 0123) and OBX-11 (0085).
_RESULTS: dict[str, Meaning] = {
    **dict.fromkeys(("O", "I", "S", "N", "R", "P", "M", "PRELIM", "PRELIMINARY", "WET READ"), "unsigned"),
    **dict.fromkeys(("F", "U", "V", "B", "FINAL"), "signed"),
    **dict.fromkeys(("C", "A", "CORRECTED"), "corrected"),
    **dict.fromkeys(("X", "D", "W", "CANCELLED", "CANCELED"), "cancelled"),
}
# TXA-17 (0271).
_DOCUMENTS: dict[str, Meaning] = {
    **dict.fromkeys(("DI", "DO", "IP", "IN", "PA"), "unsigned"),
    **dict.fromkeys(("AU", "LA"), "signed"),
}
_CHANGES = ("T07", "T08", "T09", "T10")


class Effect(Struct, frozen=True, kw_only=True):
    status: Status
    addendum: bool = False
    confirms: bool = False  # signs the text that was sent before
    problem: str | None = None


def effect_of(order: Order, body: Body, feed: Feed) -> Effect:
    """An unknown status is never signed."""
    where, codes, known = _codes(order, body, feed)
    meanings = {known.get(code) for code in codes}
    if meanings == {"cancelled"} and where != "OBX-11":
        return Effect(status="cancelled")
    if order.event == "T11" or (order.event is not None and order["TXA"].get(19) == "CA"):
        return Effect(status="cancelled")
    if body.deleted or meanings == {"cancelled"}:
        return Effect(status="cancelled", addendum=body.addendum_only)
    addendum = body.addendum_only or "addendum" in meanings or order.event == "T06"
    if None in meanings or not codes:
        code = max(codes - known.keys(), default="")[:20]
        problem = f"the status ({where}) is {code!r}, which is not known: add it to the feed's `statuses`"
        return Effect(status="unsigned", addendum=addendum, problem=problem if codes else None)
    if "unsigned" in meanings or (order.event is not None and order["TXA"].get(19) == "UN"):
        return Effect(status="unsigned", addendum=addendum)
    if not body.text and not body.problem and ("U" in body.statuses or order.event == "T03"):
        return Effect(status="signed", confirms=True)
    corrected = meanings - {"signed", "addendum"} or "C" in body.statuses or order.event in _CHANGES
    return Effect(status="corrected" if corrected else "signed", addendum=addendum)


def _codes(order: Order, body: Body, feed: Feed) -> tuple[str, frozenset[str], Mapping[str, Meaning]]:
    """OBR-25 `A` means a partial result to some and an addendum to others, so OBX-11 decides unless the feed does."""
    if order.event is not None and (completion := order["TXA"].get(17).upper()):
        return "TXA-17", frozenset((completion,)), _DOCUMENTS | feed.statuses
    stated = order["OBR"].get(25).upper()
    if stated in feed.statuses or stated not in ("", "A"):
        return "OBR-25", frozenset((stated,)), _RESULTS | feed.statuses
    if stated == "A" and body.statuses == {"A"}:  # copied down, and as ambiguous as before
        return "OBR-25", body.statuses, feed.statuses
    return "OBX-11", body.statuses, _RESULTS | feed.statuses
