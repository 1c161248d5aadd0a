import json
import shutil
import textwrap

import pytest

from nlp import training
from nlp.analyzer import Analyzer, ModelError
from nlp.runtime import NETWORK, SHIPPED, TOKENIZER
from nlp.training import markup


@pytest.fixture(scope="module")
def analyzer():
    return Analyzer()


def test_a_mention_has_all_its_attributes(analyzer):
    text = "🫁 There is a new 1.2 x 0.8 cm part-solid nodule in the right upper lobe."
    (mention,) = analyzer.analyze([text])[0].mentions
    assert text[mention.start : mention.end].endswith("nodule")
    assert mention.phrase == "new 1.2 x 0.8 cm part-solid nodule"
    assert (mention.certainty, mention.change, mention.significance) == ("present", "new", "significant")
    assert (mention.side, mention.size_mm, mention.texture) == ("right", (12, 8), "part_solid")
    assert (mention.concept, mention.place, mention.pulmonary_nodular) == ("pulmonary_nodule", "right upper lobe", True)
    assert 0.9 < mention.confidence <= 1


@pytest.mark.parametrize(
    "labelled",
    [
        r"[Pneumothorax|pleura absent]: None.\n[Pleural effusion|pleura present sig]: Moderate.",
        "Cannot exclude [pneumonia|lung possible sig]. No change in the [nodule|lung present unchanged sig].",
        r"There is no evidence of\n[pneumothorax|pleura absent].",
        r"1.No [pneumonia|lung absent]\n2.Rib [fracture|rib present sig]",
        "No new [hemorrhage|brain absent unchanged].",
        "The [pneumothorax|pleura absent resolved] has resolved.",
        "Small [nodules|lung present unchanged sig] are seen in the lung bases. These are unchanged.",
        "The lung [mass|lung present worse sig] measures 31 mm, previously 22 mm.",
        "ADDENDUM: The right upper lobe [nodule|lung present sig] measures 9 mm, not 6 mm.",
        "INDICATION: Pneumonia, effusion. IMPRESSION: Clear lungs.",
    ],
)
def test_certainty_and_change(analyzer, labelled):
    passage = markup.parse(labelled)
    found = analyzer.analyze([passage.text])[0].mentions
    assert [(m.certainty, m.change) for m in found] == [
        (m.values["certainty"], m.values["change"]) for m in passage.mentions
    ]


def test_a_head_report_has_entities_and_a_summary(analyzer):
    head, chest, bare = analyzer.analyze(
        ["Stable left frontal subdural hematoma. No hydrocephalus.", "No pneumothorax.", "Normal."], ["", "", "CT HEAD"]
    )
    assert (head.brain_injuries["hemorrhage"], head.brain_injuries["hydrocephalus"]) == ("positive", "negative")
    assert {("Stable", "same"), ("left", "side"), ("frontal", "region"), ("No", "negation")} <= {
        (entity.text, entity.subtype) for entity in head.entities
    }
    assert chest.brain_injuries is None
    assert set(bare.brain_injuries.values()) == {"not_mentioned"}


@pytest.mark.parametrize("filler", ["The lungs are clear. ", "the lungs are clear and ", "-", "1 ", "\n"])
def test_a_long_report_is_read_to_its_end(analyzer, filler):
    text = f"The heart is normal. {filler * 1500} There is a large left pneumothorax."
    assert analyzer.analyze([text])[0].mentions[-1].end == len(text) - 1


def test_text_with_a_token_for_each_character_fits_the_encoder(analyzer):
    (analysis,) = analyzer.analyze([f"The heart is normal. {'1,' * 1500}. There is a large left pneumothorax."])
    assert [mention.text for mention in analysis.mentions] == ["pneumothorax"]


def test_a_result_depends_neither_on_its_batch_nor_on_wrapping(analyzer):
    def read(analyses):
        return [[(m.concept, m.certainty, m.change, m.side) for m in analysis.mentions] for analysis in analyses]

    texts = [
        p.text for p in markup.read(training.corpus()) if p.is_held_out and ":" not in p.text and "\n" not in p.text
    ][:60]
    together = read(analyzer.analyze(texts))
    assert together == read(analyzer.analyze([text])[0] for text in texts)
    assert together == read(analyzer.analyze([textwrap.fill(text, 72) for text in texts]))


def test_another_language_is_not_read(analyzer):
    (analysis,) = analyzer.analyze(["Kein Nachweis eines Pneumothorax."])
    assert (analysis.language, analysis.mentions) == ("de", ())


def test_the_check_catches_an_install_that_loses_negations(analyzer, tmp_path):
    analyzer.check()
    shutil.copytree(SHIPPED, tmp_path, dirs_exist_ok=True)
    spec = json.loads((tmp_path / TOKENIZER).read_bytes())
    words = spec["model"]["vocab"]
    words["no"], words["mild"] = words["mild"], words["no"]
    (tmp_path / TOKENIZER).write_text(json.dumps(spec))
    broken = Analyzer(tmp_path)
    assert broken.version != analyzer.version
    with pytest.raises(ModelError, match="misreads"):
        broken.check()


def test_a_damaged_model_is_named(tmp_path):
    with pytest.raises(ModelError, match="not a model folder"):
        Analyzer(tmp_path)
    shutil.copytree(SHIPPED, tmp_path, dirs_exist_ok=True)
    (tmp_path / NETWORK).write_bytes(b"cut short")
    with pytest.raises(ModelError, match="damaged"):
        Analyzer(tmp_path)


def test_the_spacy_component_is_found_by_name():
    import spacy

    pipeline = spacy.blank("en")
    pipeline.add_pipe("radobs")
    one, two = pipeline.pipe(["No pneumothorax.", "Small left pleural effusion."])
    assert [(span.text, span._.mention.certainty) for span in one.spans["radobs"]] == [("pneumothorax", "absent")]
    assert two._.radobs.findings[0].concept == "pleural_effusion"


@pytest.mark.parametrize("name", ["Pneumothorax", "Pneumonia", "Lung cancer", "Pulmonary embolism"])
@pytest.mark.parametrize(
    ("form", "certainty"),
    [("{}.", "present"), ("No fracture. {}.", "present"), ("Cannot exclude {}.", "possible"), ("No {}.", "absent")],
)
def test_a_bare_impression_is_a_finding_and_not_held(analyzer, name, form, certainty):
    finding = analyzer.analyze([f"IMPRESSION: {form.format(name)}"])[0].findings[-1]
    assert (finding.phrase.lower(), finding.certainty, finding.held) == (name.lower(), certainty, None)


def test_a_section_that_contradicts_itself_is_held():
    texts = [f"There is a right pleural effusion. There is no {side} pleural effusion." for side in ("right", "left")]
    held = [{finding.held for finding in each.findings} for each in Analyzer(threads=1).analyze(texts)]
    assert held == [{"contradicted"}, {None}]
