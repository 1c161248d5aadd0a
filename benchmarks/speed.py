"""Time `radobs analyze --format fhir` beside another stack's converter, each on one core, on the same messages."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryFile

RADOBS = Path(sys.executable).with_name("radobs")


def timed(command: list[object]) -> tuple[float, int]:
    """Seconds, start-up included, and lines printed."""
    with TemporaryFile() as output:
        started = time.perf_counter()
        subprocess.run([str(word) for word in command], stdout=output, check=False)
        seconds = time.perf_counter() - started
        output.seek(0)
        return seconds, sum(1 for _ in output)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("messages", type=Path, help="a file of ORU messages")
    parser.add_argument("peer_python", type=Path, help="the interpreter that has the other stack")
    parser.add_argument("peer_script", type=Path, help="run as: PEER_SCRIPT convert MESSAGES")
    parser.add_argument("--runs", type=int, default=1, help="the best of this many counts")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    commands = {
        "radobs": [RADOBS, "analyze", "--format", "fhir", "--threads", 1, arguments.messages],
        "peer": [arguments.peer_python, arguments.peer_script, "convert", arguments.messages],
    }
    runs = [{name: timed(command) for name, command in commands.items()} for _ in range(arguments.runs)]
    best = {name: min(run[name] for run in runs) for name in commands}
    for name, (seconds, reports) in best.items():
        print(f"{name}: {reports:,} reports in {seconds:.1f} s, {reports / seconds:.1f} a second, start-up included")
    if best["radobs"][1] != best["peer"][1]:
        print("The two did not convert the same number of reports.")
        return 1
    print(f"radobs is {best['peer'][0] / best['radobs'][0]:.2f} times as fast")
    return 0


if __name__ == "__main__":
    sys.exit(main())
