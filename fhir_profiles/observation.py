"""A finding, or a head report's summary, as an Observation."""

from collections.abc import Mapping, Sequence

from fhir_profiles import urls
from fhir_profiles.elements import Json, codeable, coded_as, filled, own_identifier
from fhir_profiles.origin import Origin
from mappings.coder import Coder
from mappings.systems import OWN
from nlp.analysis import Analysis, Finding, Mention, Recommendation, Score
from nlp.labels import Injury, InjuryState

SUMMARY = "brain_injury_summary"
SUMMARY_DISPLAY = "Brain injury summary"
CRITICAL = [coded_as(urls.INTERPRETATIONS, "AA", "Critical abnormal")]

_QUALIFIERS = ("change", "significance", "side", "acuity", "texture", "injury")
_IMAGING = [coded_as(urls.CATEGORIES, "imaging", "Imaging")]
MACHINE_READ = [{"system": urls.SECURITY_LABELS, "code": "AIAST", "display": "Artificial Intelligence asserted"}]


def finding_observation(finding_id: str, finding: Finding, analysis: Analysis, origin: Origin, coder: Coder) -> Json:
    mentions = [analysis.mentions[index] for index in finding.mentions]
    confidence = {"url": urls.CONFIDENCE, "valueDecimal": round(finding.confidence, 2)}
    exact = finding.certainty == "absent"
    codes = codeable(coder.concept(finding.concept, exact=exact)) if finding.concept else {}
    return read_from_report(finding_id, origin, mentions) | filled(
        meta={"profile": [_profile(finding, coder)], "security": MACHINE_READ},
        extension=[*origin.report_extension(), confidence],
        code=codes | {"text": finding_text(finding, coder)},
        valueCodeableConcept=codeable(coder.value("certainty", finding.certainty)),
        note=[{"text": sentence} for sentence in dict.fromkeys(sentence_of(each, analysis) for each in mentions)],
        bodySite=finding.site and codeable(coder.site(finding.site, exact=exact)),
        component=_components(finding, coder),
    )


def summary_observation(
    summary_id: str, injuries: Mapping[Injury, InjuryState], analysis: Analysis, origin: Origin, coder: Coder
) -> Json:
    components = [
        {
            "code": codeable(coder.value("injury", injury)),
            "valueCodeableConcept": codeable(coder.value("injury_state", state)),
        }
        for injury, state in injuries.items()
    ]
    mentions = [each for each in analysis.mentions if each.injury in injuries and not coder.suppressed_by(each.concept)]
    return read_from_report(summary_id, origin, mentions) | filled(
        meta={"profile": [urls.SUMMARY_PROFILE], "security": MACHINE_READ},
        extension=origin.report_extension(),
        code=coded_as(OWN, SUMMARY, SUMMARY_DISPLAY) | {"text": SUMMARY_DISPLAY},
        component=components,
    )


def finding_text(finding: Finding, coder: Coder) -> str:
    """Many viewers show this text and not the value, so it must not read as present when the finding is not."""
    name = coder.concept(finding.concept).text if finding.concept else finding.phrase
    if finding.change == "resolved":
        return f"{name} ({'possibly ' if finding.certainty == 'possible' else ''}resolved)"
    return name if finding.certainty == "present" else f"{name} ({finding.certainty})"


def sentence_of(mention: Mention, analysis: Analysis) -> str:
    return words_of(analysis.text[slice(*mention.sentence)])


def words_of(text: str) -> str:
    return " ".join(text.split())


def is_pulmonary_nodule(concept: str, coder: Coder) -> bool:
    """Narrower than the analyser's `pulmonary_nodular`, which takes in consolidations, cysts and masses."""
    return "pulmonary_nodule" in coder.vocabulary.concept_line(concept)


def _profile(finding: Finding, coder: Coder) -> str:
    if finding.injury:
        return urls.INJURY_PROFILE
    if finding.concept and is_pulmonary_nodule(finding.concept, coder):
        return urls.NODULE_PROFILE
    return urls.FINDING_PROFILE


def read_from_report(resource_id: str, origin: Origin, mentions: Sequence[Mention | Recommendation | Score]) -> Json:
    words = [_offsets(mention) for mention in mentions]
    return filled(
        resourceType="Observation",
        id=resource_id,
        identifier=own_identifier(resource_id),
        basedOn=origin.orders(),
        status="preliminary",
        category=_IMAGING,
        subject=origin.subject,
        effectiveDateTime=origin.effective,
        issued=origin.issued,
        device={"reference": f"Device/{origin.device_id}"},
        derivedFrom=[filled(extension=words, reference=f"DocumentReference/{origin.document_id}")],
    )


def _offsets(mention: Mention | Recommendation | Score) -> Json:
    span = {"offset": mention.start, "length": mention.end - mention.start}
    return {"url": urls.DERIVATION, "extension": [{"url": name, "valueInteger": n} for name, n in span.items()]}


def _components(finding: Finding, coder: Coder) -> list[Json]:
    qualifiers = [
        {"code": codeable(coder.attribute(name)), "valueCodeableConcept": codeable(coder.value(name, value))}
        for name in _QUALIFIERS
        if (value := getattr(finding, name))
    ]
    sizes = [
        {
            "code": codeable(coder.attribute("size")),
            "valueQuantity": {"value": size, "unit": "mm", "system": urls.UCUM, "code": "mm"},
        }
        for size in finding.size_mm
    ]
    return qualifiers + sizes
