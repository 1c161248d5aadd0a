"""A folder with the files that the manual's commands name, and a store of a few reports."""

import gzip
import json
import shutil
from contextlib import closing

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from adapter import continuity
from adapter.intake import Intake
from adapter.planner import Planner
from adapter.settings import MAIN, Settings
from adapter.store.database import Database
from tests.adapter.conftest import analyzer  # noqa: F401
from tests.adapter.samples import EFFUSION, PNEUMOTHORAX, oru
from tests.docs.manual import ROOT, blocks

NODULE = "There is a 6 mm nodule in the left lung."
CHINESE = "右侧上颌窦黏膜增厚。"
MESSAGES = [
    oru(text, patient=patient, accession=f"{patient}-{number}")
    for patient in ("400120", "12345", "1001")
    for number, text in enumerate((PNEUMOTHORAX, NODULE, *[CHINESE] * 7))
]
SETTINGS = """
[destinations.repository]
url = "https://fhir.hospital.example/r4"
client_id = "radobs"
private_key = "key.pem"

[destinations.ehr]
host = "engine.hospital.example"
port = 6661
shadow = true

[retention]
text_days = 365
"""


def files():
    (rules,) = blocks(ROOT / "docs/site-mappings.md", "csv")
    key = ec.generate_private_key(ec.SECP384R1()).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    exported = oru(EFFUSION, accession="OLD").replace(b"XR^Chest radiograph", b"CT^CT chest")
    return {
        "report.txt": EFFUSION.encode(),
        "reports.jsonl": json.dumps({"id": 1, "text": EFFUSION}).encode(),
        "reports/nasopharynx.txt": CHINESE.encode(),
        "messages.hl7": b"".join(MESSAGES),
        "ris.csv.gz": gzip.compress(f"Accession,Exam date,RPT_BODY\nB1,01/02/2024,{EFFUSION}\n".encode()),
        "exports/2019/a.hl7": exported.replace(b"20260301", b"20190301"),
        "exports/2024/a.hl7": exported.replace(b"20260301", b"20240301"),
        "site.csv": rules.encode(),
        "draft.csv": rules.encode(),
        "radobs.toml": SETTINGS.encode(),
        "key.pem": key,
    }


@pytest.fixture(scope="session")
def samples(tmp_path_factory, analyzer):  # noqa: F811
    folder = tmp_path_factory.mktemp("samples")
    for name, content in files().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    settings = Settings(data_dir=folder / "radobs-data")
    settings.data_dir.mkdir()
    with closing(Database(settings.data_dir, None)) as database:
        continuity.adopt(database, settings)
        intake, planner = Intake(database, settings), Planner(database, settings, analyzer)
        for message in MESSAGES:
            intake.keep(MAIN, message)
        while intake.step() or planner.step():
            pass
    shutil.copytree(settings.data_dir, folder / "var/lib/radobs")
    return folder


@pytest.fixture
def among_samples(samples, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(samples, tmp_path / "samples"))
