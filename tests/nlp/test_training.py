import json

import pytest
from sklearn.metrics import f1_score
from transformers import BertConfig, BertModel, PreTrainedTokenizerFast
from typer.testing import CliRunner

from adapter.cli import app
from nlp import training
from nlp.analyzer import Analyzer
from nlp.runtime import SHIPPED, TOKENIZER
from nlp.training import markup, metrics


def radobs(*words):
    return CliRunner().invoke(app, [str(word) for word in words])


@pytest.fixture
def tiny_encoder(tmp_path):
    """A Hugging Face folder with random weights, so that the test downloads nothing."""
    tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(SHIPPED / TOKENIZER))
    shape = {"hidden_size": 48, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 96}
    for part in (tokenizer, BertModel(BertConfig(vocab_size=len(tokenizer), **shape))):
        part.save_pretrained(tmp_path / "encoder")
    return tmp_path / "encoder"


def test_a_site_trains_its_own_model_and_it_learns(tmp_path, tiny_encoder):
    site = tmp_path / "site.txt"
    names = ("[blobs|lung present sig]", "[specks|liver present insig]")
    lines = (f"On image {image} there are {name}." for name in names for image in range(200))
    site.write_text("\n".join(lines))
    options = ("--no-corpus", "--epochs", 15, "--learning-rate", 0.003, "--output", tmp_path / "model")
    result = radobs("train", site, "--encoder", tiny_encoder, *options)
    assert result.exit_code == 0, result.output
    assert "Epoch 15, validation loss" in result.output
    (analysis,) = Analyzer(tmp_path / "model").analyze(["On image 3 there are specks. On image 7 there are blobs."])
    assert [(m.text, m.organ, m.significance) for m in analysis.mentions] == [
        ("specks", "liver", "insignificant"),
        ("blobs", "lung", "significant"),
    ]


def test_a_site_trains_only_the_chinese_model_from_a_wider_encoder(tmp_path):
    tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(SHIPPED / "zh" / TOKENIZER))
    shape = {"hidden_size": 320, "num_hidden_layers": 1, "num_attention_heads": 5, "intermediate_size": 800}
    for part in (tokenizer, BertModel(BertConfig(vocab_size=len(tokenizer), **shape))):
        part.save_pretrained(tmp_path / "encoder")
    lines = (f"{n}号[左侧|L][上颌窦|P][黏膜|S][增厚|V]，[右侧|L][乳突|P][未见积液|V]。" for n in range(150))
    (tmp_path / "site.txt").write_text("\n".join(lines))
    options = (
        "--no-corpus",
        "--epochs",
        8,
        "--neurons",
        128,
        "--encoder",
        tmp_path / "encoder",
        "--output",
        tmp_path / "model",
    )
    assert "see --language" in radobs("train", tmp_path / "site.txt", *options).output
    result = radobs("train", tmp_path / "site.txt", "--language", "zh", *options)
    assert result.exit_code == 0, result.output
    assert json.loads((tmp_path / "model/zh/encoder.json").read_text())["intermediate_size"] == 128
    chinese, english = Analyzer(tmp_path / "model").analyze(["右侧上颌窦黏膜增厚。", "No pneumothorax."])
    assert [(each.location, each.value) for each in chinese.triplets] == [("右侧", "增厚")]
    assert english.mentions[0].certainty == "absent"


@pytest.mark.parametrize(("text", "cause"), [("[mass|lung]", "site.txt:1: no certainty"), ("Normal.", "too few")])
def test_bad_training_text_stops_before_training(tmp_path, text, cause):
    (tmp_path / "site.txt").write_text(text)
    result = radobs("train", tmp_path / "site.txt", "--no-corpus", "--output", tmp_path / "model")
    assert (result.exit_code, cause in result.output) == (2, True)
    assert not (tmp_path / "model").exists()


def test_the_shipped_model_beats_the_baselines_on_text_it_never_saw():
    scores = json.loads(radobs("evaluate", "--format", "json").stdout)
    assert scores["detection"]["radobs"]["classes"]["mention"]["f1"] > 0.9
    assert scores["recommendations"]["radobs"]["classes"]["recommendation"]["f1"] > 0.85
    assert scores["triplets"]["radobs"]["classes"]["triplet"]["f1"] > 0.75
    for task in ("change", "significance", "nodule change"):
        ours, rival = scores[task].values()
        assert ours["weighted"]["f1"] > rival["weighted"]["f1"]


def test_evaluate_reads_offsets_and_scores_only_what_is_labelled(tmp_path):
    mentions = [{"start": 3, "end": 15, "certainty": "present"}]
    (tmp_path / "set.jsonl").write_text(json.dumps({"text": "No pneumothorax.", "mentions": mentions}))
    scores = json.loads(radobs("evaluate", tmp_path / "set.jsonl", "--format", "json").stdout)
    assert scores.keys() == {"detection", "certainty"}
    assert scores["certainty"]["radobs"]["confusion"]["present"] == {"absent": 1, "present": 0}
    assert "labelled as" in radobs("evaluate", tmp_path / "set.jsonl").stdout


def test_the_figures_agree_with_scikit_learn():
    outcomes = [(i // 3, "abc"[i % 3], "abcd"[i * i % 7 % 4]) for i in range(90)]
    _, wanted, given = zip(*outcomes, strict=True)
    scores = metrics.score(outcomes)
    for average in ("macro", "weighted"):
        score = getattr(scores, average)
        assert score.f1 == pytest.approx(f1_score(wanted, given, labels=list("abc"), average=average))
        assert score.low < score.f1 < score.high


def test_no_passage_of_the_recommendations_set_is_in_the_corpus(request):
    passages = markup.read([request.config.rootpath / "benchmarks/follow_up/recommendations.txt"])
    assert {p.text for p in passages}.isdisjoint(p.text for p in markup.read(training.corpus()))


def test_no_report_of_the_chart_set_is_in_the_corpus(request):
    lines = (request.config.rootpath / "benchmarks/chart/reports.jsonl").read_bytes().splitlines()
    assert {json.loads(line)["text"] for line in lines}.isdisjoint(p.text for p in markup.read(training.corpus()))
