"""HL7v2's encoding, read flat: unknown segments are kept, and a field is split only when a part of it is asked for."""

import re
from functools import lru_cache

from msgspec import Struct

from adapter.errors import UnreadableError

_HEADER = re.compile(r"MSH([^\w\s])([^\w\s])([^\w\s])([^\w\s])([^\w\s])[^\w\s]?\1")
_SEGMENT_NAME = re.compile(r"[A-Z][A-Z0-9]{2}")
_LINE_END = re.compile(r"\r\n|\r|\n")
_LEADING = b"\xef\xbb\xbf\x0b \t\r\n"  # a byte order mark, MLLP's start byte, blank lines
_FORMATTING = {".br": "\n", ".sp": "\n", ".ce": "\n", ".sk": " "}
_CHARSETS = {
    "": "utf-8",
    "ASCII": "utf-8",
    "UNICODE": "utf-8",
    "UNICODE UTF-8": "utf-8",
    "GB 18030-2000": "gb18030",
    "BIG-5": "big5",
    **{f"8859/{part}": f"iso8859-{part}" for part in (*range(1, 10), 15)},
}


class Delimiters(Struct, frozen=True, kw_only=True):
    field: str = "|"
    component: str = "^"
    repetition: str = "~"
    escape: str = "\\"
    subcomponent: str = "&"

    def by_letter(self) -> dict[str, str]:
        return {"F": self.field, "S": self.component, "R": self.repetition, "E": self.escape, "T": self.subcomponent}

    def escaped(self, text: str) -> str:
        return text.translate({ord(mark): self.escape + code + self.escape for code, mark in self.by_letter().items()})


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
        return self.part(self.repetitions(field)[0], component, subcomponent)

    def part(self, repetition: str, component: int = 1, subcomponent: int = 1) -> str:
        whole = _nth(repetition.split(self.delimiters.component), component)
        value = _nth(whole.split(self.delimiters.subcomponent), subcomponent).strip()
        return "" if value == '""' else self._unescaped(value)

    def text(self, field: int) -> str:
        """A line for each repetition. Senders leave `^` and `&` unescaped in text, so they divide nothing."""
        return "\n".join(map(self._unescaped, self.repetitions(field)))

    def _unescaped(self, value: str) -> str:
        if self.delimiters.escape not in value:
            return value
        return _LINE_END.sub("\n", _escapes(self.delimiters.escape).sub(self._meaning, value))

    def _meaning(self, escape: re.Match[str]) -> str:
        code = escape[1]
        if code[0] != "X":
            return self.delimiters.by_letter().get(code) or _FORMATTING.get(code[:3], "")
        data = bytes.fromhex(code[1:])
        return data.decode("utf-16-be" if data[0] == 0 and len(data) % 2 == 0 else self.encoding, "replace")


def header(raw: bytes) -> Segment:
    """MSH in Latin-1, which maps every byte: enough to acknowledge the message and to learn its character set."""
    return parse(raw[:65536].lstrip(_LEADING).split(b"\r", 1)[0].split(b"\n", 1)[0], "latin-1")[0]


def declared_encoding(msh: Segment) -> str:
    return _CHARSETS.get(msh.get(18).upper(), msh.get(18))


def parse(raw: bytes, encoding: str, errors: str = "strict") -> list[Segment]:
    text = raw.lstrip(_LEADING).decode(encoding, errors)
    found = _HEADER.match(text)
    if not found or len(set(found.groups())) < 5:
        raise UnreadableError("it is not an HL7 message: it does not begin with MSH and five distinct delimiters")
    marks = Delimiters(field=found[1], component=found[2], repetition=found[3], escape=found[4], subcomponent=found[5])
    rows = [line.split(marks.field) for line in _segment_lines(text, marks.field)]
    rows[0].insert(1, marks.field)  # MSH-1 is the delimiter itself
    return [Segment(fields=row, delimiters=marks, encoding=encoding) for row in rows]


def _segment_lines(text: str, separator: str) -> list[str]:
    """A line that names no segment comes from a line break inside a field, and goes back there."""
    segments: list[list[str]] = []
    for line in _LINE_END.split(text.rstrip("\x1c\r\n")):
        bare = line.lstrip()
        if bare[3:4] == separator and _SEGMENT_NAME.match(bare):
            segments.append([bare])
        else:
            segments[-1].append(line)
    return ["\n".join(lines).rstrip("\n") for lines in segments]


@lru_cache
def _escapes(escape: str) -> re.Pattern[str]:
    """Only well-formed escapes match, so a stray backslash swallows no text."""
    codes = r"[FSRETHN]|X(?:[0-9A-Fa-f]{2})+|\.(?:br|sp|ce|sk|fi|nf|in|ti) ?[+-]?\d*|[CM][0-9A-F]{4,6}"
    return re.compile(f"{re.escape(escape)}({codes}){re.escape(escape)}")


def _nth(parts: list[str], number: int) -> str:
    return parts[number - 1] if number <= len(parts) else ""
