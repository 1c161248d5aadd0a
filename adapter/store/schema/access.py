"""The tables of access. Of a session, a token or a set-up code only the hash is kept."""

from sqlalchemy import Column, Double, ForeignKey, Integer, String, Table

from adapter.store.schema.core import Serial, metadata

users = Table(
    "users",
    metadata,
    Column("id", String, primary_key=True),  # the name; or a hash of issuer and subject, as a provider's names change
    Column("name", String, nullable=False),
    Column("role", String, nullable=False),
    Column("password", String),  # argon2; none for a provider's user
    Column("created", Double, nullable=False),
    Column("signed_in", Double),
)

sessions = Table(
    "sessions",
    metadata,
    Column("digest", String, primary_key=True),
    Column("user_id", ForeignKey("users.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("started", Double, nullable=False),
    Column("used", Double, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("name", String, primary_key=True),
    Column("digest", String, nullable=False, unique=True),
    Column("role", String, nullable=False),
    Column("created", Double, nullable=False),
    Column("used", Double),
)

setup_codes = Table(
    "setup_codes",
    metadata,
    Column("digest", String, primary_key=True),
    Column("expires", Double, nullable=False),
)

# Guesses at a password, by name and by address.
guesses = Table(
    "guesses",
    metadata,
    Column("key", String, primary_key=True),
    Column("number", Integer, nullable=False),
    Column("expires", Double, nullable=False),
)

# What all replicas sign cookies with.
signing_keys = Table(
    "signing_keys",
    metadata,
    Column("name", String, primary_key=True),
    Column("value", String, nullable=False),
)

audit = Table(
    "audit",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("at", Double, nullable=False, index=True),
    Column("actor", String, nullable=False),
    Column("address", String, nullable=False),
    Column("action", String, nullable=False),
    Column("what", String, nullable=False),
    Column("detail", String, nullable=False),
    sqlite_autoincrement=True,
)
