"""`radobs cohort`, `export`, `tally`, `timeline` and `list`"""

from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from adapter.cli.options import Config, DataDir, existing_store
from adapter.cli.research_options import Output, reading, save, with_filters

if TYPE_CHECKING:
    from adapter.research.cohort import Filters

Limit = Annotated[int, typer.Option(min=1, max=10_000, help="How many rows to print.")]
Skip = Annotated[int, typer.Option(min=0, max=10**9, help="Where to start, as the page before says.")]

app = typer.Typer()
lists = typer.Typer(help="List what may need following up.", no_args_is_help=True)
app.add_typer(lists, name="list")


@app.command()
@with_filters
def cohort(
    filters: "Filters", limit: Limit = 20, start: Skip = 0, config: Config = None, data_dir: DataDir = None
) -> None:
    """Count the reports that meet the filters, and show the newest."""
    from adapter.research.cohort import cohort_of
    from adapter.research.export import concepts
    from adapter.research.wording import described
    from adapter.store import cohorts

    with reading(config, data_dir) as (tx, vocabulary):
        page = cohorts.page(tx, cohort_of(filters, vocabulary), limit, start)
    _audit(config, data_dir, "search", "cohort", **described(filters))
    typer.echo(f"reports: {page.total:,}")
    rows = [
        (s.exam_date, s.patient_id, s.accession or s.report_id, s.modality, s.procedure, concepts(result, "present"))
        for result in page.results
        for s in [result.study]
    ]
    _print(("Exam", "Patient", "Accession", "Modality", "Procedure", "Present"), rows)
    _more(start + limit if start + limit < page.total else None)


@app.command()
@with_filters
def export(
    filters: "Filters",
    shape: Annotated[Literal["long", "wide"], typer.Option(help="A row for each finding, or each report.")] = "long",
    output: Output = None,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Write the results of the reports that meet the filters, as CSV or Parquet."""
    from adapter.research.cohort import cohort_of
    from adapter.research.export import long, wide
    from adapter.research.wording import described
    from adapter.store import cohorts

    with reading(config, data_dir) as (tx, vocabulary):
        results = cohorts.stream(tx, cohort_of(filters, vocabulary))
        _audit(config, data_dir, "export", f"cohort {shape}", **described(filters))
        save(long(results) if shape == "long" else wide(results), output or Path("-"))


@app.command()
@with_filters
def tally(
    filters: "Filters",
    by: Annotated[str, typer.Option(help="concept, injury, modality or month.")] = "concept",
    output: Output = None,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Count the reports that meet the filters, by what they found."""
    from adapter.research.cohort import cohort_of
    from adapter.research.sheets import sheet_of
    from adapter.store import cohorts

    with reading(config, data_dir) as (tx, vocabulary):
        chosen = cohort_of(filters, vocabulary)
        counts = cohorts.tally(tx, chosen, by)
        if output:
            save(sheet_of(cohorts.Count, counts), output)
            return
        typer.echo(f"reports: {cohorts.size(tx, chosen):,}")
    _print((by.title(), "State", "Reports"), [(c.name or "(none)", c.state, f"{c.reports:,}") for c in counts])


@app.command()
def timeline(
    patient: Annotated[str, typer.Argument(help="A patient's id or key, or the accession number of a report.")],
    output: Output = None,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Follow a patient's pulmonary nodules and brain injuries across their reports."""
    from adapter.research import timelines

    with reading(config, data_dir) as (tx, vocabulary):
        found = timelines.of_patient(tx, patient, vocabulary)
        _audit(config, data_dir, "export" if output else "view", "timelines", patient=patient)
        if output:
            save(timelines.as_sheet(found), output)
            return
    typer.echo(f"timelines: {len(found):,}")
    rows = [
        (number, p.exam_date, p.accession, p.concept or p.phrase, p.site, p.side, p.size_mm, p.state, p.change)
        for number, points in enumerate(found, 1)
        for p in points
    ]
    _print(("Timeline", "Exam", "Accession", "Finding", "Site", "Side", "mm", "State", "Change"), rows)


@lists.command()
def growing(
    limit: Limit = 50, start: Skip = 0, output: Output = None, config: Config = None, data_dir: DataDir = None
) -> None:
    """List the pulmonary nodules that are said to be worse, or are larger than before."""
    from adapter.research import timelines
    from adapter.research.sheets import sheet_of

    with reading(config, data_dir) as (tx, vocabulary):
        _audit(config, data_dir, "export" if output else "search", "growing nodules")
        if output:
            save(sheet_of(timelines.Growth, timelines.growing(tx, vocabulary)), output)
            return
        page = timelines.growing_page(tx, vocabulary, limit, start)
    rows = [
        (
            g.exam_date,
            g.patient_id,
            g.accession,
            g.site,
            g.size_mm,
            g.change,
            g.earlier_size_mm,
            g.earlier_date,
            g.seen_again,
        )
        for g in page.nodules
    ]
    _print(("Exam", "Patient", "Accession", "Site", "mm", "Change", "Earlier mm", "Earlier exam", "Seen again"), rows)
    if not rows:
        typer.echo("No growing nodule is listed.")
    _more(page.next)


@lists.command()
def recommendations(
    due: Annotated[Literal["all", "overdue", "upcoming", "undated"], typer.Option(help="Which to list.")] = "all",
    limit: Limit = 50,
    start: Skip = 0,
    output: Output = None,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """List what radiologists have recommended, by due date. radobs does not know whether it was done."""
    from adapter.research.sheets import sheet_of
    from adapter.store import follow_up

    today = datetime.now().astimezone().date()
    with reading(config, data_dir) as (tx, _):
        _audit(config, data_dir, "export" if output else "search", "recommendations", due=due)
        if output:
            save(sheet_of(follow_up.Recommended, follow_up.recommendations(tx, today, due)), output)
            return
        page = follow_up.recommendations_page(tx, today, due, limit, start)
    typer.echo(f"recommendations: {page.total:,}")
    rows = [
        (r.due_by, state, r.patient_id, r.accession, r.exam_date, r.modality, r.concepts, r.words, r.seen_again)
        for r in page.rows
        for state in [_marks(overdue=r.overdue, conditional=r.condition, held=r.withheld)]
    ]
    _print(("Due by", "State", "Patient", "Accession", "Exam", "Test", "For", "Words", "Seen again"), rows)
    _more(start + limit if start + limit < page.total else None)


@lists.command()
def critical(
    limit: Limit = 50, start: Skip = 0, output: Output = None, config: Config = None, data_dir: DataDir = None
) -> None:
    """List the critical findings, the newest first. This does not replace the radiologist's own call."""
    from adapter.research.sheets import sheet_of
    from adapter.store import follow_up

    with reading(config, data_dir) as (tx, _):
        _audit(config, data_dir, "export" if output else "search", "critical findings")
        if output:
            save(sheet_of(follow_up.Critical, follow_up.critical(tx)), output)
            return
        page = follow_up.critical_page(tx, limit, start)
    typer.echo(f"critical findings: {page.total:,}")
    rows = [
        (c.exam_date, c.patient_id, c.accession, c.concept, c.side, c.state, c.change, _marks(unsigned=not c.signed))
        for c in page.rows
    ]
    _print(("Exam", "Patient", "Accession", "Finding", "Side", "State", "Change", "Report"), rows)
    _more(start + limit if start + limit < page.total else None)


def _audit(config: Path | None, data_dir: Path | None, action: str, what: str, **details: object) -> None:
    from adapter.access import audit

    with existing_store(config, data_dir) as database:
        audit.record(database, audit.operator(), audit.Action(action), what, **details)


def _marks(**marks: object) -> str:
    return ", ".join(name for name, applies in marks.items() if applies)


def _print(headings: Sequence[str], rows: Sequence[Iterable[object]]) -> None:
    from adapter.cli.terminal import print_table

    if rows:
        print_table(headings, ([f"{c:g}" if isinstance(c, float) else str(c or "") for c in row] for row in rows))


def _more(start: int | None) -> None:
    if start is not None:
        typer.echo(f"For more, add --start {start}")
