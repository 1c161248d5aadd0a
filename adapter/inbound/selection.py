"""Which HL7 messages and orders are passed over, and why."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from adapter.inbound.er7 import Segment
from adapter.inbound.orders import Order
from adapter.settings import Feed

APPLICATION = "RADOBS"  # MSH-3 of what radobs sends; the names of its code system contain it too

# OBR-24, from HL7 table 0074. DX, IMG, MG, MR, MRI, US and XA are not in it, but are what senders use.
LABORATORY = frozenset(("BG", "BLB", "CH", "CP", "HM", "IMM", "LAB", "MB", "MCB", "MYC", "PAT", "SP", "SR", "TX", "VR"))
_OTHER_SERVICES = frozenset(("AU", "EC", "EN", "ICU", "NRS", "OSL", "OT", "PF", "PHR", "PHY", "PT", "RC", "RT"))
_IMAGING = frozenset(("RAD", "RX", "XRC", "CT", "NMR", "NMS", "RUS", "CUS", "OUS", "VUS"))
_IMAGING |= {"DX", "IMG", "MG", "MR", "MRI", "US", "XA"}
_IMAGING_DOCUMENTS = ("DI", "RAD", "18748-4")  # TXA-2: HL7 table 0270, and LOINC's diagnostic imaging study
_OTHER_DOCUMENTS = ("AR", "CN", "DS", "ED", "HP", "OP", "PC", "PH", "PN", "SP", "TS")
_IMAGING_NAME = re.compile(
    r"radiolog|radiograph|imaging|imagerie|x-?ray|ultras|sonogra|mammo|tomogra|fluorosc|angiogra|densito|echocardio"
    r"|(?<![a-z])(?:CT|CTA|MR|MRI|MRA|PET|XR|US|DE?XA)(?!(?-i:[A-Z]{2}|[A-Z]\b|[a-z/]))",
    re.I,
)
_LABORATORY_NAME = re.compile(r"pathology|cytolog|histolog|biolog|culture|laborator|blood count|\b(?:CBC|PCR)\b", re.I)


def matches(value: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(value[:200].upper(), pattern.upper()) for pattern in patterns)


def sender_problem(msh: Segment, feed: Feed) -> str | None:
    """A sender is `APPLICATION` or `APPLICATION|FACILITY`, each by its name, else its universal id."""
    sender = "|".join((msh.get(field) or msh.get(field, 2)).replace("|", " ") for field in (3, 4))
    if not feed.allowed_senders or matches(sender, (p if "|" in p else f"{p}|*" for p in feed.allowed_senders)):
        return None
    return f"the sender (MSH-3 and MSH-4) is {sender[:60]!a}, which is not in `allowed_senders`"


def message_passed_over(segments: Sequence[Segment], feed: Feed) -> str | None:
    msh = segments[0]
    if msh.get(9) != "MDM" and (msh.get(9) != "ORU" or msh.get(9, 2) not in ("R01", "")):
        return f"the message type is {msh.raw(9)[:20]!r}, not ORU^R01 or MDM"
    if msh.get(11).upper() not in feed.processing_ids:
        return f"the processing id (MSH-11) is {msh.get(11)[:20]!r}, which the feed does not take"
    if msh.get(3).upper() == APPLICATION or any(_is_own(each) for each in segments if each.name == "OBX"):
        return "it is an echo of what radobs sent"
    return None


def _is_own(obx: Segment) -> bool:
    coded = (3, 5) if obx.raw(2) in ("CE", "CWE", "CNE") else (3,)
    named = [field for field in coded if APPLICATION in obx.raw(field).upper()]
    return any(APPLICATION in obx.get(field, system).upper() for field in named for system in (3, 6, 12))


def orders_passed_over(orders: Sequence[Order], feed: Feed) -> list[str | None]:
    """A laboratory sends one result as several orders with one filler number, and only some say what they are."""
    kinds = [_not_radiology(order) if feed.radiology_only else None for order in orders]
    by_filler = {order.value("OBR-3"): kind for order, kind in zip(orders, kinds, strict=True) if kind}
    by_filler.pop("", None)
    return [
        _filtered(order, feed) or kind or (None if _named_imaging(order) else by_filler.get(order.value("OBR-3")))
        for order, kind in zip(orders, kinds, strict=True)
    ]


def _filtered(order: Order, feed: Feed) -> str | None:
    for name, patterns in feed.only.items():
        if not matches(order.value(name), patterns):
            return f"{name} is {order.value(name)[:40]!r}, which is not in the feed's `only`"
    for name, patterns in feed.never.items():
        if matches(order.value(name), patterns):
            return f"{name} is {order.value(name)[:40]!r}, which is in the feed's `never`"
    return None


def _named_imaging(order: Order) -> bool:
    names = f"{order['OBR'].raw(4)[:500]} {order['TXA'].raw(2)[:500]}"
    return order["OBR"].get(24).upper() in _IMAGING or bool(_IMAGING_NAME.search(names))


def _not_radiology(order: Order) -> str | None:
    """Many radiology results say nothing of their kind, so an ORU is taken in doubt. A clinical note is not."""
    section, kind = order["OBR"].get(24).upper(), order["TXA"].get(2).upper()
    if section in LABORATORY:
        return "it is a laboratory result (OBR-24)"
    if section in _OTHER_SERVICES:
        return f"the service (OBR-24) is {section!r}, not radiology"
    named_imaging = _named_imaging(order)
    if order.event is not None:
        # A notice that names no type may cancel or sign a report, and can add no text.
        taken = kind in _IMAGING_DOCUMENTS or (named_imaging and kind not in _OTHER_DOCUMENTS)
        taken = taken or not (kind or order.results)
        return None if taken else f"the document type (TXA-2) is {kind[:40]!r}, not radiology"
    if "SPM" in order.segments and section not in _IMAGING:
        return "it is a laboratory result: it has a specimen (SPM)"
    measured = any(obx.raw(2) in ("NM", "SN") and obx.raw(7) for obx in order.results)
    if not named_imaging and (measured or _LABORATORY_NAME.search(order["OBR"].raw(4)[:500])):
        return "it is a laboratory result, going by its name (OBR-4) or its reference ranges (OBX-7)"
    return None
