"""The text of an RTF document."""

import re
from importlib import import_module

from adapter.errors import UnreadableError
from adapter.inbound.documents.limits import MAX_MARKUP, check, tidy

_PICTURE = re.compile(r"[0-9a-fA-F]{64}[0-9a-fA-F\r\n]*")
_STRUCK_RTF = re.compile(r"\\(?:deleted|striked?)1?(?![a-z\d])")


def rtf_text(source: str) -> str:
    reader = import_module("striprtf.striprtf")  # it has no type hints
    source = _PICTURE.sub("", source).strip()
    check(len(source), MAX_MARKUP, "characters of RTF")
    if not source.startswith(r"{\rtf") or not _is_one_group(source):
        raise UnreadableError("the RTF is cut short, or mixed with other text")
    if _STRUCK_RTF.search(source):
        raise UnreadableError("the RTF has struck-out text, which would be read as if it stood")
    # striprtf's patterns backtrack without end on an unfinished font table, and on fields.
    fonts = reader.font_table_group(source)
    if len(fonts) > 100_000 or fonts.count("\\f") > 5000 or "\\fcharset" in fonts.rpartition(";")[2]:
        raise UnreadableError("the RTF's font table is damaged")
    try:
        return tidy(reader.rtf_to_text(source.replace("\\fldinst{", "\\fldinst {")))
    except (ValueError, TypeError, LookupError, OverflowError):
        raise UnreadableError("the RTF is damaged") from None


def _is_one_group(rtf: str) -> bool:
    """A reader drops whatever follows the outer group, and that may be the rest of the report."""
    depth = 0
    for mark in re.finditer(r"\\.|[{}]", rtf):
        depth += {"{": 1, "}": -1}.get(mark[0], 0)
        if depth == 0:
            return not rtf[mark.end() :].strip("\0}\r\n ")
    return False
