"""`radobs users`, `radobs tokens`, `radobs audit` and `radobs purge`"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from adapter.access.roles import AccessError, Action, Actor, Role
from adapter.cli.options import Config, DataDir, existing_store
from adapter.errors import SetupError

if TYPE_CHECKING:
    from adapter.store.database import Database

app = typer.Typer()
people = typer.Typer(help="Manage who can sign in to the console.", no_args_is_help=True)
machines = typer.Typer(help="Manage the tokens of machines.", no_args_is_help=True)
app.add_typer(people, name="users")
app.add_typer(machines, name="tokens")

Day = Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="A day, which is included.")]


@people.command("list")
def list_users(config: Config = None, data_dir: DataDir = None) -> None:
    """Show the users."""
    from adapter.access import users
    from adapter.cli.terminal import print_table

    with _store(config, data_dir) as (database, _):
        rows = [(each.name, each.role, _when(each.signed_in)) for each in users.listed(database)]
    print_table(("Name", "Role", "Last sign-in"), rows)


@people.command()
def add(name: str, role: Role = Role.VIEWER, config: Config = None, data_dir: DataDir = None) -> None:
    """Add a user. The password is asked for, or read from a pipe."""
    from adapter.access import users

    with _store(config, data_dir) as (database, by):
        users.add(database, by, name, role, _password())
    typer.echo(f"added, as {role}")


@people.command()
def password(name: str, config: Config = None, data_dir: DataDir = None) -> None:
    """Set a user's password, end their sessions and lift a lock-out."""
    from adapter.access import users

    with _store(config, data_dir) as (database, by):
        users.set_password(database, by, name, _password())
    typer.echo("password set")


@people.command("role")
def set_role(name: str, role: Role, config: Config = None, data_dir: DataDir = None) -> None:
    """Change a user's role, and end their sessions."""
    from adapter.access import users

    with _store(config, data_dir) as (database, by):
        users.set_role(database, by, name, role)
    typer.echo(f"now {role}")


@people.command()
def remove(name: str, config: Config = None, data_dir: DataDir = None) -> None:
    """Remove a user, and end their sessions."""
    from adapter.access import users

    with _store(config, data_dir) as (database, by):
        users.remove(database, by, name)
    typer.echo("removed")


@machines.command("list")
def list_tokens(config: Config = None, data_dir: DataDir = None) -> None:
    """Show the named tokens."""
    from adapter.access import tokens
    from adapter.cli.terminal import print_table

    with _store(config, data_dir) as (database, _):
        rows = [(each.name, each.role, _when(each.created), _when(each.used)) for each in tokens.listed(database)]
    print_table(("Name", "Role", "Created", "Last used"), rows)


@machines.command()
def create(name: str, role: Role = Role.VIEWER, config: Config = None, data_dir: DataDir = None) -> None:
    """Make a token, and print it this once."""
    from adapter.access import tokens

    with _store(config, data_dir) as (database, by):
        typer.echo(tokens.create(database, by, name, role))


@machines.command()
def revoke(name: str, config: Config = None, data_dir: DataDir = None) -> None:
    """End a token at once."""
    from adapter.access import tokens

    with _store(config, data_dir) as (database, by):
        tokens.revoke(database, by, name)
    typer.echo("revoked")


@app.command("audit")
def show_audit(
    text: Annotated[str | None, typer.Argument(help="Part of what was acted on, such as a report's id.")] = None,
    who: Annotated[str | None, typer.Option(help="Part of a user's or token's name.")] = None,
    action: Action | None = None,
    since: Day = None,
    until: Day = None,
    limit: Annotated[int | None, typer.Option(min=1, help="How many entries.  [default: 50; all with --csv]")] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Write CSV.")] = False,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Show who viewed, exported or changed what, newest first."""
    from adapter.access import audit
    from adapter.cli.terminal import print_table
    from adapter.spreadsheet import csv_chunks

    days = {"since": since.date() if since else None, "until": until.date() if until else None}
    search = audit.Search(actor=who, action=action, text=text, since=days["since"], until=days["until"])
    with _store(config, data_dir) as (database, by):
        done = Action.EXPORT if as_csv else Action.SEARCH
        audit.record(database, by, done, "audit log", who=who, action=action, **days)
        rows = map(audit.row, audit.events(database, search))
        if as_csv:
            sys.stdout.buffer.writelines(csv_chunks(chain([audit.HEADINGS], islice(rows, limit))))
        else:
            print_table(audit.HEADINGS, islice(rows, limit or 50))


@app.command()
def purge(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count what would be removed.")] = False,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Remove the text and audit entries that are past the periods in [retention]."""
    from adapter import retention, settings

    with _store(config, data_dir) as (database, by):
        periods = settings.load(config).retention
        if not (periods.text_days or periods.audit_days):
            raise SetupError("there is no period: set `text_days` or `audit_days` in [retention]")
        done = retention.run(database, periods, by, time.time(), dry_run=dry_run)
        kinds = (retention.MESSAGES, retention.REPORTS, retention.ARCHIVED, retention.ENTRIES)
        counts = ", ".join(f"{kind} {done.counts[kind]:,}" for kind in kinds)
        typer.echo(f"{'Would purge' if dry_run else 'Purged'}: {counts}")
        if kept := done.counts[retention.KEPT]:
            typer.echo(f"Old messages kept, as their reports are still in progress: {kept:,}")
        if done.logged:
            raise SetupError("a long read keeps the text in SQLite's write-ahead log: run this again when it has ended")


@contextmanager
def _store(config: Path | None, data_dir: Path | None) -> Iterator[tuple["Database", Actor]]:
    from adapter.access.audit import operator

    with existing_store(config, data_dir) as database:
        try:
            yield database, operator()
        except AccessError as error:
            raise SetupError(str(error)) from None


def _password() -> str:
    """Never an argument, which other users of the machine can read."""
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True))
    return sys.stdin.readline().rstrip("\r\n")


def _when(moment: float | None) -> str:
    return f"{datetime.fromtimestamp(moment, UTC).astimezone():%Y-%m-%d %H:%M}" if moment else "never"
