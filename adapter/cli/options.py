"""What several commands share."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from adapter.errors import SetupError, StoreError

if TYPE_CHECKING:
    from adapter.store.database import Database

Config = Annotated[Path | None, typer.Option(envvar="RADOBS_CONFIG", help="A TOML file of settings.")]
DataDir = Annotated[Path | None, typer.Option(help="Where the store is kept.  [default: radobs-data]")]
Model = Annotated[Path | None, typer.Option(help="The folder of a site's own model.")]
Threads = Annotated[int | None, typer.Option(help="How many cores the model may use.")]


@contextmanager
def stopping_on_setup_errors() -> Iterator[None]:
    try:
        yield
    except (SetupError, StoreError) as error:
        typer.echo(f"radobs: {error}", err=True)
        raise typer.Exit(2) from None


@contextmanager
def existing_store(config: Path | None, data_dir: Path | None) -> Iterator["Database"]:
    from adapter import settings
    from adapter.store.database import Database, store_exists

    with stopping_on_setup_errors():
        chosen = settings.load(config, data_dir=data_dir)
        if not store_exists(chosen.data_dir, chosen.database_url):
            raise SetupError(f"there is no store in {chosen.data_dir}: name the service's with --data-dir")
        with closing(Database(chosen.data_dir, chosen.database_url)) as database:
            yield database
