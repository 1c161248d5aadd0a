"""From triplets to mentions. All that is said of one lesion makes one mention, and a normal statement makes none."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from nlp.analysis import Mention, Span, Triplet
from nlp.chinese import values
from nlp.chinese.descriptions import described
from nlp.chinese.history import is_history
from nlp.chinese.naming import DOUBTFUL, named, narrowest
from nlp.chinese.values import Stance
from nlp.sizes import settle
from nlp.vocabulary.linking import Vocabulary

_ITEM = re.compile("(?:[侵累波涉]及|合并|[^、及或和伴并])+")
_OPENING = re.compile(
    "[均仍尚暂亦也]?(?:未见|未发现|未探及|未|无(?!回声|信号|肺纹理))(?:明显|明确)?|首先考虑|考虑为?|符合|提示"
)
_NO_LESION = re.compile("^原.*区$|^正常|[壁门膜]$|^无强化|钙化带|[术疗]后")
_SOME_LESION = re.compile("(?:灶|突起|[状片形样]影)$")
_DETAIL = re.compile("^[囊内]?壁|分隔|^边|T[12]|DWI|CDFI|强化|增强|血流|透声|程度|范围")
_ARTEFACT = re.compile("后方.{0,2}回声(?:稍|略|明显)?(?:增强|衰减)|声影|伪影|背景强化")
_SPREADS = re.compile("累及|受累|波及|蔓延|延伸?至")  # said of fractures and infections too
_TUMOUR = re.compile("[癌瘤侵]|肿[物块]|占位|病[灶变]|鼻咽")
_TWO_WAYS = re.compile("小|薄|扩大|宽|低|高|饱满|浅")  # 鼻咽腔较前扩大 is a recovery
_LARGE_NODE_MM = 10
_LOOKS = frozenset(
    """signal_abnormality contrast_enhancement restricted_diffusion abnormal_density irregularity heterogeneity
    anechoic_area decreased_echogenicity increased_echogenicity obscuration hyperemia""".split()  # noqa: SIM905
)
_GROWTH = frozenset(
    """enlargement lymph_node decreased_size dilatation widening thickening thinning bulge prominence displacement
    lesion disruption""".split()  # noqa: SIM905
)


def mentions(text: str, triplets: Sequence[Triplet], vocabulary: Vocabulary) -> tuple[Mention, ...]:
    triplets = narrowest(text, triplets, vocabulary)
    reader = _Reader(text, triplets, vocabulary)
    for triplet in triplets:
        reader.read(triplet)
    return tuple(sorted(dict.fromkeys(reader.found()), key=lambda mention: mention.start))


class _Reader:
    """Remembers the last abnormality of each subject, which later sizes, changes and descriptors are about."""

    def __init__(self, text: str, triplets: Sequence[Triplet], vocabulary: Vocabulary) -> None:
        self._text, self._vocabulary = text, vocabulary
        self._values: dict[Span, list[Span]] = defaultdict(list)
        self._about: dict[object, list[Triplet]] = defaultdict(list)
        for each in triplets:
            self._values[each.sentence].append((each.start, each.end))
            self._about[_subject(each)].append(each)
        self._has_tumour = bool(_TUMOUR.search(text))
        self._found: list[Mention] = []
        self._lesions: dict[object, int | None] = {}
        self._last: dict[object, int] = {}

    def found(self) -> Iterator[Mention]:
        for each in self._found:
            if each.size_mm and each.prior_size_mm and each.change == "indeterminate":
                each = replace(each, change=settle(each.change, each.size_mm, each.prior_size_mm, ""))
            worrying = each.change in ("new", "worse") or min(each.size_mm, default=0) >= _LARGE_NODE_MM
            yield replace(each, significance="significant") if each.concept == "lymph_node" and worrying else each

    def read(self, triplet: Triplet) -> None:
        subject = _subject(triplet)
        if subject not in self._lesions:
            self._lesions[subject] = self._lesion(triplet)
        if (lesion := self._lesions[subject]) is None:
            self._of_structure(triplet)
            return
        mention = self._found[lesion] = described(self._text, self._found[lesion], triplet, of_lesion=True)
        if not triplet.attribute and (triplet.start >= mention.end or mention.organ == "node"):
            told = (each for each in self._said(triplet) if each.concept and not self._is_look(each, _GROWTH))
            more = [each for each in told if each.certainty != "absent"]
            if mention.certainty == "absent":  # then its place says nothing of these
                more = [_doubted(each) for each in more]
            if mention.organ == "node" and (more or triplet.value.endswith(("融合", "成团"))):
                self._found[lesion] = replace(mention, significance="significant")
            self._found += more

    def _of_structure(self, triplet: Triplet) -> None:
        key = (triplet.sentence, _subject(triplet))
        last = self._last.get(key)
        said = list(self._said(self._unplaced(triplet) if last is None else triplet))
        change = values.change_of(triplet.value)
        only_change = change != "indeterminate" and not any(each.concept for each in said)
        if last is not None and self._found[last].certainty != "absent":
            compared = bool(values.COMPARES.search(triplet.value)) or change == "resolved"
            new = [each for each in said if each.concept and not self._is_look(each, _GROWTH if compared else ())]
            if triplet.attribute or not new:
                self._found[last] = described(self._text, self._found[last], triplet, of_lesion=False)
            if triplet.attribute or only_change or (compared and not new):
                return
            unknown = [each for each in said if not (each.concept or values.is_shape(each.text))]
            said = new + [each for each in unknown if not re.search("信号|T[12]", each.text)]
        elif change in ("unchanged", "resolved") and only_change:
            return
        for each in said:
            if self._is_detail(triplet) and (not each.concept or (triplet.subsidiary and self._is_look(each, ()))):
                continue
            if each.concept or (each.certainty != "absent" and not _says_nothing(each.text)):
                self._last[key] = len(self._found)
                self._found.append(each)

    def _is_detail(self, triplet: Triplet) -> bool:
        """The wall, rim or signal of the abnormality that the sentence has just named."""
        named_here = (each for each in self._found[-3:] if each.sentence == triplet.sentence and each.concept)
        aspect = _DETAIL.search(triplet.attribute or triplet.subsidiary or "")
        return bool(aspect) and any(each.certainty != "absent" for each in named_here)

    def _unplaced(self, triplet: Triplet) -> Triplet:
        """A diagnosis at the end of a sentence is not in the last structure that was called normal."""
        earlier = [each for each in self._about[_subject(triplet)] if triplet.sentence[0] <= each.start < triplet.start]
        concludes = values.is_hedged(triplet.value) or triplet.value.startswith(("符合", "提示"))
        if concludes and earlier and all(values.is_normal(e.value) or values.is_negated(e.value) for e in earlier):
            return replace(triplet, primary=None, subsidiary=None, location=None)
        return triplet

    def _said(self, triplet: Triplet) -> Iterator[Mention]:
        """A mention, linked or not, for each item of the value. All share its negation or hedge."""
        stance = self._stance((triplet.start, triplet.end), triplet)
        if values.is_normal(triplet.value):
            return
        compared = values.COMPARES.search(triplet.value) or "范围" in (triplet.attribute or "")
        if compared and _TWO_WAYS.search(triplet.value[-2:]):
            stance = stance.doubted()
        if _SPREADS.search(triplet.value) and not self._has_tumour:
            stance = stance.doubted()
        end = triplet.start + len(values.asserted(self._text[triplet.start : triplet.end]))
        opening = _OPENING.match(self._text, triplet.start, end - 1)
        for item in _ITEM.finditer(self._text, opening.end() if opening else triplet.start, end):
            before = (triplet.subsidiary or "") + (triplet.attribute or "")
            mention = named(self._text, item.span(), before, triplet, stance, self._vocabulary)
            fragment = not mention.concept and item.end() < triplet.end and (len(item[0]) < 2 or item[0].isascii())
            if not (fragment or _ARTEFACT.search(mention.phrase)) and not is_history(
                self._text, mention, self._line(mention)
            ):
                yield mention

    def _lesion(self, triplet: Triplet) -> int | None:
        """The index of the mention of its subsidiary, if that is a lesion and no mere tissue."""
        if not triplet.lesion or _NO_LESION.search(triplet.subsidiary or ""):
            return None
        start, end = triplet.lesion
        for index in range(len(self._found) - 1, max(-1, len(self._found) - 20), -1):
            sign = self._found[index]
            if sign.start <= start < end <= sign.end and (triplet.primary or "") in (sign.place or ""):
                return index
        about = self._about[_subject(triplet)]
        sentence = triplet.sentence if triplet.sentence[0] <= start else (start, end)
        stance = self._stance(triplet.lesion, replace(triplet, sentence=sentence))
        ahead = "".join(each.value for each in about if each.end <= start and not each.attribute)
        mention = named(self._text, triplet.lesion, ahead, triplet, stance, self._vocabulary)
        if not (mention.concept or _SOME_LESION.search(mention.text)) or is_history(
            self._text, mention, self._line(mention)
        ):
            return None
        if mention.concept == "lymph_node":
            mention = self._node(mention, about)
        elif all(_is_blank(each) for each in about) and "见" not in self._text[max(0, start - 6) : start]:
            mention = _doubted(mention)
        self._found.append(mention)
        return len(self._found) - 1

    def _node(self, mention: Mention, about: list[Triplet]) -> Mention:
        """Everyone has nodes: they are a finding when they are called large, or are counted or measured."""
        for each in about:
            if re.search("肿大|[增稍略不]大", each.value) and not values.COMPARES.search(each.value):
                stance = self._stance((each.start, each.end), each)
                return named(self._text, (mention.start, mention.end), "肿大", each, stance, self._vocabulary)
        unremarkable = all(values.is_normal(each.value) or self._is_denied(each) for each in about)
        return replace(mention, certainty="absent") if unremarkable else mention

    def _is_denied(self, triplet: Triplet) -> bool:
        stance = self._stance((triplet.start, triplet.end), triplet)
        return stance.certainty == "absent" and stance.change != "resolved"

    def _stance(self, span: Span, triplet: Triplet) -> Stance:
        return values.stance(self._text, span, triplet.sentence, self._values[triplet.sentence])

    def _line(self, mention: Mention) -> tuple[str, ...]:
        return self._vocabulary.concept_line(mention.concept) if mention.concept else ()

    def _is_look(self, mention: Mention, also: frozenset[str] | tuple[()]) -> bool:
        line = self._line(mention)
        return not _LOOKS.isdisjoint(line) or line[-1] in also


def _subject(triplet: Triplet) -> object:
    return triplet.lesion, triplet.primary, triplet.location


def _doubted(mention: Mention) -> Mention:
    return replace(mention, confidence=min(mention.confidence, DOUBTFUL))


def _says_nothing(value: str) -> bool:
    return (
        (values.is_descriptor(value) and not values.is_shape(value))
        or values.is_normal(value)
        or bool(values.size_of(value))
    )


def _is_blank(triplet: Triplet) -> bool:
    unchanged = values.change_of(triplet.value, of_lesion=True) != "indeterminate"
    return not (triplet.attribute or unchanged) and (
        values.is_normal(triplet.value) or values.is_negated(triplet.value)
    )
