"""Send ORU messages over MLLP, twice, and check what a real FHIR server then holds.

Run as `python -m benchmarks.load MESSAGES`. Each message needs an accession number of its own in OBR-3, and an MRN
of the authority 2.999.1 in PID-3.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from fhir.resources.R4B.observation import Observation

from benchmarks.speed.live import LONGEST, accession_of, delivering, patients_of
from benchmarks.speed.sending import messages_in, send
from fhir_profiles.urls import RESOURCE_IDS
from tests.adapter.peers import Ehr, Radobs, until

KINDS = ("Observation", "DocumentReference", "Device", "Provenance")


def settle(service: Radobs, messages: list[bytes]) -> None:
    started, sent = time.perf_counter(), send(service.mllp_port, messages)
    print(f"acknowledged {sent.rate:,.0f} a second on one connection: {sent.delays}")
    until(service.settled, LONGEST)
    print(f"settled after {time.perf_counter() - started:.1f} s: {service.get('/api/status')}")


def contents(ehr: Ehr) -> dict[str, list[dict]]:
    return {kind: list(ehr.search(kind, _count=1000)) for kind in KINDS}


def check(observations: list[dict], mrns: dict[str, str], service: Radobs) -> None:
    accessions = [accession_of(each) for each in observations]
    for observation, accession in zip(observations, accessions, strict=True):
        assert Observation.model_validate(observation).subject.reference == f"Patient/{mrns[accession]}"
    written = [name["value"] for each in observations for name in each["identifier"] if name["system"] == RESOURCE_IDS]
    assert sorted(written) == sorted(each["id"] for each in service.search("Observation", _count=1000))
    problems = service.get("/api/problems", limit=10_000)
    print(f"{len(observations):,} valid Observations of the right patients, from {len(set(accessions)):,} reports")
    print(f"{len(mrns) - len(set(accessions)) - len(problems):,} reports with nothing to write, {len(problems)} parked")
    for problem in problems:
        print(f"  {problem['accession']}: {problem['reason']}")


def main(path: str) -> None:
    messages = messages_in(Path(path))
    mrns = patients_of(messages)
    with TemporaryDirectory() as folder, delivering(Path(folder), mrns) as (service, ehr):
        settle(service, messages)
        first = contents(ehr)
        check(first["Observation"], mrns, service)
        settle(service, messages)
        assert contents(ehr) == first
        print("sending them again changed nothing")


if __name__ == "__main__":
    main(*sys.argv[1:])
