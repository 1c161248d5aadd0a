"""Finding a site's rules, and the codes of any key."""

from collections.abc import Iterable

from msgspec import Struct

from mappings.checks import brief
from mappings.coder import Coder
from mappings.overlay import Rule
from mappings.rows import Kind, Row


class Key(Struct, frozen=True, kw_only=True):
    kind: Kind
    key: str
    name: str
    below: tuple[str, ...]  # the broader keys, the nearest first
    codes: list[Row]  # one with another key is inherited from that


def rules(given: Iterable[Rule], search: str = "") -> list[Rule]:
    return [rule for rule in given if _holds(f"{brief(rule)} {rule.note}", search)]


def keys(coder: Coder, search: str = "") -> list[Key]:
    """The key that is named comes before those that only mention it."""
    every = (
        Key(kind=kind, key=key, name=name, below=coder.line(kind, key)[1:], codes=coder.rows_of(kind, key, exact=False))
        for kind, names in coder.displays.items()
        for key, name in names.items()
    )
    found = (each for each in every if _holds(" ".join(cells(each)), search))
    return sorted(found, key=lambda each: (_plain(each.key) != _plain(search), not _holds(each.key, search)))


def cells(key: Key) -> list[str]:
    codes = (f"{row.code} {row.display}" + ("" if row.key == key.key else f" (from {row.key})") for row in key.codes)
    return [key.kind, key.key, key.name, ", ".join(key.below), "; ".join(codes)]


def _holds(text: str, search: str) -> bool:
    return _plain(search) in _plain(text)


def _plain(text: str) -> str:
    return text.casefold().replace("_", " ").strip()
