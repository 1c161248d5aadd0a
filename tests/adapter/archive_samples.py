"""Archives on disk, and jobs over them."""

import json
from pathlib import Path

from sqlalchemy import select

from adapter.archive import control
from adapter.archive.applier import Applier
from adapter.archive.job import Request
from adapter.archive.runner import Runner
from adapter.archive.sources import Selection
from adapter.store.schema.results import studies, study_findings
from tests.adapter.samples import EFFUSION, PNEUMOTHORAX


def hl7_file(path: Path, *messages: bytes) -> Path:
    path.write_bytes(b"\n".join(messages))
    return path


def jsonl_file(path: Path, count: int) -> Path:
    path.write_text(
        "".join(json.dumps({"id": n, "text": (EFFUSION, PNEUMOTHORAX)[n % 2]}) + "\n" for n in range(count))
    )
    return path


def run(database, settings, source, watch=lambda _job: True, *, workers=1, scheduler=None, **filters):
    selection = Selection(source=str(source), **filters)
    request = Request(selection=selection, workers=workers, scheduler=scheduler, device="cpu")
    with control.own_turn(database):
        return Runner(database, settings, control.queue(database, settings, request, in_service=False), watch).run()


def apply(database, settings, job, send):
    """`send` runs the service's stages until they rest."""
    applier = Applier(database, settings, lambda: job.versions.model)
    control.apply(database, settings, job.id, 1e6)
    while (job := control.get(database, job.id)).active:
        applier.step()
        send()
    return job


def flat(database):
    """The accession and concept of every finding that research sees as present."""
    query = select(studies.c.accession, study_findings.c.concept).where(study_findings.c.study == studies.c.number)
    with database.read() as tx:
        return sorted(map(tuple, tx.execute(query.where(study_findings.c.state == "present"))))


def diff(database, job):
    return sorted(
        (each.action, each.finding.lower()) for change in control.diff(database, job.id) for each in change.effects
    )
