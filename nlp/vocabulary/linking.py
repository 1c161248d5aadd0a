"""Link a mention to a concept and a body site."""

from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import cast

from msgspec import Struct

from nlp.analysis import Mention
from nlp.labels import Organ
from nlp.vocabulary.chinese import HAN, ChineseTerms, is_shipped
from nlp.vocabulary.concepts import ConceptFinder
from nlp.vocabulary.hierarchy import Entry, Line, lines
from nlp.vocabulary.sites import SiteFinder, is_extra_axial
from nlp.vocabulary.spelling import words
from nlp.vocabulary.terms import ANY, Term

__all__ = ["Entry", "Link", "Term", "Vocabulary"]

CACHED = 16384

# Chinese words for these take the organ's own concept, as the English ones do: 结石 in a kidney is a renal calculus.
_BY_ORGAN = frozenset(
    """lesion mass nodule cyst polyp metastasis calculus fluid_collection enlargement dilatation fracture infarct
    hemorrhage edema atrophy thickening calcification abscess hemangioma embolism""".split()  # noqa: SIM905
)
_SITES_IN: dict[Organ, str] = {
    "sinus": "paranasal_sinus nasal_cavity nasal_septum mastoid middle_ear",
    "neck": "neck parotid_gland",
    "pleura": "pleural_cavity",
    "peritoneum": "peritoneum",
}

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
        self._organ_of = {site: organ for organ, keys in _SITES_IN.items() for site in keys.split()} | {
            term.key: cast(Organ, min(term.organs)) for term in self.site_terms if term.phrase == ANY and term.organs
        }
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

    def organ_of(self, site: str | None) -> Organ:
        line = self._site_lines[site] if site else ()
        return next((self._organ_of[key] for key in line if key in self._organ_of), "other")

    @cached_property
    def chinese(self) -> tuple[ChineseTerms, ChineseTerms]:
        """Those for concepts and those for sites."""
        return ChineseTerms("concept_terms.csv", self.concept_terms), ChineseTerms("site_terms.csv", self.site_terms)

    def _link_chinese(self, text: str, phrase: str, place: str, organ: str, side: str | None) -> Link:
        concepts, sites = self.chinese
        site, site_terms = sites.site(place, organ, self._site_lines)
        if not (site or place.strip("左右双两侧")):
            site, site_terms = sites.site(text, organ, self._site_lines)
        site = site and self._site_finder.on_side(site, side)
        term = concepts.head(text, phrase, organ)
        concept = term.key if term else None
        if term and site and term.key in _BY_ORGAN and is_shipped(term) and organ != "neck":
            name = _words(self.concepts[term.key].display)
            around = frozenset((*name, *_words(self.sites[site].display)))
            concept = self._concept_finder.find(name, name, organ, around)[0] or concept
        return Link(concept=concept, site=site, concept_terms=(term,) if term else (), site_terms=tuple(site_terms))

    def _link(self, text: str, phrase: str, place: str, organ: str, side: str | None, injury: str | None) -> Link:
        if HAN.search(phrase):
            return self._link_chinese(text, phrase, place, organ, side)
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
