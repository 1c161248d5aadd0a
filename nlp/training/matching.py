"""Pair the mentions that were found with those that were labelled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from nlp.analysis import Mention, Recommendation
from nlp.training.markup import Mark, Passage

T = TypeVar("T", bound=Mention | Recommendation)


@dataclass(frozen=True)
class Pair:
    """One side is None for a mention that was missed, or one that is not there."""

    passage: Passage
    wanted: Mark | None
    found: Mention | None

    def agrees(self, *attributes: str) -> bool:
        if not self.wanted or not self.found:
            return False
        return all(self.wanted.values[name] == getattr(self.found, name) for name in attributes)


def pairs(passage: Passage, found: Sequence[Mention]) -> list[Pair]:
    return [Pair(passage, *each) for each in aligned(passage.mentions, found)]


def aligned(wanted: Sequence[Mark], found: Sequence[T]) -> list[tuple[Mark | None, T | None]]:
    """Overlapping spans are paired one to one, those that share most first."""
    overlaps = [
        (min(mark.span[1], each.end) - max(mark.span[0], each.start), i, j)
        for i, mark in enumerate(wanted)
        for j, each in enumerate(found)
    ]
    paired: dict[int, int] = {}
    for shared, i, j in sorted(overlaps, reverse=True):
        if shared > 0 and i not in paired and j not in paired.values():
            paired[i] = j
    return [
        *((mark, found[paired[i]] if i in paired else None) for i, mark in enumerate(wanted)),
        *((None, each) for j, each in enumerate(found) if j not in paired.values()),
    ]
