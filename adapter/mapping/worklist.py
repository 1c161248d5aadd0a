"""The phrases of stored reports that get no code, or only the project's own."""

from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from adapter.store import reports
from adapter.store.database import Database
from fhir_profiles.observation import sentence_of
from mappings.coder import Coder
from mappings.overlay import wording
from nlp.analysis import Analysis, Finding

BATCH = 256
EXAMPLES = 3


class Unmapped(Struct, kw_only=True):
    """With a `concept` it needs a code, and without one a phrase rule. The examples are report text."""

    phrase: str
    organ: str
    concept: str | None
    count: int = 0
    examples: list[str] = []


def unmapped(
    database: Database, coder: Coder, watch: Callable[[int, list[Unmapped]], None] | None = None
) -> list[Unmapped]:
    """The most frequent first. What is absent or suppressed is not written, and so needs no code."""
    found: dict[object, Unmapped] = {}
    examined = 0
    for batch in _batches(database):
        for analysis in map(coder.apply, batch):
            _add(found, analysis, coder)
        examined += len(batch)
        if watch:
            watch(examined, _ranked(found.values()))
    return _ranked(found.values())


def as_rules(entries: Iterable[Unmapped]) -> Iterator[tuple[object, ...]]:
    """A table to fill in and import. Each row lacks a key, or a system and a code."""
    yield "action", "key", "system", "code", "display", "phrase", "organs", "count", "examples"
    for each in entries:
        action, said = ("code", ("", "")) if each.concept else ("phrase", (each.phrase, each.organ))
        yield action, each.concept or "", "", "", "", *said, each.count, " | ".join(each.examples)


def _add(found: dict[object, Unmapped], analysis: Analysis, coder: Coder) -> None:
    for finding in (each for each in analysis.findings if _lacks_code(each, coder)):
        mention = analysis.mentions[finding.mentions[0]]
        first = Unmapped(phrase=" ".join(mention.text.lower().split()), organ=mention.organ, concept=finding.concept)
        entry = found.setdefault(finding.concept or (wording(mention.text), mention.organ), first)
        entry.count += 1
        if len(entry.examples) < EXAMPLES and (sentence := sentence_of(mention, analysis)) not in entry.examples:
            entry.examples.append(sentence)


def _ranked(entries: Iterable[Unmapped]) -> list[Unmapped]:
    return sorted(entries, key=lambda entry: (-entry.count, entry.phrase))


def _lacks_code(finding: Finding, coder: Coder) -> bool:
    if (finding.certainty == "absent" and finding.change != "resolved") or coder.suppressed_by(finding.concept):
        return False
    return finding.concept is None or len(coder.concept(finding.concept).codings) == 1


def _batches(database: Database) -> Iterator[list[Analysis]]:
    after = ""
    while True:
        with database.read() as tx:
            batch = reports.analysed(tx, after, BATCH)
        if not batch:
            return
        yield [each.analysis for each in batch]
        after = batch[-1].id
