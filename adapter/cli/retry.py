"""`radobs retry`"""

from typing import Annotated

import typer

from adapter.cli.options import Config, DataDir, existing_store


def retry(
    config: Config = None,
    data_dir: DataDir = None,
    skipped: Annotated[bool, typer.Option("--skipped", help="Read the skipped messages again too.")] = False,
) -> None:
    """Have the service try again everything that is parked or waiting."""
    from adapter import monitoring
    from adapter.access import audit

    with existing_store(config, data_dir) as database:
        queued = monitoring.retry(database, audit.operator(), skipped=skipped)
    typer.echo(f"queued: {queued:,}")
