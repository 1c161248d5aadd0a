"""Backup and restore as docs/backup.md has them, and what they mean for a real FHIR server."""

import sqlite3
import subprocess
from contextlib import closing

from pydantic import SecretStr

from adapter.settings import MAIN, Settings
from adapter.store.database import FILE_NAME, Database
from tests.adapter.conftest import Stages
from tests.adapter.postgres import programs
from tests.adapter.samples import EFFUSION, PNEUMOTHORAX, oru, states


def test_a_restored_store_corrects_what_it_knows(stages, any_url, request, analyzer, ehr, patient, tmp_path):
    known, later = oru(EFFUSION, patient=patient), oru(PNEUMOTHORAX, patient=patient, accession="A2")
    stages.send(known)
    (folder := tmp_path / "restored").mkdir()
    url, dump = any_url and request.getfixturevalue("postgres_url"), tmp_path / "radobs.dump"
    if any_url:
        backup = [programs() / "pg_dump", "--format", "custom", "--file", dump, any_url.get_secret_value()]
        subprocess.run(backup, check=True)
        subprocess.run(
            [programs() / "pg_restore", "--no-owner", "--single-transaction", "--dbname", url, dump], check=True
        )
    else:
        with closing(sqlite3.connect(tmp_path / FILE_NAME)) as live:
            live.execute("VACUUM INTO ?", [str(folder / FILE_NAME)])
    stages.send(later)

    with closing(Database(folder, url and SecretStr(url))) as database:
        restored = Stages(database, Settings(destinations={MAIN: stages.server.settings}), analyzer, stages.server)
        restored.send(known, later, oru(patient=patient, status="X", minute=9))
    twice = [(PNEUMOTHORAX, "preliminary")] * 2
    assert states(ehr.search("Observation", patient=patient)) == [*twice, (EFFUSION, "entered-in-error")]
