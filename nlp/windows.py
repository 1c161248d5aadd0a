"""Pack sentences into the stretches of text that the encoder reads at once."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from nlp.layout import LINE_END, Layout, Sentence

_ENOUGH = 330  # characters, after which a window ends before the next sentence that stands by itself
_SHORT = 120  # a window shorter than this goes on past a paragraph's end
LONGEST = 900
_MOST_TOKENS = 255  # the encoder takes twice as many, but training hardly reaches its later positions
_BODY, _ADVICE = "Findings: ", "Recommendation: "
_CONTEXT = 150
_ALWAYS_FITS = 340  # characters, with their context, even at one token each
REFERS_BACK = re.compile(
    r"\W*(?:it|its|they|their|this|these|those|both|all|each|previously|prior|now|currently|measur\w+|compared|overall"
    r"|the (?:largest|larger|latter|former|remaining|other|size|appearances?|findings?|lesion|nodule|mass)|findings?"
    r"|(?:there (?:is|has been) )?no (?:\w+ ){0,2}(?:change|growth)|stable\.|unchanged|likely|suggest\w+|r/o|rule out"
    r"|recommend\w*|consider|follow.?up|further"
    r"|differential|however|progression|regression|improvement|worsening|(?:image|picture) \w+)(?!\w)",
    re.I,
)


@dataclass(frozen=True, slots=True)
class Window:
    """`text` is context, then the report from `start`. Only mentions that begin from `start` to `end` belong to it."""

    text: str
    shift: int  # added to an offset in `text`, gives the offset in the report
    start: int
    end: int
    sentences: list[Sentence]


def windows(layout: Layout, count: Callable[[str], int] = len) -> Iterator[Window]:
    """`count` gives the number of tokens in a text."""
    group: list[Sentence] = []
    for sentence in layout.sentences:
        if group and _starts_window(layout.text, group, sentence):
            yield from _windows_of(layout.text, group, count)
            group = []
        group.append(sentence)
    if group:
        yield from _windows_of(layout.text, group, count)


def _starts_window(text: str, group: list[Sentence], sentence: Sentence) -> bool:
    last = group[-1]
    if sentence.section != last.section or text[last.end : sentence.start].strip(f" {LINE_END}"):
        return True
    if sentence.end - group[0].start > LONGEST:
        return True
    if text[last.end - 1] == ":" or REFERS_BACK.match(text, sentence.start):
        return False
    return last.end - group[0].start > (_SHORT if sentence.starts_block else _ENOUGH)


def _windows_of(text: str, group: list[Sentence], count: Callable[[str], int]) -> list[Window]:
    parts = list(_parts(text, group, LONGEST))
    if any(len(part.text) > 2 * _MOST_TOKENS and count(part.text) > _MOST_TOKENS for part in parts):
        return list(_parts(text, group, _ALWAYS_FITS))
    return parts


def _parts(text: str, group: list[Sentence], longest: int) -> Iterator[Window]:
    """The parts of an endless sentence overlap, so that a negation near a cut still reaches its finding."""
    start, end, heading = group[0].start, group[-1].end, group[0].heading
    context = f"{text[slice(*heading)].strip()[-_CONTEXT:]} " if heading and heading[1] <= start else ""
    context = (_ADVICE if group[0].section == "advice" else _BODY if group[0].titled else "") + context
    overlap = 0 if end - start <= longest else longest // 4
    for own in range(start, end, longest - 2 * overlap):
        own_end = min(own + longest - 2 * overlap, end)
        first, last = max(start, own - overlap), min(end, own_end + overlap)
        yield Window(context + text[first:last], first - len(context), own, own_end, group)
