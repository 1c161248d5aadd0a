"""Turn labelled English passages into examples, through the same windows that the analyser reads."""

import random
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence

from tokenizers import Encoding, Tokenizer

from nlp import heads
from nlp.analysis import Span
from nlp.layout import read_layout
from nlp.sizes import first_number
from nlp.training import augment
from nlp.training.batches import IGNORED, Example
from nlp.training.markup import Mark, Passage
from nlp.windows import Window, windows

Tokens = Callable[[Span], range]

_WHOLE_REPORT = 450  # characters; anything shorter is a passage, and may be joined to others
_NOWHERE = (-1, -1)


def augmented(files: Sequence[Sequence[Passage]], rng: random.Random) -> Iterator[Passage]:
    """Every passage once, varied, and mostly joined to others from its file."""
    names = augment.names_by_kind(passage for passages in files for passage in passages)
    for passages in files:
        pile = [*(augment.renamed(passage, names, rng) for passage in passages), *augment.terse(passages, names, rng)]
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
        yield _example(passage, window, tokenizer.encode(window.text))


def locator(window: Window, encoding: Encoding) -> Tokens:
    """Gives the tokens of a span of the report; none, if it belongs to another window."""
    offsets = encoding.offsets[1:-1]
    starts, ends = ([offset[side] + window.shift for offset in offsets] for side in (0, 1))

    def tokens(span: Span) -> range:
        inside = window.start <= span[0] < window.end
        return range(bisect_right(ends, span[0]) + 1, bisect_left(starts, span[1]) + 1) if inside else range(0)

    return tokens


def _example(passage: Passage, window: Window, encoding: Encoding) -> Example:
    tokens, words = locator(window, encoding), encoding.word_ids
    owned = tokens((window.start, window.shift + len(window.text)))
    # A word is tagged by its first piece, so it is never cut apart.
    taught = [token in owned and words[token] != words[token - 1] for token in range(len(words))]
    tags = {head: [0] * len(words) for head in heads.TAGGED}
    spans = []
    for head, marks in (("tag", passage.mentions), ("advice", passage.recommendations)):
        for mark in marks:
            if span := tokens(mark.span):
                tags[head][span.start : span.stop] = [heads.BEGIN] + [heads.INSIDE] * (len(span) - 1)
                pointers = _pointers(passage.text, mark, tokens) if head == "tag" else _purpose(mark, tokens)
                spans.append([span[0], span[-1], *_classes(mark), *pointers])
    labelled = [
        *(("cue", mark.span, heads.CUES.index(mark.values["cue"])) for mark in passage.cues),
        *(
            ("term", span, heads.TERMS.index(key))
            for mark in passage.recommendations
            for key, span in mark.links.items()
            if key in heads.TERMS
        ),
    ]
    for head, at, index in labelled:
        for token in tokens(at):
            tags[head][token] = index
    if not passage.cues:
        tags["cue"] = [IGNORED] * len(words)
    rows = [[tag if learnt else IGNORED for tag, learnt in zip(row, taught, strict=True)] for row in tags.values()]
    return Example(encoding.ids, rows, spans)


def _classes(mark: Mark) -> list[int]:
    """A negated finding is insignificant by definition, which says nothing about its name."""
    taught = mark.values.keys() - ({"significance"} if mark.values.get("certainty") == "absent" else set())
    return [values.index(mark.values[name]) if name in taught else IGNORED for name, values in heads.POOLED.items()]


def _pointers(text: str, mark: Mark, tokens: Tokens) -> list[int]:
    place = tokens(mark.links.get("at", _NOWHERE)) or [0]
    size, prior = (tokens(first_number(text, mark.links.get(key, _NOWHERE))) or [0] for key in ("size", "was"))
    return [place[0], place[-1], size[0], prior[0], IGNORED]


def _purpose(mark: Mark, tokens: Tokens) -> list[int]:
    return [*[IGNORED] * (len(heads.POINTERS) - 1), (tokens(mark.links.get("for", _NOWHERE)) or [0])[0]]
