"""PDF, RTF, HTML and CDA as plain text. Nothing is fetched, and each format has limits that bound the work."""

import base64
import logging
import re
import time
from email.message import Message
from html.parser import HTMLParser
from importlib import import_module
from io import BytesIO
from xml.etree.ElementTree import Element, ParseError, tostring

from adapter.errors import UnreadableError
from adapter.report import MAX_TEXT, markup_of, text_problem, without_formatting

MAX_PAGES = 100
MAX_STREAM = 4_000_000  # bytes of one PDF stream, inflated; images are never inflated
MAX_PDF_SECONDS = 5  # of this thread's processor time, so a busy machine refuses no more than an idle one
MAX_MARKUP = 2_000_000  # characters of RTF or HTML, without pictures
MAX_TAGS = 100_000

_CDA = "{urn:hl7-org:v3}"
_HTML_TYPES = ("text/html", "application/xhtml", "application/xhtml+xml")
_XML_START = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*<")
_HTML_START = re.compile(rb"<(?:!doctype\s+)?html\b", re.I)
_META_CHARSET = re.compile(rb"""<(?:meta[^<>]+charset|\?xml[^<>]+encoding)=["']?([\w-]+)""", re.I)
_PICTURE = re.compile(r"[0-9a-fA-F]{64}[0-9a-fA-F\r\n]*")
_DATA_URL = re.compile(r";base64,[A-Za-z0-9+/=\r\n]*")
_STRUCK_RTF = re.compile(r"\\(?:deleted|striked?)1?(?![a-z\d])")
_UNSEEN_STYLE = re.compile(r"display\s*:\s*none|line-through", re.I)
_LAYOUT = re.compile(r"<(?:br|p|div|li|tr|h\d)\b", re.I)
_PARAGRAPHS = frozenset(("p", "paragraph", "h1", "h2", "h3", "h4", "h5", "h6", "table", "pre", "hr", "blockquote"))
_LINES = frozenset(("div", "li", "item", "tr", "dt", "dd", "ul", "ol", "list", "caption", "section", "center"))
_UNSEEN = frozenset(("script", "style", "title", "template", "del", "s", "strike"))
_VOID = frozenset(("br", "hr", "img", "input", "meta", "link", "col", "wbr"))


def text_of(data: bytes, media_type: str) -> str:
    """`media_type` may carry a charset. Senders mislabel documents, so a signature in the content comes first."""
    try:
        text = _converted(data, media_type, nested=False)
    except (UnicodeError, LookupError):
        raise UnreadableError("the document is not in the character set that it declares, or else UTF-8") from None
    if not text.strip():
        raise UnreadableError("the document holds no text: if it is a scan, it needs OCR first")
    if problem := text_problem(text):
        raise UnreadableError(problem)
    return text


def rendered(text: str) -> str:
    """What was sent as plain text, without any RTF or HTML in it. A mere `<5 mm` is no markup."""
    plain = without_formatting(text) if len(text) <= MAX_MARKUP else text
    match markup_of(plain[:MAX_MARKUP]):
        case "RTF":
            return _rtf(text)
        case "HTML":
            return _html(text, keep_lines=not _LAYOUT.search(text))
    return plain


def from_base64(data: str) -> bytes:
    """Senders wrap the lines and drop the padding."""
    packed = data.encode("ascii", "replace").translate(None, b" \t\r\n").rstrip(b"=")
    try:
        return base64.b64decode(packed + b"=" * (-len(packed) % 4), validate=True)
    except ValueError:
        raise UnreadableError("the document is not valid base64") from None


def _converted(data: bytes, media_type: str, *, nested: bool) -> str:
    header = Message()
    header["Content-Type"] = " ".join(media_type.split())
    kind, charset, head = header.get_content_type(), header.get_content_charset(), data[:1024]
    if head.lstrip().startswith(b"%PDF-") or kind.endswith("/pdf"):
        return _pdf(data)
    if head.lstrip().startswith(rb"{\rtf"):
        return _rtf(data.decode(charset or "cp1252"))
    if kind in _HTML_TYPES or _HTML_START.search(head):
        declared = _META_CHARSET.search(head)
        return _html(data.decode(charset or (declared[1].decode() if declared else "utf-8")))
    if (kind.endswith(("xml", "cda-level-one")) or b"<ClinicalDocument" in head) and _XML_START.match(head):
        if nested:
            raise UnreadableError("the CDA document holds another XML document")
        return _cda(xml_of(data, charset))
    if kind.startswith("text/"):
        return rendered(data.decode(charset or "utf-8").removeprefix("\ufeff"))
    raise UnreadableError(f"the document is {kind[:60]}, and only text, PDF, RTF, HTML and CDA are read")


def _pdf(data: bytes) -> str:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # its warnings quote the document
    streams = ("zlib", "lzw", "run_length", "brotli", "ascii85", "array_based_stream")
    limits = {f"{kind}_maximum_output_length": MAX_STREAM for kind in streams}
    deadline = time.thread_time() + MAX_PDF_SECONDS

    def check_time(*_: object) -> None:
        if time.thread_time() > deadline:
            raise UnreadableError(f"the PDF takes more than the limit of {MAX_PDF_SECONDS} seconds to read")

    try:
        with pypdf.apply_configuration(pypdf.Configuration().with_overwrites(**limits)):
            pages, texts = pypdf.PdfReader(BytesIO(data)).pages, []
            _check(len(pages), MAX_PAGES, "pages")
            for page in pages:
                texts.append(page.extract_text(visitor_operand_before=check_time))
                check_time()
    except UnreadableError:
        raise
    except pypdf.errors.LimitReachedError:
        raise UnreadableError(f"the PDF is over a limit, such as {MAX_STREAM:,} bytes for an inflated stream") from None
    except Exception as error:  # pypdf raises all kinds on a damaged file
        raise UnreadableError(f"the PDF is damaged or needs a password ({type(error).__name__})") from None
    return _tidy("\n".join(texts))


def _rtf(source: str) -> str:
    reader = import_module("striprtf.striprtf")  # it has no type hints
    source = _PICTURE.sub("", source).strip()
    _check(len(source), MAX_MARKUP, "characters of RTF")
    if not source.startswith(r"{\rtf") or not _is_one_group(source):
        raise UnreadableError("the RTF is cut short, or mixed with other text")
    if _STRUCK_RTF.search(source):
        raise UnreadableError("the RTF has struck-out text, which would be read as if it stood")
    # striprtf's patterns backtrack without end on an unfinished font table, and on fields.
    fonts = reader.font_table_group(source)
    if len(fonts) > 100_000 or fonts.count("\\f") > 5000 or "\\fcharset" in fonts.rpartition(";")[2]:
        raise UnreadableError("the RTF's font table is damaged")
    try:
        return _tidy(reader.rtf_to_text(source.replace("\\fldinst{", "\\fldinst {")))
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


def _html(source: str, *, keep_lines: bool = False) -> str:
    source = _DATA_URL.sub("", source)
    _check(len(source), MAX_MARKUP, "characters of HTML")
    _check(source.count("<"), MAX_TAGS, "tags")
    page = _Page(keep_lines)
    try:
        page.feed(source + "<wbr>")  # ends the last text; close() would take quadratic time over unfinished tags
    except (AssertionError, ValueError):
        raise UnreadableError("the HTML is damaged") from None
    if page.rawdata or page.unseen:
        raise UnreadableError("the HTML is cut short: a comment or a hidden element never ends")
    return _tidy("".join(page.pieces))


def xml_of(data: bytes, charset: str | None) -> Element:
    from defusedxml import DefusedXmlException, ElementTree

    _check(data.count(b"<"), MAX_TAGS, "tags")
    _check(data.count(b"="), 5 * MAX_TAGS, "attributes")
    try:
        return ElementTree.fromstring(data.decode(charset).lstrip() if charset else data.lstrip())
    except DefusedXmlException:
        raise UnreadableError("the XML declares entities, which are never expanded") from None
    except (ParseError, ValueError) as error:
        raise UnreadableError(f"the XML is not well-formed: {error}") from None


def _cda(root: Element) -> str:
    """The narrative is what the author signed; the header and the coded entries are left out."""
    if root.tag != f"{_CDA}ClinicalDocument":
        kind = "FHIR XML: give it as JSON" if "hl7.org/fhir" in root.tag else "XML, but not a CDA ClinicalDocument"
        raise UnreadableError(f"it is {kind}")
    body = root.find(f"{_CDA}component/{_CDA}nonXMLBody/{_CDA}text")
    if body is None:
        try:
            return _tidy("\n\n".join(map(_section, _sections(root.find(f"{_CDA}component/{_CDA}structuredBody")))))
        except RecursionError:
            raise UnreadableError("the CDA document is nested too deeply") from None
    if body.get("compression"):
        raise UnreadableError("the CDA document's body is compressed, and is never inflated")
    content, kind = "".join(body.itertext()), body.get("mediaType", "text/plain")
    if body.get("representation") == "B64":
        return _converted(from_base64(content), kind, nested=True)
    return _converted(content.encode(), f"{kind.partition(';')[0]};charset=utf-8", nested=True)


def _sections(parent: Element | None) -> list[Element]:
    children = [] if parent is None else parent.findall(f"{_CDA}component/{_CDA}section")
    return [each for child in children for each in (child, *_sections(child))]


def _section(section: Element) -> str:
    title, narrative = section.findtext(f"{_CDA}title", "").strip().rstrip(":"), section.find(f"{_CDA}text")
    heading = f"{title}:\n" if title else ""
    if narrative is None:
        return heading
    for element in narrative.iter():
        element.tag = element.tag.removeprefix(_CDA)
    return heading + _html(tostring(narrative, encoding="unicode"))


def _check(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise UnreadableError(f"the document has {count:,} {what}, and the limit is {limit:,}")


def _tidy(text: str) -> str:
    """RTF and PDF give a character beyond U+FFFF as two surrogates, which UTF-16 joins."""
    _check(len(text), 10 * MAX_TEXT, "characters")
    whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\xad", "").lstrip("\ufeff")
    return re.sub(r"\n{3,}", "\n\n", "\n".join(" ".join(line.split()) for line in whole.splitlines())).strip()
