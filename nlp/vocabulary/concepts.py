"""Choose a mention's concept from its words."""

from collections.abc import Mapping, Sequence

from nlp.vocabulary.hierarchy import Line, covering
from nlp.vocabulary.spelling import Words, stem, words
from nlp.vocabulary.terms import ENDING, Match, Term, TermIndex, applies

_PREPOSITIONS = frozenset({"of", "with", "in", "from", "to", "at", "on", "into", "within"})
# These leave the naming to another word: "emphysematous changes", "focus of consolidation".
_LIGHT = frozenset(
    words(
        "change area focus zone region pattern formation process appearance image component sign disease finding "
        "type material product burden configuration morphology degree amount evidence status"
    )
)


class ConceptFinder:
    def __init__(self, terms: Sequence[Term], lines: Mapping[str, Line]) -> None:
        self._index, self._lines = TermIndex(term for term in terms if not term.phrase.startswith(ENDING)), lines
        endings = [(stem(term.phrase[1:]), term) for term in terms if term.phrase.startswith(ENDING)]
        self._endings = sorted(endings, key=lambda ending: -len(ending[0]))

    def find(self, text: Words, phrase: Words, organ: str, around: frozenset[str]) -> tuple[str | None, list[Term]]:
        """The concept and the terms that decided it. Terms that tie give the concept that covers them all."""
        head, named = _head(text), frozenset(text)
        found = self._index.matches({head, *(named & _LIGHT)}, named.union(phrase), organ, around)
        # The noun phrase may lend modifiers but no noun: a "dual lead pacemaker" is no pacemaker lead.
        matches = [match for match in found if match.last in named]
        if not matches:
            return self._by_ending(head, organ, around)
        ranks = [_rank(match, head, named) for match in matches]
        best = max(ranks)
        terms = [match.term for match, rank in zip(matches, ranks, strict=True) if rank == best]
        return self._agreed({term.key for term in terms}), sorted(set(terms), key=lambda term: term.phrase)

    def _by_ending(self, head: str, organ: str, around: frozenset[str]) -> tuple[str | None, list[Term]]:
        for ending, term in self._endings:
            if head.endswith(ending) and not head.startswith(("non", "pseudo")) and applies(term, organ, around):
                return term.key, [term]
        return None, []

    def _agreed(self, keys: set[str]) -> str | None:
        lines = [self._lines[key] for key in keys]
        narrowest = [line for line in lines if not any(line[0] in other[1:] for other in lines)]
        return covering(narrowest)


def _head(text: Words) -> str:
    """The word that says what the thing is. A phrase must hold it, so "hernia repair" is no hernia."""
    head = ""
    for word in text:
        if word in _PREPOSITIONS:
            if head:
                break
        elif word not in _LIGHT and not word.isdigit():
            head = word
    return head


def _rank(match: Match, head: str, named: frozenset[str]) -> tuple[int, ...]:
    """The longest phrase wins, first in the mention's own words; then the most specific condition."""
    term = match.term
    return head in match.words, len(match.words & named), len(match.words), bool(term.near), bool(term.organs)
