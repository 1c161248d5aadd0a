"""`radobs analyze`"""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from adapter.cli.mappings_shared import Draft, drafted, stopping_on_problems, version
from adapter.cli.options import Config, DataDir, Model, Threads
from adapter.errors import SetupError


def analyze(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            help="Text, CSV, xlsx, JSON Lines, HL7 or FHIR files, or folders. None, or -, is standard input."
        ),
    ] = None,
    output: Annotated[str, typer.Option("--format", "-f", help="table, jsonl, fhir, long, wide or html.")] = "table",
    encoding: Annotated[str | None, typer.Option(help="The character set.  [default: MSH-18, or UTF-8]")] = None,
    timezone: Annotated[str | None, typer.Option(help="The IANA zone of times that have no offset.")] = None,
    column: Annotated[list[str] | None, typer.Option(help="ROLE=NAME, such as text=RPT_BODY. Repeatable.")] = None,
    date_order: Annotated[Literal["dmy", "mdy"] | None, typer.Option(help="How to read 01/02/2024.")] = None,
    patient_system: Annotated[str | None, typer.Option(help="The system of patient ids that name none.")] = None,
    accession_system: Annotated[str | None, typer.Option(help="The system of accession numbers.")] = None,
    model: Model = None,
    threads: Threads = None,
    config: Config = None,
    data_dir: DataDir = None,
    draft: Draft = None,
) -> None:
    """Print the findings of reports. Nothing is stored or sent.

    The site's mappings are used if the data directory has a store.
    Exits with 1 if an item could not be read; the others are still printed. In jsonl, a report in another
    language is answered with its `language` and an `error`, and is no failure.
    """
    from adapter import settings
    from adapter.cli.formats import FORMATS, OPENINGS
    from adapter.cli.listing import print_findings
    from adapter.inbound import columns
    from mappings import coder

    with stopping_on_problems(2):
        if output not in FORMATS:
            raise SetupError(f"there is no format {output!r}: choose from {', '.join(FORMATS)}")
        if not paths and sys.stdin.isatty():
            raise SetupError("name a file, or pipe a report in")
        layout = columns.Layout(columns=tuple(columns.named(column or ()).items()), date_order=date_order)
        systems = {"patient_system": patient_system, "accession_system": accession_system}
        feed: dict[str, object] = {"encoding": encoding, "timezone": timezone, **systems}
        chosen = settings.load(config, feed=feed, model=model, threads=threads)
        has_site = data_dir or draft or chosen.data_dir.is_dir()  # the store's libraries are slow to import
        codes = drafted(version(config, data_dir), draft).coder if has_site else coder.load()
        typer.echo(OPENINGS.get(output, ""), nl=False)
        if not print_findings(paths or [Path("-")], FORMATS[output], chosen, layout, codes):
            raise typer.Exit(1)
