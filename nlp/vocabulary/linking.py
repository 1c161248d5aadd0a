"""Link a mention to a concept and a body site."""

from collections.abc import Iterable
from functools import lru_cache

from msgspec import Struct

from nlp.analysis import Mention
from nlp.vocabulary.concepts import ConceptFinder
from nlp.vocabulary.hierarchy import Entry, Line, lines
from nlp.vocabulary.sites import SiteFinder, is_extra_axial
from nlp.vocabulary.spelling import words
from nlp.vocabulary.terms import Term

__all__ = ["Entry", "Link", "Term", "Vocabulary"]

CACHED = 16384

_words = lru_cache(maxsize=CACHED)(words)


class Link(Struct, frozen=True, kw_only=True):
    """A mention's concept and site, with the terms that decided each."""

    concept: str | None
    site: str | None
    concept_terms: tuple[Term, ...]
    site_terms: tuple[Term, ...]


class Vocabulary:
    def __init__(
        self,
        *,
        concepts: dict[str, Entry],
        sites: dict[str, Entry],
        concept_terms: Iterable[Term],
        site_terms: Iterable[Term],
    ) -> None:
        self.concepts, self.sites = concepts, sites
        self.concept_terms, self.site_terms = _defined(concept_terms, concepts), _defined(site_terms, sites)
        self._concept_lines, self._site_lines = lines(concepts), lines(sites)
        anatomy = (word for term in self.site_terms for word in words(term.phrase))
        self._concept_finder = ConceptFinder(self.concept_terms, self._concept_lines, anatomy)
        self._organs = {key: _organs(line, concepts) for key, line in self._concept_lines.items()}
        self._site_finder = SiteFinder(self.site_terms, sites, self._site_lines)
        self._remembered = lru_cache(maxsize=CACHED)(self._link)

    def link(self, mention: Mention) -> tuple[str | None, str | None]:
        """The keys of the mention's concept and site."""
        link = self.explain(mention)
        return link.concept, link.site

    def explain(self, mention: Mention) -> Link:
        return self._remembered(
            mention.text, mention.phrase, mention.place or "", mention.organ, mention.side, mention.injury
        )

    def concept_line(self, key: str) -> tuple[str, ...]:
        """The concept, then each more general one that it is a kind of."""
        return self._concept_lines[key]

    def site_line(self, key: str) -> tuple[str, ...]:
        """The site, then each larger one that contains it."""
        return self._site_lines[key]

    def _link(self, text: str, phrase: str, place: str, organ: str, side: str | None, injury: str | None) -> Link:
        named, qualified, placed = _words(text), _words(phrase), _words(place)
        around = frozenset((*named, *qualified, *placed, f"injury:{injury}", f"words:{len(named)}"))
        organ = self._site_finder.organ(placed, organ)
        concept, concept_terms = self._concept_finder.find(named, qualified, organ, around)
        if concept and (organs := self._organs[concept]) and organ not in organs:
            organ = organs[0]
        site, site_terms = self._site_finder.find(filter(None, (placed, qualified or named)), organ, side)
        if site and organ == "brain" and is_extra_axial(self._concept_lines[concept] if concept else (), around):
            site = self._site_finder.overlying(site)
        return Link(concept=concept, site=site, concept_terms=tuple(concept_terms), site_terms=tuple(site_terms))


def _organs(line: Line, concepts: dict[str, Entry]) -> list[str]:
    """Where a concept can be, whatever the model said: a pleural effusion is not in the lung."""
    return next((concepts[key].organs.split() for key in line if concepts[key].organs), [])


def _defined(terms: Iterable[Term], entries: dict[str, Entry]) -> list[Term]:
    listed = list(terms)
    for term in listed:
        if term.key not in entries:
            raise ValueError(f"{term.source or term.phrase}: {term.key} is not defined")
    return listed
