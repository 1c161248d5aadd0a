"""Why words get their codes."""

from collections.abc import Sequence

from msgspec import Struct, convert

from adapter import pipeline
from adapter.mapping.versions import Version
from mappings.coder import Coding
from mappings.overlay import ORGANS, SITE, MappingError
from mappings.rows import Kind
from nlp.analysis import Analysis, Finding, Mention
from nlp.interpretation import linked, with_mentions
from nlp.vocabulary.linking import Term


class Decision(Struct, frozen=True, kw_only=True):
    """A concept or a site, the terms that chose it, and each of its codes with where that comes from."""

    key: str | None
    terms: tuple[Term, ...]
    codes: list[tuple[Coding, str]]


class Explanation(Struct, frozen=True, kw_only=True):
    mention: Mention
    concept: Decision
    site: Decision
    withheld: str | None  # why no Observation is written


def explain(analysis: Analysis, version: Version) -> list[Explanation]:
    """One for each finding of a fresh or a stored analysis."""
    if problem := pipeline.language_problem(analysis):
        raise MappingError(problem)
    mapped = version.coder.apply(analysis)
    return [_explanation(finding, mapped, version) for finding in mapped.findings]


def look_up(phrase: str, organ: str, version: Version) -> list[Explanation]:
    """As if the model had marked the whole phrase as present in this organ."""
    if organ not in ORGANS:
        raise MappingError(f"unknown organ {organ!r}: choose from {', '.join(sorted(ORGANS))}")
    span = {"start": 0, "end": len(phrase), "sentence": (0, len(phrase))}
    said = convert(span | {"text": phrase, "phrase": phrase, "organ": organ}, Mention)
    words = version.coder.vocabulary
    return explain(with_mentions(Analysis(text=phrase, language="en", model=""), linked([said], words), words), version)


def _explanation(finding: Finding, analysis: Analysis, version: Version) -> Explanation:
    mentions = [analysis.mentions[index] for index in finding.mentions]
    links = [version.coder.vocabulary.explain(mention) for mention in mentions]
    site_terms = next((link.site_terms for link in links if link.site == finding.site), ())
    exact = finding.certainty == "absent"
    return Explanation(
        mention=mentions[0],
        concept=_decision("concept", finding.concept, links[0].concept_terms, version, exact),
        site=_decision("site", finding.site, site_terms, version, exact),
        withheld=pipeline.withheld(finding, analysis, version.coder),
    )


def _decision(kind: Kind, key: str | None, terms: Sequence[Term], version: Version, exact: bool) -> Decision:
    ruled = {(rule.kind, rule.key, rule.system) for rule in version.rules}
    codes = []
    for row in version.coder.rows_of(kind, key, exact) if key else ():
        source = SITE if (kind, row.key, row.system) in ruled else "the shipped tables"
        inherited = "" if row.key == key else f", as a code of the broader {row.key}"
        codes.append((Coding(row.system, row.code, row.display), source + inherited))
    return Decision(key=key, terms=tuple(terms), codes=codes)
