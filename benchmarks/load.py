"""Send ORU messages over MLLP, twice, and check what a real FHIR server then holds.

Run as `python -m benchmarks.load MESSAGES`. Each message needs an accession number of its own in OBR-3, and an MRN
of the authority 2.999.1 in PID-3.
"""

import re
import statistics
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import hl7
from fhir.resources.R4B.observation import Observation
from hl7.client import MLLPClient

from fhir_profiles.urls import RESOURCE_IDS
from tests.adapter.peers import HOST, Ehr, Radobs, until

KINDS = ("Observation", "DocumentReference", "Device", "Provenance")


def send(service: Radobs, messages: list[bytes]) -> None:
    started, waits = time.perf_counter(), []
    with MLLPClient(HOST, service.mllp_port) as sender:
        for message in messages:
            before = time.perf_counter()
            assert b"MSA|AA|" in sender.send_message(message)
            waits.append(1000 * (time.perf_counter() - before))
    median, slow = statistics.median(waits), statistics.quantiles(waits, n=100)[-1]
    rate = 1000 * len(waits) / sum(waits)
    print(f"acknowledged {rate:,.0f} a second on one connection: median {median:.1f} ms, 99% in {slow:.1f} ms")
    until(service.settled, 1800)
    print(f"settled after {time.perf_counter() - started:.1f} s: {service.get('/api/status')}")


def contents(ehr: Ehr) -> dict[str, list[dict]]:
    return {kind: list(ehr.search(kind, _count=1000)) for kind in KINDS}


def check(observations: list[dict], mrns: dict[str, str], service: Radobs) -> None:
    accessions = [each["basedOn"][0]["identifier"]["value"] for each in observations]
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
    messages = re.split(rb"[\r\n]+(?=MSH\|)", Path(path).read_bytes().strip())
    mrns = {message["OBR.3"]: message["PID.3"] for message in map(hl7.parse, messages)}
    with TemporaryDirectory() as folder, Ehr(Path(folder, "ehr")) as ehr:
        ehr.start()
        for mrn in set(mrns.values()):
            ehr.put_patient(mrn)
        with Radobs(Path(folder, "radobs"), "--fhir-url", ehr.url) as service:
            send(service.start(), messages)
            first = contents(ehr)
            check(first["Observation"], mrns, service)
            send(service, messages)
            assert contents(ehr) == first
            print("sending them again changed nothing")


if __name__ == "__main__":
    main(*sys.argv[1:])
