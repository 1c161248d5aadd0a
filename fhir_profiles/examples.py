"""One fictional Observation for each profile, made by the builders that make the real ones. Runs no model."""

from datetime import date
from typing import Any

from fhir_profiles.elements import Identifier, Json
from fhir_profiles.follow_up import recommendation_observation, score_observation
from fhir_profiles.observation import finding_observation, summary_observation
from fhir_profiles.origin import Origin, device, document
from mappings.coder import Coder
from nlp.analysis import Analysis, Finding, Mention, Recommendation
from nlp.scores import stated

# The sentence, the words that name its finding, and what it says of it.
_STATED: dict[str, tuple[str, str, dict[str, Any]]] = {
    "radiology-finding": (
        "Possible small left pleural effusion.",
        "effusion",
        {"concept": "pleural_effusion", "certainty": "possible", "side": "left"},
    ),
    "pulmonary-nodule": (
        "New 8 x 6 mm solid nodule in the right upper lobe.",
        "nodule",
        {"concept": "pulmonary_nodule", "site": "right_upper_lobe", "side": "right"}
        | {"change": "new", "texture": "solid", "size_mm": (8.0, 6.0)},
    ),
    "brain-injury": (
        "Acute left subdural hematoma, 7 mm thick.",
        "hematoma",
        {"concept": "subdural_hematoma", "injury": "hemorrhage", "side": "left"}
        | {"acuity": "acute", "size_mm": (7.0,)},
    ),
}
_ASKED = "Chest CT in 3 months is recommended"
_TEXT = " ".join(sentence for sentence, _, _ in _STATED.values()) + f" Lung-RADS 4A. {_ASKED}."
_PATIENT = Identifier(system="urn:oid:2.999.1", value="12345")
_ACCESSION = Identifier(system="urn:oid:2.999.2", value="A1")


def examples(release: str, coder: Coder) -> list[Json]:
    """The Observations, after the Device and the DocumentReference that they refer to."""
    analysis = Analysis(text=_TEXT, language="en", model="example", mentions=tuple(map(_mention, _STATED)))
    software = device(release=release, model=analysis.model, mappings=coder.version)
    origin = _origin(software["id"])
    findings = [
        finding_observation(name, Finding(phrase=words, mentions=(index,), **said), analysis, origin, coder)
        for index, (name, (_, words, said)) in enumerate(_STATED.items())
    ]
    summary = summary_observation("brain-injury-summary", {"hemorrhage": "positive"}, analysis, origin, coder)
    score = score_observation("stated-score", stated(_TEXT)[0], analysis, origin, coder)
    return [software, document(_TEXT, origin), *findings, summary, score, _recommendation(origin, coder)]


def _recommendation(origin: Origin, coder: Coder) -> Json:
    start, due = _TEXT.index(_ASKED), date(2026, 6, 1)
    asked = Recommendation(start=start, end=start + len(_ASKED), text=_ASKED, modality="CT", timing="in 3 months")
    return recommendation_observation("recommendation", asked, ["pulmonary-nodule"], (due, due), origin, coder)


def _mention(name: str) -> Mention:
    sentence, words, said = _STATED[name]
    opening, start = _TEXT.index(sentence), _TEXT.index(words)
    span = (opening, opening + len(sentence))
    return Mention(phrase=words, text=words, start=start, end=start + len(words), sentence=span, **said)


def _origin(device_id: str) -> Origin:
    return Origin(
        document_id="report-text",
        device_id=device_id,
        subject={"identifier": _PATIENT.element()},
        report=_ACCESSION,
        accessions=(_ACCESSION,),
        effective="2026-03-01T09:30:00-05:00",
        issued="2026-03-01T12:00:00-05:00",
    )
