"""A report's findings as its reviews leave them, with their ids, their statuses and which of them wait for a person."""

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from adapter import pipeline
from adapter.identity.matching import Signature, match
from adapter.report import Patient
from adapter.review.applying import applied
from adapter.review.records import Reason, Review, Waiting
from mappings.coder import Coder
from nlp.analysis import Analysis, Finding, Mention

_FIRST_FINDING = 2  # among the ids, after those of the text and the summary


class Settled(Struct, frozen=True, kw_only=True):
    analysis: Analysis
    signatures: dict[str, Signature]  # by id, in the order of `pipeline.signatures`
    findings: dict[str, Finding]
    reviews: tuple[Review, ...]  # all that the report has had
    rejected: tuple[tuple[Review, tuple[Mention, ...]], ...]

    @property
    def standing(self) -> dict[str, Review]:
        """By the id of the finding."""
        return {each.finding_id: each for each in self.reviews if each.state == "standing"}

    def waiting(self, coder: Coder, *, live: bool) -> list[Waiting]:
        """An archive's findings are too old to be critical."""
        reviewed, reopened = self.standing, self._reopened()
        found = []
        for key, finding in self.findings.items():
            critical = live and coder.is_critical(finding)
            other: Reason | None = "reopened" if key in reopened else "critical" if critical else None
            if (reason := finding.held or other) and key not in reviewed and not coder.suppressed_by(finding.concept):
                found.append(Waiting(finding_id=key, reason=reason, critical=critical))
        return found

    def _reopened(self) -> set[str]:
        """A rejected finding has lost its id, so its heir is known by its likeness."""
        lapsed = {each.finding_id: each.signature for each in self.reviews if each.state == "reopened"}
        heirs = zip(self.findings, match(lapsed, [self.signatures[key] for key in self.findings]), strict=True)
        return {key for key, forebear in heirs if forebear or key in lapsed}


def settle(
    analysis: Analysis,
    patient: Patient,
    reviews: Sequence[Review],
    stored: Mapping[str, Signature],
    coder: Coder,
    new_id: Callable[[int], str],
) -> Settled:
    """A reviewed finding keeps its id whatever it was corrected to, and no other finding can take that id."""
    reviewed = applied(reviews, coder.apply(analysis), patient, coder.vocabulary)
    found = pipeline.signatures(reviewed.analysis)
    pinned = {_FIRST_FINDING + index: each for index, each in reviewed.of_finding.items()}
    taken = {each.finding_id for each in reviewed.reviews if each.state == "standing"}
    free = {key: each for key, each in stored.items() if key not in taken}
    matched = iter(match(free, [each for at, each in enumerate(found) if at not in pinned]))
    kept = (pinned[at].finding_id if at in pinned else next(matched) for at in range(len(found)))
    ids = [key if key and key in stored else new_id(at) for at, key in enumerate(kept)]
    renamed = {
        each.number: replace(each, finding_id=ids[at], claim=None, amends=False)
        for at, each in pinned.items()
        if ids[at] != each.finding_id
    }
    return Settled(
        analysis=reviewed.analysis,
        signatures=dict(zip(ids, found, strict=True)),
        findings=pipeline.named(reviewed.analysis, ids).findings,
        reviews=tuple(renamed.get(each.number, each) for each in reviewed.reviews),
        rejected=reviewed.rejected,
    )
