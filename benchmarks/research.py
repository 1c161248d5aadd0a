"""Times the queries of research on generated results: python -m benchmarks.research FOLDER [REPORTS] [DATABASE_URL]

An empty store is filled first. Never name one that a service uses.
"""

import random
import sys
import time
import uuid
from collections.abc import Callable
from contextlib import closing
from datetime import date, timedelta
from functools import partial
from pathlib import Path

from msgspec import convert
from msgspec.structs import replace
from pydantic import SecretStr

from adapter.research import timelines
from adapter.research.cohort import INJURIES, Cohort, Filters, cohort_of
from adapter.results import FlatFinding, Result, Study, SummaryState
from adapter.store import cohorts, results
from adapter.store.database import Database
from nlp.vocabulary import shipped

BATCH = 2000
COHORTS = {
    "all": Filters(),
    "stroke, edema, no hemorrhage": Filters(injury=("stroke", "edema"), without_injury=("hemorrhage",)),
    "worse left hemorrhage": Filters(injury=("hemorrhage",), change=("worse",), side=("left",)),
    "any lesion": Filters(concept=("lesion",)),
    "no effusion": Filters(without_concept=("pleural_effusion",)),
    "CT since 2024": Filters(modality=("CT",), since="2024-01-01"),
}
_CONCEPTS = ["pleural_effusion", "pneumothorax", "atelectasis", "pulmonary_nodule", *shipped().concepts]
_OFTEN = [1 / rank for rank in range(2, len(_CONCEPTS) + 2)]
_STATES = ["present"] * 10 + ["absent"] * 4 + ["partly_absent"] * 3 + ["possible", "held", "no_new"]
_CHANGES = ["indeterminate"] * 14 + ["unchanged"] * 3 + ["new", "worse", "improved"]
_SUMMARY: list[SummaryState] = ["positive", "negative", "negative", "positive", "possible", "unsettled"]
_FINDING = convert(
    dict.fromkeys(FlatFinding.__struct_fields__)
    | dict.fromkeys(("finding_id", "organ", "certainty", "change", "significance"), "significant")
    | {"state": "present", "pulmonary_nodular": False, "confidence": 0.9, "snomed": "0" * 9, "phrase": "words " * 4},
    FlatFinding,
)


def generated(rng: random.Random, patients: int) -> Result:
    """Six findings; three reports in ten are of the head."""
    day, patient, head = date(2026, 1, 1) - timedelta(rng.randrange(3650)), rng.randrange(patients), rng.random() < 0.3
    study = Study(
        report_id=str(uuid.uuid4()),
        patient_key=f"{patient:032}",
        patient_id=str(patient),
        accession=str(rng.getrandbits(40)),
        procedure="An exam with a name of some length",
        modality=rng.choice(("CT", "CT", "XR", "XR", "MR", "US")),
        exam_time=f"{day}T09:30:00-05:00",
        exam_date=day,
        language="en",
        source="archive",
        signed=rng.random() < 0.98,
        head=head,
        model="0" * 16,
        mappings="0" * 16,
    )
    injuries = {name: rng.choice(_SUMMARY) for name in rng.sample(INJURIES[:9], 4 * head)}
    findings = (
        replace(
            _FINDING,
            finding_id=str(uuid.uuid4()),
            concept=concept,
            state=rng.choice(_STATES),
            change=rng.choice(_CHANGES),
            side=rng.choice(("left", "right", None)),
            injury=rng.choice([*injuries]) if head else None,
            pulmonary_nodular=concept == "pulmonary_nodule" and not head,
            size_mm=float(rng.randrange(3, 15)),
        )
        for concept in rng.choices(_CONCEPTS, _OFTEN, k=6)
    )
    return Result(study=study, findings=tuple(findings), injuries=injuries)


def fill(database: Database, reports: int) -> float:
    """Returns the CPU seconds of storing them."""
    rng, spent = random.Random(1), 0.0
    for start in range(0, reports, BATCH):
        batch = [generated(rng, reports // 4 + 1) for _ in range(min(BATCH, reports - start))]
        began = time.process_time()
        with database.write() as tx:
            results.replace(tx, batch)
        spent += time.process_time() - began
    return spent


def timed(query: Callable[[], object]) -> str:
    """The CPU time of this process, then the wall time, in milliseconds."""
    cpu, wall = time.process_time(), time.perf_counter()
    query()
    return f"{(time.process_time() - cpu) * 1000:.0f}/{(time.perf_counter() - wall) * 1000:.0f}"


def main(folder: str, reports: str = "200000", url: str = "") -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    with closing(Database(Path(folder), SecretStr(url) if url else None)) as database:
        with database.read() as tx:
            empty = not cohorts.size(tx, Cohort(unsigned=True))
        if empty:
            print(f"stored {int(reports) / fill(database, int(reports)):,.0f} reports a second of this process's CPU")
        with database.read() as tx:
            for name, filters in COHORTS.items():
                cohort = cohort_of(filters, shipped())
                print(f"{name} ({cohorts.size(tx, cohort):,}): page", timed(partial(cohorts.page, tx, cohort)), end="")
                for by in ("concept", "injury", "modality", "month"):
                    print(f", by {by}", timed(partial(cohorts.tally, tx, cohort, by)), end="")
                print()
            print("timeline", timed(lambda: timelines.of_patient(tx, "1", shipped())))
            print("growing", timed(lambda: timelines.growing_page(tx, shipped())))


if __name__ == "__main__":
    main(*sys.argv[1:])
