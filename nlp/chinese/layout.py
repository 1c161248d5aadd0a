"""Find the sentences of a Chinese report's body, and the stretches of it that the tagger reads at once."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import cast

from nlp.analysis import Section
from nlp.layout import LINE_END, Layout, Sentence
from nlp.windows import Window

_KIND = r"(?:影像学?|放射学?|检查|超声|X线|CT|MRI?|DR)?"
_TITLES = {
    "findings": rf"{_KIND}(?:所见|表现|描述)",
    "impression": rf"{_KIND}(?:诊断(?:意见|结论|印象|提示)?|印象|结论|意见|提示)",
    "addendum": r"补充(?:报告|意见|诊断)|更正(?:报告)?",
    "history": r"(?:临床|初步|入院|门诊|术前|病理)诊断|(?:临床|简要|相关|既往)?病史(?:摘要)?"
    r"|临床(?:资料|信息|表现|印象)|主诉"
    r"|(?:检查|扫描)(?:方法|技术|序列|部位|项目|名称|目的|方式)|申请目的|建议",
}
_TITLE = "|".join(f"(?P<{kind}>{titles})" for kind, titles in _TITLES.items())
_HEADING = re.compile(rf"(?<![^\s{LINE_END}。.；;])[【\[]?(?:{_TITLE})(?:[】\]][:：]?| ?[:：]|(?={LINE_END}))", re.I)
_NUMBER = r"[(（]?\d{1,2}[.、)）](?!\d)"
_STARTS_ITEM = re.compile(rf"\s*(?:{_NUMBER}|[【①-⑳]|[^，,。]{{2,8}}[:：])")
_SENTENCE = re.compile(rf"[^\s{LINE_END}。.](?:[^{LINE_END}。.]|(?<=\d)\.(?=\d)|(?<=\d)(?<![^\W\d]\d)(?<!\d\d)\.)*")
_CLAUSE_END = re.compile("[，,；;]")
_UNFINISHED = ("未", "无", "见", "及", "、", "，", ",", "考虑", "未见明显", "无明显", "未见明确", "约")
_NARROWEST_WRAP = 24  # characters
_ENOUGH = 70
_LONGEST = 160


def read_layout(report: str) -> Layout:
    """History and technique end with their sentence, unless a later heading says where the findings begin."""
    flat = _flatten(report)
    found = [(match.start(), match.end(), str(match.lastgroup)) for match in _HEADING.finditer(flat)]
    findings_start = next((start for start, _, kind in found if kind == "findings"), 0)
    sentences: list[Sentence] = []
    section: Section = "findings"
    for (_, start, kind), (end, _, _) in pairwise([(0, 0, "opening"), *found, (len(flat), 0, "")]):
        spans = [match.span() for match in _SENTENCE.finditer(flat, start, end)]
        if kind == "history" and end <= findings_start:
            continue
        if kind not in ("history", "opening") and section != "addendum":
            section = cast(Section, kind)
        for index, (first, last) in enumerate(spans[kind == "history" :]):
            fresh = index == 0 or flat[first - 1] == LINE_END or bool(_STARTS_ITEM.match(flat, first))
            sentences.append(Sentence(first, last, section, None, starts_block=fresh, titled=kind != "opening"))
    return Layout(flat, sentences)


def _flatten(report: str) -> str:
    """Of the same length. A line that was only wrapped ends in spaces, which the tagger does not see."""
    lines = report.splitlines(keepends=True)
    full = max(_NARROWEST_WRAP, 0.8 * max((len(line.rstrip()) for line in lines), default=0))
    flat = []
    for line, following in pairwise([*lines, ""]):
        bare = line.rstrip()
        broken = len(bare) >= full or bare.endswith(_UNFINISHED)
        wrapped = broken and following.strip() and not _STARTS_ITEM.match(following)
        flat.append(bare.ljust(len(line), " " if wrapped else LINE_END))
    return "".join(flat)


def windows(layout: Layout) -> Iterator[Window]:
    group: list[Sentence] = []
    for sentence in layout.sentences:
        if group and (sentence.start - group[0].start > _ENOUGH or sentence.start - group[-1].end > 2):
            yield from _cut(layout.text, group)
            group = []
        group.append(sentence)
    if group:
        yield from _cut(layout.text, group)


def _cut(text: str, group: list[Sentence]) -> Iterator[Window]:
    """Between clauses, so that no negation is parted from what it denies."""
    start, end = group[0].start, min(group[-1].end + 1, len(text))
    while start < end:
        stop = end
        if end - start > _LONGEST:
            commas = [match.end() for match in _CLAUSE_END.finditer(text, start, start + _LONGEST)]
            stop = min(commas, key=lambda at: abs(at - start - _LONGEST * 0.6), default=start + _LONGEST)
        yield Window(text[start:stop], start, start, stop, group)
        start = stop
