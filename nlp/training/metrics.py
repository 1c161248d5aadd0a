"""Precision, recall and F1 by class, with bootstrap intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Outcome = tuple[int, str, str]  # the passage, the wanted class, the class given
Floats = NDArray[np.float64]

_RESAMPLES = 1000


@dataclass(frozen=True, kw_only=True)
class Score:
    """`low` and `high` bound the 95% interval of F1."""

    support: int
    precision: float
    recall: float
    f1: float
    low: float
    high: float


@dataclass(frozen=True, kw_only=True)
class Scores:
    classes: dict[str, Score]
    macro: Score
    weighted: Score
    confusion: dict[str, dict[str, int]]  # wanted, then given


def score(outcomes: Sequence[Outcome]) -> Scores:
    """Whole passages are resampled, since the mentions of one are not independent."""
    owners, wanted, given = zip(*outcomes, strict=True)
    names = sorted({*wanted, *given})
    _, rows = np.unique(owners, return_inverse=True)
    counts = np.zeros((rows.max() + 1, len(names), len(names)))
    np.add.at(counts, (rows, np.searchsorted(names, wanted), np.searchsorted(names, given)), 1)
    draws = np.random.default_rng(0).multinomial(len(counts), np.full(len(counts), 1 / len(counts)), _RESAMPLES)
    matrices = np.tensordot(np.vstack([np.ones(len(counts)), draws]), counts, 1)  # the first is the set as it is
    right, support, predicted = matrices.diagonal(0, 1, 2), matrices.sum(2), matrices.sum(1)
    figures = np.stack([_ratio(right, predicted), _ratio(right, support), _ratio(2 * right, support + predicted)])

    def averaged(weights: Floats) -> Score:
        precision, recall, f1 = _ratio((figures * weights).sum(2), weights.sum(1))
        low, high = np.percentile(f1[weights.sum(1) > 0], [2.5, 97.5]).tolist()
        count = int(support[0, weights[0] > 0].sum())
        return Score(
            support=count, precision=float(precision[0]), recall=float(recall[0]), f1=float(f1[0]), low=low, high=high
        )

    return Scores(
        classes={name: averaged(support * np.eye(len(names))[i]) for i, name in enumerate(names) if support[0, i]},
        macro=averaged(np.sign(support)),
        weighted=averaged(support),
        confusion={w: {g: int(matrices[0, i, j]) for j, g in enumerate(names)} for i, w in enumerate(names)},
    )


def _ratio(part: Floats, whole: Floats) -> Floats:
    return part / np.maximum(whole, 1e-12)
