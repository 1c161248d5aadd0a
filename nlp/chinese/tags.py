"""The tags of characters, and the best sequence of them."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
from msgspec import Struct

from nlp.labels import Part
from nlp.runtime import Floats

# Each part has a tag for its first character, then one for the others.
TAGS: tuple[Part | None, ...] = (None, *(part for part in get_args(Part) for _ in range(2)))
BEGINS = {part: TAGS.index(part) for part in get_args(Part)}
FORBIDDEN = -1e4


class Transitions(Struct, frozen=True):
    """What the CRF learnt: the score of each tag [before, after]."""

    scores: list[list[float]]


def best_paths(emissions: Sequence[Floats], transitions: Floats) -> list[list[int]]:
    """Viterbi, for all windows at once. Each opens with a token that is outside every part."""
    order = sorted(range(len(emissions)), key=lambda index: -len(emissions[index]))
    lengths = np.array([len(emissions[index]) for index in order])
    padded = np.zeros((lengths[0], len(order), len(TAGS)), np.float32)
    for row, index in enumerate(order):
        padded[: lengths[row], row] = emissions[index]
    alive = (lengths > np.arange(lengths[0])[:, None]).sum(1).tolist()
    best = np.full(padded.shape, FORBIDDEN, np.float32)
    best[0, :, 0] = 0
    for token, count in enumerate(alive[1:], 1):
        best[token, :count] = (best[token - 1, :count, :, None] + transitions).max(1) + padded[token, :count]
    paths = np.zeros(padded.shape[:2], np.intp)
    paths[lengths - 1, np.arange(len(order))] = best[lengths - 1, np.arange(len(order))].argmax(1)
    for token, count in reversed(list(enumerate(alive[1:], 1))):
        paths[token - 1, :count] = (best[token - 1, :count] + transitions.T[paths[token, :count]]).argmax(1)
    found = {index: paths[: lengths[row], row].tolist() for row, index in enumerate(order)}
    return [found[index] for index in range(len(order))]
