"""Named tokens for machines."""

import secrets
import time

from adapter.access import audit, names
from adapter.access.roles import AccessError, Action, Actor, Role
from adapter.digest import digest
from adapter.store import tokens as stored
from adapter.store.database import Database
from adapter.store.tokens import Token

PREFIX = "radobs_"  # so that a secret scanner can find one
NOTE_USE_EVERY = 60  # seconds, as a write for every request would slow the feeds


def listed(database: Database) -> list[Token]:
    with database.read() as tx:
        return stored.every(tx)


def create(database: Database, by: Actor, name: str, role: Role) -> str:
    """The secret, which cannot be had again."""
    name, secret = names.checked(name), PREFIX + secrets.token_urlsafe(32)
    with database.write() as tx:
        if not stored.add(tx, name, digest(secret), role, time.time()):
            raise AccessError(f"there is already a token {name}: revoke it, or choose another name")
        audit.record(tx, by, Action.CHANGE, f"token {name}", created=role)
    return secret


def revoke(database: Database, by: Actor, name: str) -> None:
    name = names.folded(name)
    with database.write() as tx:
        if not stored.remove(tx, name):
            raise AccessError(f"there is no token {name}")
        audit.record(tx, by, Action.CHANGE, f"token {name}", revoked="yes")


def holder(database: Database, secret: str, address: str) -> Actor | None:
    with database.read() as tx:
        token = stored.find(tx, digest(secret))
    if token is None:
        return None
    if (now := time.time()) - (token.used or 0) > NOTE_USE_EVERY:
        with database.write(urgent=True) as tx:
            stored.note_use(tx, token.name, now)
    return Actor(name=f"token:{token.name}", role=Role(token.role), address=address)
