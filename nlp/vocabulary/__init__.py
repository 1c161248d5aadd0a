"""The project's concepts and body sites, and the phrases that name them. Keys are permanent; there are no codes."""

import csv
from collections.abc import Iterator
from functools import cache
from importlib.resources import files

from nlp.vocabulary.linking import Entry, Term, Vocabulary


@cache
def shipped() -> Vocabulary:
    return Vocabulary(
        concepts=_entries("concepts.csv"),
        sites=_entries("sites.csv"),
        concept_terms=_terms("concept_terms.csv"),
        site_terms=_terms("site_terms.csv"),
    )


def _rows(name: str) -> Iterator[dict[str, str]]:
    return csv.DictReader(files(__name__).joinpath(name).read_text("utf-8").splitlines())


def _entries(name: str) -> dict[str, Entry]:
    return {row["key"]: Entry(**row) for row in _rows(name)}


def _terms(name: str) -> Iterator[Term]:
    for line, row in enumerate(_rows(name), 2):
        organs, source = frozenset(row["organs"].split()), f"{name}:{line}"
        for phrase in row["phrases"].split("|"):
            yield Term(phrase=phrase, key=row["key"], organs=organs, near=row["near"], source=source)
