"""`radobs store`"""

from typing import Annotated

import typer

from adapter.cli.options import Config, DataDir, stopping_on_setup_errors
from adapter.errors import SetupError

app = typer.Typer(help="Move the store to PostgreSQL.", no_args_is_help=True)


@app.command()
def copy(
    url: Annotated[str | None, typer.Argument(help="An empty PostgreSQL database.  [default: `database_url`]")] = None,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Copy everything in the SQLite store to PostgreSQL. Stop the service first."""
    from adapter import settings
    from adapter.data_dir import copy_store

    with stopping_on_setup_errors():
        chosen = settings.load(config, data_dir=data_dir, database_url=url)
        if not chosen.database_url:
            raise SetupError("give the PostgreSQL database's URL, or set `database_url`")
        rows = copy_store(chosen.data_dir, chosen.database_url)
    typer.echo(f"Copied {rows:,} rows. Start the service with `database_url` set to that database.")
