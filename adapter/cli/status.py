"""`radobs status`"""

from typing import Annotated

import typer

from adapter.cli.options import Config, DataDir, existing_store


def status(
    config: Config = None,
    data_dir: DataDir = None,
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="How many items to list.")] = 50,
    skipped: Annotated[bool, typer.Option("--skipped", help="List the skipped messages instead.")] = False,
) -> None:
    """Show the service's queues, and what is parked or waiting and why."""
    from msgspec.structs import asdict

    from adapter.cli.terminal import print_table
    from adapter.store import overview

    with existing_store(config, data_dir) as database, database.read() as tx:
        counts, problems = overview.counts(tx), overview.problems(tx, limit, skipped=skipped)
    typer.echo(", ".join(f"{name}: {count:,}" for name, count in asdict(counts).items()))
    rows = [
        (f"{p.since.astimezone():%Y-%m-%d %H:%M}", p.state, f"{p.kind} {p.id}", p.where, p.accession, p.reason)
        for p in problems
    ]
    if rows:
        print_table(("Since", "State", "What", "Where", "Accession", "Reason"), rows)
