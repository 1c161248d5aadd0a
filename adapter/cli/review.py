"""`radobs review`"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from adapter.cli.options import Config, DataDir, existing_store
from adapter.errors import SetupError

if TYPE_CHECKING:
    from adapter.review.deciding import Act
    from adapter.store.database import Database

app = typer.Typer(help="Confirm, correct or reject findings, and export the reviews.", no_args_is_help=True)

Finding = Annotated[str, typer.Argument(help="ID@VERSION, as `radobs review show` prints it.")]


@app.command()
def queue(
    limit: Annotated[int, typer.Option(min=1, max=10_000)] = 50, config: Config = None, data_dir: DataDir = None
) -> None:
    """List the findings that wait for a person: the critical ones first, then the oldest."""
    from adapter.access import audit
    from adapter.cli.terminal import print_line, print_table
    from adapter.store import reviews

    with _store(config, data_dir) as database:
        audit.record(database, audit.operator(), audit.Action.SEARCH, "review queue")
        with database.read() as tx:
            found, (critical, others) = reviews.queued(tx, limit), reviews.counts(tx)
    rows = [
        (q.report_id, q.accession, q.phrase, "yes" if q.critical else "", q.reason, f"{q.since.astimezone():%F %R}")
        for q in found
    ]
    if rows:
        print_table(("Report", "Accession", "Finding", "Critical", "Why", "Since"), rows)
    print_line(f"waiting: {critical:,} critical, {others:,} others")


@app.command()
def show(report: str, config: Config = None, data_dir: DataDir = None) -> None:
    """Print a report, and its findings with the names that the other commands take."""
    from adapter import settings
    from adapter.access import audit
    from adapter.cli.terminal import print_line, print_table
    from adapter.review import sheet

    with _store(config, data_dir) as database:
        found = sheet.read(database, settings.load(config, data_dir=data_dir), audit.operator(), report)
    print_line("  ".join(filter(None, (found.patient, found.accession, found.procedure, found.status))), "bold")
    for line in (*found.analysis.text.splitlines(), f"read-only: {found.closed}" if found.closed else ""):
        print_line(line)
    rows = [
        (
            f"{each.id[:8]}@{each.version}",
            each.name,
            each.change,
            each.significance,
            each.side,
            each.site_name,
            " x ".join(f"{size:g}" for size in each.size_mm),
            each.withheld or each.status,
            f"{each.review.verdict} by {each.review.by}" if each.review else each.waiting,
        )
        for each in found.analysis.findings
    ]
    print_table(("ID@VERSION", "Finding", "Change", "Significance", "Side", "Site", "mm", "Written", "Review"), rows)


@app.command()
def confirm(report: str, finding: Finding, config: Config = None, data_dir: DataDir = None) -> None:
    """Make a finding final, and write it if it was held."""
    _decide(report, finding, "confirm", config, data_dir)


@app.command()
def correct(
    report: str,
    finding: Finding,
    concept: Annotated[str | None, typer.Option(help="A key or a name.")] = None,
    certainty: Annotated[str | None, typer.Option(help="present, possible or absent.")] = None,
    change: Annotated[
        str | None, typer.Option(help="new, worse, unchanged, improved, resolved or indeterminate.")
    ] = None,
    significance: Annotated[str | None, typer.Option(help="significant, insignificant or indeterminate.")] = None,
    side: Annotated[str | None, typer.Option(help="left, right or bilateral; '' for none.")] = None,
    site: Annotated[str | None, typer.Option(help="A key or a name; '' for none.")] = None,
    size: Annotated[str | None, typer.Option(help="Such as 8, '8 x 6' or '1.2 cm'; '' for none.")] = None,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Change what a finding says, and make it final."""
    from adapter.review.records import FIELDS

    given = zip(FIELDS, (concept, certainty, change, significance, side, site, size), strict=True)
    _decide(report, finding, "correct", config, data_dir, {name: value for name, value in given if value is not None})


@app.command()
def reject(report: str, finding: Finding, config: Config = None, data_dir: DataDir = None) -> None:
    """Withdraw a finding."""
    _decide(report, finding, "reject", config, data_dir)


@app.command()
def undo(report: str, finding: Finding, config: Config = None, data_dir: DataDir = None) -> None:
    """Go back to what the model read."""
    _decide(report, finding, "undo", config, data_dir)


@app.command()
def export(
    output: Annotated[Path, typer.Argument(dir_okay=False, help="The file to write. It will hold report text.")],
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Write the reviewed passages as a file for `radobs train`."""
    from adapter.access import audit
    from adapter.review import training

    with _store(config, data_dir) as database:
        lines = list(training.export(database, audit.operator()))
        try:
            output.touch(mode=0o600)
            output.write_text("".join(lines), "utf-8")
        except OSError as error:
            raise SetupError(f"cannot write {output}: {error.strerror}") from None
    typer.echo(f"passages: {len(lines) - 1:,}")


def _decide(
    report: str,
    finding: str,
    act: "Act",
    config: Path | None,
    data_dir: Path | None,
    changes: dict[str, Any] | None = None,
) -> None:
    from adapter.access import audit
    from adapter.review.deciding import decide
    from adapter.review.opening import open_report

    start, _, version = finding.partition("@")
    with _store(config, data_dir) as database:
        if not (start and version):
            raise SetupError("name the finding as ID@VERSION, which `radobs review show` prints")
        with database.read() as tx:
            whole = next(
                (each.id for each in open_report(tx, report).view.findings if each.id.startswith(start)), start
            )
        made = decide(database, audit.operator(), report, whole, act, version=version, changes=changes)
    typer.echo("undone" if act == "undo" else made.verdict)


@contextmanager
def _store(config: Path | None, data_dir: Path | None) -> Iterator["Database"]:
    from adapter.review.records import ReviewError

    with existing_store(config, data_dir) as database:
        try:
            yield database
        except ReviewError as error:
            raise SetupError(str(error)) from None
