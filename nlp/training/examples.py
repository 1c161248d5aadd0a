"""Turn labelled passages into batches of tensors, through the same windows that the analyser reads."""

import random
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from tokenizers import Tokenizer
from torch import Tensor

from nlp import heads
from nlp.analysis import Span
from nlp.layout import read_layout
from nlp.sizes import first_number
from nlp.training import augment
from nlp.training.markup import Mark, Passage
from nlp.windows import Window, windows

IGNORED = -100
_LENGTH_STEP = 6
_WHOLE_REPORT = 450  # characters; anything shorter is a passage, and may be joined to others


@dataclass(frozen=True)
class Example:
    ids: list[int]
    tags: list[int]
    cues: list[int]
    mentions: list[list[int]]  # first token, last token, each attribute, each pointer


@dataclass(frozen=True)
class Batch:
    ids: Tensor
    mask: Tensor
    tags: Tensor
    cues: Tensor
    rows: Tensor  # of each mention, its window
    mentions: Tensor

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(tensor.to(device) for tensor in vars(self).values()))


def augmented(files: Sequence[Sequence[Passage]], rng: random.Random) -> Iterator[Passage]:
    """Every passage once, varied, and mostly joined to others from its file."""
    names = augment.names_by_kind(passage for passages in files for passage in passages)
    for passages in files:
        pile = [*(augment.renamed(passage, names, rng) for passage in passages), *augment.terse(passages, rng)]
        pile = [augment.vary(passage, rng) for passage in rng.sample(pile, len(pile))]
        yield from (passage for passage in pile if len(passage.text) >= _WHOLE_REPORT)
        pile = [passage for passage in pile if len(passage.text) < _WHOLE_REPORT]
        while pile:
            group = [pile.pop() for _ in range(min(len(pile), rng.choice([1, 2, 2, 3, 3, 4])))]
            # A heading would pass its side or section on to the passages after it.
            headed = [passage for passage in group if ":" in passage.text]
            yield from headed[1:]
            yield augment.join([passage for passage in group if ":" not in passage.text] + headed[:1], rng)


def examples(passage: Passage, tokenizer: Tokenizer) -> Iterator[Example]:
    for window in windows(read_layout(passage.text), lambda text: len(tokenizer.encode(text))):
        yield _example(passage, window, tokenizer)


def _example(passage: Passage, window: Window, tokenizer: Tokenizer) -> Example:
    encoding = tokenizer.encode(window.text)
    offsets = encoding.offsets[1:-1]
    starts, ends = ([offset[side] + window.shift for offset in offsets] for side in (0, 1))

    def tokens(span: Span) -> range:
        inside = window.start <= span[0] < window.end
        return range(bisect_right(ends, span[0]) + 1, bisect_left(starts, span[1]) + 1) if inside else range(0)

    def pointers(mark: Mark) -> list[int]:
        place = tokens(mark.links.get("at", (-1, -1))) or [0]
        sizes = [tokens(first_number(passage.text, mark.links.get(key, (-1, -1)))) or [0] for key in ("size", "was")]
        return [place[0], place[-1], sizes[0][0], sizes[1][0]]

    words = encoding.word_ids
    blank = [IGNORED, *(0 if start >= window.start else IGNORED for start in starts), IGNORED]
    tags, cues, mentions = blank.copy(), blank.copy() if passage.cues else [IGNORED] * len(blank), []
    for mark in passage.mentions:
        if span := tokens(mark.span):
            tags[span.start : span.stop] = [heads.BEGIN] + [heads.INSIDE] * (len(span) - 1)
            values = [choices.index(mark.values[name]) for name, choices in heads.ATTRIBUTES.items()]
            mentions.append([span[0], span[-1], *values, *pointers(mark)])
    for mark in passage.cues:
        for token in tokens(mark.span):
            cues[token] = heads.CUES.index(mark.values["cue"])
    for token in range(1, len(words)):
        if words[token] == words[token - 1]:  # a word is tagged by its first piece, so it is never cut apart
            tags[token] = cues[token] = IGNORED
    return Example(encoding.ids, tags, cues, mentions)


def batches(found: Sequence[Example], tokens: int, rng: random.Random) -> list[Batch]:
    """Batches of about this many tokens. They have few shapes, since a CPU compiles kernels anew for each."""
    by_length: dict[int, list[Example]] = {}
    for example in rng.sample(found, len(found)):
        by_length.setdefault(-(-len(example.ids) // _LENGTH_STEP) * _LENGTH_STEP, []).append(example)
    made, waiting = [], []
    for length in sorted(by_length):
        waiting += by_length[length]
        rows = max(1, tokens // length)
        while len(waiting) >= rows or (waiting and length == max(by_length)):
            made.append(_batch(waiting[:rows], length))
            del waiting[:rows]
    rng.shuffle(made)
    return made


def _batch(group: list[Example], length: int) -> Batch:
    def padded(rows: list[list[int]], value: int) -> Tensor:
        return torch.tensor([row + [value] * (length - len(row)) for row in rows])

    mentions = torch.tensor([mention for example in group for mention in example.mentions], dtype=torch.long)
    return Batch(
        ids=padded([example.ids for example in group], 0),
        mask=padded([[1] * len(example.ids) for example in group], 0),
        tags=padded([example.tags for example in group], IGNORED),
        cues=padded([example.cues for example in group], IGNORED),
        rows=torch.tensor([row for row, example in enumerate(group) for _ in example.mentions], dtype=torch.long),
        mentions=mentions.reshape(-1, 2 + len(heads.ATTRIBUTES) + len(heads.POINTERS)),
    )
