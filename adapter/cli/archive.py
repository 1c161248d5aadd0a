"""`radobs archive`"""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from adapter.cli import archive_output as output
from adapter.cli.options import Config, DataDir, Model, existing_store, stopping_on_setup_errors
from adapter.errors import SetupError

if TYPE_CHECKING:
    from adapter.archive.job import Job
    from adapter.store.database import Database

app = typer.Typer(help="Reprocess past reports in bulk.", no_args_is_help=True)

JobId = Annotated[int, typer.Argument(metavar="JOB", help="The job's number.")]
Limit = Annotated[int, typer.Option(min=1, max=10**9, help="How many rows to list.")]
Device = Annotated[str | None, typer.Option(help="auto, cpu or cuda.  [default: auto]")]
Workers = Annotated[int | None, typer.Option(min=1, max=1024, help="Worker processes.  [default: one a core]")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")]


def _day(text: str) -> Any:
    return typer.Option(formats=["%Y-%m-%d"], help=text)


@app.command()
def run(
    source: Annotated[str, typer.Argument(help="A file, a folder, a FHIR server's URL, `fhir`, or `store`.")],
    since: Annotated[datetime | None, _day("The first day of exam.")] = None,
    until: Annotated[datetime | None, _day("The last day of exam.")] = None,
    modality: Annotated[list[str] | None, typer.Option(help="Such as CT or MR. It can be repeated.")] = None,
    feed: Annotated[str | None, typer.Option(help="The feed whose settings apply, if there are several.")] = None,
    encoding: Annotated[str | None, typer.Option(help="The character set.  [default: MSH-18, or UTF-8]")] = None,
    timezone: Annotated[str | None, typer.Option(help="The IANA zone of times that have no offset.")] = None,
    column: Annotated[list[str] | None, typer.Option(metavar="ROLE=NAME", help="As in text=Report.")] = None,
    date_order: Annotated[str | None, typer.Option(help="dmy or mdy, for dates such as 03/04/2026.")] = None,
    accession_system: Annotated[str | None, typer.Option(help="The system of a table's accessions.")] = None,
    patient_system: Annotated[str | None, typer.Option(help="The system of the patients' identifiers.")] = None,
    fhir_base: Annotated[str | None, typer.Option(help="The server that FHIR files were exported from.")] = None,
    fhir_method: Annotated[str, typer.Option(help="How to read a server: auto, export or search.")] = "auto",
    device: Device = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    model: Model = None,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Analyse and store the reports of SOURCE, and work out a diff. Nothing is sent until `apply`.

    `store` is everything that another model analysed; `fhir` is the server in the settings.
    Exits with 1 if the job stopped before its end, or every report failed. One that cannot be read is listed.
    """
    from contextlib import closing

    from adapter import data_dir as folder
    from adapter import settings
    from adapter.archive import control
    from adapter.archive.job import STORE, Request
    from adapter.archive.sources import Selection
    from adapter.inbound import columns
    from adapter.store.database import Database, store_exists

    with stopping_on_setup_errors():
        chosen = settings.load(config, data_dir=data_dir, model=model)
        fields: dict[str, Any] = {"date_order": date_order, "fhir_method": fhir_method, "device": device}
        selection = Selection(
            source=source,
            since=since.date() if since else None,
            until=until.date() if until else None,
            modalities=tuple(name for each in modality or () for name in each.split(",")),
            feed=feed,
            encoding=encoding,
            timezone=timezone,
            columns=columns.named(column or ()),
            date_order=fields["date_order"],
            accession_system=accession_system,
            patient_system=patient_system,
            fhir_base=fhir_base,
            fhir_method=fields["fhir_method"],
        )
        request = Request(selection=selection, device=fields["device"], workers=workers, scheduler=scheduler)
        control.checked(request, chosen)
        if source == STORE and not store_exists(chosen.data_dir, chosen.database_url):
            raise SetupError(f"there is no store in {chosen.data_dir}: name the service's with --data-dir")
        folder.make(chosen.data_dir)
        with closing(Database(chosen.data_dir, chosen.database_url)) as database, control.own_turn(database):
            job = control.queue(database, chosen, request, in_service=False)
            output.run(database, chosen, _audited(database, job, "start", source=job.request.selection.source))


@app.command("list")
def list_jobs(limit: Limit = 50, config: Config = None, data_dir: DataDir = None) -> None:
    """List the jobs, the newest first."""
    with existing_store(config, data_dir) as database:
        output.print_jobs(database, limit)


@app.command()
def show(job: JobId, limit: Limit = 50, config: Config = None, data_dir: DataDir = None) -> None:
    """Show a job's progress, and the reports that failed and why."""
    with existing_store(config, data_dir) as database:
        output.print_job(database, job, limit)


@app.command()
def diff(
    job: JobId,
    reports: Annotated[bool, typer.Option("--reports", help="List each report's changes instead of counts.")] = False,
    limit: Limit = 50,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Show the findings that `apply` would add, change and withdraw."""
    with existing_store(config, data_dir) as database:
        output.print_diff(database, job, limit, by_report=reports)


@app.command()
def apply(
    job: JobId,
    rate: Annotated[float | None, typer.Option(help="Reports a second, at most.  [default: 5]")] = None,
    wait: Annotated[bool, typer.Option(help="Follow the service until it has taken all.")] = True,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Have the service send a job's diff to its destinations."""
    from adapter import settings
    from adapter.archive import control

    with existing_store(config, data_dir) as database:
        chosen = settings.load(config, data_dir=data_dir)
        output.follow(
            database, _audited(database, control.apply(database, chosen, job, rate), "apply", rate=rate), wait=wait
        )


@app.command()
def pause(job: JobId, config: Config = None, data_dir: DataDir = None) -> None:
    """Stop running or applying a job, until `resume`."""
    from adapter.archive import control

    with existing_store(config, data_dir) as database:
        typer.echo(f"Job {job}: {_audited(database, control.pause(database, job), 'pause').status}")


@app.command()
def cancel(job: JobId, config: Config = None, data_dir: DataDir = None) -> None:
    """End a job for good. What it has stored or applied stays."""
    from adapter.archive import control

    with existing_store(config, data_dir) as database:
        typer.echo(f"Job {job}: {_audited(database, control.cancel(database, job), 'cancel').status}")


@app.command()
def resume(
    job: JobId,
    device: Device = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    model: Model = None,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Go on with a job that was paused, killed or failed: here, or in the service if it was the service's."""
    from adapter import settings
    from adapter.archive import control

    given = {"device": device, "workers": workers, "scheduler": scheduler}
    changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    with existing_store(config, data_dir) as database:
        control.notice_kills(database)
        if control.get(database, job).in_service:
            output.follow(database, _audited(database, control.resume(database, job, **changes), "resume"), wait=False)
            return
        chosen = settings.load(config, data_dir=data_dir, model=model)
        with control.own_turn(database):
            resumed = control.resume(database, job, in_service=False, **changes)
            output.run(database, chosen, _audited(database, resumed, "resume"))


def _audited(database: "Database", job: "Job", did: str, **details: object) -> "Job":
    from adapter.access import audit

    audit.record(database, audit.operator(), audit.Action.CHANGE, f"archive job {job.id}", did=did, **details)
    return job
