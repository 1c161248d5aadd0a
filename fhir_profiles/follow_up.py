"""A recommendation, or a stated score, as an Observation."""

from collections.abc import Sequence
from datetime import date

from fhir_profiles import urls
from fhir_profiles.elements import Json, codeable, filled, own_identifier
from fhir_profiles.observation import MACHINE_READ, read_from_report, words_of
from fhir_profiles.origin import Origin
from mappings.coder import Coded, Coder
from nlp.analysis import Analysis, Recommendation, Score


def recommendation_observation(
    own_id: str,
    asked: Recommendation,
    findings: Sequence[str],
    due: tuple[date, date] | None,
    origin: Origin,
    coder: Coder,
) -> Json:
    """`findings` are the ids of the Observations that it is for."""
    details = {
        "modality": asked.modality
        and {"valueCodeableConcept": codeable(coder.value("modality", asked.modality.lower()))},
        "due": due and {"valuePeriod": {"start": due[0].isoformat(), "end": due[1].isoformat()}},
        **{name: _string(getattr(asked, name)) for name in ("timing", "after", "condition")},
    }
    return read_from_report(own_id, origin, [asked]) | filled(
        meta={"profile": [urls.RECOMMENDATION_PROFILE], "security": MACHINE_READ},
        extension=[*origin.report_extension(), {"url": urls.CONFIDENCE, "valueDecimal": round(asked.confidence, 2)}],
        code=codeable(coder.attribute("recommendation")),
        focus=[{"reference": f"Observation/{each}", "identifier": own_identifier(each)[0]} for each in findings],
        component=[{"code": codeable(coder.attribute(name))} | value for name, value in details.items() if value],
        **_string(asked.text),
    )


def score_observation(own_id: str, score: Score, analysis: Analysis, origin: Origin, coder: Coder) -> Json:
    side = score.side and codeable(coder.value("side", score.side))
    return read_from_report(own_id, origin, [score]) | filled(
        meta={"profile": [urls.SCORE_PROFILE], "security": MACHINE_READ},
        extension=origin.report_extension(),
        code=codeable(coder.attribute(score.system)),
        valueCodeableConcept=codeable(category(score, coder)),
        note=[{"text": words_of(analysis.text[slice(*score.sentence)])}],
        component=side and [{"code": codeable(coder.attribute("side")), "valueCodeableConcept": side}],
    )


def category(score: Score, coder: Coder) -> Coded:
    return coder.value(score.system, score.value.lower())


def _string(text: str | None) -> Json:
    return filled(valueString=words_of(text or ""))
