"""Pack sentences into the stretches of text that the encoder reads at once."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from nlp.layout import LINE_END, Layout, Sentence

_ENOUGH = 330  # characters, after which a window ends before the next sentence that stands by itself
_SHORT = 120  # a window shorter than this goes on past a paragraph's end
LONGEST = 900
_OVERLAP = 200
_REFERS_BACK = re.compile(
    r"\W*(?:it|its|they|their|this|these|those|both|all|each|previously|prior|now|currently|measur\w+|compared|overall"
    r"|the (?:largest|larger|latter|former|remaining|other|size|appearances?|findings?|lesion|nodule|mass)|findings?"
    r"|(?:there (?:is|has been) )?no (?:\w+ ){0,2}(?:change|growth)|stable\.|unchanged|likely|suggest\w+|r/o|rule out"
    r"|differential|however)(?!\w)",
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


def windows(layout: Layout) -> Iterator[Window]:
    group: list[Sentence] = []
    for sentence in layout.sentences:
        if group and _starts_window(layout.text, group, sentence):
            yield from _windows_of(layout.text, group)
            group = []
        group.append(sentence)
    if group:
        yield from _windows_of(layout.text, group)


def _starts_window(text: str, group: list[Sentence], sentence: Sentence) -> bool:
    last = group[-1]
    if sentence.section != last.section or text[last.end : sentence.start].strip(f" {LINE_END}"):
        return True
    if sentence.end - group[0].start > LONGEST:
        return True
    if text[last.end - 1] == ":" or _REFERS_BACK.match(text, sentence.start):
        return False
    return last.end - group[0].start > (_SHORT if sentence.starts_block else _ENOUGH)


def _windows_of(text: str, group: list[Sentence]) -> Iterator[Window]:
    start, end, heading = group[0].start, group[-1].end, group[0].heading
    context = f"{text[slice(*heading)]} " if heading and heading[1] <= start else ""
    whole = Window(context + text[start:end], start - len(context), start, end, group)
    if end - start <= LONGEST:
        yield whole
        return
    # One endless sentence: overlapping parts, so that a negation near a cut still reaches its finding.
    for own in range(start, end, LONGEST - 2 * _OVERLAP):
        own_end = min(own + LONGEST - 2 * _OVERLAP, end)
        first, last = max(start, own - _OVERLAP), min(end, own_end + _OVERLAP)
        yield replace(whole, text=context + text[first:last], shift=first - len(context), start=own, end=own_end)
