"""radobs's own order at an ORU receiver, and the message that takes it from what it holds to what it should."""

import base64
import secrets
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from adapter.digest import digest
from adapter.outbound.oru_results import Line
from adapter.report import Patient
from adapter.settings.destination import ObxStatuses

Result = Literal["P", "F", "C", "X"]  # OBR-25. OBX-11 has a table of its own, and its W is not in this one


class Order(Struct, frozen=True, kw_only=True):
    """One report for one patient. It is stored, with no report text, before each attempt to send it."""

    filler: str
    patient: Patient
    pid: str = ""
    effective: str | None = None
    held: dict[str, Line] = {}  # all that the receiver may hold, with a digest for each value
    sequence: int = 0
    content: str = ""  # a digest of the last attempt
    pending: bool = False  # that attempt has not been acknowledged
    accepted: Result | None = None  # the status of the last one that was

    @property
    def control_id(self) -> str:
        """The same for a resend, so that a receiver can tell it is one."""
        return f"{self.filler}{self.sequence % 100_000:05}"


class Revision(Struct, frozen=True, kw_only=True):
    """Every current line, for a receiver that replaces a whole result, and each dropped one, for one that does not."""

    order: Order
    lines: Sequence[Line]
    result: Result
    acknowledged: Order | None  # None once it is cancelled: a cancelled order is never revived


def new_order(patient: Patient) -> Order:
    return Order(filler="R" + base64.b32encode(secrets.token_bytes(10)).decode()[:14], patient=patient)


def revised(order: Order, wanted: Sequence[Line], statuses: ObxStatuses) -> Revision | None:
    """None if the receiver has acknowledged just this."""
    content = digest([order.pid, order.effective, wanted])
    if content == order.content and not order.pending:
        return None
    live = [_marked(line, order.held.get(line.key), statuses) for line in wanted]
    kept = {line.key: _remembered(line) for line in live}
    gone = [
        replace(line, value='""', flag="", status=statuses.withdrawn)
        for key, line in order.held.items()
        if key not in kept
    ]
    result = _result(order, live)
    sequence = order.sequence + (content != order.content)
    attempt = replace(order, held=order.held | kept, sequence=sequence, content=content, pending=True)
    acknowledged = replace(attempt, held=kept, pending=False, accepted=result) if live else None
    return Revision(order=attempt, lines=[*live, *gone], result=result, acknowledged=acknowledged)


def _marked(line: Line, before: Line | None, statuses: ObxStatuses) -> Line:
    """A receiver lets only a correction change a final value."""
    if line.status != "F" or before is None:
        return line
    changed = before.status == "C" or (before.status == "F" and before != _remembered(line))
    return replace(line, status=statuses.corrected) if changed else line


def _remembered(line: Line) -> Line:
    """The name of an unmapped finding is the report's own words."""
    code = line.code.split("^")
    nameless = "^".join([code[0], "", *code[2:]]) if code[0] == "unmapped" else line.code
    return replace(line, code=nameless, value=digest([line.code, line.value])[:16], note="")


def _result(order: Order, live: Sequence[Line]) -> Result:
    statuses = {line.status for line in live}
    if not live:
        return "X"
    if order.accepted in ("F", "C"):
        return "C"
    return "P" if statuses & {"P", "R"} else "C" if "C" in statuses else "F"
