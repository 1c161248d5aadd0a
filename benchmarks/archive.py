"""The cost of an archive job for each report, and its peak memory at two sizes.

Usage: python benchmarks/archive.py REPORTS.jsonl [--sizes 10000 100000] [--workers N] [--device D] [--database-url URL]

The file's reports are repeated under new ids until there are enough, and the model reads every one.
"""

import argparse
import json
import pickle
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path
from unittest.mock import patch

import onnxruntime

from adapter import settings as configuration
from adapter.archive import control, sources
from adapter.archive.batch import Task
from adapter.archive.job import Request, Versions
from adapter.archive.runner import Runner
from adapter.archive.sources import Selection
from adapter.archive.worker import Order, Worker
from adapter.pipeline import load_analyzer
from adapter.store.database import Database
from mappings import coder

SAMPLE = 512  # reports, for the costs inside a worker


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("reports", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--workers", type=int, default=2, help="at least 2, so that the coordinator only coordinates")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--database-url", help="an empty PostgreSQL database")
    parser.add_argument("--only", type=int, help=argparse.SUPPRESS)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if given.only:
            print(job(given, Path(folder)))
            return
        print(worker(given, Path(folder)), flush=True)
    for size in given.sizes:  # each in a process of its own, which has a peak of its own
        subprocess.run([sys.executable, *sys.argv, "--only", str(size)], check=True)


def repeated(reports: Path, size: int, folder: Path) -> Selection:
    with reports.open() as given, (folder / "reports.jsonl").open("w") as made:
        for number, line in enumerate(islice(cycle(filter(str.strip, given)), size)):
            print(json.dumps(json.loads(line) | {"id": f"R{number:09}"}), file=made)
    return Selection(source=str(folder / "reports.jsonl"))


def job(given: argparse.Namespace, folder: Path) -> str:
    """The coordinator's cost is taken from its first write on, which leaves out loading the model."""
    settings = configuration.load(data_dir=folder, database_url=given.database_url)
    request = Request(selection=repeated(given.reports, given.only, folder), workers=given.workers, device=given.device)
    marks: dict[int, tuple[float, float]] = {}

    def watch(job) -> bool:
        if job.progress.read:
            marks.setdefault(job.progress.read, (time.process_time(), time.monotonic()))
        return True

    started = time.monotonic()
    with closing(Database(folder, settings.database_url)) as database, control.own_turn(database):
        done = Runner(database, settings, control.queue(database, settings, request, in_service=False), watch).run()
    assert done.state == "done" and len(marks) > 1, done.reason or "too few reports"
    (first, (cpu, wall)), (last, (cpu_end, wall_end)) = min(marks.items()), max(marks.items())
    own, workers = (
        resource.getrusage(who).ru_maxrss / 1024 for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    return (
        f"{last:,} reports, {done.progress.analysed:,} analysed: {last / (time.monotonic() - started):,.0f} a second, "
        f"{(last - first) / (wall_end - wall):,.0f} once started; "
        f"coordinator {1000 * (cpu_end - cpu) / (last - first):.3f} "
        f"ms of CPU a report; peak memory {own:.0f} MB in the coordinator, {workers:.0f} MB in the largest worker"
    )


def worker(given: argparse.Namespace, folder: Path) -> str:
    settings, selection = configuration.load(data_dir=folder), repeated(given.reports, SAMPLE, folder)
    analyzer, spent = load_analyzer(settings.model, 1), {"encoder": 0.0, "analyser": 0.0}
    versions = Versions(model=analyzer.version, mappings=coder.load().version, overlay=0)
    order = Order(job_id=1, selection=selection, versions=versions, settings=settings, device="cpu")
    tasks = [Task(number=n, work=chunk) for n, chunk in enumerate(sources.chunks(selection, settings))]
    session = onnxruntime.InferenceSession
    with (
        closing(Database(folder)) as database,
        patch.object(session, "run", timed(session.run, spent, "encoder")),
        patch.object(analyzer, "analyze", timed(analyzer.analyze, spent, "analyser")),
    ):
        one, started = Worker(order, database, analyzer), time.process_time()
        for task in tasks:
            pickle.dumps(one.perform(task))
        whole = time.process_time() - started
    encoder, analyser, whole = (1000 * each / SAMPLE for each in (spent["encoder"], spent["analyser"], whole))
    return (
        f"A worker, in ms of CPU a report: encoder {encoder:.2f}; outside it {whole - encoder:.2f}, of which "
        f"{analyser - encoder:.2f} is tokenising and decoding, and {whole - analyser:.2f} reading, coding and rows"
    )


def timed(function, spent: dict[str, float], name: str):
    def call(*arguments, **options):
        started = time.process_time()
        try:
            return function(*arguments, **options)
        finally:
            spent[name] += time.process_time() - started

    return call


if __name__ == "__main__":
    main()
