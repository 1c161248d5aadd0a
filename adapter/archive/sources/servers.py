"""A FHIR server as chunks, each with what its reports refer to, so that reading them needs no server."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

from msgspec.structs import replace

from adapter.archive.sources import export, search
from adapter.archive.sources.client import ExportServer, patiently
from adapter.archive.sources.options import Options
from adapter.archive.sources.reading import passed_over
from adapter.archive.sources.selection import Chunk, Cursor
from adapter.errors import DeliveryError, RefusedError, UnavailableError
from adapter.inbound import files
from adapter.inbound.fhir_parts import Answers, Fetched
from adapter.inbound.pieces import Piece
from adapter.logs import log
from adapter.report import Report
from adapter.source.fetcher import WORKERS
from adapter.source.server import SourceServer


def chunks(options: Options, resume: Cursor | None) -> Iterator[Chunk]:
    return completed(_listed(options, resume), options)


def completed(found: Iterable[Chunk], options: Options) -> Iterator[Chunk]:
    assert options.server
    with closing(SourceServer(options.server, options.limit)) as server, ThreadPoolExecutor(WORKERS) as pool:
        for chunk in found:
            yield replace(chunk, pieces=tuple(pool.map(partial(_completed, server, options), chunk.pieces)))


def _listed(options: Options, resume: Cursor | None) -> Iterator[Chunk]:
    """Few servers filter an export, so a narrow selection is searched for."""
    assert options.server
    selection, filters = options.selection, options.server.search
    usual = "search" if selection.since or selection.until or filters else "export"
    method = resume["method"] if resume else usual if selection.fhir_method == "auto" else selection.fhir_method
    if method == "export":
        try:
            with closing(ExportServer(options.server)) as exporter:
                yield from export.chunks(exporter, filters, options.limit, resume)
            return
        except DeliveryError as error:
            if selection.fhir_method == "export" or isinstance(error, UnavailableError):
                raise
            log.warning("not exported, so searching", error=type(error).__name__, status=error.status)
            resume = None
    with closing(SourceServer(options.server)) as server:
        yield from search.chunks(server, selection, filters, resume)


def _completed(server: SourceServer, options: Options, piece: Piece) -> Piece:
    """As in the service, a report is read until it asks for nothing new."""
    if piece.kind not in ("json", "document") or not (b"resourceType" in piece.raw or b"hl7.org/fhir" in piece.raw):
        return piece
    piece, fetched = replace(piece, server=server.url), dict[str, Fetched]()
    while True:
        answers = Answers(fetched)
        files.items(piece, options.feed, options.layout, answers, options.patient_system)
        wanted = {url: accept for url, accept in answers.asked.items() if url not in fetched}
        if not wanted:
            return replace(piece, fetched=fetched)
        if not fetched and _is_filtered_out(piece, options):
            return piece
        fetched |= {url: _fetched(server, url, accept) for url, accept in wanted.items()}


def _is_filtered_out(piece: Piece, options: Options) -> bool:
    found = [item.content for item in files.items(piece, options.feed, options.layout)]
    return all(isinstance(each, Report) and passed_over(each, options.selection) for each in found)


def _fetched(server: SourceServer, url: str, accept: str) -> Fetched:
    """A server that is down stops the job, rather than fail each of its reports."""
    try:
        answer = patiently(partial(server.request, "GET", url, headers={"Accept": accept}))
    except UnavailableError:
        raise
    except DeliveryError as error:
        if error.status == 410 or isinstance(error, RefusedError):
            return Fetched(outcome="gone" if error.status == 410 else "refused", reason=str(error))
        return Fetched(outcome="failing", reason=str(error))
    return Fetched(outcome="done", content_type=answer.headers.get("content-type", "").lower(), content=answer.content)
