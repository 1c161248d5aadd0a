"""Turn labelled Chinese reports into examples, with mechanical changes that leave their tags true."""

import random
import re
from collections.abc import Iterator
from dataclasses import replace

from tokenizers import Tokenizer

from nlp.chinese.layout import read_layout, windows
from nlp.chinese.tags import BEGINS
from nlp.training.augment import edited, substitute
from nlp.training.batches import Example
from nlp.training.examples import locator
from nlp.training.fit import Files
from nlp.training.markup import Mark, Passage

_SWAPPED = {"primary": 0.4, "subsidiary": 0.15, "attribute": 0.15, "value": 0.25, "location": 0.2, "conjunction": 0.3}
_SPELLINGS = (("粘", "黏"), ("黏", "粘"), ("×", "x"), ("×", "*"), ("。", "."), ("；", "，"), ("。", "，"))


def augmented(files: Files, rng: random.Random) -> Iterator[Passage]:
    """Parts trade places with others of their kind, so that one is known by its role and not only by its name."""
    passages = [passage for passages in files for passage in passages]
    pools: dict[tuple[str, bool, bool], list[str]] = {}
    for passage in passages:
        for mark in passage.parts:
            pools.setdefault(_kind(passage, mark), []).append(passage.text[slice(*mark.span)])
    distinct = {kind: sorted(set(words)) for kind, words in pools.items()}
    for passage in passages:
        eagerness = rng.choice((0, 1, 1.5))
        chosen = [mark for mark in passage.parts if rng.random() < eagerness * _SWAPPED[mark.values["part"]]]
        swaps = [(mark.span, rng.choice(rng.choice((pools, distinct))[_kind(passage, mark)])) for mark in chosen]
        varied = edited(passage, swaps)
        for old, new in _SPELLINGS:
            varied = replace(varied, text=varied.text.replace(old, new)) if rng.random() < 0.08 else varied
        yield substitute(varied, r"(?<=\d)(?=[cm]m)", lambda _: " ") if rng.random() < 0.1 else varied


def _kind(passage: Passage, mark: Mark) -> tuple[str, bool, bool]:
    """A value keeps to its place: after an introducing verb, or before the part that it is said of."""
    start, end = mark.span
    if mark.values["part"] != "value":
        return mark.values["part"], False, False
    return (
        "value",
        bool(re.match("[见呈示约为]", passage.text[start - 1 : start])),
        passage.text[end : end + 1].isalpha(),
    )


def examples(passage: Passage, tokenizer: Tokenizer) -> Iterator[Example]:
    for window in windows(read_layout(passage.text)):
        encoding = tokenizer.encode(window.text)
        tokens, tags = locator(window, encoding), [0] * len(encoding)
        for mark in passage.parts:
            if span := tokens(mark.span):
                first = BEGINS[mark.values["part"]]
                tags[span.start : span.stop] = [first] + [first + 1] * (len(span) - 1)
        yield Example(encoding.ids, [tags], [])
