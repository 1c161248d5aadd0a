"""Signing in and out. Sessions and the count of guesses are in the store, so they hold for all replicas."""

import math
import secrets
import time

from adapter.access import audit, names, passwords
from adapter.access.roles import AccessError, Action, Actor, Role
from adapter.access.tokens import NOTE_USE_EVERY
from adapter.digest import digest
from adapter.settings.access import Access
from adapter.store import guesses, users
from adapter.store import sessions as stored
from adapter.store.database import Database, Transaction
from adapter.store.users import User

GUESSES_BY_NAME, GUESSES_BY_ADDRESS, WINDOW = 5, 50, 900  # wrong passwords, in so many seconds
WRONG = "the name or the password is wrong"


class ThrottledError(AccessError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"too many wrong passwords: try again in {math.ceil(seconds / 60)} min")


def sign_in(database: Database, name: str, password: str, address: str) -> str:
    """The new session's secret."""
    user = verified(database, name, password, address)
    with database.write(urgent=True) as tx:
        current = users.named(tx, user.name)
        if not current or current.password != user.password:  # it changed while the password was being checked
            raise AccessError(WRONG)
        return _start(tx, user.id, Actor(name=user.name, address=address), current.role)


def verified(database: Database, name: str, password: str, address: str) -> User:
    """A guess is counted before it is checked, so that many at once get no further than one after another."""
    name, now = names.folded(name), time.time()
    by_name, by_address = digest(name), digest([address])  # hashed, as people type their password as the name
    with database.write(urgent=True) as tx:
        guesses.expire(tx, now)
        for key, allowed in ((by_name, GUESSES_BY_NAME), (by_address, GUESSES_BY_ADDRESS)):
            number, expires = guesses.count(tx, key, now + WINDOW)
            if number > allowed:
                raise ThrottledError(expires - now)
        user = users.named(tx, name)
    if not passwords.matches(password, user.password if user else None) or user is None:
        who = Actor(name=user.name if user else "(unknown)", address=address)
        audit.record(database, who, Action.REFUSED, "password")
        raise AccessError(WRONG)
    with database.write(urgent=True) as tx:
        guesses.forget(tx, by_name)
        guesses.uncount(tx, by_address)
    return user


def sign_in_vouched(database: Database, subject: tuple[str, str], name: str, role: Role | None, address: str) -> str:
    """For someone whom a provider has identified, by issuer and subject. It has the last word on their role."""
    user_id, who = f"sso:{digest(subject)}", Actor(name=f"sso:{names.folded(name)[:200]}", address=address)
    with database.write(urgent=True) as tx:
        if role:
            users.add(tx, user_id, who.name, role, None, time.time())
            users.change(tx, user_id, name=who.name, role=role)
            return _start(tx, user_id, who, role)
        users.remove(tx, user_id)
        audit.record(tx, who, Action.REFUSED, "console", cause="no role")
    raise AccessError("your account has no role in radobs: ask an admin of the identity provider")


def holder(database: Database, access: Access, secret: str, address: str, *, idle: bool = False) -> Actor | None:
    """`idle` is for a page that refreshes itself, which must not keep an unattended browser signed in."""
    now, key = time.time(), digest(secret)
    with database.read() as tx:
        session = stored.find(tx, key)
    if not session or now - session.started > access.session_hours * 3600:
        return None
    if now - session.used > access.idle_minutes * 60:
        return None
    if not idle and now - session.used > NOTE_USE_EVERY:
        with database.write(urgent=True) as tx:
            stored.note_use(tx, key, now)
            stored.expire(tx, now - access.session_hours * 3600)
    return Actor(name=session.name, role=Role(session.role), address=address, session=key)


def sign_out(database: Database, who: Actor) -> None:
    if who.session:
        with database.write(urgent=True) as tx:
            stored.end(tx, who.session)
            audit.record(tx, who, Action.SIGN_OUT, "console")


def signing_key(database: Database) -> str:
    with database.write() as tx:
        return stored.signing_key(tx, secrets.token_urlsafe(32))


def _start(tx: Transaction, user_id: str, who: Actor, role: str) -> str:
    secret = secrets.token_urlsafe(32)
    stored.start(tx, digest(secret), user_id, time.time())
    audit.record(tx, who, Action.SIGN_IN, "console", role=role)
    return secret
