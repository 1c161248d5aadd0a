"""Tables as spreadsheet programs save and open them."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import islice

from mappings.overlay import MappingError, Rule

Table = Iterable[Sequence[object]]

COLUMNS = Rule.__struct_fields__
MOST_ROWS = 50_000
MOST_UNPACKED = 50_000_000  # bytes of a workbook

_WIDEST = 100  # columns that are read
_DEEPEST_HEADER = 50
_FORMULA = ("=", "+", "-", "@")
_TEXT_MARK = re.compile(r"^'(?=[=+\-@\d])")
_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\u200b\ufeff\ufffe\uffff]")
_NO_HEADER = "no header row was found: it needs the column `key`, with `action`, `code` or `phrase`"


def inert_cell(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    if not isinstance(cell, str):
        return cell
    text = " ".join(cell.split())
    return f"'{text}" if text.startswith(_FORMULA) else text


def clean(text: str) -> str:
    return " ".join(_INVISIBLE.sub("", text).split())


def read_csv(data: bytes, name: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row's place and cells. The delimiter is the one that gives a header."""
    from charset_normalizer import from_bytes

    text = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if text is None:
        raise MappingError(f"{name}: its character set cannot be read: save it as CSV UTF-8, or as xlsx")
    for delimiter in ",;\t":
        if any(
            map(_header, islice(csv.reader(io.StringIO(str(text), newline=""), delimiter=delimiter), _DEEPEST_HEADER))
        ):
            return _records(_csv_rows(str(text), delimiter, name), name)
    raise MappingError(f"{name}: {_NO_HEADER}")


def read_xlsx(data: bytes, name: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Every visible sheet that has a header is read."""
    try:
        sheets = _sheets(data)
    except Exception as error:  # a damaged workbook fails in many ways
        raise MappingError(f"{name}: the workbook cannot be read: {error}") from error
    tables = {title: rows for title, rows in sheets.items() if any(map(_header, rows[:_DEEPEST_HEADER]))}
    if not tables:
        raise MappingError(f"{name}: {_NO_HEADER}")
    return (record for title, rows in tables.items() for record in _records(rows, f"{name}, sheet {title}"))


def write_csv(table: Table) -> bytes:
    """With a BOM, without which Excel does not read UTF-8."""
    text = io.StringIO()
    csv.writer(text).writerows(map(inert_cell, row) for row in table)
    return text.getvalue().encode("utf-8-sig")


def write_xlsx(table: Table) -> bytes:
    """Cells are formatted as text, the empty ones too, so that Excel leaves ids alone."""
    from openpyxl import Workbook

    book, file = Workbook(), io.BytesIO()
    sheet = book.worksheets[0]
    sheet.title, sheet.freeze_panes = "mappings", "A2"
    for row in table:
        sheet.append([clean(str(value)) or None for value in row])
    for column in sheet.iter_cols():
        style = sheet.column_dimensions[column[0].coordinate[:-1]]
        style.number_format, style.width = "@", min(60, 4 + max(len(str(cell.value)) for cell in column))
        for cell in column:
            cell.data_type, cell.number_format = "s", "@"
    book.save(file)
    return file.getvalue()


def _csv_rows(text: str, delimiter: str, name: str) -> Iterator[list[str]]:
    """A quote that is never closed would swallow the rows after it."""
    done = 0
    try:
        for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True):
            yield row
            done += 1
    except csv.Error as error:
        raise MappingError(f"{name}, row {done + 1}: check its quotes: {error}") from error


def _sheets(data: bytes) -> dict[str, list[Sequence[object]]]:
    from openpyxl import load_workbook

    if sum(each.file_size for each in zipfile.ZipFile(io.BytesIO(data)).infolist()) > MOST_UNPACKED:
        raise ValueError(f"unpacked, it is over the limit of {MOST_UNPACKED:,} bytes")
    with warnings.catch_warnings(action="ignore"):  # of styles and extensions, which do not matter here
        book = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs state too few rows
        return {s.title: list(islice(s.iter_rows(max_col=_WIDEST, values_only=True), MOST_ROWS + 1)) for s in sheets}


def _header(row: Sequence[object]) -> list[str] | None:
    names = [clean(str(cell or "")).lower() for cell in row]
    return names if "key" in names and {"action", "code", "phrase", "phrases"} & {*names} else None


def _columns(names: Sequence[str], place: str) -> list[str]:
    """Columns of the site's own are passed over, but a misspelt one would lose its cells."""
    names = [{"phrases": "phrase", "organ": "organs", "notes": "note"}.get(name, name) for name in names]
    for name in names:
        if name in COLUMNS and names.count(name) > 1:
            raise MappingError(f"{place}: there are two columns {name!r}")
        if meant := get_close_matches(name, {*COLUMNS} - {*names}, 1, 0.8):
            raise MappingError(f"{place}: unknown column {name!r}: did you mean {meant[0]}?")
    return names


def _records(rows: Table, name: str) -> Iterator[tuple[str, dict[str, str]]]:
    columns: list[str] = []
    for number, row in enumerate(rows, 1):
        place = f"{name}, row {number}"
        if number > MOST_ROWS:
            raise MappingError(f"{name}: it is over the limit of {MOST_ROWS:,} rows")
        while row and row[-1] in (None, ""):
            row = row[:-1]
        if header := _header(row):
            columns = _columns(header, place)
        elif columns and any(clean(str(cell or "")) for cell in row[len(columns) :]):
            raise MappingError(f"{place}: it has more cells than the header: put quotes around text with a comma")
        else:
            cells = {
                column: _text(cell, column, place)
                for column, cell in zip(columns, row, strict=False)
                if column in COLUMNS
            }
            if any(cells.values()):
                yield place, cells


def _text(cell: object, column: str, place: str) -> str:
    if cell is None or isinstance(cell, str):
        return _TEXT_MARK.sub("", clean(cell or ""))
    if column == "note":
        return str(cell)
    if isinstance(cell, int | float) and not isinstance(cell, bool) and cell == int(cell):
        return str(int(cell)) if cell < 1e15 else f"{cell:.5E}"  # Excel has dropped the last digits of a longer one
    raise MappingError(f"{place}: Excel turned the {column} into {cell}: format the column as Text, and enter it again")
