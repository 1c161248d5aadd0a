"""`radobs network`"""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from adapter.cli.options import Config, DataDir, Model, Threads, stopping_on_setup_errors
from adapter.cli.research_options import reading, with_filters
from adapter.errors import SetupError

if TYPE_CHECKING:
    from adapter.inbound.columns import Layout
    from adapter.network.graph import Tally
    from adapter.research.cohort import Filters
    from adapter.settings import Settings

app = typer.Typer()


@app.command()
@with_filters
def network(
    filters: "Filters",
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Files or folders, as for analyze; - is stdin. None is the store.")
    ] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="A .html or .graphml file.")] = Path("network.html"),
    threshold: Annotated[int, typer.Option(min=1, help="Leave out the paths that fewer reports have.")] = 1,
    encoding: Annotated[str | None, typer.Option(help="The files' character set, such as gb18030.")] = None,
    column: Annotated[list[str] | None, typer.Option(help="ROLE=NAME, as for analyze. Repeatable.")] = None,
    date_order: Annotated[Literal["dmy", "mdy"] | None, typer.Option(help="As for analyze.")] = None,
    model: Model = None,
    threads: Threads = None,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Draw what Chinese reports say of each structure, and how often.

    The page works offline, and opens on the most frequent paths. The filters choose among the store's reports.
    Exits with 1 if an item could not be read; the others are still drawn.
    """
    from adapter import settings
    from adapter.inbound import columns
    from adapter.network.files import WRITERS
    from adapter.research.cohort import Filters

    with stopping_on_setup_errors():
        if not (write := WRITERS.get(output.suffix.lower())):
            raise SetupError(f"cannot tell the format of {output}: end its name with {' or '.join(WRITERS)}")
        if paths and filters != Filters():
            raise SetupError("filters choose among the reports in the store: give files or filters, not both")
        if paths:
            chosen = settings.load(config, feed={"encoding": encoding}, model=model, threads=threads)
            layout = columns.Layout(columns=tuple(columns.named(column or ()).items()), date_order=date_order)
            tally, sound = _of_files(paths, chosen, layout)
        else:
            tally, sound = _of_store(filters, config, data_dir), True
        _save(write(tally, threshold), output)
    typer.echo(f"Chinese reports: {tally.reports:,}\nwritten: {output}")
    raise typer.Exit(0 if sound else 1)


def _of_files(paths: list[Path], settings: "Settings", layout: "Layout") -> tuple["Tally", bool]:
    from adapter.cli.listing import print_findings
    from adapter.network.graph import Tally
    from mappings import coder

    tally = Tally()
    sound = print_findings(paths, lambda result, _: tally.add(result.analysis.triplets), settings, layout, coder.load())
    return tally, sound


def _of_store(filters: "Filters", config: Path | None, data_dir: Path | None) -> "Tally":
    from adapter.network.graph import Tally
    from adapter.research.cohort import cohort_of
    from adapter.store import cohorts

    with reading(config, data_dir) as (tx, vocabulary):
        return Tally(cohorts.triplets(tx, cohort_of(filters, vocabulary)))


def _save(content: bytes, path: Path) -> None:
    """A new file is for its owner's eyes only, as it quotes the reports."""
    try:
        with open(path, "wb", opener=partial(os.open, mode=0o600)) as file:
            file.write(content)
    except OSError as error:
        raise SetupError(f"cannot write {path}: {error.strerror}") from error
