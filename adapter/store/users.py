"""Users, and the codes that make the first admin."""

from msgspec import Struct
from sqlalchemy import delete, exists, insert, or_, select, update

from adapter.access.roles import Role
from adapter.store.database import Transaction
from adapter.store.schema.access import sessions, setup_codes, users


class User(Struct, frozen=True, kw_only=True):
    id: str
    name: str
    role: str
    password: str | None  # its hash
    created: float
    signed_in: float | None


def everyone(tx: Transaction) -> list[User]:
    return [User(**row._asdict()) for row in tx.execute(select(users).order_by(users.c.name))]


def named(tx: Transaction, name: str) -> User | None:
    row = tx.execute(select(users).filter_by(name=name).order_by(users.c.created)).first()
    return User(**row._asdict()) if row else None


def add(tx: Transaction, user_id: str, name: str, role: Role, password: str | None, now: float) -> bool:
    """False if the id is taken."""
    if tx.scalar(select(exists().where(users.c.id == user_id))):
        return False
    tx.execute(insert(users), {"id": user_id, "name": name, "role": str(role), "password": password, "created": now})
    _end_setup(tx)
    return True


def change(tx: Transaction, user_id: str, **values: str) -> None:
    """If anything differs, the user's sessions end."""
    plain = {name: str(value) for name, value in values.items()}
    differs = or_(*(users.c[name] != value for name, value in plain.items()))
    if tx.execute(update(users).where(users.c.id == user_id, differs).values(plain)).rowcount:
        tx.execute(delete(sessions).filter_by(user_id=user_id))
        _end_setup(tx)


def remove(tx: Transaction, user_id: str) -> None:
    tx.execute(delete(users).filter_by(id=user_id))


def add_setup_code(tx: Transaction, digest: str, expires: float) -> None:
    tx.execute(insert(setup_codes), {"digest": digest, "expires": expires})


def has_setup_code(tx: Transaction, digest: str, now: float) -> bool:
    return bool(tx.scalar(select(exists().where(setup_codes.c.digest == digest, setup_codes.c.expires > now))))


def _end_setup(tx: Transaction) -> None:
    """However the first admin came about, no code works afterwards."""
    tx.execute(delete(setup_codes).where(exists().where(users.c.role == str(Role.ADMIN))))
