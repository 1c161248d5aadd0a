"""The message browser."""

from datetime import date
from typing import Annotated, get_args

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Response
from msgspec import Struct
from msgspec.structs import asdict, replace

from adapter.messages import browser
from adapter.settings import HOOK
from adapter.store.browsing import Listed, Search, Status
from adapter.web.console import Action, Admin, Entry, Viewer, Visit, as_json, link, redirect, render, returns

NAVIGATION = Entry(title="Messages", path="/console/messages")
PAGE = 50

Id = Annotated[int, Path(ge=1, lt=2**63)]
Words = Annotated[str | None, Query(max_length=1000)]
Before = Annotated[int | None, Query(ge=1, lt=2**63, description="The id of the last message seen.")]
UpTo = Annotated[int | None, Query(ge=1, lt=2**63, description="Leaves out the messages after this id.")]
Count = Annotated[int | None, Query(ge=0, description="How many are meant. Without it, they are only counted.")]

router, api = APIRouter(), APIRouter()


class Replay(Struct, frozen=True, kw_only=True):
    count: int
    up_to: int | None
    queued: int


def _search(
    *,
    patient: Words = None,
    accession: Words = None,
    status: Status | None = None,
    feed: Words = None,
    since: date | None = None,
    until: date | None = None,
    error: Words = None,
    up_to: UpTo = None,
) -> Search:
    days = Search(since=since, until=until, up_to=up_to)
    return replace(days, patient=patient, accession=accession, status=status, feed=feed, error=error)


Wanted = Annotated[Search, Depends(_search)]


@router.get("/messages")
def page(visit: Viewer, wanted: Wanted, before: Before = None) -> Response:
    found = browser.search(visit.database, visit.who, wanted, PAGE + 1, before)
    older = found[PAGE - 1].id if len(found) > PAGE else None
    feeds = dict.fromkeys(filter(None, (*visit.settings.feeds, HOOK, wanted.feed)))
    return render(visit, "messages.html", found=found[:PAGE], older=older, feeds=feeds, statuses=get_args(Status))


@router.get("/messages/replay")
def confirm(visit: Admin, wanted: Wanted) -> Response:
    ids = browser.replayable(visit.database, wanted)
    filters = {name: value for name, value in asdict(replace(wanted, up_to=None)).items() if value}
    return render(visit, "replay.html", count=len(ids), up_to=max(ids, default=None), filters=filters)


@router.post("/messages/replay")
def replay_search(visit: Admin, wanted: Wanted, count: Count = None) -> Response:
    done = _replay(visit, wanted, count)
    if done.count != count:
        again = link(visit, f"{NAVIGATION.path}/replay", keep=True, count=None)
        return redirect(visit, again, "The number of messages has changed, so nothing was replayed.", "warn")
    back = link(visit, NAVIGATION.path, keep=True, count=None, up_to=None)
    return redirect(visit, back, f"Queued {done.queued:,} to be read again.")


@router.get("/messages/{message_id}")
def message(visit: Viewer, message_id: Id) -> Response:
    return render(visit, "message.html", **asdict(_opened(visit, message_id)))


@router.get("/messages/{message_id}/download")
def download(visit: Viewer, message_id: Id) -> Response:
    answer = _raw(visit, message_id, Action.EXPORT)
    answer.headers["Content-Disposition"] = f'attachment; filename="message-{message_id}.txt"'
    return answer


@router.post("/messages/{message_id}/replay")
def replay_one(visit: Admin, message_id: Id) -> Response:
    _replay_one(visit, message_id)
    return redirect(visit, f"{NAVIGATION.path}/{message_id}", "Queued to be read again.")


@api.get("/messages", responses=returns(list[Listed]))
def search(
    visit: Viewer, wanted: Wanted, before: Before = None, limit: Annotated[int, Query(ge=1, le=1000)] = PAGE
) -> Response:
    """The newest first."""
    return as_json(browser.search(visit.database, visit.who, wanted, limit, before))


@api.post("/messages/replay", responses=returns(Replay))
def replay_search_as_json(visit: Admin, wanted: Wanted, count: Count = None) -> Response:
    """Call it once to count, and again with the `count` and `up_to` of that answer to replay."""
    done = _replay(visit, wanted, count)
    if count not in (None, done.count):
        raise HTTPException(409, f"{done.count:,} messages match and not {count:,}, so nothing was replayed")
    return as_json(done)


@api.get("/messages/{message_id}")
def raw(visit: Viewer, message_id: Id) -> Response:
    """The bytes as they arrived."""
    return _raw(visit, message_id, Action.VIEW)


@api.get("/messages/{message_id}/detail", responses=returns(browser.Opened))
def detail(visit: Viewer, message_id: Id) -> Response:
    """Its segments, and the versions and deliveries of its reports."""
    return as_json(_opened(visit, message_id))


@api.post("/messages/{message_id}/replay", responses=returns(Replay))
def replay_one_as_json(visit: Admin, message_id: Id) -> Response:
    return as_json(_replay_one(visit, message_id))


def _opened(visit: Visit, message_id: int) -> browser.Opened:
    if found := browser.opened(visit.database, visit.who, visit.settings, message_id):
        return found
    raise HTTPException(404, "there is no such message")


def _raw(visit: Visit, message_id: int, action: Action) -> Response:
    data = browser.raw(visit.database, visit.who, message_id, action)
    if data is None:
        raise HTTPException(404, "there is no such message")
    if not data:
        raise HTTPException(410, "the message's content was purged")
    return Response(data, media_type="application/octet-stream")


def _replay(visit: Visit, wanted: Search, count: int | None) -> Replay:
    ids = browser.replayable(visit.database, wanted)
    queued = browser.replay(visit.database, visit.who, wanted, ids) if count == len(ids) else 0
    return Replay(count=len(ids), up_to=max(ids, default=None), queued=queued)


def _replay_one(visit: Visit, message_id: int) -> Replay:
    done = _replay(visit, Search(id=message_id), 1)
    if not done.queued:
        raise HTTPException(409, browser.NOT_REPLAYABLE)
    return done
