"""Measure radobs beside its peers, and print a Markdown table. Each figure comes from a new process."""

import argparse
import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed import files, linear, live
from benchmarks.speed.bench import Bench

ROWS = {
    "convert": files.convert,
    "analyze": files.analyze,
    "acks": live.acks,
    "latency": live.latency,
    "start": files.start,
    "memory": live.memory,
    "hook": linear.hook,
    "archive": linear.archive,
    "remap": linear.remap,
    "export": linear.export,
    "chinese": linear.chinese,
    "console": linear.console,
}
VERDICTS = {True: "yes", False: "**no**", None: ""}


def arguments() -> dict:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    add = parser.add_argument
    add("reports", type=Path, help="JSON Lines, each with a `text`")
    add("maker", type=Path, help="a script that prints them as ORU messages, run as: MAKER COUNT REPORTS")
    add("peer_python", type=Path, help="the interpreter that has the other stack")
    add("peer_script", type=Path, help="run as: PEER_SCRIPT convert MESSAGES, and PEER_SCRIPT analyze REPORTS")
    add("bridge", type=Path, help="the hl7v2-fhir-bridge command")
    add("--only", choices=ROWS, nargs="+", action="extend", metavar="ROW", help=", ".join(ROWS))
    add("--sizes", type=int, nargs="+", default=[1, 2000, 20_000], help="for convert, analyze and acks: %(default)s")
    add("--peer-cap", type=int, default=sys.maxsize, help="the most reports that a peer is given")
    add("--paced", type=int, default=600, help="the messages of the latency row: %(default)s")
    add("--soak", type=int, default=50_000, help="the messages of the memory row: %(default)s")
    add("--linear", type=int, nargs=2, default=[400, 4000], help="for hook and the rows after it: %(default)s")
    given = parser.parse_args()
    if min(given.sizes) < 1 or min(given.peer_cap, *given.linear) < 2 or min(given.paced, given.soak) < 10:
        parser.error("--sizes start at 1, --peer-cap and --linear at 2, --paced and --soak at 10")
    if missing := [str(each) for each in vars(given).values() if isinstance(each, Path) and not each.is_file()]:
        parser.error(f"there is no file {missing[0]}")
    return {name: each.absolute() if isinstance(each, Path) else each for name, each in vars(given).items()}


def main() -> None:
    given = arguments()
    names = given.pop("only") or ROWS
    print(f"{len(os.sched_getaffinity(0))} cores, with a load of {os.getloadavg()[0]:.1f} at the start\n")
    print("| what | reports | radobs | peer | goal | met |\n|---|---|---|---|---|---|")
    with TemporaryDirectory() as folder:
        bench = Bench(folder=Path(folder), **given)
        for name in names:
            started = time.monotonic()
            for row in ROWS[name](bench):
                cells = row.what, row.size, row.ours, row.peer, row.goal, VERDICTS[row.met]
                print(f"| {' | '.join(cells)} |", flush=True)
            print(f"{name} took {time.monotonic() - started:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    main()
