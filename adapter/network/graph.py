"""Counting the paths primary, subsidiary, attribute, value.

Each primary is the root of a tree. If nodes were shared, "鼻咽 黏膜 增厚" and "上颌窦 黏膜 完整" would also draw
"鼻咽 黏膜 完整", which no report said.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Literal, get_args

from msgspec import Struct

from adapter.errors import SetupError
from adapter.results import FlatTriplet
from nlp.analysis import Triplet
from nlp.chinese.synonyms import canonical

Part = Literal["primary", "subsidiary", "attribute", "value"]
Words = tuple[str | None, str | None, str | None, str]
Path = tuple[tuple[Part, str], ...]

PARTS: tuple[Part, ...] = get_args(Part)
UNNAMED = "(no structure)"


class Node(Struct, frozen=True, kw_only=True):
    parent: int | None  # its place among the nodes, which is always an earlier one
    part: Part
    label: str
    reports: int  # that have the path up to here, however often each says it
    synonyms: tuple[str, ...]  # the other ways in which they wrote it


class Network(Struct, frozen=True, kw_only=True):
    reports: int
    paths: int  # that meet the threshold, even if `nodes` holds only the most frequent
    nodes: tuple[Node, ...]  # depth first, the most frequent first


class Tally:
    def __init__(self, reports: Iterable[Iterable[Triplet | FlatTriplet]] = ()) -> None:
        self.reports = 0
        self._numbers: dict[Path, int] = {}  # of every path and every beginning of one
        self._steps: dict[Words, list[int]] = {}
        self._counts: Counter[int] = Counter()
        self._written: defaultdict[int, set[str]] = defaultdict(set)
        for triplets in reports:
            self.add(triplets)

    def add(self, triplets: Iterable[Triplet | FlatTriplet]) -> None:
        """Those of one report."""
        said = {(each.primary, each.subsidiary, each.attribute, each.value) for each in triplets}
        self.reports += bool(said)
        self._counts.update({step for words in said for step in self._steps.get(words) or self._learn(words)})

    def network(self, threshold: int = 1, most: int | None = None) -> Network:
        """The paths that at least `threshold` reports have, or the `most` frequent of them."""
        if not self.reports:
            raise SetupError("there is no readable Chinese report among these, and only Chinese reports are drawn")
        counts = {path: self._counts[number] for path, number in self._numbers.items()}
        whole = sorted((path for path in counts if path[-1][0] == "value"), key=lambda path: (-counts[path], path))
        kept = [path for path in whole if counts[path] >= threshold]
        if not kept:
            raise SetupError(f"no path is in {threshold:,} reports: the most frequent is in {counts[whole[0]]:,}")
        shown = {step for path in kept[:most] for step in _beginnings(path)}
        ordered = sorted(shown, key=lambda path: [(-counts[step], step[-1]) for step in _beginnings(path)])
        places = {path: place for place, path in enumerate(ordered)}
        nodes = tuple(self._node(path, places.get(path[:-1])) for path in ordered)
        return Network(reports=self.reports, paths=len(kept), nodes=nodes)

    def _learn(self, words: Words) -> list[int]:
        primary, subsidiary, attribute, value = words
        bare = Triplet(
            primary=primary, subsidiary=subsidiary, attribute=attribute, value=value, start=0, end=0, sentence=(0, 0)
        )
        merged = canonical(bare)
        parts = [part for part in PARTS if getattr(merged, part) or part in ("primary", "value")]
        path = tuple((part, _printable(getattr(merged, part) or UNNAMED)) for part in parts)
        steps = self._steps[words] = [self._numbers.setdefault(each, len(self._numbers)) for each in _beginnings(path)]
        for step, part in zip(steps, parts, strict=True):
            self._written[step].add(getattr(bare, part) or UNNAMED)
        return steps

    def _node(self, path: Path, parent: int | None) -> Node:
        number, (part, label) = self._numbers[path], path[-1]
        synonyms = tuple(sorted({*map(_printable, self._written[number])} - {label}))
        return Node(parent=parent, part=part, label=label, reports=self._counts[number], synonyms=synonyms)


def _beginnings(path: Path) -> list[Path]:
    return [path[: end + 1] for end in range(len(path))]


def _printable(text: str) -> str:
    """XML cannot hold a control character, even escaped."""
    return text if text.isprintable() else "".join(filter(str.isprintable, text))
