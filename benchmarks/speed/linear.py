"""The rows with no peer. Each is timed at two sizes, less its time for one report, to see that its cost is linear."""

import random
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cache
from pathlib import Path

from adapter.store.database import Database
from benchmarks import console as pages
from benchmarks import research
from benchmarks.speed.bench import Bench, Row, distinct, timed
from benchmarks.speed.live import LONGEST
from nlp.training import markup
from tests.adapter.peers import RADOBS, Radobs, until
from tests.adapter.samples import diagnostic_report

CHINESE = Path(__file__).parents[2] / "nlp/corpus/zh"
GROWTH = 1.5  # the most that the cost of a report may grow by, from the small size to the large
GENERATED = 10  # times as many reports, where no model has to read them
RULES = "action,key,system,code,display\ncode,atelectasis,urn:oid:2.999.7,ATL,Atelectasis\n"


def hook(bench: Bench) -> Iterator[Row]:
    yield _linear("FHIR hook to stored findings", bench.linear, lambda size: _hooked(bench, size)[0])


@cache
def _hooked(bench: Bench, size: int) -> tuple[float, Path]:
    """The seconds, and the folder of the service."""
    bodies = [diagnostic_report(text, f"P{n}", id=f"R{n}") for n, text in enumerate(bench.texts(size))]
    with Radobs(bench.new_folder()) as service:
        service.start()
        started = time.perf_counter()
        for body in bodies:
            service.http.post("/fhir/DiagnosticReport", json=body).raise_for_status()
        until(service.settled, LONGEST)
        seconds = time.perf_counter() - started
        assert len(service.get("/api/problems", skipped=True, limit=10_000)) <= size // 10, "they were not read"
    return seconds, service.folder


def archive(bench: Bench) -> Iterator[Row]:
    def seconds(size: int) -> float:
        return timed(RADOBS, "archive", "run", bench.hl7(size), "--workers", 1, folder=bench.new_folder())

    yield _linear("Archive job, one worker", bench.linear, seconds)


def remap(bench: Bench) -> Iterator[Row]:
    def seconds(size: int) -> float:
        folder = _hooked(bench, size)[1]
        (folder / "rules.csv").write_text(RULES)
        timed(RADOBS, "mappings", "import", "rules.csv", folder=folder)
        return timed(RADOBS, "mappings", "remap", "--apply", folder=folder)

    yield _linear("Remap, applied", bench.linear, seconds)


def export(bench: Bench) -> Iterator[Row]:
    def seconds(size: int) -> float:
        folder = _filled(bench, research.fill, size)
        return timed(RADOBS, "export", "--data-dir", folder, "--output", "long.csv", folder=folder)

    yield _linear("Export of generated results to CSV", [GENERATED * each for each in bench.linear], seconds)


def chinese(bench: Bench) -> Iterator[Row]:
    texts = [passage.text for passage in markup.read(sorted(CHINESE.glob("*.txt")))]
    random.Random(0).shuffle(texts)  # the files differ in the length of their passages

    def seconds(size: int) -> float:
        command = RADOBS, "analyze", "--format", "jsonl", "--threads", 1, bench.jsonl(distinct(texts, size))
        return timed(*command, folder=bench.folder, lines=size, one_core=True)

    yield _linear("Chinese text to findings, one core", bench.linear, seconds)


def console(bench: Bench) -> Iterator[Row]:
    """A search has no start-up to take off."""
    small, large = sizes = [max(GENERATED * each, 1000) for each in bench.linear]
    times = [[*map(statistics.median, pages.measure(_filled(bench, pages.fill, size)).values())] for size in sizes]
    yield Row(
        what="Console searches and pages, of generated traffic",
        size=f"{small:,} and {large:,}",
        ours=" and ".join(f"median {statistics.median(each):.0f} ms, slowest {max(each):.0f} ms" for each in times),
        goal="linear",
        met=all(slow / large <= GROWTH * quick / small for quick, slow in zip(*times, strict=True)),
    )


def _filled(bench: Bench, fill: Callable[[Database, int], object], size: int) -> Path:
    with closing(Database(folder := bench.new_folder())) as database:
        fill(database, size)
    return folder


def _linear(what: str, sizes: list[int], seconds: Callable[[int], float]) -> Row:
    one, *totals = map(seconds, (1, *sizes))
    small, large = (1000 * (total - one) / (size - 1) for size, total in zip(sizes, totals, strict=True))
    return Row(
        what=what,
        size=" and ".join(f"{size:,}" for size in sizes),
        ours=f"{small:.2f} and {large:.2f} ms a report, after {one:.1f} s for the first",
        goal="linear",
        met=large <= GROWTH * small if small > 0 else None,
    )
