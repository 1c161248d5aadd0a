"""The documents in OBX segments of type ED."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from adapter.errors import UnreadableError
from adapter.inbound import documents
from adapter.inbound.er7 import Segment

MAX_DOCUMENTS = 20

BASE64_START = re.compile(r"\s*(?:JVBERi0|e1xydG)")  # of PDF and RTF
_START = re.compile(  # of PDF, RTF, XML, HTML or CDA: plain, in base64 or in hex
    r"\s*(?:\{\\rtf|<\?xml|JVBERi0|e1xydG|PD94bWwg|PGh0bWw|PCFET0NU|PENsaW5pY2Fs|25504446|7[Bb]5[Cc]7274)"
)
_ENCODINGS = ("BASE64", "HEX", "A", "ASCII")
_KINDS = {  # the most faithful first
    "plain": "text/plain",
    "html": "text/html",
    "xml": "text/xml",
    "cda": "text/xml",
    "rtf": "text/rtf",
    "pdf": "application/pdf",
}
_PICTURES = re.compile(r"image|^im\b|jpe?g|png|tiff?|gif|dicom|audio", re.I)


class _Document(Struct, frozen=True, kw_only=True):
    label: str
    encoding: str
    pieces: list[str]

    @property
    def kind(self) -> str:
        named = [kind for word, kind in _KINDS.items() if word in self.label]
        return named[0] if named else "text/plain" if "text" in self.label or self.plain else "application/octet-stream"

    @property
    def plain(self) -> bool:
        return self.encoding not in ("BASE64", "HEX")


def attached_text(results: Sequence[Segment]) -> str:
    """One report may be attached in several formats, of which the best that can be read is taken."""
    found = _documents(results)
    errors = []
    for kind in dict.fromkeys((*_KINDS.values(), "application/octet-stream")):
        try:
            if texts := [_text(each, results[0].encoding) for each in found if each.kind == kind]:
                return "\n\n".join(dict.fromkeys(texts))
        except UnreadableError as error:
            errors.append(error)
    if errors:
        raise errors[0]
    return ""


def _documents(results: Sequence[Segment]) -> list[_Document]:
    """A long document is cut into pieces, over repetitions or segments."""
    found: list[_Document] = []
    for label, encoding, data in (piece for obx in results for piece in _pieces(obx)):
        if found and label in (None, found[-1].label) and not _START.match(data):
            found[-1].pieces.append(data)
        elif data.strip():
            bare = "BASE64" if BASE64_START.match(data) else "A" if _START.match(data) else "UNKNOWN"
            found.append(_Document(label=label or "", encoding=encoding or bare, pieces=[data]))
        if len(found) > MAX_DOCUMENTS:
            raise UnreadableError(f"there are more than {MAX_DOCUMENTS} attachments")
    return [each for each in found if not _PICTURES.search(each.label) or "pdf" in each.label]


def _pieces(obx: Segment) -> Iterator[tuple[str | None, str, str]]:
    """Type, encoding and data. Senders drop leading components, and leave `^` and `~` unescaped in the data."""
    mark = obx.delimiters.component
    for repetition in obx.repetitions(5):
        parts = repetition.split(mark, 4)
        places = [place for place, part in enumerate(parts[:-1]) if len(part) < 9 and part.upper() in _ENCODINGS]
        if places or (len(parts) == 5 and not parts[0] and not parts[3]):
            place = places[-1] if places else 3
            label = " ".join(parts[max(0, place - 2) : place]).lower().strip()
            yield label, parts[place].upper(), obx.unescaped(mark.join(parts[place + 1 :]))
        else:
            yield None, "", obx.unescaped(repetition) if repetition.strip(mark) else ""


def _text(document: _Document, message_encoding: str) -> str:
    if document.encoding == "UNKNOWN":
        raise UnreadableError("the attachment (ED) does not name its encoding: Base64, Hex or A")
    if document.plain:
        return documents.text_of("\n".join(document.pieces).encode(), f"{document.kind};charset=utf-8")
    declared = re.search(r"charset=([\w-]+)", document.label)
    charset = declared[1] if declared else message_encoding if document.kind == "text/plain" else None
    return documents.text_of(_decoded(document), document.kind + (f";charset={charset}" if charset else ""))


def _decoded(document: _Document) -> bytes:
    data = "".join(document.pieces)
    if document.encoding == "BASE64":  # each piece may have been encoded, and so padded, by itself
        return b"".join(map(documents.from_base64, data.replace("==", "=").split("=", len(document.pieces))))
    try:
        return bytes.fromhex(data)
    except ValueError:
        raise UnreadableError("the attachment is not valid hexadecimal") from None
