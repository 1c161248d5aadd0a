"""Choose a mention's concept from its words."""

from collections.abc import Iterable, Mapping, Sequence

from nlp.vocabulary.hierarchy import Line, covering
from nlp.vocabulary.spelling import Words, nouns, stem, words
from nlp.vocabulary.terms import ENDING, Match, Term, TermIndex, applies

_PREPOSITIONS = frozenset({"of", "with", "in", "from", "to", "at", "on", "into", "within"})
# These leave the naming to another word: "emphysematous changes", "focus of consolidation".
_LIGHT = frozenset(
    words(
        "change area focus zone region pattern formation process appearance image component sign disease finding "
        "type material product burden configuration morphology degree amount evidence status involvement sequela "
        "phenomenon phenomena alteration abnormality structure element feature state origin etiology nature grade "
        "aspect portion residue tissue xxxx the and"
    )
)
# Parts that any organ has. Like the words of sites, they can follow what is said of them: "thickened folds".
_PARTS = frozenset(
    words(
        "wall lumen loop fold mucosa cortex parenchyma calyx vessel vasculature tendon ligament muscle disc endplate "
        "facet foramen sac bursa capsule marrow meniscus cartilage leaflet sulcus contour margin silhouette skin"
    )
)
# Before a part, these only say which one: "blood vessel", "fluid space", "collateral ligament".
_CONTENTS = frozenset(words("blood fluid air gas fat collateral pleural pericardial subdural epidural subarachnoid"))
_ADVERBS = ("ally", "orly", "arly", "ely", "tly", "dly")
_NORMALLY = frozenset(words("normally adequately regularly physiologically"))  # "normally distended" is no dilatation
# Normal anatomy, artefacts and measurements that end in the name of a finding.
_LOOKALIKES = frozenset(
    words(phrase)
    for phrase in "lateral mass|lv mass|lvd mass|amniotic fluid|acoustic shadow|gas shadow|fallopian tube".split("|")  # noqa: SIM905
)

Found = tuple[str | None, list[Term]]


class ConceptFinder:
    def __init__(self, terms: Sequence[Term], lines: Mapping[str, Line], anatomy: Iterable[str]) -> None:
        self._index, self._lines = TermIndex(term for term in terms if not term.phrase.startswith(ENDING)), lines
        endings = [(stem(term.phrase[1:]), term) for term in terms if term.phrase.startswith(ENDING)]
        self._endings = sorted(endings, key=lambda ending: -len(ending[0]))
        self._any_ending = tuple(ending for ending, _ in endings)
        self._anatomy = _PARTS.union(anatomy)

    def find(self, text: Words, phrase: Words, organ: str, around: frozenset[str]) -> Found:
        """The concept and the terms that decided it. Terms that tie give the concept that covers them all."""
        if not _NORMALLY.isdisjoint(phrase[-2:]) or (phrase[-2:] in _LOOKALIKES and len(text) < 3):
            return None, []
        heads = _heads(text)
        found = self._headed(heads, text, phrase, organ, around)
        if not (found[1] or heads) and text and (heads := _heads(phrase)):
            # "Changes" names nothing, so the noun phrase must: "degenerative endplate changes".
            return self._headed(heads, phrase, phrase, organ, around - {"words:1"})
        return found

    def _headed(self, heads: Words, text: Words, phrase: Words, organ: str, around: frozenset[str]) -> Found:
        """Try the head word, then the nouns it is a form of, then its ending. Anatomy hands on to the word before."""
        named = frozenset(text)
        for index, head in enumerate(heads or ("",)):
            if index and head in _CONTENTS:
                break
            found = self._by_phrase(head, named, phrase, organ, around)
            if not found[1]:
                found = self._by_form(head, named, phrase, organ, around)
            if found[1] or head not in self._anatomy:
                return found
        return None, []

    def _by_phrase(self, head: str, named: frozenset[str], phrase: Words, organ: str, around: frozenset[str]) -> Found:
        found = self._index.matches({head, *(named & _LIGHT)}, named.union(phrase), organ, around)
        # The noun phrase may lend modifiers but no noun: a "dual lead pacemaker" is no pacemaker lead.
        matches = [match for match in found if match.last in named]
        if len(matches) < 2:
            return (matches[0].term.key, [matches[0].term]) if matches else (None, [])
        ranks = [_rank(match, head, named) for match in matches]
        best = max(ranks)
        terms = [match.term for match, rank in zip(matches, ranks, strict=True) if rank == best]
        return self._agreed({term.key for term in terms}), sorted(set(terms), key=lambda term: term.phrase)

    def _by_form(self, head: str, named: frozenset[str], phrase: Words, organ: str, around: frozenset[str]) -> Found:
        for noun in nouns(head):
            if (found := self._by_phrase(noun, named | {noun}, phrase, organ, around))[1]:
                return found
        if head.endswith(self._any_ending) and not head.startswith(("non", "pseudo")):
            for ending, term in self._endings:
                if head.endswith(ending) and applies(term, organ, around):
                    return term.key, [term]
        return None, []

    def _agreed(self, keys: set[str]) -> str | None:
        lines = [self._lines[key] for key in keys]
        narrowest = [line for line in lines if not any(line[0] in other[1:] for other in lines)]
        return covering(narrowest)


def _heads(text: Words) -> Words:
    """The word that says what the thing is, then those before it. "Hernia repair" is a repair, and no hernia."""
    heads: list[str] = []
    for word in text:
        if word in _PREPOSITIONS:
            if heads:
                break
        elif word not in _LIGHT and not word.isdigit() and not word.endswith(_ADVERBS):
            heads.append(word)
    return tuple(reversed(heads))


def _rank(match: Match, head: str, named: frozenset[str]) -> tuple[int, ...]:
    """The longest phrase wins, first in the mention's own words; then the most specific condition."""
    term = match.term
    return head in match.words, len(match.words & named), len(match.words), bool(term.near), bool(term.organs)
