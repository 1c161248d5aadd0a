"""Phrases with their conditions, and an index that finds those which a mention's words satisfy."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from importlib.resources import files
from typing import NamedTuple

from msgspec import Struct

from nlp.vocabulary.spelling import words

ANY = "*"  # as a site's phrase: the site of an organ when the words name none
ENDING = "-"  # before a concept's phrase: any word with this ending that no other phrase matches

_UNMATCHED = frozenset({"of", "the", "in"})


class Term(Struct, frozen=True, kw_only=True):
    """A phrase means `key` in these organs (any, if none), when one of the `near` phrases qualifies the mention."""

    phrase: str
    key: str
    organs: frozenset[str] = frozenset()
    near: str = ""  # alternatives joined by "|"; "injury:fluid" asks for that category, "words:1" for one word
    source: str = ""  # file and line


def rows(name: str, folder: str = "vocabulary") -> Iterator[dict[str, str]]:
    return csv.DictReader(files("nlp").joinpath(folder, name).read_text("utf-8").splitlines())


def read_terms(name: str, folder: str = "vocabulary") -> Iterator[Term]:
    for line, row in enumerate(rows(name, folder), 2):
        organs, source = frozenset(row["organs"].split()), f"{folder}/{name}:{line}".removeprefix("vocabulary/")
        for phrase in row["phrases"].split("|"):
            yield Term(phrase=phrase, key=row["key"], organs=organs, near=row["near"], source=source)


class Match(NamedTuple):
    words: frozenset[str]
    last: str
    term: Term


class TermIndex:
    """A phrase matches when all of its words are there, in any order."""

    def __init__(self, terms: Iterable[Term]) -> None:
        self._by_word: dict[str, list[Match]] = defaultdict(list)
        for term in terms:
            stems = words(term.phrase)
            match = Match(frozenset(stems) - _UNMATCHED, stems[-1] if stems else "", term)
            for word in match.words:
                self._by_word[word].append(match)

    def matches(self, anchors: Iterable[str], said: frozenset[str], organ: str, around: frozenset[str]) -> list[Match]:
        """The phrases within `said` that hold one of the anchors, and whose conditions are met."""
        return [
            match
            for anchor in anchors
            for match in self._by_word.get(anchor, ())
            if match.words <= said and applies(match.term, organ, around)
        ]


def applies(term: Term, organ: str, around: frozenset[str]) -> bool:
    if term.organs and organ not in term.organs:
        return False
    return not term.near or any(each <= around for each in _alternatives(term.near))


@lru_cache(maxsize=1024)
def _alternatives(near: str) -> Sequence[frozenset[str]]:
    return [frozenset({each}) if ":" in each else frozenset(words(each)) for each in near.split("|")]
