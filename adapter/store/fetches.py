"""What messages refer to on the FHIR source, and its answers."""

from collections.abc import Collection, Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import Row, and_, delete, insert, select, update

from adapter.inbound.fhir_parts import Fetched, Outcome
from adapter.store.database import Transaction
from adapter.store.schema import fetches, messages
from adapter.store.text import key, legible

_URL = (fetches.c.url, fetches.c.whole_url)


class Fetch(Struct, frozen=True, kw_only=True):
    message_id: int
    url: str
    accept: str
    attempts: int


def answers(tx: Transaction, message_id: int) -> dict[str, Fetched]:
    return {
        _url(row): Fetched(outcome=row.outcome, reason=row.reason, content_type=row.content_type, content=row.content)
        for row in tx.execute(select(fetches).filter_by(message_id=message_id))
    }


def outcomes(tx: Transaction, message_id: int) -> dict[str, tuple[Outcome, str | None]]:
    query = select(*_URL, fetches.c.outcome, fetches.c.reason).filter_by(message_id=message_id)
    return {_url(row): (row.outcome, row.reason) for row in tx.execute(query)}


def want(tx: Transaction, message_id: int, asked: Mapping[str, str], now: float) -> None:
    """Adds what is new, and drops what the message no longer needs."""
    known = outcomes(tx, message_id).keys()
    for url in known - asked.keys():
        tx.execute(delete(fetches).filter_by(message_id=message_id, url=url))
    row = asdict(Fetched()) | {"message_id": message_id, "attempts": 0, "due": now}
    if new := [row | _url_columns(url) | {"accept": accept} for url, accept in asked.items() if url not in known]:
        tx.execute(insert(fetches), new)


def due(tx: Transaction, now: float, *, untried: bool, excluding: Collection[int], limit: int) -> list[Fetch]:
    """`excluding` holds ids of messages."""
    query = select(*_URL, fetches.c.message_id, fetches.c.accept, fetches.c.attempts)
    query = query.where(fetches.c.due <= now, fetches.c.message_id.not_in(excluding))
    query = query.where(fetches.c.attempts == 0) if untried else query
    rows = tx.execute(query.order_by(fetches.c.due).limit(limit))
    return [Fetch(message_id=row.message_id, url=_url(row), accept=row.accept, attempts=row.attempts) for row in rows]


def answer(tx: Transaction, fetch: Fetch, fetched: Fetched, again: float | None) -> None:
    """If there is news, the message is read again. A large Bundle is not read anew for each of its documents."""
    known = outcomes(tx, fetch.message_id)
    before, reason = known.pop(fetch.url, None), fetched.reason and legible(fetched.reason)
    values = asdict(fetched) | {"reason": reason, "attempts": fetch.attempts + 1, "due": again}
    tx.execute(update(fetches).filter_by(message_id=fetch.message_id, url=fetch.url).values(values))
    more_to_come = sum(outcome == "wanted" for outcome, _ in known.values()) > 1  # the last one may hang
    if before and before != (fetched.outcome, reason) and not (more_to_come and fetched.outcome == "done"):
        tx.execute(update(messages).filter_by(id=fetch.message_id).values(state="new"))


def rest(tx: Transaction, message_id: int) -> None:
    """The message was read without what is still failing."""
    tx.execute(update(fetches).filter_by(message_id=message_id).values(due=None))


def retry(tx: Transaction, now: float) -> None:
    """The outcome stays until there is a new one, lest superseded findings come back in between."""
    stuck = select(messages.c.id).where(messages.c.state.in_(("parked", "waiting")))
    failed = and_(fetches.c.reason.is_not(None), fetches.c.message_id.in_(stuck))
    tx.execute(update(fetches).where(failed).values(due=now, attempts=0))


def _url_columns(url: str) -> dict[str, object]:
    return {"url": url, "whole_url": None if key(url) == url else url.encode(errors="surrogatepass")}


def _url(row: Row[*tuple[Any, ...]]) -> str:
    return str(row.whole_url.decode(errors="surrogatepass") if row.whole_url else row.url)
