"""Bytes that can be read only once, as from a pipe, a server or gzip."""

from collections.abc import Iterable, Iterator
from functools import partial
from io import BufferedIOBase, BufferedReader, RawIOBase, TextIOWrapper
from itertools import chain
from typing import Any

BOM = b"\xef\xbb\xbf"

_BLOCK = 65536


class _Blocks(RawIOBase):
    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks, self._left = filter(None, blocks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._left = self._left or memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(self._left))
        buffer[:size], self._left = self._left[:size], self._left[size:]
        return size


def joined(blocks: Iterable[bytes]) -> BufferedReader:
    return BufferedReader(_Blocks(blocks), _BLOCK)


def rewound(head: bytes, rest: BufferedIOBase) -> BufferedReader:
    """The stream as it was before `head` was read. Closing it leaves `rest` open."""
    return joined(chain([head], iter(partial(rest.read1, _BLOCK), b"")))


def lines(stream: BufferedReader, limit: int) -> Iterator[bytes]:
    """With their endings, of any of the three kinds. A line over the limit is cut just after it."""
    with TextIOWrapper(stream, "latin-1", newline="") as text:  # which leaves every byte as it is
        while line := (rest := text.readline(limit + 1)):
            yield line.encode("latin-1")
            while len(line) > limit and rest and not rest.endswith(("\r", "\n")):
                rest = text.readline(_BLOCK)
