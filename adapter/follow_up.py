"""The recommendations of a report that stand, each once, and when they fall due."""

import dataclasses
import re
from bisect import bisect_right
from calendar import monthrange
from collections.abc import Sequence
from datetime import date, timedelta

from msgspec.structs import replace

from nlp import layout
from nlp.analysis import Analysis, Recommendation
from nlp.chinese import layout as chinese
from nlp.findings import HOLD_BELOW
from nlp.intervals import DAYS_IN_MONTH
from nlp.layout import Sentence

_WORD = re.compile(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+")
_FILLERS = frozenset(("a", "an", "the", "is", "are", "for", "with", "of", "recommend", "recommended", "patient"))
_ACTION = r"(?:follow[- ]?up|recommend\w*|imaging|work-?up|evaluation|biopsy|CT|MRI?|PET|ultrasound)"
_TAKEN_BACK = re.compile(
    rf"\bno (?:[\w-]+ ){{0,3}}{_ACTION}\b[^,;]{{0,60}}\b(?:needed|necessary|required|recommended|indicated|warranted)"
    rf"|\b{_ACTION}\b[^,;]{{0,60}}\b(?:(?:not|no longer) (?:needed|necessary|required|recommended|indicated|warranted)"
    rf"|unnecessary|withdrawn|retracted|cancell?ed)"
    rf"|\b(?:disregard|(?:not|no longer) (?:need|require))\b.{{0,40}}{_ACTION}"
    r"|(?:无需|不需|不必|取消).{0,8}(?:随访|随诊|复查|检查|活检)",
    re.I,
)
_ADDENDUM = re.compile(r"^[ *#_=\[-]*(?:addend(?:um|a)|correction|amendment)\b", re.I | re.M)
_INSTEAD = re.compile(r"\binstead\b|rather than|in place of|改为", re.I)


def standing(analysis: Analysis) -> list[Recommendation]:
    """What the findings and the impression both ask for is one, and an addendum has the last word."""
    if not analysis.recommendations:
        return []
    sentences = _sentences(analysis)
    added = [each for each in analysis.recommendations if _in_addendum(each, sentences)]
    first = _merged([each for each in analysis.recommendations if each not in added])
    for sentence in (each for each in sentences if each.section == "addendum"):
        first = _not_taken_back(first, sentence, analysis)
    kept = [each for each in first if not any(_replaces(later, each) for later in added)]
    return [*kept, *_merged(added)]


def withheld(recommendation: Recommendation) -> str | None:
    return "its confidence is low" if recommendation.confidence < HOLD_BELOW else None


def due(recommendation: Recommendation, exam: date | None) -> tuple[date, date] | None:
    """None unless the interval counts from this exam."""
    if not (exam and recommendation.interval_months) or recommendation.after:
        return None
    low, high = sorted(recommendation.interval_months)
    try:
        return _later(exam, low), _later(exam, high)
    except (OverflowError, ValueError):  # past the year 9999
        return None


def _later(day: date, months: float) -> date:
    if months % 1:
        return day + timedelta(days=round(months * DAYS_IN_MONTH))
    year, month = divmod(day.year * 12 + day.month - 1 + int(months), 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def _sentences(analysis: Analysis) -> list[Sentence]:
    """Advice is part of an addendum that it follows, even of one that has nothing else."""
    found: list[Sentence] = []
    for each in (chinese if analysis.language == "zh" else layout).read_layout(analysis.text).sentences:
        section, end = (found[-1].section, found[-1].end) if found else (None, 0)
        added = each.section == "advice" and (
            section == "addendum" or _ADDENDUM.search(analysis.text[end : each.start])
        )
        found.append(dataclasses.replace(each, section="addendum") if added else each)
    return found


def _in_addendum(recommendation: Recommendation, sentences: Sequence[Sentence]) -> bool:
    index = bisect_right(sentences, recommendation.start, key=lambda each: each.start)
    return index > 0 and sentences[index - 1].section == "addendum"


def _not_taken_back(earlier: list[Recommendation], sentence: Sentence, analysis: Analysis) -> list[Recommendation]:
    """A sentence that names no finding takes one back only if no other could be meant."""
    if not any(cue.search(analysis.text, sentence.start, sentence.end) for cue in (_TAKEN_BACK, _INSTEAD)):
        return earlier
    asks = any(sentence.start <= each.start < sentence.end for each in analysis.recommendations)
    if not asks and not _TAKEN_BACK.search(analysis.text, sentence.start, sentence.end):
        return earlier
    named = {each.concept or each.phrase for each in analysis.mentions if sentence.start <= each.start < sentence.end}
    meant = [
        each
        for each in earlier
        if not named or named & {m.concept or m.phrase for m in (analysis.mentions[i] for i in each.mentions)}
    ]
    return [each for each in earlier if [each] != meant]


def _replaces(later: Recommendation, earlier: Recommendation) -> bool:
    """The same test for the same finding, at whatever time."""
    retimed = replace(later, interval_months=earlier.interval_months, after=earlier.after, condition=None)
    return _same(retimed, earlier)


def _merged(recommendations: Sequence[Recommendation]) -> list[Recommendation]:
    distinct: list[Recommendation] = []
    for each in recommendations:
        index = next((i for i, other in enumerate(distinct) if _same(each, other)), None)
        if index is None:
            distinct.append(each)
        else:
            distinct[index] = _joined(each, distinct[index])
    return distinct


def _same(one: Recommendation, other: Recommendation) -> bool:
    stated = ((one.modality, other.modality), (one.interval_months, other.interval_months))
    if any(a and b and a != b for a, b in stated) or not _alike(one.condition, other.condition):
        return False
    if one.findings and other.findings and not {*one.findings} & {*other.findings}:
        return False
    if _alike(one.text, other.text):
        return True
    timed = one.interval_months is not None and one.interval_months == other.interval_months
    tested = one.modality == other.modality and one.modality not in (None, "other")
    return (timed or tested) if one.findings and other.findings else timed and tested


def _alike(one: str | None, other: str | None) -> bool:
    a, b = ({*_WORD.findall((each or "").casefold())} - _FILLERS for each in (one, other))
    return a <= b or b <= a


def _joined(*both: Recommendation) -> Recommendation:
    """In the words of the one that says most. No condition is lost."""
    lead, other = sorted(both, key=lambda each: (bool(withheld(each)), not each.interval_months, not each.modality))
    if withheld(other) and not withheld(lead):
        return lead
    return replace(
        lead,
        modality=lead.modality or other.modality,
        after=lead.after or other.after,
        condition=lead.condition or other.condition,
        mentions=tuple(sorted({*lead.mentions, *other.mentions})),
        findings=tuple(sorted({*lead.findings, *other.findings})),
    )
