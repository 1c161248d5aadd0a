"""`radobs serve`, fed over MLLP."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from pathlib import Path

import hl7
import psutil

from benchmarks.speed.bench import Bench, Row
from benchmarks.speed.sending import Sent, messages_in, percentile, send
from tests.adapter.peers import HOST, Ehr, Radobs, free_port, until

BUSY_RATE = 50  # messages a second: slow enough that the stages do not give way, as they do to a burst
LONGEST = 7200  # seconds for a queue to empty


def acks(bench: Bench) -> Iterator[Row]:
    for size in bench.sizes:
        capped, probes = min(size, bench.peer_cap), min(size // 4, 1000)
        theirs, messages = _bridged(bench, capped), messages_in(bench.hl7(size + probes))
        with Radobs(bench.new_folder()) as service:
            ours = send(service.start().mllp_port, messages[:size])
            busy = send(service.mllp_port, messages[size:], 1 / BUSY_RATE)
            drained = service.settled()
        yield Row(
            what="Durable ACKs on one connection",
            size=f"{size:,}",
            ours=f"{ours.rate:,.0f} a second, {ours.delays}: {ours.rate / theirs.rate:.2f}x",
            peer=f"{theirs.rate:,.0f} a second, {theirs.delays}" + f" (capped at {capped:,})" * (capped < size),
            goal="2x" if size > 1 else "",
            met=ours.rate >= 2 * theirs.rate if size > 1 else None,
        )
        if probes:
            yield Row(
                what=f"ACKs at {BUSY_RATE} a second, while the model works through those",
                size=f"{probes:,}",
                ours=busy.delays + " (the model finished first)" * drained,
                goal="p99 under 10 ms",
                met=None if drained else percentile(busy.waits, 99) < 10,
            )


@cache
def _bridged(bench: Bench, size: int) -> Sent:
    messages, port, folder = messages_in(bench.hl7(size)), free_port(), bench.new_folder()
    command = [bench.bridge, "serve", "--host", HOST, "--port", str(port), "--out", "bundles"]
    with (folder / "log").open("wb") as log, subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as bridge:
        try:
            until(lambda: _listens(port))
            return send(port, messages)
        finally:
            bridge.terminate()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def latency(bench: Bench) -> Iterator[Row]:
    """From the sending of a message to the server's `lastUpdated` on the last of its Observations."""
    messages = messages_in(bench.hl7(bench.paced))
    mrns = patients_of(messages)
    with delivering(bench.new_folder(), mrns) as (service, ehr):
        left = dict(zip(mrns, send(service.mllp_port, messages, 0.1).times, strict=True))
        until(service.settled, LONGEST)
        arrivals = sorted(
            (datetime.fromisoformat(each["meta"]["lastUpdated"]).timestamp(), accession_of(each))
            for each in ehr.search("Observation", _count=1000)
        )
    waits = [*{accession: 1000 * (arrived - left[accession]) for arrived, accession in arrivals}.values()]
    yield Row(
        what="MLLP to Observation in the FHIR server, at 10 a second",
        size=f"{bench.paced:,}",
        ours=f"median {percentile(waits, 50):.0f} ms, p95 {percentile(waits, 95):.0f} ms ({len(waits)} had findings)",
        goal="p95 under 250 ms",
        met=percentile(waits, 95) < 250,
    )


def patients_of(messages: list[bytes]) -> dict[str, str]:
    """The MRN of each accession."""
    return {message["OBR.3"]: message["PID.3"] for message in map(hl7.parse, messages)}


def accession_of(observation: dict) -> str:
    return observation["basedOn"][0]["identifier"]["value"]


@contextmanager
def delivering(folder: Path, mrns: dict[str, str]) -> Iterator[tuple[Radobs, Ehr]]:
    with Ehr(folder / "ehr") as ehr, Radobs(folder / "radobs", "--fhir-url", ehr.url) as service:
        ehr.start()
        for mrn in set(mrns.values()):
            ehr.put_patient(mrn)
        yield service.start(), ehr


def memory(bench: Bench) -> Iterator[Row]:
    """Taken after each tenth of the messages. It is flat if the second half adds under 5%."""
    messages, used = messages_in(bench.hl7(bench.soak)), []
    with Radobs(bench.new_folder()) as service:
        process = psutil.Process(service.start()._process.pid)
        before = sum(process.cpu_times()[:2])
        for tenth in range(10):
            send(service.mllp_port, messages[bench.soak * tenth // 10 : bench.soak * (tenth + 1) // 10])
            until(lambda: time.sleep(1) or service.settled(), LONGEST)  # asking costs the service CPU time
            used.append(process.memory_info().rss / 1e6)
        spent = 1000 * (sum(process.cpu_times()[:2]) - before) / bench.soak
    yield Row(
        what="Service memory after a tenth, half and all, with no destination",
        size=f"{bench.soak:,}",
        ours=f"{used[0]:.0f}, {used[4]:.0f} and {used[-1]:.0f} MB; {spent:.1f} ms of CPU a report",
        goal="under 600 MB, and flat",
        met=max(used) < 600 and used[-1] < 1.05 * used[4],
    )
