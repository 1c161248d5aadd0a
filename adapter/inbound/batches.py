"""The messages of an HL7 file or batch. The envelope's own segments say nothing that is needed."""

import re
from collections.abc import Iterable, Iterator

_LEAD = rb"(?:\xef\xbb\xbf)?[\s\x0b\x1c]*+"
_ENVELOPE = re.compile(_LEAD + rb"(?:(?:FHS|BHS)[^\w\s]{4}.*|(?:BTS|FTS)(?:[^\w\s.,:;].*)?)?[\s\x1a\x1c]*", re.S)
_BATCH_START = re.compile(_LEAD + rb"(?:FHS|BHS)[^\w\s]{4}")
_MESSAGE_START = re.compile(_LEAD + rb"MSH[^\w\s]{4}")
_LINE = re.compile(rb"[^\r\n]+[\r\n]*")


def is_batch(data: bytes) -> bool:
    return bool(_BATCH_START.match(data))


def lines(data: bytes) -> Iterator[bytes]:
    return (line[0] for line in _LINE.finditer(data))


def messages(source: Iterable[bytes], limit: int) -> Iterator[bytes]:
    """`source` gives lines with their endings. A message over the limit is cut soon after it."""
    message = bytearray()
    for line in source:
        if message and _MESSAGE_START.match(line):
            yield bytes(message)
            message.clear()
        if len(message) <= limit and (not _ENVELOPE.fullmatch(line) or (message and line.isspace())):
            message += line
    if message:
        yield bytes(message)
