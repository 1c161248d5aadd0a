"""Users' text in a form that both databases take."""

import hashlib

from sqlalchemy import Dialect, String, TypeDecorator

LONGEST_KEY = 1000  # bytes; PostgreSQL takes about 2,700 for all the columns of an index


def encoded(text: str) -> bytes:
    """PostgreSQL takes no NUL, and UTF-8 has no lone surrogates, so both are spelt out."""
    return text.encode(errors="backslashreplace").replace(b"\0", rb"\x00")


def legible(text: str) -> str:
    """For what another system said. Only PostgreSQL's driver does this to every text."""
    return encoded(text).decode()


def key(text: str) -> str:
    """What an index cannot hold ends in a hash of the whole, so that different texts stay different."""
    exact, data = text.encode(errors="surrogatepass"), encoded(text)
    if data == exact and len(data) <= LONGEST_KEY:
        return text
    return f"{data[: LONGEST_KEY - 40].decode(errors='ignore')}... {hashlib.sha256(exact).hexdigest()[:32]}"


class Key(TypeDecorator[str]):
    """For an indexed column of users' text. A search for the whole text finds the shortened one."""

    impl = String
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and key(value)
