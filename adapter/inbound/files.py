"""Reports from files or standard input: cut into pieces, which are then read. A bad one does not end the stream."""

import gzip
import re
import zlib
from collections.abc import Iterator
from io import BufferedIOBase, BufferedReader
from pathlib import Path, PurePath

from adapter.errors import UnreadableError
from adapter.inbound import batches, diagnostic_report, documents, fhir_xml, json_files, oru, rows, streams, tables
from adapter.inbound.columns import Layout
from adapter.inbound.fhir_parts import Answers
from adapter.inbound.pieces import Item, Piece, unreadable, within, wrong_encoding
from adapter.logs import log_failure
from adapter.report import Report, Skipped
from adapter.report_text import text_problem, without_formatting
from adapter.settings import Feed
from fhir_profiles.elements import Json

_HEAD = 8192  # bytes from which the format is told
_NOT_READ = (".xls", ".ods", ".doc", ".docx", ".zip", ".tar", ".tgz", ".parquet")  # lest they pass for one report
_DOCUMENTS = {".pdf": "application/pdf", ".xml": "text/xml", ".html": "text/html", ".htm": "text/html"}
_DOCUMENT_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:%PDF-|\{\\rtf|<\?xml|<ClinicalDocument|<Bundle|<DiagnosticRep)")
_HL7_START = re.compile(rb"(?:\xef\xbb\xbf)?[\s\x0b]*(?:MSH|FHS|BHS)[^\w\s]{4}")
_JSON_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*(?:"|\Z)')
_USUAL = Layout()


def walk(path: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """In the order of their names, without hidden files and Excel's locks. A folder that cannot be listed is given."""
    try:
        names = sorted(child.name for child in path.iterdir()) if path.is_dir() else None
    except OSError:
        names = None
    if names is None:
        if not above or not (path.is_fifo() or path.is_socket() or path.is_char_device()):
            yield path
    elif (real := path.resolve()) not in above:  # a link may lead in a circle
        for name in names:
            if not name.startswith((".", "~$")):
                yield from walk(path / name, (*above, real))


def read(stream: BufferedIOBase, name: str, feed: Feed, limit: int, layout: Layout = _USUAL) -> Iterator[Item]:
    return (item for piece in split(stream, name, feed, limit, layout) for item in items(piece, feed, layout))


def split(stream: BufferedIOBase, name: str, feed: Feed, limit: int, layout: Layout) -> Iterator[Piece]:
    """It holds one piece at a time, and parses no report."""
    try:
        head = stream.read(_HEAD)
        if head.startswith(b"\x1f\x8b"):
            stream = gzip.GzipFile(fileobj=streams.rewound(head, stream))
            head = stream.read(_HEAD)
        yield from _split(head, streams.rewound(head, stream), name, feed.encoding or "utf-8", limit, layout)
    except UnreadableError as error:
        yield unreadable(name, error)
    except UnicodeError:
        yield unreadable(name, wrong_encoding(feed.encoding or "utf-8"))
    except (OSError, EOFError, zlib.error) as error:
        yield unreadable(name, f"the rest of the file cannot be read: {error}")


def items(
    piece: Piece, feed: Feed, layout: Layout, answers: Answers | None = None, patient_system: str | None = None
) -> list[Item]:
    """Pure. The last two are as `diagnostic_report.read` takes them."""
    given, found = None, list[Report | Skipped | UnreadableError]()
    try:
        value = _value(piece, feed)
        if value is None:
            reading = _message_or_text(piece, feed)
        elif "resourceType" in value:
            reading = diagnostic_report.read(value, piece.server, answers, patient_system)
        else:
            given = rows.own_id(value, layout)
            reading = [rows.read(value, feed, layout)]
        found += [reading] if isinstance(reading, Skipped) else reading
    except UnreadableError as error:
        found.append(UnreadableError(str(error)))
    except Exception as error:  # a fault that one report provokes must not stop the others
        log_failure("reading failed", error)
        found.append(UnreadableError(f"the reader failed with {type(error).__name__}"))
    return [Item(id=_id(each, piece) if given is None else given, place=piece.place, content=each) for each in found]


def _split(
    head: bytes, stream: BufferedReader, name: str, encoding: str, limit: int, layout: Layout
) -> Iterator[Piece]:
    """The format is told from the first bytes, or failing that from the name."""
    suffix = PurePath(name.lower().removesuffix(".gz")).suffix
    if not head:
        raise UnreadableError("it is empty")
    if _HL7_START.match(head) or suffix == ".hl7":
        yield from _hl7(stream, name, limit)
    elif _JSON_START.match(head) or suffix in (".json", ".jsonl", ".ndjson"):
        yield from json_files.split(stream, name, encoding, limit)
    elif _DOCUMENT_START.match(head) or suffix in _DOCUMENTS:
        kind = _DOCUMENTS.get(suffix, "text/xml")
        yield within(limit, Piece(kind="document", place=name, raw=stream.read(limit + 1), detail=kind))
    elif suffix in _NOT_READ:
        raise UnreadableError(f"{suffix} files are not read: give text, a document, CSV, xlsx, JSON Lines, HL7 or FHIR")
    elif head.startswith(b"PK\x03\x04") or suffix == ".xlsx":
        from adapter.inbound import workbooks  # openpyxl is slow to import

        yield from workbooks.split(stream, name, layout)
    elif suffix in (".csv", ".tsv") or tables.is_table(head, encoding, layout):
        yield from tables.split_csv(stream, name, encoding, layout, limit)
    else:
        yield within(limit, Piece(kind="text", place=name, raw=stream.read(limit + 1)))


def _hl7(stream: BufferedReader, name: str, limit: int) -> Iterator[Piece]:
    number = 0
    for number, raw in enumerate(batches.messages(streams.lines(stream, limit), limit), 1):
        yield within(limit, Piece(kind="hl7", place=f"{name}, message {number}", raw=raw))
    if not number:
        raise UnreadableError("there are no messages in it")


def _value(piece: Piece, feed: Feed) -> Json | None:
    """A FHIR resource or a row, if it is one."""
    if piece.kind == "document" and fhir_xml.is_fhir(piece.raw):
        return fhir_xml.resource(piece.raw, feed.encoding)
    return json_files.decoded(piece) if piece.kind == "json" else None


def _message_or_text(piece: Piece, feed: Feed) -> list[Report] | Skipped:
    if piece.kind == "unreadable":
        raise UnreadableError(piece.detail)
    if piece.kind == "hl7":
        return oru.read(piece.raw, feed)
    if piece.kind == "document":
        text = documents.text_of(piece.raw, piece.detail + (f";charset={feed.encoding}" if feed.encoding else ""))
    else:
        text = _decoded(piece.raw, feed.encoding or "utf-8")
    problem = text_problem(without_formatting(text))  # the analyser reads past a stray <br>, and offsets must hold
    return [Report(text=text, unreadable=problem)]


def _decoded(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise wrong_encoding(encoding) from None


def _id(content: Report | Skipped | UnreadableError, piece: Piece) -> str:
    return content.identifier.value if isinstance(content, Report) and content.identifier else piece.place
