"""MLLP frames from a stream of bytes."""

from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

START, END = b"\x0b", b"\x1c\r"

_KEPT = 4096  # of a frame over the limit: enough to answer it and to tell which it was


class Frame(Struct, frozen=True, kw_only=True):
    data: bytes
    flaw: Literal["too_long", "unfinished"] | None = None


def frames(chunks: Iterable[bytes], limit: int) -> Iterator[Frame]:
    """Bytes outside frames are skipped. A frame over the limit is announced at once, and the rest of it skipped."""
    buffer, searched = bytearray(), 0
    for chunk in chunks:
        buffer += chunk
        while (start := buffer.find(START)) >= 0:
            del buffer[:start]
            end = buffer.find(END, searched)
            restart = buffer.find(START + b"MSH", max(1, searched), end if end >= 0 else len(buffer))
            size = (restart if restart >= 0 else end if end >= 0 else len(buffer) - 1) - 1
            if size > limit:
                yield Frame(data=bytes(buffer[1 : 1 + min(limit, _KEPT)]), flaw="too_long")
            elif restart >= 0 or end >= 0:
                yield Frame(data=bytes(buffer[1 : 1 + size]), flaw="unfinished" if restart >= 0 else None)
            else:
                searched = max(0, len(buffer) - 3)  # a marker may straddle two chunks
                break
            del buffer[: 1 + size]
            searched = 0
        else:
            buffer.clear()


def framed(message: bytes) -> bytes:
    return START + message + END
