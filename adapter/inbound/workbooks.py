"""The sheets of an xlsx workbook, cut into rows."""

import shutil
import warnings
from array import array
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import datetime, time
from io import BufferedReader
from itertools import chain, islice
from tempfile import TemporaryFile
from typing import IO, Any

from defusedxml.ElementTree import iterparse
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from adapter.errors import UnreadableError
from adapter.inbound import tables
from adapter.inbound.columns import Layout
from adapter.inbound.pieces import Piece, unreadable

_WIDEST = 256  # columns that are read
_FULL_CELL = 32_767  # characters, at which Excel cuts a text off
_MAIN = f"{{{SHEET_MAIN_NS}}}"


class _Strings:
    """A workbook keeps all its texts in one table, which openpyxl would hold in memory."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool, self._ends = spool, array("Q", [0])

    def load(self, source: IO[bytes]) -> None:
        events = iterparse(source, ("start", "end"))
        _, root = next(events)
        for event, node in events:
            if event == "end" and node.tag == f"{_MAIN}si":
                runs = node.findall(f"{_MAIN}t") + node.findall(f"{_MAIN}r/{_MAIN}t")
                self._ends.append(self._ends[-1] + self._spool.write("".join(run.text or "" for run in runs).encode()))
                root.clear()

    def __getitem__(self, number: int) -> str:
        self._spool.seek(self._ends[number])
        return self._spool.read(self._ends[number + 1] - self._ends[number]).decode()


class _Reader(ExcelReader):
    package: Any
    shared_strings: Any

    def read_strings(self) -> None:
        if part := self.package.find(SHARED_STRINGS):
            with self.archive.open(part.PartName[1:]) as source:
                self.shared_strings.load(source)


def split(stream: BufferedReader, name: str, layout: Layout) -> Iterator[Piece]:
    """Every visible sheet that has a header is read."""
    with TemporaryFile() as copy, TemporaryFile() as spool:
        shutil.copyfileobj(stream, copy)  # a zip file is read from its end
        try:
            reader = _Reader(copy, read_only=True, data_only=True)
            with closing(reader.archive):
                reader.shared_strings = _Strings(spool)
                with warnings.catch_warnings(action="ignore"):  # of styles and extensions, which do not matter here
                    reader.read()
                yield from _sheets(reader.wb.worksheets, name, layout)
        except UnreadableError:
            raise
        except Exception as error:  # a damaged workbook fails in many ways
            raise UnreadableError(f"it cannot be read as an xlsx workbook: {error}") from None


def _sheets(sheets: Sequence[Any], name: str, layout: Layout) -> Iterator[Piece]:
    headed = False
    for sheet in (each for each in sheets if each.sheet_state == "visible"):
        sheet.reset_dimensions()  # some programs state too few rows
        rows = ([*map(_text, row[:_WIDEST])] for row in sheet.iter_rows(values_only=True))
        opening = list(islice(rows, tables.DEEPEST_HEADER))
        fits = [len(tables.fit(row, layout)) for row in opening]
        if any(fits):
            headed, start, place = True, fits.index(max(fits)), f"{name}, sheet {sheet.title}"
            padded = (_padded(row, len(opening[start])) for row in chain(opening[start:], rows))
            try:
                yield from tables.pieces(enumerate(padded, start + 1), place, layout)
            except UnreadableError as error:
                yield unreadable(place, error)
    if not headed:
        raise UnreadableError(tables.NO_HEADER)


def _padded(row: list[str], width: int) -> tables.Row:
    if any(len(cell) == _FULL_CELL for cell in row):
        return UnreadableError(f"a cell was cut off at Excel's limit of {_FULL_CELL:,} characters: export CSV")
    return (row + [""] * width)[:width]


def _text(cell: object) -> str:
    if isinstance(cell, datetime):
        return cell.date().isoformat() if cell.time() == time() else cell.isoformat(timespec="seconds")
    if isinstance(cell, int | float) and cell == int(cell):
        return str(int(cell)) if cell < 1e15 else f"{cell:.5E}"  # Excel has dropped the last digits of a longer one
    return "" if cell is None else unescape(str(cell)).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
