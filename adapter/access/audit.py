"""The audit log: who viewed, exported or changed what."""

import getpass
import os
import time
from collections.abc import Iterator

from msgspec.structs import replace

from adapter.access.roles import Action, Actor, Role
from adapter.store import audit as log
from adapter.store.audit import Event, Search
from adapter.store.database import Database, Transaction

__all__ = ["HEADINGS", "Action", "Event", "Search", "events", "operator", "record", "row"]

HEADINGS = ("Time", "Who", "Address", "Action", "What", "Detail")
LONGEST = 10_000  # characters of one value
BATCH = 1000


def record(store: Database | Transaction, actor: Actor, action: Action, what: str, /, **details: object) -> None:
    """`what` is a kind and an id, such as `report 3fa2`. `details` are ids, codes and counts: never report text.

    Given a transaction, the entry is committed with the change that it describes. Given the database, it opens its own,
    so not inside `write()`. Call it before data is handed out, so that nothing leaves if it fails.
    """
    if isinstance(store, Database):
        with store.write(urgent=True) as tx:
            return record(tx, actor, action, what, **details)
    detail = "; ".join(f"{name}: {_line(value)}" for name, value in details.items() if value not in (None, ""))
    return log.add(store, time.time(), _line(actor.name), _line(actor.address), action, _line(what), detail)


def operator() -> Actor:
    """Whoever runs a command. They can open the store, so no role holds them back."""
    try:
        name = os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        name = str(os.getuid())
    return Actor(name=f"cli:{name}", role=Role.ADMIN)


def events(database: Database, search: Search, batch: int = BATCH) -> Iterator[Event]:
    """Newest first. No transaction stays open while the caller works."""
    while True:
        with database.read() as tx:
            found = log.find(tx, search, batch)
        yield from found
        if len(found) < batch:
            return
        search = replace(search, before=found[-1].id)


def row(event: Event) -> tuple[str, ...]:
    at = event.at.astimezone().isoformat(" ", "seconds")
    return at, event.actor, event.address, event.action, event.what, event.detail


def _line(value: object) -> str:
    return "".join(character if character.isprintable() else " " for character in str(value)[:LONGEST])
