"""Tokenised windows with what is to be learnt from them, and batches of them."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

IGNORED = -100
_LENGTH_STEP = 6


@dataclass(frozen=True)
class Example:
    ids: list[int]
    tags: list[list[int]]  # [head, token]
    spans: list[list[int]]  # first token, last token, then each target


@dataclass(frozen=True)
class Batch:
    ids: Tensor
    mask: Tensor
    tags: Tensor  # [head, window, token]
    rows: Tensor  # of each span, its window
    spans: Tensor

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(tensor.to(device) for tensor in vars(self).values()))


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

    return Batch(
        ids=padded([example.ids for example in group], 0),
        mask=padded([[1] * len(example.ids) for example in group], 0),
        tags=torch.stack([padded(list(head), IGNORED) for head in zip(*(each.tags for each in group), strict=True)]),
        rows=torch.tensor([row for row, example in enumerate(group) for _ in example.spans], dtype=torch.long),
        spans=torch.tensor([span for example in group for span in example.spans], dtype=torch.long),
    )
