"""How two mentions of a report stand to each other. Mentions are given by index."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from nlp.analysis import Mention
from nlp.vocabulary.chinese import HAN
from nlp.vocabulary.linking import Vocabulary

_ANOTHER = re.compile(
    r"\b(?:another|additional|second|third|further|separate|other)\b(?:\W+\w+){0,6}\W*$"
    r"|(?:另|(?<![未所])见|探及)[^，,。；;]*$",  # Chinese says "is seen" only of what it has not named yet
    re.I,
)
_THE_REST = re.compile("余|其他|其它|新")
_CORRECTS = re.compile(
    r"correct|error|erroneous|mistak|typo|should (?:read|state|say|have)|rather than|instead"
    r"|\bnot (?:\w+ ){0,2}(?:left|right)\b|更正|应为|笔误",
    re.I,
)
_ADDS = re.compile(r"\balso\b|addition|omitted|as well", re.I)
_ROUNDING = 0.15  # an impression may round a size by this share
_MOST_KIN = 100  # on each side; keeps the cost of an enormous report linear


class Relations:
    def __init__(self, text: str, mentions: Sequence[Mention], vocabulary: Vocabulary) -> None:
        self.text, self.mentions = text, mentions
        self.concepts = [vocabulary.concept_line(m.concept) if m.concept else (m.text.lower(),) for m in mentions]
        self.sites = [_unsided(m.site, vocabulary) for m in mentions]
        self._families: dict[str, list[int]] = {}
        for index, line in enumerate(self.concepts):
            self._families.setdefault(line[-1], []).append(index)

    def kin(self, index: int) -> list[int]:
        """The other mentions of the same concept, or of a broader or narrower one."""
        family = self._families[self.concepts[index][-1]]
        place = bisect_left(family, index)
        near = family[max(0, place - _MOST_KIN) : place + _MOST_KIN]
        return [i for i in near if i != index and _nested(self.concepts[i], self.concepts[index])]

    def same_thing(self, earlier: int, later: int) -> bool:
        a, b = self.mentions[earlier], self.mentions[later]
        if not self._compatible(earlier, later) or (a.section == b.section and self._is_another(later)):
            return False
        largest_of_them = a.side == "bilateral" and "largest" in b.phrase.lower()
        return self._same_place(earlier, later) or largest_of_them

    def restates(self, later: int, earlier: int) -> bool:
        """An impression often names the place loosely: "basilar" for "lower lobe". A nodule's lobe is meant exactly."""
        a, b = self.mentions[earlier], self.mentions[later]
        alike = a.organ == b.organ or (a.concept == b.concept and len(self.concepts[later]) > 1)
        discrete = "lesion" in self.concepts[later] and not (a.size_mm and b.size_mm)
        loose = b.section == "impression" != a.section and alike and not discrete
        return loose and _agree(a.side, b.side) and self._compatible(earlier, later)

    def sums_up(self, index: int, others: list[int]) -> bool:
        """An impression's "bilateral effusions" adds nothing to a left one and a right one."""
        new = self.mentions[index]
        sides = {self.mentions[i].side for i in others if self._compatible(i, index)}
        return new.side == "bilateral" and new.section == "impression" and {"left", "right"} <= sides

    def likeness(self, i: int, j: int) -> int:
        a, b = self.mentions[i], self.mentions[j]
        same = [a.concept == b.concept] * 2 + [a.site == b.site, a.side == b.side, a.change == b.change]
        return 3 * bool(a.size_mm and b.size_mm) + sum(same)

    def vagueness(self, index: int) -> tuple[int, bool, int]:
        return -len(self.concepts[index]), not self.mentions[index].size_mm, -len(self.sites[index])

    def overrides(self, new: int, old: int) -> bool:
        """An addendum replaces what it says otherwise. It moves a finding only if it says that it corrects."""
        a, b = self.mentions[new], self.mentions[old]
        if a.section != "addendum" or b.section == "addendum" or a.says_nothing_new or self._is_another(new):
            return False
        if a.certainty == "absent":
            return b.certainty != "absent" and self._covers(new, old)
        if self._same_place(new, old):
            return a.certainty != b.certainty or not _sizes_agree(a, b)
        originals = [i for i in self.kin(new) if self.mentions[i].section != "addendum"]
        alone = all(self._same_place(i, old) for i in originals if self.mentions[i].certainty != "absent")
        corrects = _CORRECTS.search(self.text, max(a.sentence[0] - 150, b.end), a.sentence[1] + 100)
        return alone and bool(corrects) and not _ADDS.search(self.text, *a.sentence)

    def contradicts(self, i: int, j: int) -> bool:
        """A flat denial in one section of what another asserts. "No other", "no large" and "no new" deny less."""
        said, denied = (j, i) if self.mentions[i].certainty == "absent" else (i, j)
        a, b = self.mentions[said], self.mentions[denied]
        if (a.certainty, b.certainty) != ("present", "absent") or b.says_nothing_new:
            return False
        if a.section == b.section:  # one section goes from place to place, so only the very same words conflict
            same = (a.side, a.site, a.phrase.lower()) == (b.side, b.site, b.phrase.lower())
            return same and b.side is not None and not HAN.search(b.phrase) and not self._is_another(denied)
        kin = (self.mentions[k] for k in self.kin(denied))
        restated = any(m.section == b.section and m.certainty != "absent" for m in kin)
        flat = b.phrase.lower().removeprefix(f"{b.side} ") == " ".join(b.text.lower().split())
        if HAN.search(b.phrase):
            flat = bool(b.site) and a.site == b.site and not _THE_REST.search(self.text, b.sentence[0], b.end)
        return flat and a.concept == b.concept and self._covers(denied, said) and not restated

    def _covers(self, denied: int, said: int) -> bool:
        a, b = self.mentions[denied], self.mentions[said]
        within = not self.sites[denied] or self.sites[denied][0] in self.sites[said] or a.section == "addendum"
        sided = a.side in (None, "bilateral", b.side) or (b.side is None and a.section == "addendum")
        named = self.concepts[denied][0] in self.concepts[said] and a.acuity in (None, b.acuity)
        return named and sided and within and _nested(self.sites[denied], self.sites[said])

    def _compatible(self, i: int, j: int) -> bool:
        a, b = self.mentions[i], self.mentions[j]
        if _polarity(a) != _polarity(b) or not _nested(self.concepts[i], self.concepts[j]):
            return False
        negated = a.certainty == "absent" and a.change != "resolved"
        if a.concept != b.concept and (a.certainty != b.certainty or negated):
            return False  # "a mass, possibly a meningioma" says two things
        one_is_new = {a.change, b.change} in ({"new", "unchanged"}, {"new", "improved"})
        return not one_is_new and _agree(a.acuity, b.acuity) and _sizes_agree(a, b)

    def _same_place(self, i: int, j: int) -> bool:
        a, b = self.mentions[i], self.mentions[j]
        if HAN.search(a.phrase) and a.place and b.place and not (a.site and b.site):
            return a.place == b.place  # a structure that the tables lack is not every structure
        return _agree(a.side, b.side) and _nested(self.sites[i], self.sites[j])

    def _is_another(self, index: int) -> bool:
        mention = self.mentions[index]
        return bool(_ANOTHER.search(self.text, max(mention.sentence[0], mention.start - 80), mention.start))


def _unsided(site: str | None, vocabulary: Vocabulary) -> tuple[str, ...]:
    """Sides are compared apart, so that a kidney's upper pole lies within the right kidney."""
    line = vocabulary.site_line(site) if site else ()
    return tuple(dict.fromkeys(vocabulary.sites[key].unsided or key for key in line))


def _polarity(mention: Mention) -> str:
    return mention.change if mention.certainty == "absent" else "asserted"


def _agree(a: str | None, b: str | None) -> bool:
    return a is None or b is None or a == b


def _nested(a: tuple[str, ...], b: tuple[str, ...]) -> bool:
    """Whether one of two lines of ancestors starts within the other."""
    return not a or not b or a[0] in b or b[0] in a


def _sizes_agree(a: Mention, b: Mention) -> bool:
    if not a.size_mm or not b.size_mm:
        return True
    slack = _ROUNDING if {a.section, b.section} == {"findings", "impression"} else 0
    return any(abs(x - y) <= slack * x for x in a.size_mm for y in b.size_mm)
