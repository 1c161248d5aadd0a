"""Mechanical changes to labelled passages: joining, other names, sides, numbers, case and line breaks."""

import random
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from nlp.analysis import Span
from nlp.training.markup import Mark, Passage

_OTHER_SIDE = {"left": "right", "right": "left", "rt": "lt", "lt": "rt"}
_ONE_SIDED = re.compile(r"\b(?:[RL][UML]L|[RL]|[RL][UL]Q|heart|ventric\w+|atri\w+|cardiac|lingula\w*|middle lobe)\b")
_SAYS_MORE = re.compile(
    r"(?:ed|ic|al|ar|ent|ous|ive|dense|large|low|high)$|\d|left|right|\bbi|both|acute|chronic|old|heal|new|recur"
    r"|resid|progress|increas|decreas|reduc|\bno|absen|lack|\bof\b",
    re.I,
)
_NORMAL = re.compile(r"normal|unremarkable|clear|intact|patent|preserved|\bno |negative|stable|unchanged", re.I)
_TERSE = {
    "present": ("{}",),
    "absent": ("no {}", "negative for {}", "{} not seen"),
    "possible": (
        *("possible {}", "probable {}", "likely {}", "suspected {}", "questionable {}", "question {}"),
        *("cannot exclude {}", "cannot rule out {}", "concern for {}", "suspicious for {}", "{} not excluded"),
    ),
}
_USUALLY = 0.85


class Kind(NamedTuple):
    significance: str | None  # None if negated: "no pneumonia" is insignificant, but pneumonia is not
    others: tuple[object, ...]


Names = dict[Kind, list[str]]


def join(passages: Sequence[Passage], rng: random.Random) -> Passage:
    """Neighbours in one window teach the model what does not carry over from one sentence to the next."""
    passages = sorted(passages, key=_is_body)  # history comes first
    titled = _is_body(passages[0]) and ":" not in passages[0].text and rng.random() < 0.5
    whole = Passage("", [])
    listed = rng.random() < 0.2
    for number, passage in enumerate(passages, 1):
        text = whole.text
        if text and not re.search(r"[.?]$", text):
            text += "\n"
        elif text.endswith(".") and listed and all(mark.span[1] < len(text) for mark in _marks(whole)):
            text = text[:-1] + "\n"
        elif text:
            text += " "
        elif titled:
            text = "FINDINGS: "
        text += rng.choice(["", "- ", f"{number}. "]) if listed and passage.text[0].isalpha() else ""
        moved = _moved(passage, len(text).__add__)
        whole = Passage(
            text + passage.text,
            whole.mentions + moved.mentions,
            whole.cues + moved.cues,
            whole.recommendations + moved.recommendations,
        )
    return whole


def _is_body(passage: Passage) -> bool:
    return bool(passage.mentions or passage.recommendations or _NORMAL.search(passage.text))


def terse(passages: Sequence[Passage], names: Names, rng: random.Random) -> Iterator[Passage]:
    """Some mentions as an impression would put them: "Pneumonia." Prose alone teaches that this is the history."""
    for passage in passages:
        for mark in passage.mentions:
            if rng.random() < 0.1 and not _SAYS_MORE.search(name := passage.text[slice(*mark.span)]):
                certainty = "present" if mark.values["certainty"] != "absent" else "absent"
                certainty = "possible" if certainty == "present" and rng.random() < 0.3 else certainty
                age = mark.values["acuity"] if rng.random() < 0.7 else None
                form = rng.choice(_TERSE[certainty]).format(f"{age} {{}}" if age else "{}")
                said = {"certainty": certainty, "acuity": age, "change": "indeterminate", "side": None, "texture": None}
                values = mark.values | said
                if name.lower() not in names.get(_kind(mark), ()):
                    del values["significance"]  # it came from the words that are now gone
                start, text = form.index("{"), f"{form.format(name)}."
                yield Passage(text[0].upper() + text[1:], [Mark((start, start + len(name)), values)])


def names_by_kind(passages: Iterable[Passage]) -> Names:
    """The names of findings, grouped so that one can stand for another with no label changed.

    A name such as "opacity", whose significance depends on its sentence, stands only for negated ones.
    """
    kinds: dict[str, list[Kind]] = {}
    for passage in passages:
        for mark in passage.mentions:
            if _is_plain_name(passage, mark):
                kinds.setdefault(passage.text[slice(*mark.span)].lower(), []).append(_kind(mark))
    names: Names = {}
    for name, seen in sorted(kinds.items()):
        judged = Counter(kind.significance for kind in seen if kind.significance)
        for kind in set(seen):
            if not kind.significance or judged[kind.significance] >= _USUALLY * judged.total():
                names.setdefault(kind, []).append(name)
    return names


def renamed(passage: Passage, names: Names, rng: random.Random) -> Passage:
    """Change, side and certainty are then learnt from the sentence, and rare names are seen in many."""
    for index in range(len(passage.mentions)):
        mark = passage.mentions[index]
        if rng.random() < 0.2 and _is_plain_name(passage, mark) and _kind(mark) in names:
            passage = edited(passage, [(mark.span, rng.choice(names[_kind(mark)]))])
    return passage


def _kind(mark: Mark) -> Kind:
    significance = None if mark.values["certainty"] == "absent" else mark.values["significance"]
    return Kind(significance, tuple(mark.values[name] for name in ("organ", "injury", "pulmonary_nodular", "texture")))


def _is_plain_name(passage: Passage, mark: Mark) -> bool:
    start, end = mark.span
    pointed_at = any(a < end and start < b for m in passage.mentions for a, b in m.links.values())
    return not pointed_at and not _SAYS_MORE.search(passage.text[start:end])


def vary(passage: Passage, rng: random.Random) -> Passage:
    if rng.random() < 0.4 and not _ONE_SIDED.search(passage.text):
        passage = _mirrored(passage)
    if rng.random() < 0.15:
        passage = substitute(passage, r"(?<=\d) (?=[mc]m\b|x )|(?<=\d x) ", lambda _: "")
    if rng.random() < 0.08:
        passage = substitute(passage, r"(?<=\d)\.(?=\d)", lambda _: ",")
    if rng.random() < 0.05:
        passage = substitute(passage, r"(?<=[a-z]) (?=[a-z])", lambda _: " \n "[rng.random() < 0.08])
    if rng.random() < 0.1 and passage.text.isascii():
        passage = replace(passage, text=passage.text.upper())
    return passage


def _mirrored(passage: Passage) -> Passage:
    mirrored = substitute(passage, r"(?i)\b(?:left|right|[rl]t)\b", lambda word: _OTHER_SIDE[word.lower()])
    mentions = [
        replace(mark, values={**mark.values, "side": _OTHER_SIDE.get(str(mark.values["side"]), mark.values["side"])})
        for mark in mirrored.mentions
    ]
    return replace(mirrored, mentions=mentions)


def substitute(passage: Passage, pattern: str, new: Callable[[str], str]) -> Passage:
    return edited(passage, [(match.span(), new(match[0])) for match in re.finditer(pattern, passage.text)])


def edited(passage: Passage, edits: list[tuple[Span, str]]) -> Passage:
    text = passage.text
    for (start, end), words in reversed(edits):
        text = text[:start] + (words.capitalize() if text[start].isupper() else words) + text[end:]
    growth = [(end, len(words) - (end - start)) for (start, end), words in edits]
    return replace(_moved(passage, lambda offset: offset + sum(by for end, by in growth if end <= offset)), text=text)


def _marks(passage: Passage) -> list[Mark]:
    return passage.mentions + passage.cues + passage.recommendations


def _moved(passage: Passage, where: Callable[[int], int]) -> Passage:
    def span(old: Span) -> Span:
        return where(old[0]), where(old[1])

    def marks(old: list[Mark]) -> list[Mark]:
        return [Mark(span(mark.span), mark.values, {key: span(to) for key, to in mark.links.items()}) for mark in old]

    return Passage(passage.text, *map(marks, (passage.mentions, passage.cues, passage.recommendations, passage.parts)))
