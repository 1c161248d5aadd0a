"""Merge the mentions of one thing into one finding, while two things stay two."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, TypeVar

from nlp.analysis import Finding, Mention
from nlp.vocabulary.linking import Vocabulary

T = TypeVar("T")

HOLD_BELOW = 0.6  # docs/model.md gives the precision on each side of it

_ANOTHER = re.compile(r"\b(?:another|additional|second|third|further|separate|other)\b(?:\W+\w+){0,6}\W*$", re.I)
_CORRECTS = re.compile(r"correct|error|erroneous|should (?:read|state|say|have)|rather than|instead|\bnot\b|typo", re.I)
_SAME_SIZE = 0.15  # an impression may round


def merge(text: str, mentions: Sequence[Mention], vocabulary: Vocabulary) -> tuple[Finding, ...]:
    return _Merger(text, mentions, vocabulary).findings()


class _Merger:
    def __init__(self, text: str, mentions: Sequence[Mention], vocabulary: Vocabulary) -> None:
        self.text, self.mentions = text, mentions
        self.concepts = [vocabulary.concept_line(m.concept) if m.concept else (m.text.lower(),) for m in mentions]
        self.sites = [vocabulary.site_line(m.site) if m.site else () for m in mentions]

    def findings(self) -> tuple[Finding, ...]:
        current = self._not_overridden()
        groups: list[list[int]] = []
        for index in current:
            fitting = [group for group in groups if all(self._same_thing(other, index) for other in group)]
            if fitting:
                max(fitting, key=lambda group: self._likeness(group, index)).append(index)
            elif not self._sums_up(index, groups):
                groups.append([index])
        return tuple(self._finding(group, current) for group in groups)

    def _not_overridden(self) -> list[int]:
        later = [i for i, mention in enumerate(self.mentions) if mention.section == "addendum"]
        return [i for i in range(len(self.mentions)) if not any(self._overrides(new, i) for new in later)]

    def _overrides(self, new: int, old: int) -> bool:
        a, b = self.mentions[new], self.mentions[old]
        if b.section == "addendum" or a.says_nothing_new or not self._akin(new, old):
            return False
        if self._same_place(new, old):
            resized = a.size_mm and b.size_mm and not _sizes_agree(a, b) and not self._is_another(new)
            return a.certainty != b.certainty or bool(resized)
        alone = all(self._same_place(i, old) for i in range(len(self.mentions)) if self._original_kin(i, new))
        return alone and a.certainty != "absent" and bool(_CORRECTS.search(self.text, *a.sentence))

    def _original_kin(self, index: int, new: int) -> bool:
        mention = self.mentions[index]
        return mention.section != "addendum" and mention.certainty != "absent" and self._akin(index, new)

    def _akin(self, i: int, j: int) -> bool:
        return _nested(self.concepts[i], self.concepts[j])

    def _same_place(self, i: int, j: int) -> bool:
        a, b = self.mentions[i], self.mentions[j]
        return _agree(a.side, b.side) and _nested(self.sites[i], self.sites[j])

    def _is_another(self, index: int) -> bool:
        mention = self.mentions[index]
        return bool(_ANOTHER.search(self.text, max(mention.sentence[0], mention.start - 80), mention.start))

    def _same_thing(self, earlier: int, later: int) -> bool:
        a, b = self.mentions[earlier], self.mentions[later]
        if not self._akin(earlier, later) or _polarity(a) != _polarity(b):
            return False
        if a.concept != b.concept and (a.certainty != b.certainty or a.certainty == "absent"):
            return False  # "a mass, possibly a meningioma" says two things
        if a.section == b.section and self._is_another(later):
            return False
        if {a.change, b.change} in ({"new", "unchanged"}, {"new", "improved"}) or not _agree(a.acuity, b.acuity):
            return False
        return _sizes_agree(a, b) and (self._same_place(earlier, later) or self._largest_of(earlier, later))

    def _largest_of(self, earlier: int, later: int) -> bool:
        """ "Nodules in both lungs. The largest nodule, on the left, ..." """
        a, b = self.mentions[earlier], self.mentions[later]
        return a.side == "bilateral" and "largest" in b.phrase.lower()

    def _likeness(self, group: list[int], index: int) -> int:
        new = self.mentions[index]
        return max(
            3 * (bool(new.size_mm) and bool(old.size_mm))
            + 2 * (new.concept == old.concept)
            + (new.site == old.site)
            + (new.side == old.side)
            + (new.change == old.change)
            for old in (self.mentions[i] for i in group)
        )

    def _sums_up(self, index: int, groups: list[list[int]]) -> bool:
        """An impression's "bilateral effusions" adds nothing to a left one and a right one."""
        new = self.mentions[index]
        kin = [self.mentions[i] for group in groups for i in group if self.concepts[i] == self.concepts[index]]
        sides = {m.side for m in kin if (m.certainty, m.acuity) == (new.certainty, new.acuity or m.acuity)}
        return new.side == "bilateral" and new.section == "impression" and {"left", "right"} <= sides

    def _finding(self, group: list[int], current: list[int]) -> Finding:
        order = sorted(group, key=lambda i: (-len(self.concepts[i]), not self.mentions[i].size_mm, -len(self.sites[i])))
        members = [self.mentions[i] for i in order]
        last_word = sorted(members, key=lambda m: ("addendum", "impression", "findings").index(m.section))
        lead, confidence = members[0], max(m.confidence for m in members)
        spread = any(m.side == "bilateral" for m in members)
        placed = [i for i in order if self.mentions[i].side == "bilateral" or not spread]
        return Finding(
            mentions=tuple(order),
            concept=lead.concept,
            site=self.mentions[max(placed, key=lambda i: len(self.sites[i]))].site,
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
            held=self._held(group, current, confidence),
        )

    def _held(
        self, group: list[int], current: list[int], confidence: float
    ) -> Literal["low_confidence", "contradicted"] | None:
        changes = {self.mentions[i].change for i in group}
        if {"worse", "improved"} <= changes or any(self._contradicts(i, j) for i in group for j in current):
            return "contradicted"
        return "low_confidence" if confidence < HOLD_BELOW else None

    def _contradicts(self, i: int, j: int) -> bool:
        """A flat denial in one section of what another asserts. "No other", "no large" and "no new" deny less."""
        a, b = self.mentions[i], self.mentions[j]
        if self.concepts[i] != self.concepts[j] or a.section == b.section:
            return False
        said, denied = (b, a) if a.certainty == "absent" else (a, b)
        if said.certainty != "present" or denied.certainty != "absent" or denied.says_nothing_new:
            return False
        restated = any(
            m.concept == said.concept and m.section == denied.section and m.certainty != "absent" for m in self.mentions
        )
        flat = denied.phrase.lower().removeprefix(f"{denied.side} ") == " ".join(denied.text.lower().split())
        covered = denied.side in (None, said.side) and (
            denied.site is None or denied.site in self.sites[i if said is a else j]
        )
        return flat and covered and not restated


def _polarity(mention: Mention) -> str:
    return mention.change if mention.certainty == "absent" else "asserted"


def _agree(a: T | None, b: T | None) -> bool:
    return a is None or b is None or a == b


def _nested(a: tuple[str, ...], b: tuple[str, ...]) -> bool:
    """Whether one of two lines of ancestors starts within the other."""
    return not a or not b or a[0] in b or b[0] in a


def _sizes_agree(a: Mention, b: Mention) -> bool:
    if not a.size_mm or not b.size_mm:
        return True
    slack = 0 if a.section == b.section or "addendum" in (a.section, b.section) else _SAME_SIZE
    return any(abs(x - y) <= slack * x for x in a.size_mm for y in b.size_mm)


def _first(values: Iterable[T | None]) -> T | None:
    return next((value for value in values if value is not None), None)
