"""What a report's text is, however it arrived: plain or marked up, an addendum, or a pointer to a document."""

import html
import re

MAX_TEXT = 200_000  # characters; a long report has 10,000

_TAGS = "html|body|div|span|font|p|b|br|pre|table|ul|ol|li|h[1-6]|del|strike"
_MARKUP = re.compile(rf"(?P<RTF>\{{\\(?:E\\)?rtf)|(?P<HTML></?(?:{_TAGS})(?:\s[^<>]*)?/?>)", re.I)
_BREAK = re.compile(r"<br\s*/?>", re.I)
_EMPHASIS = re.compile(r"</?(?:b|i|u|em|strong)>", re.I)
_ENTITY = re.compile(r"&#?\w{1,8};")
_ADDENDUM = re.compile(r"\W*addend(?:um|a)\b", re.I)
_WHOLE_REPORT = re.compile(r"^[^\w\n]*(?:findings?\s*:|(?:original|final) report\b)", re.I | re.M)
_POINTER = re.compile(
    r"\battach(?:ed|ment)|\benclosed\b|\bPDF\b|\b(?:see|refer to)\b.{0,40}\b(?:report|document|result)"
    r"|\bview\b.{0,20}\b(?:report|document)",
    re.I,
)


def without_formatting(text: str) -> str:
    """Dictation systems leave HTML's line breaks and emphasis in what is otherwise plain text."""
    plain = _EMPHASIS.sub("", _BREAK.sub("\n", text))
    return plain if plain == text else _ENTITY.sub(lambda entity: html.unescape(entity[0]), plain)


def markup_of(text: str) -> str | None:
    """RTF or HTML."""
    markup = _MARKUP.search(text)
    return markup.lastgroup if markup else None


def text_problem(text: str) -> str | None:
    """Why this is not plain text that can be analysed. Markup would be read as words and could hide a negation."""
    if len(text) > MAX_TEXT:
        return f"the text has {len(text):,} characters, and the limit is {MAX_TEXT:,}"
    if "\0" in text:
        return "the text holds NUL characters: it is binary, or in another character set"
    markup = markup_of(text)
    return f"the text is {markup}, where plain text is expected" if markup else None


def as_addendum(text: str) -> str:
    """The analyser sees only text, so an addendum that the source marked in another way gets a heading."""
    return f"ADDENDUM:\n{text}" if text and "addend" not in text.lower() else text


def is_bare_addendum(text: str) -> bool:
    return bool(_ADDENDUM.match(text)) and not _WHOLE_REPORT.search(text)


def points_elsewhere(text: str, longest: int) -> bool:
    """Read as the report, "See attached" would say that there are no findings."""
    return len(text) <= longest and bool(_POINTER.search(text))
