"""A FHIR server's reports by paged search."""

from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial
from urllib.parse import parse_qsl, urlencode

import msgspec
from msgspec import Struct

from adapter.archive.sources.client import RESTARTS, patiently
from adapter.archive.sources.selection import Chunk, Cursor, Selection
from adapter.digest import digest
from adapter.errors import DeliveryError, RefusedError, UnavailableError
from adapter.inbound import json_files
from adapter.inbound.notifications import REPORT
from adapter.source.server import SourceServer
from fhir_profiles.elements import Json

PAGE = 200


class _Link(Struct, frozen=True):
    relation: str = ""
    url: str = ""


class _Page(Struct, frozen=True):
    type: str
    total: int | None = None
    link: tuple[_Link, ...] = ()
    entry: tuple[dict[str, msgspec.Raw], ...] = ()

    @property
    def following(self) -> str | None:
        return next((link.url for link in self.link if link.relation == "next"), None)

    @property
    def reports(self) -> list[Json]:
        found = (msgspec.json.decode(entry["resource"]) for entry in self.entry if "resource" in entry)
        return [each for each in found if isinstance(each, dict) and each.get("resourceType") == REPORT]


def chunks(server: SourceServer, selection: Selection, search: str, resume: Cursor | None) -> Iterator[Chunk]:
    """Newest first: a report saved meanwhile then hides no other. It moves to the front, which is read again last."""
    query = f"{REPORT}?{urlencode([*parse_qsl(search), *_dates(selection), ('_count', PAGE)])}&_sort=-_lastUpdated"
    start: Cursor = {"method": "search", "next": query, "newest": None, "done": 0}
    cursor, restarts, seen, total = resume or start, 0, set[str](), None
    while cursor["next"]:
        try:
            page = _page(server, cursor["next"], seen)
        except DeliveryError as error:  # servers say in many ways that a link has expired
            if cursor is start or restarts == RESTARTS or isinstance(error, UnavailableError):
                raise
            cursor, restarts, seen = start, restarts + 1, set()
            continue
        reports, total = page.reports, total or page.total
        newest = _saved(reports[0]) if cursor is start and reports else cursor["newest"]
        cursor = cursor | {"next": page.following, "newest": newest, "done": cursor["done"] + len(reports)}
        if not page.following and newest:
            cursor |= {"next": f"{query}&{urlencode({'_lastUpdated': f'gt{newest}'})}", "newest": None}
        pieces = tuple(json_files.encoded(each, f"{server.url}/{REPORT}/{each.get('id')}") for each in reports)
        share = 1 if not page.following else min(cursor["done"] / total, 1) if total else None
        yield Chunk(pieces=pieces, cursor=cursor, share=share)


def _page(server: SourceServer, link: str, seen: set[str]) -> _Page:
    if digest(link) in seen:
        raise RefusedError("the server's pages go round in a circle")
    seen.add(digest(link))
    try:
        return msgspec.json.decode(patiently(partial(server.request, "GET", link)).content, type=_Page)
    except msgspec.DecodeError:
        raise RefusedError("the server's answer is no Bundle: check its URL") from None


def _saved(report: Json) -> str | None:
    meta = report.get("meta")
    return meta.get("lastUpdated") if isinstance(meta, dict) else None


def _dates(selection: Selection) -> Iterator[tuple[str, str]]:
    """A day more on each side, as the server's days may be another zone's. Reading then filters exactly."""
    if selection.since and selection.since > date.min:
        yield "date", f"ge{selection.since - timedelta(days=1)}"
    if selection.until and selection.until < date.max:
        yield "date", f"le{selection.until + timedelta(days=1)}"
