"""The scores that a report states for this exam. They are read, never computed, and in doubt not read."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, cast
from unicodedata import normalize

from nlp import language, layout
from nlp.analysis import Score, ScoreSystem
from nlp.chinese import layout as chinese
from nlp.labels import Side
from nlp.layout import LINE_END, Layout, Sentence

NAMES: dict[ScoreSystem, str] = {
    "lung_rads": "Lung-RADS",
    "bi_rads": "BI-RADS",
    "li_rads": "LI-RADS",
    "pi_rads": "PI-RADS",
    "ti_rads": "TI-RADS",
    "aspects": "ASPECTS",
}
CATEGORIES: dict[ScoreSystem, tuple[str, ...]] = {
    "lung_rads": ("0", "1", "2", "3", "4", "4A", "4B", "4X"),
    "bi_rads": ("0", "1", "2", "3", "4", "4A", "4B", "4C", "5", "6"),
    "li_rads": ("NC", "1", "2", "3", "4", "5", "M", "TIV"),
    "pi_rads": ("1", "2", "3", "4", "5"),
    "ti_rads": ("1", "2", "3", "4", "4A", "4B", "4C", "5", "6"),
    "aspects": tuple(map(str, range(11))),
}

_ROMAN = {"I": "1", "II": "2", "III": "3", "IV": "4", "V": "5", "VI": "6"}
_OF_THE_EXAM = ("lung_rads", "bi_rads", "aspects")  # the others are given to each lesion
_HINT = re.compile(r"rads|aspect|[lt]r[- ]?[\dmnt]", re.I)
_RADS = "|".join(rf"(?P<{key}>{key.partition('_')[0]}[-‐‑–— ]{{0,3}}rads)" for key in NAMES if key != "aspects")
_BETWEEN = (
    r"[\s:：=®™()（）–-]|,(?= cat)|(?:v\.?|version) ?\d+(?:\.\d)?|\d\.\d(?!\d)|20\d\d|\dth edition|category|cat\.?"
    r"|acr|atlas|now"
    r"|assessment|score|classification|class|grade|level|risk|final|overall|code|is|of|分类|分级|评分|类别|评估|为"
)
# EU-TIRADS, C-TIRADS, US LI-RADS and pc-ASPECTS are other scales.
_STATEMENT = re.compile(
    rf"(?<![a-z])(?<![a-z]-)(?<!eu )(?<!\bus )(?:(?:acr-?)?(?:{_RADS}|(?P<aspects>(?-i:ASPECTS?)|aspects?(?= score|:)))"
    rf"(?P<between>(?>{_BETWEEN}){{0,24}})(?:[LT]R[- ]?)?|(?-i:(?P<liver>LR-?)|(?P<thyroid>TR-?)))"
    r"(?P<value>10|(?:\d|(?-i:IV|VI?|I{1,3}|[Ⅰ-Ⅵ]))(?:-?[abcx]| (?-i:[ABCX])(?= ?[^\sa-z]|$))?|(?-i:M|TIV|NC))"
    r"s?(?![a-z\d]|[.,]\d)(?P<scale> ?/ ?(?:5|10)(?!\d))?",
    re.I,
)
_SHORT_FORMS = {
    "liver": ("li_rads", r"li-?rads|liver|hepat|cirrho|washout|肝"),
    "thyroid": ("ti_rads", r"ti-?rads|thyroid|FNA|甲状腺"),
}
_ADVICE = re.compile(r"\W*(?:recommendation|advice|建议)", re.I)
_CLAUSE_END = re.compile(r"[,，;；]|\band\b", re.I)
_OR = r"[-–—/~～至或、]|to\b|or\b|versus\b|vs\b"
_RANGE = re.compile(rf"[类级分]? ?(?:{_OR}) ?", re.I)
_NOT_ONE_AFTER = re.compile(
    rf"[类级分]? ?(?:(?:{_OR}|and\b) ?(?:[LT]R-?)?(?:\d(?![\d -]*(?:month|year))|[Ⅰ-Ⅵ]|(?-i:[IV]+|[BCbc])\b(?! \w))"
    r"|(?:or|and) (?:higher|greater|above|more|less|lower|below)|[及或]?以[上下]|\+|%|[cm]m\b|-?(?:month|year)s?\b"
    r"|\)? ?(?:previously|was\b|(?:on|in|at) (?:the )?(?:prior|previous|last|\d+/|20\d\d)))"
    r"| (?:\w+ ){0,2}(?:last (?:year|month)|(?:described|reported|seen) (?:on|at|previously)|indicates|means|is normal)"
    r"|.{0,30}\b(?:is|are) not (?:seen|identified|present)",
    re.I,
)
_NOT_NOW = re.compile(
    r"\b(?:previous(?:ly)?|prior|formerly|earlier|initially|originally|history|was|were|if|would|"
    r"than|instead of|at least)\b|\bfrom\W*(?:an? )?$|[<>≤≥]\W*$"
    r"|既往|[上前]次|前片|此前|曾|[原由从]为?\W*$|若"
    r"|(?:\b(?:no|not|without)\b|未见)(?!.*(?:[:：(（–]| - ))",
    re.I,
)
_OPENS_IN_THE_PAST = re.compile(
    r"\W*(?:(?:on |in |at )?(?:the )?(?:prior|previous|last|outside)\b|既往|[上前]次|外院)", re.I
)
_NOW = re.compile(
    r"\b(?:now|currently|today|(?:graded|changed|revised) to)\b|现为?(?=\W*$)|本次|目前|[升降调改]级?[为至]", re.I
)
_DENSITY = re.compile(
    r"breast density|density(?: cat| is|:)|\bdense\b|composition|fibroglandular|腺体类?型|致密型", re.I
)
_NEXT_DEFINITION = r" ?[-–=:(].{{3,80}}?[,;.){LINE_END}] *{number} ?[-–=:(] ?[^\W\d]"
_REVISES = re.compile(r"correct|should|revis|instead|rather|graded|amend|更正|应为|改为", re.I)
_SIDES: dict[Side, re.Pattern[str]] = {
    "left": re.compile(r"\bleft\b|左(?!右)", re.I),
    "right": re.compile(r"\bright\b|(?<!左)右", re.I),
    "bilateral": re.compile(r"\bbilateral|\bboth\b|[双两][侧乳肺叶]", re.I),
}
_REACH = 300  # characters around a score that are read
_LEGEND = 3  # categories in rising order, each opening a line or clause


class _Said(NamedTuple):
    score: Score
    opens: bool
    addendum: bool


def stated(text: str) -> tuple[Score, ...]:
    """Each system, category and side once."""
    if not _HINT.search(text) or not _STATEMENT.search(text):
        return ()
    page = (chinese if language.detect(text) == "zh" else layout).read_layout(text)
    said = _without_legends(list(_statements(text, page)))
    added = [each.score for each in said if each.addendum]
    scores = [s for s, _, addendum in said if addendum or not any(_replaces(later, s, text) for later in added)]
    sided = {(each.system, each.value) for each in scores if each.side}
    distinct = {(s.system, s.value, s.side): s for s in scores if s.side or (s.system, s.value) not in sided}
    return tuple(distinct.values())


def _statements(text: str, page: Layout) -> Iterator[_Said]:
    flat, starts = page.text, [each.start for each in page.sentences]
    matches = list(_STATEMENT.finditer(flat))
    ranges = [(a, b) for a, b in pairwise(matches) if _is_range(a, b)]
    ranged, read = {each.start() for pair in ranges for each in pair}, 0
    short = {group: system for group, (system, topic) in _SHORT_FORMS.items() if re.search(topic, text, re.I)}
    for match, limit in zip(matches, [*(each.start() for each in matches[1:]), len(flat)], strict=False):
        index = bisect_right(starts, match.start()) - 1
        sentence = _around(match, page.sentences[index], flat) if index >= 0 else None
        if sentence is None:
            continue
        opening = max(sentence.start, match.start() - _REACH)
        end = max(match.end(), min(sentence.end, match.end() + _REACH))
        before, after = flat[max(opening, read) : match.start()], flat[match.end() : min(end, limit)]
        tail = _CLAUSE_END.split(after)[0]
        read = match.end() + (len(tail) if tail != after or not _sides(before) else 0)
        system = cast(ScoreSystem | None, next((short.get(g, g) for g in (*NAMES, *short) if match[g]), None))
        value = _category(match["value"])
        if not system or value not in CATEGORIES[system] or match.start() in ranged:
            continue
        since = _STATEMENT.sub("\0", flat[opening : match.start()]).rpartition("\0")[2]
        if _is_current(flat[opening : match.start()], since) and _is_one(match, system, since, text):
            heading = flat[slice(*sentence.heading)] if sentence.heading else ""
            side = None if system == "li_rads" else _side(before, tail, heading if opening >= read - _REACH else "")
            span = {"start": match.start(), "end": match.end()}
            score = Score(system=system, value=value, side=side, sentence=(opening, end), **span)
            opens = not re.search(r"[^\W\d]", re.split(r"[,，;；:：]|\band\b", before)[-1])
            yield _Said(score, opens and not side, sentence.section == "addendum")


def _around(match: re.Match[str], last: Sentence, flat: str) -> Sentence | None:
    """Its sentence. The final category often stands below the recommendation, which is not part of the body."""
    if match.start() < last.end:
        return last
    if not _ADVICE.match(flat, last.end, match.start()):
        return None
    floor = max(last.end, match.start() - _REACH)
    start = max(floor, *(flat.rfind(mark, floor, match.start()) + 1 for mark in f".。{LINE_END}"))
    end = min((at for mark in f".。{LINE_END}" if (at := flat.find(mark, match.end())) >= 0), default=len(flat))
    return Sentence(start, end, last.section, None, starts_block=True, titled=True)


def _category(written: str) -> str:
    plain = normalize("NFKC", written).upper().replace(" ", "").replace("-", "")
    number = plain.rstrip("ABCX")
    return _ROMAN.get(number, number) + plain[len(number) :]


def _is_range(one: re.Match[str], other: re.Match[str]) -> bool:
    moved = one.string[max(0, one.start() - 5) : one.start()].lower() == "from "
    return not moved and _RANGE.fullmatch(one.string, one.end(), other.start()) is not None


def _is_current(sentence: str, before: str) -> bool:
    """Both are the words before the score: all of its sentence, and those since the last score."""
    if _OPENS_IN_THE_PAST.match(sentence) and not _NOW.search(sentence):
        return False
    clause = re.split("[,，;；]", before)[-1]
    return not _NOT_NOW.search(_NOW.split(clause)[-1] if "not " not in clause else clause)


def _is_one(match: re.Match[str], system: ScoreSystem, before: str, text: str) -> bool:
    """False for a range, a list, an item's number, a breast density, and "aspects" in a report in capitals."""
    flat, between, after = match.string, match["between"] or "", match.string[match.end() : match.end() + _REACH]
    following = int(match["value"]) + 1 if match["value"].isdecimal() else "-"
    if _NOT_ONE_AFTER.match(after) or re.match(_NEXT_DEFINITION.format(LINE_END=LINE_END, number=following), after):
        return False
    if match["scale"] and match["value"] == "4" and system != "aspects":  # four of five, or four to five
        return False
    if "\n" in text[match.start() : match.end()] and re.match(r"[.)、] *\w", after):
        return False
    if system == "aspects":
        return "score" in between.lower() or not (before.isupper() or re.match(r" [A-Z]{2}", flat[match.end() :]))
    density = _DENSITY.search(re.split("[,，;；]", before)[-1]) or re.match(r"\W*(?:breast )?density", after, re.I)
    return system != "bi_rads" or not density


def _sides(words: str) -> list[Side]:
    return [side for side, pattern in _SIDES.items() if pattern.search(words)]


def _side(*places: str) -> Side | None:
    """From the first place that names any, if it names only one."""
    found = next(filter(None, map(_sides, places)), [])
    return found[0] if len(found) == 1 else None


def _without_legends(said: Sequence[_Said]) -> list[_Said]:
    runs: list[list[_Said]] = []
    for each in said:
        if runs and _continues(runs[-1][-1], each):
            runs[-1].append(each)
        else:
            runs.append([each])
    return [each for run in runs if len(run) < _LEGEND for each in run]


def _continues(one: _Said, other: _Said) -> bool:
    a, b = one.score, other.score
    if not (one.opens and other.opens and a.system == b.system and b.start - a.end < _REACH):
        return False
    return CATEGORIES[a.system].index(a.value) < CATEGORIES[b.system].index(b.value)


def _replaces(later: Score, score: Score, text: str) -> bool:
    same = later.system == score.system and (later.side == score.side or None in (later.side, score.side))
    return same and (score.system in _OF_THE_EXAM or _REVISES.search(text, *later.sentence) is not None)
