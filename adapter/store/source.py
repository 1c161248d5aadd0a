"""What is wanted of the FHIR source: the fetches that messages wait for, and how far it has been swept."""

from collections.abc import Collection, Mapping

from msgspec import Struct, json
from msgspec.structs import asdict
from sqlalchemy import and_, case, delete, insert, select, update

from adapter.inbound.fhir_parts import Fetched, Outcome
from adapter.report import Alias, Report
from adapter.store.database import Transaction
from adapter.store.schema import aliases, fetches, messages, sweeps, versions


class Fetch(Struct, frozen=True, kw_only=True):
    message_id: int
    url: str
    accept: str
    attempts: int


class Sweep(Struct, frozen=True, kw_only=True):
    watermark: float  # what was saved before this has been seen
    subscription: str | None


def answers(tx: Transaction, message_id: int) -> dict[str, Fetched]:
    return {
        row.url: Fetched(outcome=row.outcome, reason=row.reason, content_type=row.content_type, content=row.content)
        for row in tx.execute(select(fetches).filter_by(message_id=message_id))
    }


def outcomes(tx: Transaction, message_id: int) -> dict[str, tuple[Outcome, str | None]]:
    query = select(fetches.c.url, fetches.c.outcome, fetches.c.reason).filter_by(message_id=message_id)
    return {row.url: (row.outcome, row.reason) for row in tx.execute(query)}


def want(tx: Transaction, message_id: int, asked: Mapping[str, str], now: float) -> None:
    """Adds what is new, and drops what the message no longer needs."""
    known = outcomes(tx, message_id).keys()
    for url in known - asked.keys():
        tx.execute(delete(fetches).filter_by(message_id=message_id, url=url))
    row = asdict(Fetched()) | {"message_id": message_id, "attempts": 0, "due": now}
    if new := [row | {"url": url, "accept": accept} for url, accept in asked.items() if url not in known]:
        tx.execute(insert(fetches), new)


def due(tx: Transaction, now: float, *, untried: bool, excluding: Collection[int], limit: int) -> list[Fetch]:
    """`excluding` holds ids of messages."""
    query = select(*(fetches.c[name] for name in Fetch.__struct_fields__))
    query = query.where(fetches.c.due <= now, fetches.c.message_id.not_in(excluding))
    query = query.where(fetches.c.attempts == 0) if untried else query
    return [Fetch(**row._asdict()) for row in tx.execute(query.order_by(fetches.c.due).limit(limit))]


def answer(tx: Transaction, fetch: Fetch, fetched: Fetched, again: float | None) -> None:
    """If there is news, the message is read again. A large Bundle is not read anew for each of its documents."""
    known = outcomes(tx, fetch.message_id)
    before = known.pop(fetch.url, None)
    values = asdict(fetched) | {"attempts": fetch.attempts + 1, "due": again}
    tx.execute(update(fetches).filter_by(message_id=fetch.message_id, url=fetch.url).values(values))
    more_to_come = sum(outcome == "wanted" for outcome, _ in known.values()) > 1  # the last one may hang
    if before and before != (fetched.outcome, fetched.reason) and not (more_to_come and fetched.outcome == "done"):
        tx.execute(update(messages).filter_by(id=fetch.message_id).values(state="new"))


def rest(tx: Transaction, message_id: int) -> None:
    """The message was read without what is still failing."""
    tx.execute(update(fetches).filter_by(message_id=message_id).values(due=None))


def retry(tx: Transaction, now: float) -> None:
    """The outcome stays until there is a new one, lest superseded findings come back in between."""
    stuck = select(messages.c.id).where(messages.c.state.in_(("parked", "waiting")))
    failed = and_(fetches.c.reason.is_not(None), fetches.c.message_id.in_(stuck))
    tx.execute(update(fetches).where(failed).values(due=now, attempts=0))
    tx.execute(update(sweeps).where(sweeps.c.reason.is_not(None)).values(due=now))


def versions_named(tx: Transaction, alias: Alias, before: int | None = None) -> list[Report]:
    """In the order of arrival. `before` is the id of a message."""
    owner = select(aliases.c.report_id).filter_by(**asdict(alias))
    query = select(versions.c.body).where(versions.c.report_id.in_(owner)).order_by(versions.c.message_id)
    query = query.where(versions.c.message_id < before) if before else query
    return [json.decode(body, type=Report) for body in tx.scalars(query)]


def ask_for_sweep(tx: Transaction, server: str, now: float) -> None:
    """The first time, the watermark is set to now: what the server already holds is the archive's business."""
    if not tx.execute(update(sweeps).filter_by(server=server).values(due=now)).rowcount:
        tx.execute(insert(sweeps), {"server": server, "watermark": now, "due": now})


def resume_sweeps(tx: Transaction, server: str, now: float) -> None:
    """At start-up, for what was missed while the service was down. Another server's failure no longer matters."""
    tx.execute(update(sweeps).values(due=case((sweeps.c.server == server, now)), reason=None))


def sweep(tx: Transaction, server: str, due_by: float | None = None) -> Sweep | None:
    query = select(sweeps.c.watermark, sweeps.c.subscription).filter_by(server=server)
    row = tx.execute(query if due_by is None else query.where(sweeps.c.due <= due_by)).first()
    return Sweep(**row._asdict()) if row else None


def start_sweep(tx: Transaction, server: str, next_due: float | None) -> None:
    """Before the search, so that a notification during it calls for another."""
    tx.execute(update(sweeps).filter_by(server=server).values(due=next_due))


def finish_sweep(tx: Transaction, server: str, watermark: float) -> None:
    tx.execute(update(sweeps).filter_by(server=server).values(watermark=watermark, reason=None))


def postpone_sweep(tx: Transaction, server: str, reason: str, again: float) -> None:
    tx.execute(update(sweeps).filter_by(server=server).values(reason=reason, due=again))


def save_subscription(tx: Transaction, server: str, subscription: str | None) -> None:
    tx.execute(update(sweeps).filter_by(server=server).values(subscription=subscription))
