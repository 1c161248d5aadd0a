"""PDF, RTF, HTML and CDA as plain text. Nothing is fetched, and each format has limits that bound the work."""

import base64
import re
from email.message import Message
from xml.etree.ElementTree import Element

from adapter.errors import UnreadableError
from adapter.inbound.documents import cda
from adapter.inbound.documents.html import html_text
from adapter.inbound.documents.limits import MAX_MARKUP
from adapter.inbound.documents.pdf import pdf_text
from adapter.inbound.documents.rtf import rtf_text
from adapter.inbound.documents.xml import xml_of
from adapter.report_text import markup_of, text_problem, without_formatting

_HTML_TYPES = ("text/html", "application/xhtml", "application/xhtml+xml")
_XML_START = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*<")
_HTML_START = re.compile(rb"<(?:!doctype\s+)?html\b", re.I)
_META_CHARSET = re.compile(rb"""<(?:meta[^<>]+charset|\?xml[^<>]+encoding)=["']?([\w-]+)""", re.I)
_LAYOUT = re.compile(r"<(?:br|p|div|li|tr|h\d)\b", re.I)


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
            return rtf_text(text)
        case "HTML":
            return html_text(text, keep_lines=not _LAYOUT.search(text))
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
        return pdf_text(data)
    if head.lstrip().startswith(rb"{\rtf"):
        return rtf_text(data.decode(charset or "cp1252"))
    if kind in _HTML_TYPES or _HTML_START.search(head):
        declared = _META_CHARSET.search(head)
        return html_text(data.decode(charset or (declared[1].decode() if declared else "utf-8")))
    if (kind.endswith(("xml", "cda-level-one")) or b"<ClinicalDocument" in head) and _XML_START.match(head):
        if nested:
            raise UnreadableError("the CDA document holds another XML document")
        return _cda(xml_of(data, charset))
    if kind.startswith("text/"):
        return rendered(data.decode(charset or "utf-8").removeprefix("\ufeff"))
    raise UnreadableError(f"the document is {kind[:60]}, and only text, PDF, RTF, HTML and CDA are read")


def _cda(root: Element) -> str:
    body = cda.enclosed(root)
    if body is None:
        return cda.narrative_text(root)
    content, kind = "".join(body.itertext()), body.get("mediaType", "text/plain")
    if body.get("representation") == "B64":
        return _converted(from_base64(content), kind, nested=True)
    return _converted(content.encode(), f"{kind.partition(';')[0]};charset=utf-8", nested=True)
