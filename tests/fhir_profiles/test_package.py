import io
import json
import random
import tarfile
from typing import get_args

import pytest
from fhir.resources.R4B.bundle import Bundle
from typer.testing import CliRunner

from adapter.cli import app
from adapter.pipeline import RELEASE
from adapter.web import query
from fhir_profiles import package, shorthand, urls
from mappings import coder
from mappings.systems import BASE, OWN
from nlp import labels
from tests.adapter.peers import Ehr
from tests.fhir_profiles.test_resources import built

CODER = coder.load()
DEFINITIONS = {each["url"]: each for each in package.definitions(CODER)}
MEMBERS = {
    url: {concept["code"] for concept in each["compose"]["include"][0]["concept"]}
    for url, each in DEFINITIONS.items()
    if each["resourceType"] == "ValueSet"
}


def export(path):
    return CliRunner().invoke(app, ["profiles", str(path)])


def own_code(concept):
    return next(coding["code"] for coding in concept["coding"] if coding["system"] == OWN)


def bindings(observation):
    elements = DEFINITIONS[observation["meta"]["profile"][0]]["snapshot"]["element"]
    return {each["id"].partition(".")[2]: MEMBERS.get(each.get("binding", {}).get("valueSet")) for each in elements}


def test_the_json_was_generated_from_this_shorthand():
    assert shorthand.STAMP.read_text().strip() == shorthand.source_digest(), "run `make profiles`"


def test_every_url_of_ours_is_defined_in_the_package():
    named = {piece for piece in json.dumps(DEFINITIONS).replace("'", '"').split('"') if piece.startswith(BASE)}
    assert {urls.CONFIDENCE, OWN} <= named - {urls.RESOURCE_IDS} <= DEFINITIONS.keys()


def test_the_code_system_holds_each_code_once_and_all_of_the_value_sets():
    codes = [concept["code"] for concept in DEFINITIONS[OWN]["concept"]]
    assert sorted(codes) == sorted([*(coding.code for coding in CODER.own_codings()), "brain_injury_summary"])
    assert all(members and members <= set(codes) for members in MEMBERS.values())


def test_every_concept_and_site_meets_the_bindings_of_the_profile_that_it_claims():
    """Neither validator checks a binding on a slice."""
    draw, sites = random.Random(4), list(CODER.vocabulary.sites)
    choices = {name: get_args(getattr(labels, name.title())) for name in ("side", "acuity", "texture", "injury")}
    choices |= {"change": get_args(labels.Change), "significance": get_args(labels.Significance)}
    for number, concept in enumerate(CODER.vocabulary.concepts):
        said = {name: draw.choice(values) for name, values in choices.items() if draw.random() < 0.5}
        certainty = draw.choice(("present", "possible"))
        finding = built(concept=concept, site=sites[number % len(sites)], certainty=certainty, **said)[2]
        bound = bindings(finding)
        assert own_code(finding["code"]) in bound["code.coding:radobs"]
        assert own_code(finding["bodySite"]) in bound["bodySite.coding:radobs"]
        assert own_code(finding["valueCodeableConcept"]) in bound["value[x].coding:radobs"]
        for each in finding["component"]:
            name = own_code(each["code"]).removeprefix("attribute.")
            assert own_code(each["valueCodeableConcept"]) in bound[f"component:{name}.value[x]"]


def test_a_nodule_is_bound_to_lung_nodules_only():
    nodules = bindings(built(concept="pulmonary_nodule")[2])["code.coding:radobs"]
    assert "pulmonary_nodule" in nodules
    assert not {"thyroid_nodule", "lung_mass"} & nodules


@pytest.mark.parametrize("state", ["positive", "possible", "negative"])
def test_a_summary_meets_its_bindings(state):
    summary = built(dict.fromkeys(get_args(labels.Injury), state))[-1]
    bound = bindings(summary)
    assert {own_code(each["code"]) for each in summary["component"]} == bound["component.code.coding:radobs"]
    assert own_code(summary["component"][0]["valueCodeableConcept"]) in bound["component.value[x].coding:radobs"]


def test_the_service_understands_the_searches_that_its_statement_lists():
    resources = package.compiled("CapabilityStatement-radobs-service")["rest"][0]["resource"]
    searches = [(each["name"], "2026") for resource in resources for each in resource.get("searchParam", ())]
    assert len(query.parse(searches).criteria) == len(searches) > 0


def test_the_package_is_indexed_and_the_same_each_time(tmp_path):
    assert export(tmp_path / "radobs.tgz").exit_code == 0
    written = (tmp_path / "radobs.tgz").read_bytes()
    assert written == package.npm_package(RELEASE, CODER)
    with tarfile.open(fileobj=io.BytesIO(written)) as archive:
        content = {member.name: json.load(archive.extractfile(member)) for member in archive}
    assert CODER.version in content["package/package.json"]["version"]
    indexed = {each["url"]: content[f"package/{each['filename']}"] for each in content["package/.index.json"]["files"]}
    assert indexed == DEFINITIONS


def test_a_server_loads_the_transaction_twice_and_holds_each_definition_once(tmp_path):
    assert export(tmp_path / "radobs.json").exit_code == 0
    bundle = json.loads((tmp_path / "radobs.json").read_bytes())
    Bundle.model_validate(bundle)
    with Ehr(tmp_path / "ehr") as ehr:
        ehr.start()
        for _ in range(2):
            ehr.http.post("/fhir", json=bundle).raise_for_status()
        held = [each for kind in {each["resourceType"] for each in DEFINITIONS.values()} for each in ehr.search(kind)]
    assert sorted(each["url"] for each in held) == sorted(DEFINITIONS)
    assert next(each for each in held if each["url"] == OWN)["concept"] == DEFINITIONS[OWN]["concept"]


@pytest.mark.parametrize(("name", "cause"), [("radobs.zip", "must end in .tgz"), ("no/radobs.tgz", "cannot write")])
def test_a_wrong_path_is_refused_with_its_cause(tmp_path, name, cause):
    result = export(tmp_path / name)
    assert (result.exit_code, cause in result.output, list(tmp_path.iterdir())) == (2, True, [])
