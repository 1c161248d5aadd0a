"""CSV and other tables, cut into rows."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from io import BufferedReader, TextIOWrapper
from itertools import chain, islice

from adapter.errors import UnreadableError
from adapter.inbound import columns, json_files
from adapter.inbound.columns import Layout
from adapter.inbound.pieces import Piece, unreadable, wrong_encoding

Row = Sequence[str] | UnreadableError

DEEPEST_HEADER = 50
NO_HEADER = "no header row names a column of report text: name it with --column text=NAME"

_DELIMITERS = ",;\t|"
_LONGEST_CELL = 1_000_000  # characters, after which a quote is taken as never closed


def is_table(head: bytes, encoding: str, layout: Layout) -> bool:
    """For a file whose name does not say. A report's own "Findings" line is no header."""
    found = _best(head.decode(encoding, "replace").splitlines()[:DEEPEST_HEADER], layout)[2]
    return bool(found.keys() & {"id", "accession", "patient"})


def split_csv(stream: BufferedReader, name: str, encoding: str, layout: Layout, limit: int) -> Iterator[Piece]:
    """The delimiter is the one that gives the best header."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    with TextIOWrapper(stream, encoding, "surrogateescape", newline="") as text:
        lines = iter(partial(text.readline, limit), "")
        opening = [line.removeprefix("\ufeff") for line in islice(lines, DEEPEST_HEADER)]
        start, delimiter, found = _best(opening, layout)
        if not found:
            raise wrong_encoding(encoding) if "\0" in "".join(opening) else UnreadableError(NO_HEADER)
        rows = _rows(chain(opening[start:], lines), delimiter, encoding)
        yield from pieces(enumerate(rows, start + 1), name, layout)


def fit(row: Sequence[str], layout: Layout) -> dict[str, str]:
    """The roles that it would give as a header. The more, the likelier that it is one, and no title."""
    found = columns.roles(tuple(cell[:200] for cell in row), layout)
    return found if columns.has_text(found) else {}


def pieces(rows: Iterator[tuple[int, Row]], name: str, layout: Layout) -> Iterator[Piece]:
    """The first of the numbered rows is the header."""
    _, header = next(rows)
    if isinstance(header, UnreadableError):
        raise header
    columns.check(header, layout)
    width = max(number for number, cell in enumerate(header, 1) if cell.strip())
    for number, row in rows:
        place = f"{name}, row {number}"
        if isinstance(row, UnreadableError):
            yield unreadable(place, row)
        elif row == header or not any(map(str.strip, row)):
            continue
        elif len(row) < width or any(map(str.strip, row[len(header) :])):
            advice = "put quotes around text with a separator or a line break"
            yield unreadable(place, f"it has {len(row)} cells, and the header has {width}: {advice}")
        else:
            yield json_files.encoded(dict(zip(header, row, strict=False)), place)


def _best(lines: Sequence[str], layout: Layout) -> tuple[int, str, dict[str, str]]:
    best: tuple[int, str, dict[str, str]] = (0, ",", {})
    for number, line in enumerate(lines):
        for delimiter in [each for each in _DELIMITERS if each in line] or ",":
            with suppress(csv.Error):
                found = fit(next(csv.reader([line], delimiter=delimiter), []), layout)
                best = (number, delimiter, found) if len(found) > len(best[2]) else best
    return best


def _rows(lines: Iterable[str], delimiter: str, encoding: str) -> Iterator[Row]:
    """A quote that is never closed swallows the rows after it, so those are read again."""
    source, again, taken = iter(lines), deque[str](), list[str]()

    def fed() -> Iterator[str]:
        while line := again.popleft() if again else next(source, ""):
            taken.append(line)
            yield line

    while True:
        try:
            for row in csv.reader(fed(), delimiter=delimiter, skipinitialspace=True, strict=True):
                yield row if _is_decoded(taken) else wrong_encoding(encoding)
                taken.clear()
            return
        except csv.Error as error:
            yield UnreadableError(f"check its quotes: {error}")
            again.extendleft(reversed(taken[1:]))
            taken.clear()


def _is_decoded(lines: Iterable[str]) -> bool:
    try:
        "".join(lines).encode()
    except UnicodeError:
        return False
    return True
