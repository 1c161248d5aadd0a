"""The text that a reader of HTML sees."""

import re
from html.parser import HTMLParser

from adapter.errors import UnreadableError
from adapter.inbound.documents.limits import MAX_MARKUP, MAX_TAGS, check, tidy

_DATA_URL = re.compile(r";base64,[A-Za-z0-9+/=\r\n]*")
_UNSEEN_STYLE = re.compile(r"display\s*:\s*none|line-through", re.I)
_PARAGRAPHS = frozenset(("p", "paragraph", "h1", "h2", "h3", "h4", "h5", "h6", "table", "pre", "hr", "blockquote"))
_LINES = frozenset(("div", "li", "item", "tr", "dt", "dd", "ul", "ol", "list", "caption", "section", "center"))
_UNSEEN = frozenset(("script", "style", "title", "template", "del", "s", "strike"))
_VOID = frozenset(("br", "hr", "img", "input", "meta", "link", "col", "wbr"))


class _Page(HTMLParser):
    """What a reader of HTML, or of CDA's narrative, sees. It builds no tree, so depth costs nothing."""

    def __init__(self, keep_lines: bool) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self.unseen: list[str] = []  # the element that hides its content, once for each of its name that is open
        self._keep_lines, self._preformatted, self._breaks = keep_lines, False, 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = dict(attrs)
        hides = tag in _UNSEEN or "hidden" in given or given.get("revised") == "delete"
        if tag in self.unseen[:1] if self.unseen else hides or _UNSEEN_STYLE.search(given.get("style") or ""):
            self.unseen += [tag] * (tag not in _VOID)
        elif not self.unseen:
            self._preformatted |= tag == "pre"
            self._breaks += tag == "br"
            self._edge(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag in self.unseen[:1]:
            self.unseen.pop()
        elif not self.unseen:
            self._preformatted &= tag != "pre"
            self._edge(tag)

    def handle_data(self, data: str) -> None:
        text = data if self._keep_lines or self._preformatted else re.sub(r"\s+", " ", data)
        if not self.unseen and (text.strip() or not self._breaks):
            self.pieces += ["\n" * self._breaks, text]
            self._breaks = 0

    def _edge(self, tag: str) -> None:
        self._breaks = max(self._breaks, 2 if tag in _PARAGRAPHS else tag in _LINES)
        if tag in ("td", "th"):
            self.handle_data(" ")


def html_text(source: str, *, keep_lines: bool = False) -> str:
    source = _DATA_URL.sub("", source)
    check(len(source), MAX_MARKUP, "characters of HTML")
    check(source.count("<"), MAX_TAGS, "tags")
    page = _Page(keep_lines)
    try:
        page.feed(source + "<wbr>")  # ends the last text; close() would take quadratic time over unfinished tags
    except (AssertionError, ValueError):
        raise UnreadableError("the HTML is damaged") from None
    if page.rawdata or page.unseen:
        raise UnreadableError("the HTML is cut short: a comment or a hidden element never ends")
    return tidy("".join(page.pieces))
