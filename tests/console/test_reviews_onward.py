"""Where a review goes besides a FHIR server: to a receiver of ORU messages, and into a model."""

from transformers import BertConfig, BertModel, PreTrainedTokenizerFast
from typer.testing import CliRunner

from adapter.cli import app
from nlp.analyzer import Analyzer
from nlp.runtime import SHIPPED, TOKENIZER
from nlp.training import markup
from tests.adapter.peers import HOST, Receiver, until
from tests.adapter.samples import EFFUSION, PNEUMOTHORAX, oru
from tests.adapter.test_oru_out import findings


def review(console, report, action, index=0, **changes):
    finding = console.api.get(f"/api/reports/{report}").json()["analysis"]["findings"][index]
    given = {"action": action, "version": finding["version"], "changes": changes}
    console.api.post(f"/api/reports/{report}/findings/{finding['id']}/review", json=given).raise_for_status()


def reports(console):
    return [each["reports"][0] for each in console.api.get("/api/messages", params={"limit": 1000}).json()]


def test_each_review_reaches_an_oru_receiver_with_its_status(start):
    with Receiver() as receiver:
        console = start(destinations={"engine": {"host": HOST, "port": receiver.port}})
        console.send(oru(PNEUMOTHORAX, EFFUSION))
        (report,) = reports(console)
        steps = [("confirm", 0, {}), ("confirm", 1, {}), ("correct", 0, {"size_mm": [20]}), ("reject", 0, {})]
        for sent, (action, index, changes) in enumerate(steps, 1):
            until(lambda sent=sent: len(receiver.messages) == sent)
            review(console, report, action, index, **changes)
        until(lambda: len(receiver.messages) == 5)
    keys = {sentence: key for sentence, key, _ in findings(receiver.messages[0])}
    statuses = [{str(obx[4]): str(obx[11]) for obx in each.segments("OBX")} for each in receiver.messages]
    assert [each[keys[PNEUMOTHORAX]] + each[keys[EFFUSION]] for each in statuses] == ["PP", "FP", "FF", "CF", "WF"]
    assert [str(each.segment("OBR")[25]) for each in receiver.messages] == ["P", "P", "F", "C", "C"]
    assert len({str(each.segment("OBR")[3]) for each in receiver.messages}) == 1


def test_the_export_trains_a_model(start, tmp_path):
    console = start()
    console.send(*(oru(f"{EFFUSION[:-1]} on image {n}.", accession=f"T{n}") for n in range(60)))
    for report in reports(console):
        review(console, report, "correct", certainty="possible")
    (tmp_path / "reviews.txt").write_bytes(console.api.get("/api/review/training").content)

    tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(SHIPPED / TOKENIZER))
    shape = {"hidden_size": 48, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 96}
    for part in (tokenizer, BertModel(BertConfig(vocab_size=len(tokenizer), **shape))):
        part.save_pretrained(tmp_path / "encoder")
    folders = ["--encoder", tmp_path / "encoder", "--output", tmp_path / "model"]
    words = ["train", tmp_path / "reviews.txt", "--no-corpus", "--epochs", 1, *folders]
    done = CliRunner().invoke(app, [str(word) for word in words])
    assert done.exit_code == 0, done.output
    passages = markup.read([tmp_path / "reviews.txt"])
    assert [mark.values["certainty"] for each in passages for mark in each.mentions] == ["possible"] * 60
    assert Analyzer(tmp_path / "model").analyze([EFFUSION])[0].language == "en"
