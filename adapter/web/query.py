"""FHIR search parameters as a query. One that is not understood is an error: ignoring it would match everyone."""

import re
from collections.abc import Iterable
from typing import cast, get_args

from adapter.inbound.times import fhir_time
from adapter.store.search import Period, Prefix, Query, Token

MOST_RESULTS = 1000
MOST_VALUES = 200

_TOKENS = {name: name for name in ("code", "value-concept", "status", "category")} | {
    f"{name}{mark}identifier": "patient.identifier" for name in ("patient", "subject") for mark in ".:"
}
_REFERENCES = ("patient", "subject")


def parse(parameters: Iterable[tuple[str, str]]) -> Query:
    """Raises ValueError with what to correct."""
    paging = {"_count": 100, "_after": 0}
    criteria = []
    for name, value in parameters:
        if name in paging:
            paging[name] = _number(name, value)
        elif name != "_format":
            criteria.append(tuple(_criterion(name, each) for each in _split(value, ",")))
    if sum(map(len, criteria)) > MOST_VALUES:
        raise ValueError(f"a search may have at most {MOST_VALUES} values")
    return Query(criteria=tuple(criteria), count=min(paging["_count"], MOST_RESULTS), after=paging["_after"])


def _number(name: str, value: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", value):
        raise ValueError(f"{name} must be a whole number")
    return int(value)


def _criterion(name: str, value: str) -> Token | Period:
    if name not in (*_TOKENS, *_REFERENCES, "date"):
        raise ValueError(f"unknown search parameter {name!r}; known are {', '.join((*_REFERENCES, 'date', *_TOKENS))}")
    if not value.strip("|"):
        raise ValueError(f"{name} has an empty value")
    if name == "date":
        return _period(value)
    if name in _REFERENCES:
        return Token(name="patient", system=None, value=value.removeprefix("Patient/"))
    *system, code = (re.sub(r"\\(.)", r"\1", part) for part in _split(value, "|"))
    return Token(name=_TOKENS[name], system="|".join(system) if system else None, value=code or None)


def _period(value: str) -> Period:
    prefix = value[:2] if value[:2] in get_args(Prefix) else ""
    moment = fhir_time(value.removeprefix(prefix).replace(" ", "+"))  # an offset's unescaped plus arrives as a space
    if moment is None:
        raise ValueError("date has an empty value")
    return Period(prefix=cast(Prefix, prefix or "eq"), start=moment.start.timestamp(), end=moment.end.timestamp())


def _split(value: str, separator: str) -> list[str]:
    """At each separator that has no backslash before it."""
    parts = [""]
    for piece in re.findall(r"\\.|.", value, re.S):
        if piece == separator:
            parts.append("")
        else:
            parts[-1] += piece
    return parts
