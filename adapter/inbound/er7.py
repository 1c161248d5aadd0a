"""HL7v2's encoding, read flat: unknown segments are kept, and a field is split only when a part of it is asked for."""

import re
from functools import lru_cache
from itertools import groupby

from msgspec import Struct

from adapter.errors import UnreadableError

MAX_SEGMENTS = 50_000
MAX_MARKS = 1_000_000  # of each of line ends, repetitions and escapes

_MAX_FIELDS = 100
_HEADER = re.compile(r"MSH([^\w\s])([^\w\s])([^\w\s])([^\w\s])([^\w\s])([^\w\s])??\1")
_SEGMENT_NAME = re.compile(r"[A-Z][A-Z0-9]{2}")
_LINE_END = re.compile(r"\r\n|\r|\n")
_LEADING = b"\xef\xbb\xbf\x0b \t\r\n"  # a byte order mark, MLLP's start byte, blank lines
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
_FORMATTING = {".br": "\n", ".sp": "\n", ".ce": "\n", ".sk": " "}
_UNDECLARED = ("utf-8", "cp1252", "latin-1")  # the last maps every byte
_CHARSETS = {
    "": None,
    "ASCII": None,  # senders leave it so whatever they send
    "UNICODE": "utf-8",
    "UNICODE UTF-8": "utf-8",
    "GB 18030-2000": "gb18030",
    "BIG-5": "big5",
    "KS X 1001": "euc_kr",
    **{f"8859/{part}": f"iso8859-{part}" for part in (*range(2, 10), 15)},
    "8859/1": "cp1252",  # which has quotes and dashes where 8859/1 has controls
}


class Delimiters(Struct, frozen=True, kw_only=True):
    field: str = "|"
    component: str = "^"
    repetition: str = "~"
    escape: str = "\\"
    subcomponent: str = "&"
    truncation: str = "#"

    def by_letter(self) -> dict[str, str]:
        return {"F": self.field, "S": self.component, "R": self.repetition, "E": self.escape, "T": self.subcomponent}

    def escaped(self, text: str) -> str:
        return text.translate(_escape_table(self))


class Segment(Struct, frozen=True, kw_only=True):
    """Fields, components and subcomponents are numbered from 1, as in the standard."""

    fields: list[str]
    delimiters: Delimiters
    encoding: str

    @property
    def name(self) -> str:
        return self.fields[0]

    def raw(self, field: int) -> str:
        return self.fields[field] if field < len(self.fields) and self.fields[field] != '""' else ""

    def repetitions(self, field: int) -> list[str]:
        return self.raw(field).split(self.delimiters.repetition)

    def get(self, field: int, component: int = 1, subcomponent: int = 1) -> str:
        return self.part(self.raw(field).partition(self.delimiters.repetition)[0], component, subcomponent)

    def part(self, repetition: str, component: int = 1, subcomponent: int = 1) -> str:
        if not repetition:
            return ""
        whole = _nth(repetition.split(self.delimiters.component, component), component)
        value = _nth(whole.split(self.delimiters.subcomponent, subcomponent), subcomponent).strip()
        return "" if value == '""' else self.unescaped(value)

    def text(self, field: int) -> str:
        """A line for each repetition. Senders leave `^` and `&` unescaped in text, so they divide nothing."""
        return "\n".join(map(self.unescaped, self.repetitions(field)))

    def unescaped(self, value: str) -> str:
        if self.delimiters.escape not in value:
            return value
        return _LINE_END.sub("\n", _escapes(self.delimiters.escape).sub(self._meaning, value))

    def _meaning(self, escape: re.Match[str]) -> str:
        code = escape[1]
        if code[0] == "X":
            return _from_hex(code[1:].split(self.delimiters.escape * 2 + "X"), self.encoding)
        if code == "P":
            return self.delimiters.truncation
        return self.delimiters.by_letter().get(code) or _FORMATTING.get(code[:3].lower(), "")


def header(raw: bytes) -> Segment:
    """MSH in Latin-1, which maps every byte: enough to acknowledge the message and to learn its character set."""
    return parse(raw[:65536].lstrip(_LEADING).split(b"\r", 1)[0].split(b"\n", 1)[0], "latin-1")[0]


def declared_encoding(msh: Segment) -> str | None:
    return _CHARSETS.get(msh.get(18).upper(), msh.get(18))


def parse(raw: bytes, encoding: str | None) -> list[Segment]:
    text, encoding = _decoded(raw.lstrip(_LEADING), encoding)
    found = _HEADER.match(text)
    if not found or len(set(found.groups()[:5])) < 5:
        raise UnreadableError("it is not an HL7 message: it does not begin with MSH and five distinct delimiters")
    marks = Delimiters(**dict(zip(Delimiters.__struct_fields__, found.groups("#"), strict=True)))
    if max(map(text.count, ("\r", "\n", marks.repetition, marks.escape))) > MAX_MARKS:
        raise UnreadableError(f"it is over the limit of {MAX_MARKS:,} lines, repetitions or escapes")
    rows = [line.split(marks.field, _MAX_FIELDS) for line in _segment_lines(text, marks.field)]
    rows[0].insert(1, marks.field)  # MSH-1 is the delimiter itself
    return [Segment(fields=row, delimiters=marks, encoding=encoding) for row in rows]


def escaped(text: str) -> str:
    """For the standard delimiters. A control character could end the frame, and `""` would delete a value."""
    return "''" if text == '""' else Delimiters().escaped(_CONTROL.sub(" ", text))


def echoed(source: Segment) -> str:
    """An inbound segment as it came, but for its delimiters."""
    marks = source.delimiters

    def converted(value: str, separators: list[tuple[str, str]]) -> str:
        if not (separators and value):
            return value if value == '""' else escaped(source.unescaped(value))
        (theirs, ours), *inner = separators
        return ours.join(converted(part, inner) for part in value.split(theirs))

    levels = [(marks.repetition, "~"), (marks.component, "^"), (marks.subcomponent, "&")]
    return "|".join(converted(field, levels) for field in source.fields)


def _decoded(data: bytes, encoding: str | None) -> tuple[str, str]:
    """The text, and its character set."""
    if encoding or data.isascii():
        return data.decode(encoding or "utf-8"), encoding or "utf-8"
    from bs4 import UnicodeDammit

    read = UnicodeDammit(data, known_definite_encodings=_UNDECLARED)
    return read.unicode_markup or "", read.original_encoding or "utf-8"


def _from_hex(escapes: list[str], encoding: str) -> str:
    """Adjacent escapes may share a character's bytes. One that is padded with zeros is a code point."""
    pieces = []
    for wide, group in groupby(escapes, lambda digits: digits.startswith("00") and len(digits) % 4 == 0):
        data = bytes.fromhex("".join(digits.zfill(len(digits) + len(digits) % 2) for digits in group))
        if wide or encoding != "utf-8":
            pieces.append(data.decode("utf-16-be" if wide else encoding, "replace"))
        else:
            pieces.append(_decoded(data, None)[0])
    return "".join(pieces).replace("\0", "")


def _segment_lines(text: str, separator: str) -> list[str]:
    """A line that names no segment comes from a line break inside a field, and goes back there. So does ADD."""
    segments: list[list[str]] = []
    for line in _LINE_END.split(text.rstrip("\x1c\x1a\0\r\n")):
        bare = line.lstrip()
        if bare.startswith("ADD" + separator):
            segments[-1].append(bare[4:])
        elif bare[3:4] == separator and _SEGMENT_NAME.match(bare) and not _ends_text(bare, segments, separator):
            segments.append([bare])
        else:
            segments[-1].append("\n" + line)
        if len(segments) > MAX_SEGMENTS:
            raise UnreadableError(f"it is over the limit of {MAX_SEGMENTS:,} segments")
    return ["".join(lines).rstrip("\n") for lines in segments]


def _ends_text(line: str, segments: list[list[str]], separator: str) -> bool:
    """A last line of text such as `MRI` looks like a segment, but for the OBX-11 that follows it."""
    if line[3:9] != separator * 6 or not line[9:10].isalpha() or line.startswith(("OBX", "OBR", "ORC", "PID", "Z")):
        return False
    return segments[-1][0].startswith("OBX") and segments[-1][0].count(separator) == 5


@lru_cache
def _escape_table(marks: Delimiters) -> dict[int, str]:
    return {ord(mark): marks.escape + code + marks.escape for code, mark in marks.by_letter().items()}


@lru_cache
def _escapes(escape: str) -> re.Pattern[str]:
    """Only well-formed escapes match, so a stray backslash swallows no text."""
    mark = re.escape(escape)
    hexadecimal = f"X[0-9A-Fa-f]++(?:{mark}{mark}X[0-9A-Fa-f]++(?={mark}))*+"
    codes = r"[FSRETHNP]|(?i:\.(?:br|sp|ce|sk|fi|nf|in|ti)) ?[+-]?\d*+|[CM][0-9A-F]{4,6}|Z[0-9A-Z]{1,16}"
    return re.compile(f"{mark}({hexadecimal}|{codes}){mark}")


def _nth(parts: list[str], number: int) -> str:
    return parts[number - 1] if number <= len(parts) else ""
