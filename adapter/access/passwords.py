"""Passwords, hashed with argon2id."""

import threading
import unicodedata
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from adapter.access.roles import AccessError

SHORTEST, LONGEST = 12, 1000

_hasher = PasswordHasher()
_at_once = threading.Semaphore(2)  # each takes 64 MiB, so a flood of sign-ins could use up the memory


def hashed(password: str, name: str) -> str:
    if not SHORTEST <= len(password) <= LONGEST:
        raise AccessError(f"a password has {SHORTEST} to {LONGEST:,} characters")
    if len(set(password.casefold().replace(name, "", 1) if len(name) > 3 else password)) < 5:
        raise AccessError("that password is too easy to guess: it is little more than the name, or a repetition")
    with _at_once:
        return _hasher.hash(_normal(password))


def matches(password: str, stored: str | None) -> bool:
    """As slow for a user who does not exist, so that the time gives no name away."""
    with _at_once:
        try:
            return _hasher.verify(stored or _decoy(), _normal(password)) and stored is not None
        except VerificationError:
            return False


@cache
def _decoy() -> str:
    return _hasher.hash("")


def _normal(password: str) -> str:
    """Keyboards differ in how they send an accent."""
    return unicodedata.normalize("NFKC", password)


def confirmed(password: str, again: str) -> str:
    if password != again:
        raise AccessError("the two passwords differ")
    return password
