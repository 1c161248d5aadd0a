"""What the words of a value, and those around it, say: denied, hedged, normal, changed or measured."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from nlp.analysis import Span
from nlp.labels import Certainty, Change
from nlp.sizes import size_at
from nlp.vocabulary.chinese import spelled
from nlp.vocabulary.terms import rows

COMPARES = re.compile("较(?![对健左右]侧)[^,]{0,5}[前次片线日月]|与前|进一步|继续|相比")
_DEGREE = "(?:明显|明确|显著|进一步)?"
_SAME = re.compile(
    rf"(?:未见|未|无){_DEGREE}(?:变化|著变|进展|缩小|好转|吸收|消退|消失|退缩|减少|减轻)|变化不(?:大|明显)|退缩不明显|未变|同前|如前|同治疗前"
    rf"|相仿|(?<!不)稳定|[与较]前.{{0,3}}(?:相[似近当同]|一致|类似|(?:未见|无){_DEGREE}(?:增[大多宽厚]|扩大|加重|改变))"
)
_PARTLY = re.compile("(?:未完全|未全|基本|大部分?|部分|有所|明显|较前)(?:吸收|消退|消失|退缩)")
_GONE = re.compile(
    "(?:已经?|完全|较前)(?:吸收|消退|消失|退缩|取出|拔除|缓解|未见|不明显)|本次未见|全消|消退|被脂肪(?:信号)?取代"
)
_CHANGES: tuple[tuple[Change, re.Pattern[str]], ...] = (
    ("unchanged", _SAME),
    ("improved", _PARTLY),
    ("resolved", _GONE),
    ("new", re.compile("新(?:发|见|增|出现)")),
    ("improved", re.compile("好转|减轻|改善|退缩")),
    ("worse", re.compile("进展|加重")),
    ("unchanged", re.compile("仍|持续存在")),
)
_LESS = re.compile("缩小|变小|减[少小]|变薄|变淡|吸收|[稍略前]小")
_MORE = re.compile("增[大多厚加粗宽]|扩大|[稍略前][大重广]|明显$")
_NEGATION = re.compile(r"[未无不没]|阴性|\(-\)|除外|排除|否认")
_DENIES_AHEAD = re.compile("(?:[未无]|没有|不伴|不考虑|不支持|不符合|除外|排除|否认)(?!.*(?:但|而|仅|可见))")
_LISTED = re.compile("(?:淋巴结)?(?:[、及或和与]|以及)")
CLAUSE_END = re.compile("[，,；;：:。]")
_LINE_ABOVE = re.compile(r"([^\r\n]*[^\s。.])[ \t]*\r?\n\s*\Z")
_LINE_BELOW = re.compile(r"[ \t]*\r?\n[ \t]*([^\s，,；;：:。.]+)(?:[，,；;。.]|\s*\Z)")
_OPEN_DENIAL = re.compile("(?:未|未见|未发现|未探及|无明显|无明确)(?:明[显确]?)?$|(?:未见|未发现|未探及).*[、及或和]$")
_WRAPPED = 16  # characters; a shorter line with no full stop is an item of a list
_PRIOR = re.compile(r"[^。；;\d]{0,12}?(?:原|前片|前次|上次|既往|此前|治疗前|[(（]前)[^\d，,。；;]{0,8}(?=\d)")
_FROM = re.compile(r"由[^\d，,。]{0,5}(\d[^，,。；;]*?)(?:缩小|增大|减小|增|减|缩)[至为到]约?$")


@dataclass(frozen=True, slots=True, kw_only=True)
class Stance:
    certainty: Certainty
    change: Change
    doubtful: bool = False  # as when a denial earlier in the clause may or may not reach this far

    def doubted(self) -> "Stance":
        return replace(self, doubtful=True)


@cache
def _listed(kind: str) -> str:
    phrases = (
        each for row in rows("values.csv", "chinese") if row["kind"] == kind for each in row["phrases"].split("|")
    )
    return "|".join(map(re.escape, sorted(phrases, key=len, reverse=True)))


def is_hedged(words: str) -> bool:
    return bool(re.search(_listed("hedge"), spelled(words)))


def is_negated(words: str) -> bool:
    return bool(_NEGATION.search(_PARTLY.sub("_", _SAME.sub("_", _masked(words)))))


def is_normal(value: str) -> bool:
    said = spelled(value)
    if re.search("[不欠失]|[变偏菲]薄", said):
        return False
    return bool(re.search(_listed("normal_anywhere"), said) or re.search(f"(?:{_listed('normal')})$", said))


def is_shape(value: str) -> bool:
    return bool(re.search(f"(?:{_listed('shape')})$", spelled(value)))


def is_descriptor(value: str) -> bool:
    """A count, position or figure, which says nothing by itself."""
    return bool(
        re.search(
            rf"(?:{_listed('descriptor')}|\d)$|^(?:分别)?(?:位于|平|达|约|指向|朝向|起自|通向|通过|局限于|相当于)|^等T1等T2",
            spelled(value),
            re.I,
        )
    )


def asserted(value: str) -> str:
    """Up to a denied change: 肿胀未见缩小 asserts swelling, and neither shrinkage nor its absence."""
    same = _SAME.search(value)
    return value[: same.start()] if same and _NEGATION.search(same[0]) else value


def _masked(words: str) -> str:
    """Without the words that only look like negations."""
    said = re.sub("不考虑", "不伴", spelled(words))
    return re.sub(f"{_listed('hedge')}|{_listed('not_negation')}", "_", said)


def change_of(words: str, *, of_lesion: bool = False) -> Change:
    """A lesion that is 增大 has grown, while an organ that is 增大 is only large."""
    said = spelled(words)
    if of_lesion and re.search(f"(?:未见|未|无){_DEGREE}(?:增[大多]|扩大|改变)", said):
        return "unchanged"
    if change := next((change for change, pattern in _CHANGES if pattern.search(said)), None):
        return change if change == "resolved" or not is_negated(said) else _denied(change)
    if is_negated(said) or not (COMPARES.search(said) or (of_lesion and re.search("[增扩缩变减][大小多少]", said))):
        return "indeterminate"
    return "improved" if _LESS.search(said) else "worse" if _MORE.search(said) else "indeterminate"


def _denied(change: Change) -> Change:
    return "unchanged" if change in ("new", "unchanged", "worse") else "indeterminate"


def stance(text: str, span: Span, sentence: Span, values: Sequence[Span]) -> Stance:
    """Reads the clause itself, so that a negation or hedge that the tagger missed still counts."""
    start, end = span
    first = max((match.end() for match in CLAUSE_END.finditer(text, sentence[0], start)), default=sentence[0])
    last = match.start() if (match := CLAUSE_END.search(text, end, sentence[1])) else max(end, sentence[1])
    earlier = max((stop for _, stop in values if first < stop <= start), default=first)
    followed = any(end <= begin < last for begin, _ in values)
    lead, tail = text[earlier:start], "" if followed else text[end:last]
    own = lead + text[start:end] + tail
    change = change_of(own)
    carried = bool(_DENIES_AHEAD.search(_masked(text[first:earlier]) + re.sub("[^但而仅可见]", "_", lead)))
    above = _LINE_ABOVE.search(text, max(0, first - 200), first) if first == sentence[0] else None
    wrapped = _masked(CLAUSE_END.split(above[1])[-1]) if above else ""
    if _OPEN_DENIAL.search(wrapped) and not re.search("[但而仅可]", text[first:start]):
        return Stance(certainty="absent", change=change_of(wrapped + text[first:end]))
    if change == "resolved" or is_negated(own) or _NEGATION.search(_masked(lead)):
        return Stance(certainty="absent", change=change)
    if carried and (_LISTED.fullmatch(lead) or not lead.strip("的 ")):
        return Stance(certainty="absent", change=change_of(text[first:end]))
    hedged = is_hedged(text[first:end] + tail) or (text.startswith("或", end) and is_hedged(text[end:last]))
    below = _LINE_BELOW.match(text, last)
    across = (above and len(above[1]) >= _WRAPPED and (is_negated(wrapped) or is_hedged(wrapped))) or (
        below and _qualifies(tail[-3:] or text[max(start, end - 3) : end], below[1])
    )
    return Stance(certainty="possible" if hedged else "present", change=change, doubtful=carried or bool(across))


def _qualifies(before: str, below: str) -> bool:
    """Whether the next line is only the end of this clause's hedge or denial, as in 鼻咽癌待 and 排."""
    return len(below) <= 4 and (is_hedged(before + below) or is_negated(before + below) or "消失" in before + below)


def size_of(words: str) -> tuple[float, ...]:
    said = re.sub("[~至]", "-", spelled(words).replace("厘米", "cm").replace("毫米", "mm"))
    sizes = (size_at(said, number.start()) for number in re.finditer(r"\d+", said))
    return next(filter(None, sizes), ())


def prior_size(text: str, span: Span, sentence: Span) -> tuple[float, ...]:
    """Of 1.2cm（原2.0cm） and of 由2.0cm缩小至1.2cm."""
    if after := _PRIOR.match(text, span[1], sentence[1]):
        return size_of(CLAUSE_END.split(text[after.end() : sentence[1]])[0])
    before = _FROM.search(text, sentence[0], span[0])
    return size_of(before[1]) if before else ()
