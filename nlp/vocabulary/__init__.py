"""The project's concepts and body sites, and the phrases that name them. Keys are permanent; there are no codes."""

from functools import cache

from nlp.vocabulary.linking import Entry, Vocabulary
from nlp.vocabulary.terms import read_terms, rows


@cache
def shipped() -> Vocabulary:
    return Vocabulary(
        concepts=_entries("concepts.csv"),
        sites=_entries("sites.csv"),
        concept_terms=read_terms("concept_terms.csv"),
        site_terms=read_terms("site_terms.csv"),
    )


def _entries(name: str) -> dict[str, Entry]:
    return {row["key"]: Entry(**row) for row in rows(name)}
