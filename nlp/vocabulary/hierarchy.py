"""Concepts and sites, and what lies above each."""

from collections.abc import Iterable, Mapping

from msgspec import Struct

Line = tuple[str, ...]


class Entry(Struct, frozen=True, kw_only=True):
    """A concept is a kind of its `parent`; a site is a part of it. Only sites have a side."""

    key: str
    display: str
    parent: str = ""
    side: str = ""
    unsided: str = ""  # the same site with no side: upper_lobe for right_upper_lobe
    organs: str = ""  # the only organs that fit it, the usual one first; empty is any


def lines(entries: Mapping[str, Entry]) -> dict[str, Line]:
    """For each key: itself, then all that is above it, nearest first."""
    return {key: _line(entries, key) for key in entries}


def covering(of: Iterable[Line]) -> str | None:
    """The nearest key that is in every one of the lines."""
    first, *others = of
    return next((key for key in first if all(key in other for other in others)), None)


def _line(entries: Mapping[str, Entry], key: str) -> Line:
    line: list[str] = []
    climbed: list[str] = []
    while key:
        if key in climbed:
            raise ValueError(f"{key} is its own ancestor")
        if key not in entries:
            raise ValueError(f"the parent of {climbed[-1]} is {key}, which is not defined")
        climbed.append(key)
        line += filter(None, (key, entries[key].unsided))
        key = entries[key].parent
    return tuple(dict.fromkeys(line))
