"""Chinese reports through the shipped tagger, from each way in to the store and a real FHIR server."""

import json
import subprocess
import uuid

import pytest

from adapter.archive import runner
from adapter.settings import Settings
from tests.adapter.archive_samples import apply, flat, run
from tests.adapter.conftest import Stages
from tests.adapter.peers import MRN, RADOBS, Radobs, until
from tests.adapter.samples import EFFUSION, PNEUMOTHORAX, diagnostic_report, oru

THICK = "左侧上颌窦黏膜增厚，右侧乳突未见积液。"
FLUID = "左侧胸腔少量积液。"
LATIN = "Ax T1WI、T2WI、FLAIR、DWI、SWI、Sag T1WI、Cor T2WI-FS、3D-BRAVO：\n鼻咽见肿物，约32mm×21mm×18mm。"
UNREAD = {
    "右肺上葉に結節を認めます。胸水はありません。": "ja",
    "鼻咽未見腫塊，雙側頸部無腫大淋巴結。": "zh-Hant",
    "鼻咽黏膜光滑，咽旁间隙清晰，颅底骨质完整，颈部软组织层次清楚，胸腔無积液。": "zh-Hant",
}


def chinese_oru(text, charset, encoding, **fields):
    return oru(text, **fields).decode().replace("|2.5.1\r", f"|2.5.1||||||{charset}\r").encode(encoding)


def concepts(observations):
    return [each["code"]["coding"][-1]["code"] for each in observations]


@pytest.mark.parametrize("chinese", [False, True])
def test_each_way_in_is_stored_and_sent_only_on_request(tmp_path, ehr, patient, chinese):
    (tmp_path / "radobs.toml").write_text(f'[destinations.main]\nurl = "{ehr.url}"\n' + "chinese = true\n" * chinese)
    with Radobs(tmp_path, "--config", "radobs.toml") as service:
        answers = service.start().send(
            chinese_oru(THICK, "GB 18030-2000", "gb18030", patient=patient, accession="A1"),
            chinese_oru(THICK, "UNICODE UTF-8", "utf-8", patient=patient, accession="A2"),
            oru(EFFUSION, patient=patient, accession="A3"),
        )
        assert answers == ["AA"] * 3
        name = uuid.uuid4().hex
        service.http.put(f"/fhir/DiagnosticReport/{name}", json=diagnostic_report(THICK, patient, id=name))
        until(service.settled)
        stored = list(service.search("Observation", **{"patient.identifier": f"{MRN}|{patient}"}))
    sent = list(ehr.search("Observation", patient=patient))
    assert sorted(concepts(stored)) == ["mucosal_thickening"] * 3 + ["pleural_effusion"]
    assert sorted(concepts(sent)) == ["mucosal_thickening"] * 3 * chinese + ["pleural_effusion"]
    notes = [each["note"][0]["text"] for each in stored + sent]
    assert sum(THICK[:9] in note for note in notes) == 3 + 3 * chinese


def test_an_archive_job_reads_chinese_rows(tmp_path, database, stages, analyzer, monkeypatch):
    monkeypatch.setattr(runner, "load_analyzer", lambda *_: analyzer)
    rows = [{"id": n, "text": text} for n, text in enumerate((THICK, PNEUMOTHORAX, FLUID))]
    (source := tmp_path / "old.jsonl").write_text("\n".join(map(json.dumps, rows)))
    settings = Settings(data_dir=tmp_path)
    local = Stages(database, settings, analyzer, stages.server)
    apply(database, settings, run(database, settings, source), lambda: local.send(deliver=False))
    assert sorted(concept for _, concept in flat(database)) == [
        "mucosal_thickening",
        "pleural_effusion",
        "pneumothorax",
    ]


def test_a_mixed_batch_keeps_its_order():
    texts = [THICK, PNEUMOTHORAX, LATIN, EFFUSION, FLUID]
    lines = "\n".join(json.dumps({"id": str(n), "text": text}) for n, text in enumerate(texts))
    done = subprocess.run(
        [RADOBS, "analyze", "-", "-f", "fhir"], input=lines, capture_output=True, text=True, check=True
    )
    bundles = [[entry["resource"] for entry in json.loads(line)["entry"]] for line in done.stdout.splitlines()]
    found = [concepts(each for each in bundle if each["resourceType"] == "Observation") for bundle in bundles]
    assert found == [["mucosal_thickening"], ["pneumothorax"], ["mass"], ["pleural_effusion"], ["pleural_effusion"]]


@pytest.mark.parametrize(("text", "language"), UNREAD.items())
def test_japanese_and_traditional_characters_are_parked(stages, patient, text, language):
    stages.send(chinese_oru(text, "UNICODE UTF-8", "utf-8", patient=patient))
    ((state, reason),) = stages.problems()
    assert state == "parked" and f"language: {language}" in reason
    assert flat(stages.database) == []
