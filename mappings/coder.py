"""Give concepts, sites and attribute values their codes."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import msgspec

from mappings.attributes import ATTRIBUTES, VALUES
from mappings.critical import applies, shipped_critical
from mappings.rows import Kind, Row, shipped_rows
from mappings.systems import OWN, RADLEX, SNOMED
from nlp.analysis import Analysis, Described
from nlp.interpretation import linked, with_mentions
from nlp.vocabulary import shipped
from nlp.vocabulary.linking import Vocabulary

_FIRST = {SNOMED: 0, RADLEX: 1}  # many viewers read only the first coding


@dataclass(frozen=True)
class Coding:
    system: str
    code: str
    display: str


@dataclass(frozen=True)
class Coded:
    text: str
    codings: tuple[Coding, ...]


class Coder:
    """Of rows with the same kind, key and system the last counts, and one with no code leaves the key with none."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        rows: Iterable[Row],
        negatives: Iterable[str] = (),
        denials: Iterable[tuple[str, str]] = (),  # a concept, and other words than its name for the whole of it
        suppressed: Iterable[str] = (),
        critical: Iterable[tuple[str, str]] = (),  # a concept and when it is urgent, over the shipped table
    ) -> None:
        self.critical = shipped_critical() | dict(critical)
        self.vocabulary, self.negatives = vocabulary, frozenset(negatives)
        self.denials, self.suppressed = sorted(denials), frozenset(suppressed)
        self.rows = tuple({(row.kind, row.key, row.system): row for row in rows}.values())
        self.displays: dict[Kind, dict[str, str]] = {
            "concept": {key: entry.display for key, entry in vocabulary.concepts.items()},
            "site": {key: entry.display for key, entry in vocabulary.sites.items()},
            "attribute": ATTRIBUTES,
            "value": VALUES,
        }
        self._rows: dict[tuple[Kind, str], list[Row]] = {}
        for row in self.rows:
            if row.key not in self.displays[row.kind]:
                raise ValueError(f"a row names the {row.kind} {row.key}, which is not defined")
            self._rows.setdefault((row.kind, row.key), []).append(row)
        self._coded = cache(self._build)

    @cached_property
    def version(self) -> str:
        """A hash of all that decides a code. Where a row stands in its file does not."""
        words = self.vocabulary
        terms = [
            sorted((term.key, term.phrase, sorted(term.organs), term.near) for term in each)
            for each in (words.concept_terms, words.site_terms, *(table.listed for table in words.chinese))
        ]
        rows = sorted(map(msgspec.structs.astuple, self.rows))
        writing = [sorted(self.negatives), self.denials, sorted(self.suppressed), self.critical]
        content = [words.concepts, words.sites, terms, rows, ATTRIBUTES, VALUES, writing]
        return hashlib.sha256(msgspec.json.encode(content, order="deterministic")).hexdigest()[:16]

    def apply(self, analysis: Analysis) -> Analysis:
        """The analysis as this vocabulary links it: a stored one may have been linked by another. Runs no model."""
        mentions = linked(analysis.mentions, self.vocabulary)
        return analysis if mentions == analysis.mentions else with_mentions(analysis, mentions, self.vocabulary)

    def writes_negative(self, concept: str | None) -> bool:
        return concept in self.negatives

    def suppressed_by(self, concept: str | None) -> str | None:
        """The concept itself, or a broader one that it is a kind of."""
        line = self.vocabulary.concept_line(concept) if concept else ()
        return next((key for key in line if key in self.suppressed), None)

    def critical_by(self, finding: Described) -> str | None:
        """The concept whose rule makes it urgent. The nearest in its line that has a rule decides."""
        line = self.vocabulary.concept_line(finding.concept) if finding.concept else ()
        nearest = next((key for key in line if key in self.critical), None)
        return nearest if nearest and applies(self.critical[nearest], finding) else None

    def is_critical(self, finding: Described) -> bool:
        return self.critical_by(finding) is not None

    def concept(self, key: str, *, exact: bool = False) -> Coded:
        """Pass `exact` for what is absent: no uncal herniation does not mean no herniation."""
        return self._coded("concept", key, exact)

    def site(self, key: str, *, exact: bool = False) -> Coded:
        return self._coded("site", key, exact)

    def attribute(self, name: str) -> Coded:
        return self._coded("attribute", name, True)

    def value(self, attribute: str, value: str) -> Coded:
        return self._coded("value", f"{attribute}.{value}", True)

    def own_codings(self) -> Iterator[Coding]:
        """Every code of the project's own that this coder can write."""
        for kind, displays in self.displays.items():
            yield from (Coding(OWN, own_code(kind, key), display) for key, display in displays.items())

    def rows_of(self, kind: Kind, key: str, exact: bool) -> list[Row]:
        """The rows that give the key its codes, in the order that those are written. The nearest in its line counts."""
        line = (key,) if exact else self.line(kind, key)
        nearest = {row.system: row for each in reversed(line) for row in self._rows.get((kind, each), ())}
        rows = {system: row for system, row in nearest.items() if row.code}
        if SNOMED in rows and RADLEX in rows and rows[RADLEX].key != key:
            del rows[RADLEX]  # a broader RadLex code stands in only where there is no SNOMED CT
        return sorted(rows.values(), key=lambda row: (_FIRST.get(row.system, len(_FIRST)), row.system))

    def line(self, kind: Kind, key: str) -> tuple[str, ...]:
        """The key, then each broader one."""
        if kind == "concept":
            return self.vocabulary.concept_line(key)
        return self.vocabulary.site_line(key) if kind == "site" else (key,)

    def _build(self, kind: Kind, key: str, exact: bool) -> Coded:
        text = self.displays[kind][key]
        codings = [Coding(row.system, row.code, row.display) for row in self.rows_of(kind, key, exact)]
        return Coded(text, (*codings, Coding(OWN, own_code(kind, key), text)))


def own_code(kind: Kind, key: str) -> str:
    """One system holds all kinds, and `lymph_node` is both a concept and a site."""
    return key if kind in ("concept", "value") else f"{kind}.{key}"


@cache
def load() -> Coder:
    return Coder(shipped(), shipped_rows())
