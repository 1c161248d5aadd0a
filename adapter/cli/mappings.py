"""`radobs mappings`: the site's rules and their versions."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from adapter.cli import mappings_reports
from adapter.cli import mappings_shared as shared
from adapter.cli.mappings_shared import Files, Limit, Replace, stopping_on_problems
from adapter.cli.options import Config, DataDir, existing_store
from adapter.errors import SetupError

if TYPE_CHECKING:
    from mappings.checks import Placed

app = typer.Typer(help="Change how findings are coded at this site.", no_args_is_help=True, rich_markup_mode=None)

Author = Annotated[str | None, typer.Option(help="Who makes the change.  [default: the login name]")]
Number = Annotated[int | None, typer.Option("--version", min=0, help="A stored version.  [default: the one in force]")]
Server = Annotated[str | None, typer.Option(help="The base URL of a FHIR terminology server to verify the codes with.")]
Systems = Annotated[list[str] | None, typer.Option(help="Verify only the codes of this system.")]


@app.command("list")
def list_(
    search: Annotated[str, typer.Argument(help="Only the rows that hold this text.")] = "",
    everything: Annotated[bool, typer.Option("--all", help="List every key with its codes instead.")] = False,
    number: Number = None,
    limit: Limit = 100,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """List the site's rules, or every key and its codes."""
    from adapter.mapping import listing
    from mappings.checks import brief

    with stopping_on_problems():
        version = shared.version(config, data_dir, number)
        headings, rows = ["Rule", "Note"], [[brief(rule), rule.note] for rule in listing.rules(version.rules, search)]
        if everything:
            headings = ["Kind", "Key", "Name", "Below", "Codes"]
            rows = [listing.cells(key) for key in listing.keys(version.coder, search)]
    typer.echo(f"Version {version.number}; the site's rules: {len(version.rules):,}")
    shared.print_rows(headings, rows, limit)


@app.command()
def check(
    paths: Annotated[list[Path] | None, typer.Argument(help="Files of rules.  [default: the rules in force]")] = None,
    replace: Replace = False,
    shipped: Annotated[bool, typer.Option("--shipped", help="Verify the shipped codes too.")] = False,
    server: Server = None,
    system: Systems = None,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Check files as an import would, and store nothing."""
    from adapter.mapping import versions
    from mappings import checks, overlay

    with stopping_on_problems():
        if shipped and not server:
            raise SetupError("--shipped needs a --server to verify the codes with")
        base = shared.version(config, data_dir)
        rules = shared.read(paths) if paths else checks.check(base.rules)
        proposal = versions.propose(base, rules, replace=replace)
        asked = [(f"{r.kind} {r.key}", r) for r in overlay.with_shipped_codes(proposal.rules)] if shipped else rules
        _verify(asked, server, system)
    shared.print_reach(rule for _, rule in rules)
    typer.echo(f"No problems. Rules checked: {len(rules):,}")


@app.command()
def diff(
    old: Annotated[str, typer.Argument(help="A file or a version; if alone, what would follow the one in force.")],
    new: Annotated[str | None, typer.Argument(help="A file or a version.")] = None,
    replace: Replace = False,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Show what importing a file would change, or compare two versions or files."""
    from adapter.mapping.versions import Version
    from mappings.overlay import differences

    def named(name: str, base: Version) -> Version:
        if name.isdecimal():
            return shared.version(config, data_dir, int(name))
        return shared.drafted(base, [Path(name)], replace=replace or new is not None)

    with stopping_on_problems():
        before = named(old, Version()) if new else shared.version(config, data_dir)
        shared.print_differences(differences(before.rules, named(new or old, before).rules))


@app.command("import")
def import_(
    paths: Files,
    replace: Replace = False,
    author: Author = None,
    comment: Annotated[str | None, typer.Option(help="Why.  [default: the files' names]")] = None,
    server: Server = None,
    system: Systems = None,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Add the files' rules to those in force, as a new version. A running service takes it up at once."""
    from adapter.mapping import versions
    from mappings.overlay import differences

    with stopping_on_problems():
        rules = shared.read(paths)
        _verify(rules, server, system)
        with shared.new_or_existing_store(config, data_dir) as database:
            proposal = versions.propose(versions.stored(database), rules, replace=replace)
            shared.adopt(database, proposal, author, comment or f"import of {', '.join(p.name for p in paths)}")
    if kept := sum(not each.after for each in differences(proposal.rules, (rule for _, rule in rules))):
        typer.echo(f"Earlier rules that are not in the files stay: {kept:,}. --replace drops them.")


@app.command()
def export(
    path: Annotated[Path, typer.Argument(help="A .csv or .xlsx file, or .json for a FHIR ConceptMap.")],
    everything: Annotated[bool, typer.Option("--all", help="With the shipped codes.")] = False,
    number: Number = None,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Write the site's rules to a file that `import` reads."""
    from mappings import files, overlay

    with stopping_on_problems():
        version = shared.version(config, data_dir, number)
        rules = overlay.with_shipped_codes(version.rules) if everything else version.rules
        shared.save(path, files.write(rules, str(path)))
    typer.echo(f"Wrote version {version.number} to {path}.")
    if files.format_of(str(path)) == "json" and (left := sum(not rule.system for rule in rules)):
        typer.echo(f"A ConceptMap holds only codes. Phrases, suppressions and negatives left out: {left:,}")


@app.command()
def history(limit: Limit = 100, config: Config = None, data_dir: DataDir = None) -> None:
    """List the versions. The first listed is in force."""
    from adapter.store import overlays

    with existing_store(config, data_dir) as database, database.read() as tx:
        rows = [
            (str(e.number), f"{e.created.astimezone():%Y-%m-%d %H:%M %Z}", e.author, str(e.size), e.mappings, e.comment)
            for e in overlays.history(tx)
        ]
    shipped = ("0", "", "", "0", "", "the shipped tables")
    shared.print_rows(("Version", "Time", "Author", "Rules", "Hash", "Comment"), [*rows, shipped], limit)


@app.command()
def rollback(
    number: Annotated[int | None, typer.Argument(min=0, help="The version.  [default: the one before]")] = None,
    author: Author = None,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Put an earlier version's rules in force again, as a new version."""
    from adapter.mapping import versions

    with stopping_on_problems(), existing_store(config, data_dir) as database:
        proposal = versions.rollback(database, number)
        shared.adopt(
            database, proposal, author, f"rollback to {proposal.base.number - 1 if number is None else number}"
        )


app.command()(mappings_reports.explain)
app.command()(mappings_reports.unmapped)
app.command()(mappings_reports.remap)


def _verify(rules: list["Placed"], server: str | None, systems: list[str] | None) -> None:
    import os

    from adapter.mapping.terminology import verify

    if systems and not server:
        raise SetupError("--system needs a --server to verify the codes with")
    if server:
        confirmed = verify(rules, server, os.environ.get("RADOBS_TERMINOLOGY_TOKEN"), systems or ())
        typer.echo(f"Codes that the terminology server confirmed: {confirmed:,}")
