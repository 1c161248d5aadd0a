"""`radobs mappings`: what the rules do to phrases and reports."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from adapter.cli import mappings_shared as shared
from adapter.cli.mappings_shared import Draft, Limit, Replace, stopping_on_problems
from adapter.cli.options import Config, DataDir, Model, existing_store
from adapter.errors import SetupError

if TYPE_CHECKING:
    from adapter.mapping.explanation import Decision, Explanation


def explain(
    text: Annotated[str, typer.Argument(help="A sentence or a phrase.")],
    organ: Annotated[str | None, typer.Option(help="Run no model: look the phrase up in this organ.")] = None,
    draft: Draft = None,
    model: Model = None,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Show which rows give words their concept, site and codes, and whether they are written."""
    from adapter import pipeline, settings
    from adapter.mapping import explanation

    with stopping_on_problems():
        if not text.strip():
            raise SetupError("give a sentence or a phrase to explain")
        version, found = shared.drafted(shared.version(config, data_dir), draft), []
        if not organ:
            chosen = settings.load(config, model=model)
            [analysis] = pipeline.load_analyzer(chosen.model, chosen.threads).analyze([text])
            if not (found := explanation.explain(analysis, version)):
                typer.echo("The model marks no finding here, so nothing is written. Had it marked the whole text:")
        for each in found or explanation.look_up(text, organ or "other", version):
            _print_explanation(each, "Written" if found else "Written, if the model marks it")


def unmapped(
    output: Annotated[Path | None, typer.Option(help="Save it all as .csv or .xlsx, to fill in and import.")] = None,
    limit: Limit = 50,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """List the phrases of stored reports that have no code, the most frequent first. Examples are report text."""
    from adapter.access import audit
    from adapter.mapping import versions, worklist
    from mappings import files

    with stopping_on_problems(), existing_store(config, data_dir) as database:
        entries = worklist.unmapped(database, versions.stored(database).coder)
        if output:
            audit.record(database, audit.operator(), audit.Action.EXPORT, "unmapped phrases")
            shared.save(output, files.write_table(worklist.as_rules(entries), str(output)))
    typer.echo(f"Unmapped phrases: {len(entries):,}")
    if output:
        typer.echo(f"Wrote them to {output}. Fill in the rows that you want, delete the others, and import it.")
        return
    rows = [
        (
            f"{e.count:,}",
            e.phrase,
            e.organ,
            f"a code for {e.concept}" if e.concept else "a concept",
            " | ".join(e.examples),
        )
        for e in entries
    ]
    shared.print_rows(("Count", "Phrase", "Organ", "Needs", "Examples"), rows, limit)


def remap(
    paths: Annotated[list[Path] | None, typer.Argument(help="Preview as if these files were imported.")] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Make the changes.")] = False,
    replace: Replace = False,
    limit: Limit = 50,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Preview what the mappings change in past reports, or apply it. No model runs."""
    from adapter.access.audit import operator
    from adapter.mapping import editing, versions
    from adapter.mapping import remap as remapping

    with stopping_on_problems(), existing_store(config, data_dir) as database:
        if apply and paths:
            raise SetupError("only the version in force can be applied: import the files first")
        version = shared.drafted(versions.stored(database), paths, replace=replace)
        summary = editing.remap_past(database, operator()) if apply else remapping.preview(database, version.coder)
    rows = [
        (f"{count:,}", each.action, each.finding, each.before, each.after, summary.examples[each])
        for each, count in summary.effects.most_common()
    ]
    shared.print_rows(("Observations", "Action", "Finding", "Loses", "Gains", "Example"), rows, limit)
    counts = f"Observations: {summary.effects.total():,}, in {summary.affected:,} of {summary.examined:,} reports."
    typer.echo(f"{'Changed' if apply else 'Would change'} {counts}")
    if rows:
        following = "Import the files, then run this with --apply." if paths else "--apply makes these changes."
        typer.echo("The service sends them to its destinations." if apply else following)


def _print_explanation(each: "Explanation", written: str) -> None:
    from adapter.cli.terminal import print_line

    print_line(f'"{each.mention.phrase}": {each.mention.certainty}, in the organ {each.mention.organ}', "bold")
    for line in (*_lines("Concept", each.concept), *_lines("Site", each.site)):
        print_line(f"  {line}")
    print_line(f"  Not written: {each.withheld}" if each.withheld else f"  {written}")


def _lines(label: str, decision: "Decision") -> list[str]:
    lines = [f"{label}: {decision.key or 'none'}"]
    for term in decision.terms:
        organs = f" in {' '.join(sorted(term.organs))}" if term.organs else ""
        lines.append(f'  "{term.phrase}"{organs}{term.near and f" near {term.near}"} means {term.key} ({term.source})')
    return lines + [f"  {code.system}|{code.code} {code.display} ({source})" for code, source in decision.codes]
