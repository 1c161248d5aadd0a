"""Choose a mention's body site from its place, its words and its organ."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile

from msgspec.structs import replace

from nlp.vocabulary.hierarchy import Entry, Line, covering
from nlp.vocabulary.spelling import Words, words
from nlp.vocabulary.terms import ANY, Term, TermIndex

# What follows one of these is a landmark, and not where the finding is.
_BESIDE = frozenset(
    words("adjacent near abutting behind above below beneath under beside between around surrounding sparing except")
)
_DIRECTIONS = frozenset(words("anterior posterior superior inferior medial lateral proximal distal deep next close"))
_LISTING = frozenset({"and", "or", "fronto", "parieto", "temporo", "occipito", "mediastino"})
_ANYWHERE = ("device", "node")
_SUPPLIED = frozenset(words("territory distribution"))
_SIDES = frozenset({"left", "right"})

# Findings and words that put a thing outside the brain, however a lobe is used to say where.
_EXTRA_AXIAL = frozenset(
    """extra_axial_collection subdural_hemorrhage epidural_hemorrhage subarachnoid_hemorrhage superficial_siderosis
    meningioma arachnoid_cyst meningeal_enhancement leptomeningeal_metastasis meningitis pneumocephalus empyema
    enlarged_csf_space""".split()  # noqa: SIM905
)
_INTRA_AXIAL = frozenset(
    """stroke ischemia cerebral_edema cerebral_contusion intraparenchymal_hemorrhage encephalomalacia gliosis glioma
    atrophy brain_compression""".split()  # noqa: SIM905
)
_OUTSIDE = frozenset(
    words(
        "extraaxial extracerebral pericerebral subdural epidural extradural subarachnoid dura dural meningeal "
        "leptomeningeal pachymeningeal falx falcine"
    )
)
_INSIDE = frozenset(words("intraaxial intraparenchymal parenchymal intracerebral subcortical"))
_OVER = {
    **{f"{lobe}_lobe": f"{lobe}_extra_axial_space" for lobe in ("frontal", "parietal", "temporal", "occipital")},
    "cerebellum": "posterior_cranial_fossa",
    "brain": "intracranial",
}


def is_extra_axial(concept: Line, around: frozenset[str]) -> bool:
    outside = not (_EXTRA_AXIAL.isdisjoint(concept) and _OUTSIDE.isdisjoint(around))
    return outside and _INTRA_AXIAL.isdisjoint(concept) and _INSIDE.isdisjoint(around)


class SiteFinder:
    def __init__(self, terms: Sequence[Term], sites: Mapping[str, Entry], lines: Mapping[str, Line]) -> None:
        self._index, self._sites, self._lines = TermIndex(terms), sites, lines
        self._own = {organ: term for term in terms if term.phrase == ANY for organ in term.organs}
        self._sided = {(site.unsided, site.side): key for key, site in sites.items() if site.unsided}
        telling = (replace(term, organs=frozenset()) for term in terms if sites[term.key].organs)
        self._telling = TermIndex(telling)

    def organ(self, place: Words, organ: str) -> str:
        """The model's organ, unless the place rules it out: a stenosis of the LAD is not in the spine."""
        if not place or organ in _ANYWHERE:
            return organ
        said = frozenset(_before_landmark(place))
        lines = [self._lines[match.term.key] for match in self._telling.matches(said, said, organ, said)]
        if not lines or not said.isdisjoint(_SUPPLIED):
            return organ
        fitting = self._sites[max(lines, key=lambda line: (len(line), line))[0]].organs.split()
        return organ if organ in fitting else fitting[0]

    def find(self, sources: Iterable[Words], organ: str, side: str | None) -> tuple[str | None, list[Term]]:
        """The site that the first telling source names, or else the organ's own, and the terms that decided it."""
        for source in sources:
            said = frozenset(_before_landmark(source))
            terms = self._named(said, organ)
            if terms and (site := self._one(terms, listed=not said.isdisjoint(_LISTING))):
                written = said & _SIDES
                if len(written) != 1:
                    return self.on_side(site, side), terms
                if side is None or side in written:
                    return self.on_side(site, *written), terms
                side = None  # the words and the model disagree, so neither is trusted
                break
        own = self._own.get(organ)
        return (self.on_side(own.key, side), [own]) if own else (None, [])

    def overlying(self, site: str) -> str:
        """The space over a part of the brain. What is in a ventricle, or outside the brain already, stays there."""
        line = self._lines[site]
        over = (_OVER[key] for key in line if _OVER.get(key) in self._sites)
        return site if "ventricular_system" in line else next(over, site)

    def _named(self, said: frozenset[str], organ: str) -> list[Term]:
        """A phrase within a longer one does not count: "renal pelvis" names no pelvis."""
        matches = self._index.matches(said, said, organ, said)
        kept = (match.term for match in matches if not any(match.words < other.words for other in matches))
        return sorted(set(kept), key=lambda term: (term.key, term.phrase))

    def _one(self, terms: list[Term], *, listed: bool) -> str | None:
        """ "Head of the caudate in the basal ganglia" narrows down, while "pons and cerebellum" adds up."""
        lines = [self._lines[term.key] for term in terms]
        if len(lines) == 1:
            return lines[0][0]
        if not listed:
            lines = [line for line in lines if not any(line[0] in other[1:] for other in lines)]
        return covering(lines)

    def on_side(self, site: str, side: str | None) -> str | None:
        if side is None:
            return site
        fitting = next((key for key in self._lines[site] if self._sites[key].side in ("", side)), None)
        return fitting and self._sided.get((fitting, side), fitting)


def _before_landmark(source: Words) -> Iterable[str]:
    if "to" in source[1:] and source[(to := source.index("to", 1)) - 1] in _DIRECTIONS:
        source = source[: to - 1]
    return source if _BESIDE.isdisjoint(source) else takewhile(lambda word: word not in _BESIDE, source)
