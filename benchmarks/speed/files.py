"""`radobs analyze` beside the peer stack, each a whole process on one core."""

from collections.abc import Iterator
from functools import cache

from benchmarks.speed.bench import Bench, Row, timed
from tests.adapter.peers import RADOBS

FORMATS = {"convert": "fhir", "analyze": "jsonl"}
TRIES = 3  # of a short run; the best counts


def convert(bench: Bench) -> Iterator[Row]:
    for size in bench.sizes:
        yield _compared(bench, "ORU file to FHIR bundles", "convert", size, 5 if size > 1 else None)


def analyze(bench: Bench) -> Iterator[Row]:
    for size in bench.sizes:
        yield _compared(bench, "Text to coded findings", "analyze", size, 2 if size > 1 else None)


def start(bench: Bench) -> Iterator[Row]:
    yield _compared(bench, "`radobs analyze`, whole process", "analyze", 1, 1)
    seconds = min(timed(RADOBS, "--help", folder=bench.folder) for _ in range(TRIES))
    yield Row(what="`radobs --help`", size="", ours=f"{seconds:.2f} s", goal="under 0.3 s", met=seconds < 0.3)


def _compared(bench: Bench, what: str, job: str, size: int, goal: int | None) -> Row:
    ours, (theirs, note) = _seconds(bench, job, size, peer=False), _peer_seconds(bench, job, size)
    return Row(
        what=f"{what}, one core",
        size=f"{size:,}",
        ours=f"{_spelled(ours, size)}: {theirs / ours:.2f}x",
        peer=_spelled(theirs, size) + note,
        goal=f"{goal}x" if goal else "",
        met=theirs / ours >= goal if goal else None,
    )


def _spelled(seconds: float, size: int) -> str:
    return f"{seconds:.2f} s" if size == 1 else f"{seconds:.1f} s, {size / seconds:.1f} a second"


def _peer_seconds(bench: Bench, job: str, size: int) -> tuple[float, str]:
    """Past its cap, the peer is charged for its start-up once, as radobs is."""
    if size <= bench.peer_cap:
        return _seconds(bench, job, size, peer=True), ""
    one, capped = (_seconds(bench, job, each, peer=True) for each in (1, bench.peer_cap))
    return one + (capped - one) * (size - 1) / (bench.peer_cap - 1), f" (extrapolated from {bench.peer_cap:,})"


@cache
def _seconds(bench: Bench, job: str, size: int, *, peer: bool) -> float:
    path = bench.hl7(size) if job == "convert" else bench.jsonl(bench.texts(size))
    ours = RADOBS, "analyze", "--format", FORMATS[job], "--threads", 1
    command = (bench.peer_python, bench.peer_script, job) if peer else ours
    tries = range(TRIES if size == 1 else 1)
    return min(timed(*command, path, folder=bench.folder, lines=size, one_core=True) for _ in tries)
