"""Merge the mentions of one thing into one finding, while two things stay two."""

from collections.abc import Iterable, Sequence
from typing import Literal, TypeVar

from nlp.analysis import Finding, Mention
from nlp.relations import Relations
from nlp.vocabulary.linking import Vocabulary

T = TypeVar("T")

HOLD_BELOW = 0.9  # docs/model.md gives the precision on each side of it
_LAST_WORD = ("addendum", "impression", "findings")


def merge(text: str, mentions: Sequence[Mention], vocabulary: Vocabulary) -> tuple[Finding, ...]:
    relations = Relations(text, mentions, vocabulary)
    current = [i for i in range(len(mentions)) if not any(relations.overrides(j, i) for j in relations.kin(i))]
    groups = _groups(current, relations)
    return tuple(_finding(group, set(current), relations) for group in groups)


def _groups(current: list[int], relations: Relations) -> list[list[int]]:
    """The findings go first, wherever they stand, since the other sections refer to them."""
    groups: dict[int, list[int]] = {}  # by first mention
    for index in sorted(current, key=lambda i: -_LAST_WORD.index(relations.mentions[i].section)):
        near = [groups[i] for i in relations.kin(index) if i in groups]
        fitting = [group for group in near if all(relations.same_thing(other, index) for other in group)]
        if not fitting and relations.sums_up(index, [i for group in near for i in group]):
            continue
        fitting = fitting or [group for group in near if all(relations.restates(index, other) for other in group)]
        if fitting:
            max(fitting, key=lambda group: max(relations.likeness(other, index) for other in group)).append(index)
        else:
            groups[index] = [index]
    return [groups[first] for first in sorted(groups)]


def _finding(group: list[int], current: set[int], relations: Relations) -> Finding:
    order = sorted(group, key=relations.vagueness)
    members = [relations.mentions[i] for i in order]
    last_word = sorted(members, key=lambda m: _LAST_WORD.index(m.section))
    lead, confidence = members[0], max(m.confidence for m in members)
    spread = any(m.side == "bilateral" for m in members)
    placed = [i for i in order if relations.mentions[i].side == "bilateral" or not spread]
    return Finding(
        mentions=tuple(order),
        concept=lead.concept,
        site=relations.mentions[max(placed, key=lambda i: len(relations.sites[i]))].site,
        phrase=lead.phrase,
        organ=lead.organ,
        certainty=last_word[0].certainty,
        change=_first(m.change for m in last_word if m.change != "indeterminate") or "indeterminate",
        significance=last_word[0].significance,
        side="bilateral" if spread else _first(m.side for m in members),
        size_mm=max((m.size_mm for m in members), key=len),
        acuity=_first(m.acuity for m in last_word),
        texture=_first(m.texture for m in members),
        injury=_first(m.injury for m in members),
        pulmonary_nodular=any(m.pulmonary_nodular for m in members),
        confidence=confidence,
        held=_held(group, current, confidence, relations),
    )


def _held(
    group: list[int], current: set[int], confidence: float, relations: Relations
) -> Literal["low_confidence", "contradicted"] | None:
    changes = {relations.mentions[i].change for i in group}
    denied = any(relations.contradicts(i, j) for i in group for j in relations.kin(i) if j in current)
    if denied or {"worse", "improved"} <= changes:
        return "contradicted"
    return "low_confidence" if confidence < HOLD_BELOW else None


def _first(values: Iterable[T | None]) -> T | None:
    return next((value for value in values if value is not None), None)
