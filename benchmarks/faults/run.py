"""The two runs. The seed fixes the messages, the faults and where each begins; the machine's timing does the rest."""

import random
import threading
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec import Struct

from benchmarks.faults.proxy import SPOILERS, Answer, Forward
from benchmarks.faults.record import Record, record
from benchmarks.faults.site import Site, site
from benchmarks.faults.traffic import Message
from tests.adapter.peers import until

WAVE = 10  # messages between looks at the backlog
KILLS = ("SIGKILL", "SIGKILL during a write")
_CALM_END = 0.9  # no fault begins after this share of the messages, so that each has writes to meet


class Outcome(Struct, frozen=True, kw_only=True):
    held: Record
    faults: Counter[str]
    repeats: int
    counts: dict[str, int]
    log_lines: int
    leaks: list[str]
    seconds: float


def schedule(total: int, seed: int, *, kills: int, each: int, postgres: bool) -> dict[int, str]:
    """The fault that begins at each of some messages."""
    chance = random.Random(seed)
    others = [*SPOILERS, "token expired", "FHIR server killed", *["PostgreSQL killed"] * postgres]
    faults = [KILLS[number % 2] for number in range(kills)] + others * each
    chance.shuffle(faults)
    gap = int(total * _CALM_END) // len(faults)
    return {number * gap + chance.randrange(gap // 2, gap): fault for number, fault in enumerate(faults)}


def run(folder: Path, messages: Sequence[Message], faults: dict[int, str], *, postgres: bool = False) -> Outcome:
    with site(folder, postgres=postgres) as place:
        started, begun = time.monotonic(), []
        with ThreadPoolExecutor(1) as saboteur:  # the sender goes on meanwhile
            for number, message in enumerate(messages):
                if number in faults:
                    begun.append(saboteur.submit(_inflict, place, faults[number]))
                place.send(message)
                if faults and not number % WAVE:  # or most versions would be superseded before they were sent
                    until(lambda: place.backlog() < WAVE, 180)
        for each in begun:
            each.result()
        place.settle()
        return Outcome(
            seconds=time.monotonic() - started,
            held=record(place.ehr),
            faults=place.proxy.met,
            repeats=place.repeats,
            counts=place.service.get("/api/status"),
            log_lines=len(place.service.log.read_text().splitlines()),
            leaks=place.leaks(),
        )


def _inflict(place: Site, fault: str) -> None:
    if fault in SPOILERS:
        place.proxy.armed.append((fault, SPOILERS[fault]))
    elif fault == "token expired":
        place.proxy.token = "another"
    elif fault == "SIGKILL during a write":
        _kill_during_a_write(place, fault)
    else:
        victim = {"SIGKILL": place.service, "FHIR server killed": place.ehr, "PostgreSQL killed": place.postgres}[fault]
        victim.stop(kill=True)
        place.proxy.met[fault] += 1
        time.sleep(0 if victim is place.service else 0.5)
        victim.start()


def _kill_during_a_write(place: Site, name: str) -> None:
    """The write lands, and the service never hears of it."""
    killed = threading.Event()

    def spoil(forward: Forward) -> Answer:
        place.service.stop(kill=True)
        killed.set()
        return forward()

    place.proxy.armed.append((name, spoil))
    assert killed.wait(180), "no write came"
    place.service.start()
