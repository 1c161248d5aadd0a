"""An analysis as a person or a program is shown it."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict, replace

from adapter import follow_up, pipeline
from adapter.digest import digest
from adapter.report import Report
from adapter.review.records import Reason, Review, State, Stated, Verdict, stated
from adapter.review.settling import Settled
from fhir_profiles.observation import finding_text
from mappings.coder import Coder, Coding
from nlp.analysis import Finding, Mention, Span, Triplet
from nlp.labels import Injury, InjuryState
from nlp.scores import NAMES


class Decision(Struct, frozen=True, kw_only=True):
    finding_id: str
    name: str
    verdict: Verdict
    state: State
    by: str
    at: datetime
    changes: dict[str, tuple[str, str]]  # from what the model read


class Shown(Stated, frozen=True, kw_only=True):
    id: str
    version: str  # a review must name it, and is refused if it has changed
    name: str
    concept_name: str | None
    site_name: str | None
    acuity: str | None
    texture: str | None
    confidence: float
    codes: tuple[Coding, ...]
    site_codes: tuple[Coding, ...]
    spans: tuple[Span, ...]  # in code points
    critical: bool
    waiting: Reason | None
    withheld: str | None  # why no Observation is written
    status: str | None  # of its Observation in the service's own store
    review: Decision | None

    @property
    def kind(self) -> Literal["rejected", "waiting", "found", "negative"]:
        if self.review and self.review.verdict == "rejected":
            return "rejected"
        negative = self.certainty == "absent" and self.change != "resolved"
        return "waiting" if self.waiting else "negative" if negative and not self.review else "found"


class Asked(Struct, frozen=True, kw_only=True):
    text: str
    span: Span
    modality: str | None
    timing: str | None
    condition: str | None
    due: tuple[date, date] | None
    finding_ids: tuple[str, ...]
    withheld: str | None


class Scored(Struct, frozen=True, kw_only=True):
    system: str
    value: str
    side: str | None
    span: Span


class View(Struct, frozen=True, kw_only=True):
    text: str
    language: str | None = None  # none if it was not analysed
    model: str | None = None
    mappings: str | None = None
    findings: tuple[Shown, ...] = ()  # in the order of the text, the rejected ones too
    injuries: dict[Injury, InjuryState] | None = None
    recommendations: tuple[Asked, ...] = ()
    scores: tuple[Scored, ...] = ()
    triplets: tuple[Triplet, ...] = ()
    reviews: tuple[Decision, ...] = ()  # all that were ever made, newest first

    def pieces(self) -> Iterator[tuple[str, Shown | Asked | Scored | None]]:
        """The whole text, cut where something is marked. Of marks that overlap, the first wins."""
        marks: list[tuple[Span, Shown | Asked | Scored]] = [(span, f) for f in self.findings for span in f.spans]
        others: tuple[Asked | Scored, ...] = (*self.recommendations, *self.scores)
        marks += [(o.span, o) for o in others if not any(a < o.span[1] and o.span[0] < b for (a, b), _ in marks)]
        done = 0
        for (start, end), what in sorted(marks, key=lambda mark: mark[0]):
            if start >= done:
                yield self.text[done:start], None
                yield self.text[start:end], what
                done = end
        yield self.text[done:], None


def view_of(report: Report, settled: Settled, coder: Coder, statuses: Mapping[str, str], *, live: bool) -> View:
    analysis, standing, ids = settled.analysis, settled.standing, list(settled.findings)
    waiting = {each.finding_id: each.reason for each in settled.waiting(coder, live=live)}
    seen = digest([analysis.text, report.patient])

    def shown(key: str, finding: Finding, words: Sequence[Mention], withheld: str | None) -> Shown:
        exact, spans = finding.certainty == "absent", tuple((each.start, each.end) for each in words)
        concept = coder.concept(finding.concept, exact=exact) if finding.concept else None
        site = coder.site(finding.site, exact=exact) if finding.site else None
        history = [(each.number, each.state) for each in settled.reviews if each.finding_id == key]
        return Shown(
            **asdict(stated(finding)),
            id=key,
            version=digest([seen, key, stated(finding), finding.held, spans, history])[:12],
            name=finding_text(finding, coder),
            concept_name=concept.text if concept else None,
            site_name=site.text if site else None,
            acuity=finding.acuity,
            texture=finding.texture,
            confidence=finding.confidence,
            codes=concept.codings if concept else (),
            site_codes=site.codings if site else (),
            spans=spans,
            critical=live and key in settled.findings and coder.is_critical(finding),
            waiting=waiting.get(key),
            withheld=withheld,
            status=statuses.get(key),
            review=_decision(standing[key], coder) if key in standing else None,
        )

    findings = [
        shown(key, each, [analysis.mentions[i] for i in each.mentions], pipeline.withheld(each, analysis, coder))
        for key, each in settled.findings.items()
    ]
    for review, words in settled.rejected:
        site = review.finding.site if review.finding.site in coder.vocabulary.sites else None
        finding = replace(review.finding, phrase=words[0].phrase, concept=words[0].concept, site=site)
        findings.append(shown(review.finding_id, finding, words, "a reviewer rejected it"))
    return View(
        text=analysis.text,
        language=analysis.language,
        model=analysis.model,
        mappings=coder.version,
        findings=tuple(sorted(findings, key=lambda each: min(each.spans))),
        injuries=None if analysis.brain_injuries is None else pipeline.summary(analysis, coder),
        recommendations=tuple(_asked(report, settled, ids)),
        scores=tuple(
            Scored(system=NAMES[s.system], value=s.value, side=s.side, span=(s.start, s.end)) for s in analysis.scores
        ),
        triplets=analysis.triplets,
        reviews=tuple(_decision(each, coder) for each in reversed(settled.reviews)),
    )


def _asked(report: Report, settled: Settled, ids: Sequence[str]) -> Iterator[Asked]:
    for each in follow_up.standing(settled.analysis):
        yield Asked(
            text=each.text,
            span=(each.start, each.end),
            modality=each.modality,
            timing=each.timing,
            condition=each.condition,
            due=follow_up.due(each, pipeline.exam_date(report)),
            finding_ids=tuple(ids[index] for index in each.findings),
            withheld=follow_up.withheld(each),
        )


def _decision(review: Review, coder: Coder) -> Decision:
    before, after = _in_words(review.machine, coder), _in_words(stated(review.finding), coder)
    return Decision(
        finding_id=review.finding_id,
        name=after["concept"] if review.finding.concept else "Uncoded finding",
        verdict=review.verdict,
        state=review.state,
        by=review.by,
        at=datetime.fromtimestamp(review.at, UTC),
        changes={name: (before[name], value) for name, value in after.items() if value != before[name]},
    )


def _in_words(values: Stated, coder: Coder) -> dict[str, str]:
    words = asdict(values)
    words |= {kind: coder.displays[kind].get(words[kind], words[kind]) for kind in ("concept", "site")}
    size = " x ".join(f"{each:g}" for each in words.pop("size_mm"))
    return {name: value or "none" for name, value in (words | {"size": size and f"{size} mm"}).items()}
