"""The segments of an ORU or MDM message, grouped by order. Any segment may stand anywhere."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from adapter.errors import UnreadableError
from adapter.inbound.er7 import Segment

MAX_ORDERS = 200


class Order(Struct, frozen=True, kw_only=True):
    segments: dict[str, Segment]  # the first of each name that applies: MSH, the patient's, and the order's own
    results: list[Segment]

    def __getitem__(self, name: str) -> Segment:
        """A segment that is missing has every field empty."""
        return self.segments.get(name) or replace(self.segments["MSH"], fields=[name])

    @property
    def event(self) -> str | None:
        """The trigger event, if this is a document (MDM)."""
        return self["MSH"].get(9, 2) or self["EVN"].get(1) if self["MSH"].get(9) == "MDM" else None

    def value(self, name: str) -> str:
        segment, field, component = address(name)
        return self[segment].get(field, component)


def address(name: str) -> tuple[str, int, int]:
    """Of a name such as `OBR-24` or `OBR-4.2`."""
    field, _, component = name[4:].partition(".")
    return name[:3], int(field), int(component or 1)


def orders_of(segments: Sequence[Segment]) -> list[Order]:
    msh, *rest = segments
    names = [segment.name for segment in rest]
    if "MSH" in names:
        raise UnreadableError("there is a second MSH segment: send each message in a frame of its own")
    if names.count("OBR") > MAX_ORDERS:
        raise UnreadableError(f"there are more than {MAX_ORDERS} OBR segments")
    if msh.get(9) != "MDM":
        return _grouped(msh, rest)
    if names.count("TXA") != 1 or names.count("PID") > 1:
        raise UnreadableError("an MDM message needs one TXA segment, and one patient")
    start = names.index("TXA")
    document = {each.name: each for each in reversed([msh, *rest]) if each.name not in ("ORC", "OBR")}
    content = [each for each in rest[start:] if each.name == "OBX"] or [each for each in rest if each.name == "OBX"]
    own = [order.segments for order in _grouped(msh, rest)] if "OBR" in names else [{each.name: each for each in rest}]
    return [Order(segments=document | each, results=[] if index else content) for index, each in enumerate(own)]


def _grouped(msh: Segment, segments: Sequence[Segment]) -> list[Order]:
    orders: list[Order] = []
    patient = current = {"MSH": msh}
    for segment in segments:
        if segment.name == "PID":
            patient = current = {"MSH": msh, "PID": segment}
        elif segment.name == "ORC":
            patient["ORC"] = segment
        elif segment.name == "OBR":
            current = patient | {"OBR": segment}
            patient.pop("ORC", None)
            orders.append(Order(segments=current, results=[]))
        elif segment.name == "OBX" and "OBR" in current:
            orders[-1].results.append(segment)
        else:
            current.setdefault(segment.name, segment)
    if not orders:
        raise UnreadableError("there is no OBR segment")
    return orders
