"""Chinese reports in, triplets out."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import msgspec
import numpy as np

from nlp.analysis import Triplet
from nlp.chinese.layout import read_layout, windows
from nlp.chinese.subjects import Tagged, tagged
from nlp.chinese.tags import BEGINS, TAGS, Transitions, best_paths
from nlp.chinese.triplets import assemble
from nlp.runtime import ModelError, Output, Runtime
from nlp.windows import Window

_KNOWN = "左侧上颌窦黏膜增厚，右侧乳突未见积液。"
_KNOWN_PARTS = [("左侧", "上颌窦", "增厚"), ("右侧", "乳突", "未见积液")]


class Tagger:
    def __init__(self, folder: Path, threads: int | None = None, device: str = "cpu") -> None:
        self._runtime = Runtime(folder, threads, device)
        self._transitions = np.array(msgspec.json.decode(self._runtime.calibration, type=Transitions).scores, "float32")

    def check(self) -> None:
        if [(each.location, each.primary, each.value) for each in self.triplets([_KNOWN])[0]] != _KNOWN_PARTS:
            raise ModelError("the Chinese model misreads a test sentence; reinstall it")

    def triplets(self, texts: Sequence[str]) -> list[tuple[Triplet, ...]]:
        layouts = [read_layout(text) for text in texts]
        owned = [(index, window) for index, layout in enumerate(layouts) for window in windows(layout)]
        outputs = [output for _, output in sorted(self._runtime.run([window.text for _, window in owned]))]
        paths = best_paths([output.scores for output in outputs], self._transitions) if outputs else []
        parts: list[list[Tagged]] = [[] for _ in texts]
        for (index, window), output, path in zip(owned, outputs, paths, strict=True):
            parts[index] += _parts(layouts[index].text, window, output, path)
        return list(map(assemble, layouts, parts))


def _parts(report: str, window: Window, output: Output, path: list[int]) -> Iterator[Tagged]:
    """A part's confidence is the least share that any of its characters gives to its kind."""
    shares = np.exp(output.scores - output.scores.max(1, keepdims=True))
    tokens, tags = np.arange(len(path)), np.array(path)
    begins = np.maximum(1, tags - 1 + tags % 2)
    sure = ((shares[tokens, begins] + shares[tokens, begins + 1]) / shares.sum(1)).tolist()
    offsets = output.encoding.offsets
    starts = [token for token, tag in enumerate(path[:-1]) if token and (tag % 2 or not tag)]
    for first, stop in pairwise([*starts, len(path) - 1]):
        if (kind := TAGS[path[first]]) and path[first] == BEGINS[kind]:
            start, end = offsets[first][0] + window.shift, offsets[stop - 1][1] + window.shift
            yield tagged(report, kind, start, end, round(min(sure[first:stop]), 5))
