"""Run as `python -m benchmarks.faults`. It exits with 1 if the faults changed anything, or a log line says too much."""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from benchmarks.faults.record import differences, live
from benchmarks.faults.run import Outcome, run, schedule
from benchmarks.faults.traffic import traffic


def show(name: str, outcome: Outcome) -> None:
    written = sum(address.startswith("Observation/") for address in outcome.held)
    standing = len(live(outcome.held, "Observation"))
    print(f"{name}: {outcome.seconds:.0f} s, {standing:,} Observations and {written - standing:,} withdrawn")
    print(f"  {outcome.counts}\n  {outcome.repeats} messages sent again, {outcome.log_lines} log lines", flush=True)


def main(messages: int = 5000, kills: int = 20, each: int = 5, seed: int = 1, postgres: bool = True) -> None:
    """`--each` is how often every fault other than a kill of the service comes."""
    sent, faults = traffic(messages, seed), schedule(messages, seed, kills=kills, each=each, postgres=postgres)
    print(f"{dict(Counter(each.event for each in sent))}; {sum(each.by_hook for each in sent)} by the hook")
    with TemporaryDirectory() as folder:
        show("undisturbed", calm := run(Path(folder, "calm"), sent, {}))
        show("with faults", rough := run(Path(folder, "rough"), sent, faults, postgres=postgres))
    print(f"  {dict(rough.faults)}")
    wrong = differences(rough.held, calm.held, sent) + [f"in the log: {line}" for line in calm.leaks + rough.leaks]
    if rough.counts != calm.counts:
        wrong.append("the counts differ")
    print(*(each[:120] for each in wrong[:20]), f"{len(wrong)} differences and leaks", sep="\n")
    raise typer.Exit(bool(wrong))


if __name__ == "__main__":
    typer.run(main)
