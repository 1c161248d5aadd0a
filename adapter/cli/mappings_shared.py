"""What the commands that use a site's mappings share."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from adapter.cli.options import existing_store, stopping_on_setup_errors
from adapter.errors import SetupError

if TYPE_CHECKING:
    from adapter.mapping.versions import Proposal, Version
    from adapter.store.database import Database
    from mappings.checks import Placed
    from mappings.overlay import Difference, Rule

Files = Annotated[list[Path], typer.Argument(help="CSV, xlsx, or ConceptMap JSON files.")]
Replace = Annotated[bool, typer.Option("--replace", help="The files are all the rules: drop the others.")]
Limit = Annotated[int, typer.Option(min=1, help="How many rows to print.")]
Draft = Annotated[list[Path] | None, typer.Option("--mappings", help="A file of rules to try, over those in force.")]


@contextmanager
def stopping_on_problems(status: int = 1) -> Iterator[None]:
    from adapter.cli.terminal import inert
    from mappings.overlay import MappingError

    with stopping_on_setup_errors():
        try:
            yield
        except MappingError as error:
            for problem in error.problems:
                typer.echo(inert(f"radobs: {problem}"), err=True)
            raise typer.Exit(status) from None


def read(paths: Sequence[Path]) -> list["Placed"]:
    from mappings import files

    rules = []
    for path in paths:
        try:
            with path.open("rb") as stream:
                rules += files.read(stream.read(files.MOST_BYTES + 1), str(path))
        except OSError as error:
            raise SetupError(f"cannot read {path}: {error.strerror}") from error
    return rules


def save(path: Path, content: bytes) -> None:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise SetupError(f"cannot write {path}: {error.strerror}") from error


def version(config: Path | None, data_dir: Path | None, number: int | None = None) -> "Version":
    """Before there is a store, the shipped tables are in force; but a store that was named must exist."""
    from adapter import settings
    from adapter.mapping import versions
    from adapter.store.database import store_exists

    chosen = settings.load(config)
    if not (data_dir or number or store_exists(chosen.data_dir, chosen.database_url)):
        return versions.Version()
    with existing_store(config, data_dir) as database:
        return versions.stored(database, number)


def drafted(base: "Version", paths: Sequence[Path] | None, *, replace: bool = False) -> "Version":
    """The version as it would be with these files imported."""
    from adapter.mapping import versions

    if not paths:
        return base
    return versions.Version(number=base.number, rules=versions.propose(base, read(paths), replace=replace).rules)


@contextmanager
def new_or_existing_store(config: Path | None, data_dir: Path | None) -> Iterator["Database"]:
    """Mappings can be set up before the service first runs."""
    from adapter import settings
    from adapter.data_dir import make
    from adapter.store.database import Database, store_exists

    chosen = settings.load(config, data_dir=data_dir)
    folder = chosen.data_dir
    if not store_exists(folder, chosen.database_url):
        make(folder)
        typer.echo(f"Making a new store in {folder}. A service with another --data-dir will not see these rules.")
    with closing(Database(folder, chosen.database_url)) as database:
        yield database


def adopt(database: "Database", proposal: "Proposal", author: str | None, comment: str) -> None:
    from adapter.access.audit import operator
    from adapter.mapping import editing

    number = editing.save(database, operator(), proposal, comment, author)
    print_differences(proposal.differences)
    if number != proposal.base.number:
        typer.echo(f"Version {number} is in force. `radobs mappings remap` shows what it would change in past reports.")


def print_differences(differences: Sequence["Difference"]) -> None:
    from adapter.cli.terminal import inert
    from mappings.checks import brief

    for each in differences:
        for sign, rule in (("-", each.before), ("+", each.after)):
            if rule:
                typer.echo(inert(f"{sign} {brief(rule)}" + (f"  # {rule.note}" if rule.note else "")))
    if not differences:
        typer.echo("No differences.")
    print_reach(each.after for each in differences if each.after)


def print_reach(rules: Iterable["Rule"]) -> None:
    from adapter.mapping.editing import reach

    for each in reach(rules):
        for verb, keys in (("also covers", each.covers), ("does not cover", each.misses)):
            if keys:
                typer.echo(f"`suppress {each.key}` {verb}: {', '.join(keys)}")


def print_rows(headings: Sequence[str], rows: Sequence[Sequence[str | None]], limit: int) -> None:
    from adapter.cli.terminal import print_table

    if rows:
        print_table(headings, rows[:limit])
    if len(rows) > limit:
        typer.echo(f"and {len(rows) - limit:,} more: raise --limit to see them")
