"""A FHIR server's reports by Bulk Data `$export`."""

import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from functools import partial
from itertools import count, islice
from urllib.parse import urlencode

import msgspec
from msgspec import Struct

from adapter.archive.sources.client import RESTARTS, ExportServer, patiently, wait_or_raise
from adapter.archive.sources.selection import Chunk, Cursor, batched
from adapter.backoff import LONGEST_PAUSE, LONGEST_RETRY_AFTER
from adapter.errors import DeliveryError, RefusedError
from adapter.inbound import json_files, streams
from adapter.inbound.notifications import REPORT
from adapter.inbound.pieces import Piece, unreadable

_EXPIRED = (404, 410)
_SHORTEST_PAUSE = 0.25
_LONGEST_SILENCE = 5  # seconds without a chunk, while the server is at work


class _File(Struct, frozen=True):
    url: str
    type: str = REPORT
    count: int | None = None


class _Manifest(Struct, frozen=True, rename="camel"):
    output: tuple[_File, ...]
    error: tuple[_File, ...] = ()
    transaction_time: str = ""
    requires_access_token: bool = True


def chunks(server: ExportServer, search: str, limit: int, resume: Cursor | None) -> Iterator[Chunk]:
    for restarts in count():
        cursor = resume or {"method": "export", "status": _kick_off(server, search)}
        try:
            manifest = yield from _awaited(server, cursor)
            yield from _files(server, manifest, limit, cursor)
        except DeliveryError as error:
            failed = resume and error.status == 500  # an export that has failed says so for ever
            if restarts == RESTARTS or not (failed or error.status in _EXPIRED):
                raise
            resume = None
            continue
        with suppress(DeliveryError):  # it lets the server remove its copy of the reports
            server.request("DELETE", cursor["status"])
        return


def _kick_off(server: ExportServer, search: str) -> str:
    query = {"_type": REPORT} | ({"_typeFilter": f"{REPORT}?{search}"} if search else {})
    prefer = {"Prefer": "respond-async, handling=strict" if search else "respond-async"}
    answer = patiently(partial(server.request, "GET", f"$export?{urlencode(query)}", headers=prefer))
    if answer.status != 202 or "content-location" not in answer.headers:
        raise RefusedError(f"the server answered {answer.status} to $export, and started none")
    return answer.headers["content-location"]


def _awaited(server: ExportServer, cursor: Cursor) -> Generator[Chunk, None, _Manifest]:
    poll = partial(server.request, "GET", cursor["status"], headers={"Accept": "application/json"})
    pause = _SHORTEST_PAUSE
    while (answer := patiently(poll)).status == 202:
        until = time.monotonic() + (min(answer.retry_after, LONGEST_RETRY_AFTER) if answer.retry_after > 0 else pause)
        pause = min(2 * pause, LONGEST_PAUSE)
        while (left := until - time.monotonic()) > 0:
            yield Chunk(pieces=(), cursor=cursor, share=None)
            time.sleep(min(left, _LONGEST_SILENCE))
    try:
        return msgspec.convert(answer.body, _Manifest)
    except msgspec.ValidationError as error:
        raise RefusedError(f"the export's manifest cannot be read: {error}") from None


def _files(server: ExportServer, manifest: _Manifest, limit: int, cursor: Cursor) -> Iterator[Chunk]:
    outputs = [each for each in manifest.output if each.type == REPORT]
    counts = [each.count or 0 for each in outputs]
    first, done = (cursor["file"], cursor["done"]) if cursor.get("made") == manifest.transaction_time else (0, 0)
    cursor = cursor | {"made": manifest.transaction_time}
    for number in range(first, len(outputs)):
        name = f"{server.url}/$export, file {number + 1}"
        for batch in batched(_lines(server, outputs[number].url, name, manifest.requires_access_token, limit, done)):
            done += len(batch)
            share = (sum(counts[:number]) + done) / sum(counts) if all(counts) else None
            yield Chunk(pieces=batch, cursor=cursor | {"file": number, "done": done}, share=share and min(share, 1))
        done = 0
    if manifest.error and first <= len(outputs):
        fault = unreadable(f"{server.url}/$export", "the server lists errors in its export, so reports may be missing")
        yield Chunk(pieces=(fault,), cursor=cursor | {"file": len(outputs) + 1, "done": 0}, share=1)


def _lines(server: ExportServer, url: str, name: str, signed: bool, limit: int, done: int) -> Iterator[Piece]:
    """A server may close a connection that a slow job leaves idle. The file is then read on from the same line."""
    failures = count()
    while True:
        try:
            stream = streams.joined(server.download(url, signed=signed))
            for piece in islice(json_files.lines(stream, name, "utf-8", limit), done, None):
                done, failures = done + 1, count()
                yield piece
            return
        except DeliveryError as error:
            wait_or_raise(error, next(failures))
