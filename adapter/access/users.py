"""Managing users. A change of password or role ends the user's sessions."""

import secrets
import time

from adapter.access import audit, names, passwords
from adapter.access.roles import PEOPLE, AccessError, Action, Actor, Role
from adapter.digest import digest
from adapter.store import guesses
from adapter.store import users as stored
from adapter.store.database import Database, Transaction
from adapter.store.users import User

SETUP_HOURS = 24


def listed(database: Database) -> list[User]:
    with database.read() as tx:
        return stored.everyone(tx)


def add(database: Database, by: Actor, name: str, role: Role, password: str, setup_code: str | None = None) -> None:
    name = names.checked(name)
    _check_role(role)
    hashed = passwords.hashed(password, name)
    with database.write() as tx:
        if setup_code is not None and not stored.has_setup_code(tx, digest(setup_code), time.time()):
            raise AccessError("this link has been used, or has expired")
        if not stored.add(tx, name, name, role, hashed, time.time()):
            raise AccessError(f"there is already a user {name}")
        audit.record(tx, by, Action.CHANGE, f"user {name}", added=role)


def remove(database: Database, by: Actor, name: str) -> None:
    with database.write() as tx:
        user = _other(tx, by, name)
        stored.remove(tx, user.id)
        audit.record(tx, by, Action.CHANGE, f"user {user.name}", removed=user.role)


def set_role(database: Database, by: Actor, name: str, role: Role) -> None:
    _check_role(role)
    with database.write() as tx:
        user = _own_account(_other(tx, by, name))
        if user.role != role:
            stored.change(tx, user.id, role=role)
            audit.record(tx, by, Action.CHANGE, f"user {user.name}", role=role, was=user.role)


def set_password(database: Database, by: Actor, name: str, password: str) -> None:
    """It also lifts the throttle on the name, so that it is the way back in."""
    hashed = passwords.hashed(password, names.folded(name))
    with database.write() as tx:
        user = _own_account(_named(tx, name))
        stored.change(tx, user.id, password=hashed)
        guesses.forget(tx, digest(user.name))
        audit.record(tx, by, Action.CHANGE, f"user {user.name}", password="set")


def new_setup_code(database: Database) -> str | None:
    """A way to make the first admin, unless there is one. Those of earlier starts hold, as replicas each make one."""
    code = secrets.token_urlsafe(24)
    with database.write() as tx:
        if any(user.role == Role.ADMIN for user in stored.everyone(tx)):
            return None
        stored.add_setup_code(tx, digest(code), time.time() + SETUP_HOURS * 3600)
    return code


def is_setup_code(database: Database, code: str) -> bool:
    with database.read() as tx:
        return stored.has_setup_code(tx, digest(code), time.time())


def _check_role(role: Role) -> None:
    if role not in PEOPLE:
        raise AccessError(f"the role {role} is only for tokens")


def _named(tx: Transaction, name: str) -> User:
    if user := stored.named(tx, names.folded(name)):
        return user
    raise AccessError(f"there is no user {name}")


def _other(tx: Transaction, by: Actor, name: str) -> User:
    """So the last admin cannot lock everyone out of the console."""
    if (user := _named(tx, name)).name == by.name:
        raise AccessError("you cannot remove yourself or change your own role: ask another admin")
    return user


def _own_account(user: User) -> User:
    if user.password is None:
        raise AccessError(f"the identity provider sets the role and password of {user.name}")
    return user
