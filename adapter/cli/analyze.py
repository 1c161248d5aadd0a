"""`radobs analyze`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from adapter.cli.mappings_shared import Draft, drafted, stopping_on_problems, version
from adapter.cli.options import Config, DataDir, Model, Threads
from adapter.errors import SetupError


def analyze(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="Text, JSON Lines, HL7 or FHIR files, or folders of them. None, or -, is standard input."),
    ] = None,
    output: Annotated[str, typer.Option("--format", "-f", help="table, jsonl, fhir, long, wide or html.")] = "table",
    encoding: Annotated[str | None, typer.Option(help="The character set.  [default: MSH-18, or UTF-8]")] = None,
    timezone: Annotated[str | None, typer.Option(help="The IANA zone of HL7 times that have no offset.")] = None,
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
    from mappings import coder

    with stopping_on_problems(2):
        if output not in FORMATS:
            raise SetupError(f"there is no format {output!r}: choose from {', '.join(FORMATS)}")
        if not paths and sys.stdin.isatty():
            raise SetupError("name a file, or pipe a report in")
        chosen = settings.load(config, feed={"encoding": encoding, "timezone": timezone}, model=model, threads=threads)
        has_site = data_dir or draft or chosen.data_dir.is_dir()  # the store's libraries are slow to import
        codes = drafted(version(config, data_dir), draft).coder if has_site else coder.load()
        typer.echo(OPENINGS.get(output, ""), nl=False)
        if not print_findings(paths or [Path("-")], FORMATS[output], chosen, codes):
            raise typer.Exit(1)
