"""Group a sentence's tagged parts into clauses, and mend tags that break the conventions."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from nlp.chinese.subjects import NAMING, Tagged, tagged

_CLAUSE_END = re.compile("[，,；;：:】]")
_FILLER = re.compile("^(?:所示|所见|各(?=[脑椎关肠])|可见|[见呈示](?=..))")
_DENIES = re.compile("[均亦也]?(?:未见|未探及|未发现|无明显)")
_LISTED = re.compile("[、及和或与]")
_OWN_STANCE = re.compile("[未无不]|^[稍略尚欠较]|清晰?$|良好|正常|均匀|通畅|光[滑整]|居中|对称|完整|连续")
_SEQUENCE = re.compile(r"T[12]|DWI|FLAIR|增强|平扫|期$", re.I)
_PROPERTIES = ("强化", "信号", "密度")
_HISTORY = re.compile("[术疗]后|复查|病史|查因")


def clauses(report: str, parts: Sequence[Tagged]) -> Iterator[list[Tagged]]:
    """A comma after bare primaries only lists them: 胰腺，脾脏未见异常."""
    mended = _mended(report, [part for part in parts if part.kind != "conjunction"])
    clause = mended[:1]
    for before, part in pairwise(mended):
        gap = report[before.end : part.start]
        listed = gap in (",", "，") and before.kind == part.kind == "primary" and all(p.kind in NAMING for p in clause)
        if _CLAUSE_END.search(gap) and not listed:
            yield clause
            clause = []
        clause.append(part)
    if clause:
        yield clause


def is_history(report: str, clause: Sequence[Tagged]) -> bool:
    """Of a report's first clause, such as 胃癌术后复查."""
    return all(part.kind == "value" for part in clause) and bool(
        _HISTORY.search(report, clause[0].start, clause[-1].end + 4)
    )


def _mended(report: str, parts: list[Tagged]) -> list[Tagged]:
    kept: list[Tagged] = []
    for part in parts:
        if (filler := _FILLER.match(part.text)) and filler.end() < len(part.text):
            part = tagged(report, part.kind, part.start + filler.end(), part.end, part.confidence)
        if kept and (joined := _joined(report, kept, part)):
            kept[-1] = joined
        else:
            kept.append(part)
    return kept


def _joined(report: str, kept: list[Tagged], part: Tagged) -> Tagged | None:
    last, gap = kept[-1], report[kept[-1].end : part.start]
    kinds, whole = (last.kind, part.kind), last.through(report, part)
    if kinds == ("value", "value") and _LISTED.fullmatch(gap):
        denied = _DENIES.match(last.text) and not _OWN_STANCE.search(part.text)  # a list under one negation
        return whole if denied or (last.text.endswith("T1") and part.text.endswith("T2信号")) else None
    if gap:
        return None
    if kinds == ("attribute", "attribute") and _SEQUENCE.search(last.text) and _SEQUENCE.search(part.text):
        return whole
    phased = len(kept) > 1 and kept[-2].kind == "attribute" and _SEQUENCE.search(kept[-2].text)
    if kinds == ("attribute", "value") and phased and last.text in _PROPERTIES:  # 增强后 | 强化不均
        return replace(whole, kind="value")
    return None
