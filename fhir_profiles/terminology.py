"""The code system and the value sets, made from a coder so that they cannot fall behind its vocabulary."""

from collections.abc import Iterable

from fhir_profiles.elements import Json
from fhir_profiles.observation import SUMMARY, SUMMARY_DISPLAY, is_pulmonary_nodule
from mappings.attributes import ATTRIBUTES, SCORES, VALUES
from mappings.coder import Coder, own_code
from mappings.systems import BASE, OWN
from nlp.scores import NAMES


def code_system(coder: Coder) -> Json:
    displays = {coding.code: coding.display for coding in coder.own_codings()} | {SUMMARY: SUMMARY_DISPLAY}
    return _heading("CodeSystem", "radobs", "Findings, body sites and attributes", coder) | {
        "caseSensitive": True,
        "content": "complete",
        "count": len(displays),
        "concept": [{"code": code, "display": display} for code, display in displays.items()],
    }


def value_sets(coder: Coder) -> list[Json]:
    concepts = coder.vocabulary.concepts
    nodules = [key for key in concepts if is_pulmonary_nodule(key, coder)]
    values: dict[str, list[str]] = {}
    for key in (key for key in VALUES if key not in SCORES):
        values.setdefault(key.partition(".")[0], []).append(own_code("value", key))
    return [
        _value_set("finding", "Finding", (own_code("concept", key) for key in concepts), coder),
        _value_set("pulmonary-nodule", "Pulmonary nodule", (own_code("concept", key) for key in nodules), coder),
        _value_set("site", "Body site", (own_code("site", key) for key in coder.vocabulary.sites), coder),
        _value_set("score-system", "Scoring system", (own_code("attribute", key) for key in NAMES), coder),
        _value_set("score", "Stated score", (own_code("value", key) for key in SCORES), coder),
        *(_value_set(name.replace("_", "-"), ATTRIBUTES[name], codes, coder) for name, codes in values.items()),
    ]


def _value_set(name: str, title: str, codes: Iterable[str], coder: Coder) -> Json:
    include = {"system": OWN, "concept": [{"code": code} for code in codes]}
    return _heading("ValueSet", f"radobs-{name}", title, coder) | {"compose": {"include": [include]}}


def _heading(kind: str, name: str, title: str, coder: Coder) -> Json:
    return {
        "resourceType": kind,
        "id": name,
        "url": f"{BASE}/{kind}/{name}",
        "version": coder.version,
        "name": name.title().replace("-", ""),
        "title": title,
        "status": "draft",
        "experimental": False,
        "description": f"{title}, in radobs's own codes. The version is the hash of the shipped mappings.",
    }
