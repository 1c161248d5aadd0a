"""Times the console's lists through HTTP: python -m benchmarks.console FOLDER [REPORTS] [DATABASE_URL]

An empty store is filled first, with a year of traffic. Never name one that a service uses.
"""

import random
import socket
import statistics
import sys
import time
import uuid
from collections import defaultdict
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import httpx
from msgspec import json
from msgspec.structs import replace
from pydantic import SecretStr
from sqlalchemy import Table

from adapter import service
from adapter.report import Patient, Report
from adapter.settings import Settings
from adapter.store import bulk, reports, results
from adapter.store.database import Database, Transaction
from adapter.store.schema import core, reviews
from benchmarks.research import generated
from fhir_profiles.elements import Identifier

BATCH = 5000
YEAR = 365 * 86400
FEEDS = ("main", "outpatient")
TEXT = "The lungs are clear. There is no pleural effusion or pneumothorax. The heart is normal in size. " * 10
PAGES: dict[str, tuple[str, dict[str, object]]] = {
    "overview": ("/console/overview", {}),
    "metrics": ("/metrics", {}),
    "newest": ("/console/messages", {}),
    "far back": ("/console/messages", {"before": 500}),
    "patient": ("/console/messages", {"patient": "mrn77"}),
    "patient and feed": ("/console/messages", {"patient": "mrn77", "feed": "main", "status": "read"}),
    "accession": ("/console/messages", {"accession": "ACC777"}),
    "read": ("/console/messages", {"status": "read"}),
    "parked": ("/console/messages", {"status": "parked"}),
    "undelivered": ("/console/messages", {"status": "undelivered"}),
    "feed and status": ("/console/messages", {"feed": "outpatient", "status": "refused"}),
    "an old day": ("/console/messages", {"until": datetime.now(UTC).date() - timedelta(300)}),
    "common error": ("/console/messages", {"error": "not radiology"}),
    "delivery error": ("/console/messages", {"error": "no patient"}),
    "unknown error": ("/console/messages", {"error": "never said"}),
    "one message": ("/console/messages/777", {}),
}

Rows = dict[Table, list[dict[str, Any]]]


def fill(database: Database, count: int) -> None:
    """Beside each hundred reports are ten skipped messages and a parked one, and one report is parked at the EHR."""
    rng, start = random.Random(0), time.time() - YEAR
    for first in range(0, count, BATCH):
        rows: Rows = defaultdict(list)
        for number in range(first, min(first + BATCH, count)):
            _generate(rows, rng, number, start + YEAR * (number + 1) / count, f"MRN{rng.randrange(count // 4 + 1)}")
        with database.write() as tx:
            for table in core.metadata.sorted_tables:
                bulk.insert_all(tx, table, rows[table])
            _add_critical(tx, rng, [each["id"] for each in rows[core.reports][::50]])
    with database.write() as tx:
        if database.shared:  # as autovacuum would have by now
            tx.exec_driver_sql("ANALYZE")


def _add_critical(tx: Transaction, rng: random.Random, report_ids: list[str]) -> None:
    """One report in fifty has a critical finding that nobody has reviewed."""
    made = [generated(rng, 1000) for _ in report_ids]
    own = [replace(each, study=replace(each.study, report_id=key)) for key, each in zip(report_ids, made, strict=True)]
    results.replace(tx, own)
    waiting = {"critical": True, "reason": "critical", "since": time.time()}
    rows = [waiting | {"report_id": each.study.report_id, "finding_id": each.findings[0].finding_id} for each in own]
    bulk.insert_all(tx, reviews.queue, rows)


def _generate(rows: Rows, rng: random.Random, number: int, now: float, mrn: str) -> None:
    accession, report_id = f"ACC{number}", str(uuid.UUID(int=rng.getrandbits(128)))
    message = _message(rows, 3 * number + 3, now, "read", None, mrn, accession)
    if number % 10 == 0:
        _message(rows, message + 1, now, "skipped", "it is not radiology: OBR-24 is 'LAB'", mrn, f"LAB{number}")
    if number % 100 == 0:
        _message(rows, message + 2, now, "parked", "the report has no text", mrn, f"EMPTY{number}")
    patient = Patient(identifiers=(Identifier(system="urn:oid:2.999.1", value=mrn),))
    body = json.encode(
        Report(text=TEXT, patient=patient, accessions=(Identifier(system="urn:oid:2.999.2", value=accession),))
    )
    rows[core.reports].append({"id": report_id, "revision": 1, "accession": accession, "planned": now})
    rows[core.versions].append({"message_id": message, "position": 0, "report_id": report_id, "body": body})
    delivery = {"destination": "ehr", "report_id": report_id}
    if number % 100 == 50:
        reason = f"given up after 100 attempts: no patient has the identifier urn:oid:2.999.1|{mrn}"
        rows[core.outbox].append(delivery | {"revision": 1, "queued": now, "attempts": 100, "reason": reason})
    else:
        rows[core.deliveries].append(delivery | {"time": now})


def _message(rows: Rows, number: int, now: float, state: str, reason: str | None, mrn: str, accession: str) -> int:
    raw = f"MSH|^~\\&|RIS|HOSP|||||ORU^R01|{number}|P|2.5.1\rPID|1||{mrn}\rOBR|1||{accession}\rOBX|1|TX|||{TEXT}\r"
    row = {"id": number, "feed": FEEDS[number % 7 == 0], "digest": str(number), "received": now, "raw": raw.encode()}
    rows[core.messages].append(row | {"state": state, "reason": reason})
    for position, (kind, value) in enumerate((("patient", mrn), ("accession", accession))):
        name = {"kind": kind, "value": value, "folded": value.casefold()}
        rows[core.message_names].append(name | {"message_id": number, "position": position})
    return number


def measure(folder: Path, secret: SecretStr | None = None) -> dict[str, list[float]]:
    """Each page's times, in milliseconds."""
    with socket.create_server(("127.0.0.1", 0)) as ehr:  # nothing is due, so nothing is sent to it
        peers = {"ehr": {"host": "127.0.0.1", "port": ehr.getsockname()[1]}}
        given = {"data_dir": folder, "database_url": secret, "http_port": 0, "threads": 1, "destinations": peers}
        settings = Settings.model_validate(given | {"feeds": {name: {"port": 0} for name in FEEDS}})
        with service.running(settings) as running, httpx.Client(trust_env=False, timeout=60) as client:
            client.headers["Authorization"] = f"Bearer {running.token}"
            client.base_url = f"http://127.0.0.1:{running.http_port}"
            return {name: [_timed(client, *page) for _ in range(9)] for name, page in PAGES.items()}


def _timed(client: httpx.Client, path: str, query: dict[str, object]) -> float:
    answer = client.get(path, params={name: str(value) for name, value in query.items()})
    return answer.raise_for_status().elapsed.total_seconds() * 1000


def main(folder: str, count: str = "200000", url: str | None = None) -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    secret = SecretStr(url) if url else None
    with closing(Database(Path(folder), secret)) as database:
        with database.read() as tx:
            empty = not reports.any_exist(tx)
        if empty:
            fill(database, int(count))
    for name, times in measure(Path(folder), secret).items():
        print(f"{name:18} median {statistics.median(times):5.0f} ms, best {min(times):5.0f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
