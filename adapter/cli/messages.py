"""`radobs messages`"""

import sys
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from adapter.cli.access import Day
from adapter.cli.options import Config, DataDir, existing_store
from adapter.errors import SetupError, UnreadableError

if TYPE_CHECKING:
    from adapter.messages.browser import Opened
    from adapter.store.browsing import Search

app = typer.Typer(help="Search, show and replay the messages that came in.", no_args_is_help=True)


class Status(StrEnum):
    QUEUED = "queued"
    READ = "read"
    UNDELIVERED = "undelivered"
    WAITING = "waiting"
    PARKED = "parked"
    REFUSED = "refused"
    SKIPPED = "skipped"
    PURGED = "purged"


Number = Annotated[str | None, typer.Option(help="The whole number.")]
Error = Annotated[str | None, typer.Option(help="Words of the error of a message, its report or a delivery.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, as the API does.")]


@app.command()
def search(
    *,
    patient: Number = None,
    accession: Number = None,
    status: Status | None = None,
    feed: str | None = None,
    since: Day = None,
    until: Day = None,
    error: Error = None,
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="How many to list.")] = 50,
    as_json: Json = False,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """List messages, the newest first."""
    from msgspec import json

    from adapter.access.audit import operator
    from adapter.cli.terminal import print_table
    from adapter.messages import browser

    wanted = _search(since, until, patient=patient, accession=accession, status=status, feed=feed, error=error)
    with existing_store(config, data_dir) as database:
        found = browser.search(database, operator(), wanted, limit)
    if as_json:
        return typer.echo(json.encode(found))
    rows = [
        (str(m.id), _when(m.received), m.feed, *map(" ".join, (m.patients, m.accessions)), m.status, m.error)
        for m in found
    ]
    return print_table(("Message", "Received", "Feed", "Patient", "Accession", "Status", "Error"), rows)


@app.command()
def show(
    message: Annotated[int, typer.Argument(min=1, max=2**63 - 1)],
    raw: Annotated[bool, typer.Option("--raw", help="Write the bytes as they arrived.")] = False,
    as_json: Json = False,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Show a message, with its report's versions and deliveries."""
    from msgspec import json

    from adapter import settings
    from adapter.access.audit import Action, operator
    from adapter.messages import browser

    with existing_store(config, data_dir) as database:
        if raw:
            if not (data := browser.raw(database, operator(), message, Action.EXPORT)):
                raise SetupError("there is no such message, or its content was purged")
            sys.stdout.buffer.write(data)
        elif not (opened := browser.opened(database, operator(), settings.load(config, data_dir=data_dir), message)):
            raise SetupError("there is no such message")
        elif as_json:
            typer.echo(json.encode(opened))
        else:
            _print(opened)


@app.command()
def replay(
    message: Annotated[int | None, typer.Argument(min=1, max=2**63 - 1, help="One message's id.")] = None,
    *,
    patient: Number = None,
    accession: Number = None,
    status: Status | None = None,
    feed: str | None = None,
    since: Day = None,
    until: Day = None,
    error: Error = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Have the service read one message again, or all that a search finds."""
    from adapter.access.audit import operator
    from adapter.messages import browser

    wanted = _search(
        since, until, id=message, patient=patient, accession=accession, status=status, feed=feed, error=error
    )
    with existing_store(config, data_dir) as database:
        try:
            ids = browser.replayable(database, wanted)
        except UnreadableError as refusal:
            raise SetupError(refusal) from None
        if message and not ids:
            raise SetupError(browser.NOT_REPLAYABLE)
        if ids and not (message or yes):
            typer.confirm(f"Replay {len(ids):,} of the stored messages?", abort=True)
        typer.echo(f"queued: {browser.replay(database, operator(), wanted, ids):,}")


def _search(since: datetime | None, until: datetime | None, status: Status | None, **rest: Any) -> "Search":
    from adapter.store.browsing import Search

    rest["status"] = status and status.value
    return Search(since=since.date() if since else None, until=until.date() if until else None, **rest)


def _print(opened: "Opened") -> None:
    from adapter.cli.terminal import print_line, print_table

    message = opened.message
    print_line(f"Message {message.id} from {message.feed}, {_when(message.received)}: {message.status}", "bold")
    for line in filter(None, (message.error, *(opened.content.text.splitlines() if opened.content else ()))):
        print_line(line)
    for report in opened.reports:
        print_line()
        print_line(f"Report {report.id} {report.accession or ''}", "bold")
        versions = [
            (str(v.message), _when(v.received), v.patient, v.status, "current" * v.current) for v in report.versions
        ]
        print_table(("Message", "Received", "Patient", "Status", ""), versions)
        if deliveries := [(d.destination, d.state, _when(d.delivered), d.error) for d in report.deliveries]:
            print_table(("Destination", "Delivery", "Last delivered", "Error"), deliveries)


def _when(moment: datetime | None) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S}" if moment else ""
