"""`radobs shadow` and `radobs public-keys`"""

import json
import time
from typing import Annotated

import typer

from adapter.cli.options import Config, DataDir, existing_store, stopping_on_setup_errors
from adapter.errors import SetupError


def shadow(
    destination: Annotated[str, typer.Argument(help="Its name in the settings.")],
    config: Config = None,
    data_dir: DataDir = None,
    accession: Annotated[str | None, typer.Option(help="Only this report.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="How many reports to show, the newest first.")] = 20,
    output: Annotated[str, typer.Option("--format", "-f", help="text or jsonl.")] = "text",
    release: Annotated[bool, typer.Option("--release", help="After go-live: really send all those reports.")] = False,
) -> None:
    """Show what a destination in shadow mode would have been sent."""
    import msgspec

    from adapter import settings
    from adapter.cli.terminal import inert
    from adapter.store import shadows

    with existing_store(config, data_dir) as database:
        known = settings.load(config).destinations
        if destination not in known:
            raise SetupError(f"there is no destination {destination!r}: the settings have {', '.join(known) or 'none'}")
        if output not in ("text", "jsonl"):
            raise SetupError(f"there is no format {output!r}: choose text or jsonl")
        if release:
            if known[destination].shadow or accession:
                raise SetupError("--release is for all reports, once `shadow` is off and the service has restarted")
            with database.write() as tx:
                typer.echo(f"queued: {shadows.release(tx, destination, time.time()):,}")
            return
        with database.read() as tx:
            for each in shadows.latest(tx, destination, limit, accession):
                title = f"# {each.time.astimezone():%Y-%m-%d %H:%M} accession {each.accession}, report {each.report_id}"
                lines = [title, *"\n\n".join(each.payloads).split("\n"), ""]
                typer.echo(msgspec.json.encode(each) if output == "jsonl" else "\n".join(map(inert, lines)))


def public_keys(config: Config = None) -> None:
    """Print the JSON Web Key Set to register with a server for SMART Backend Services."""
    from adapter import settings
    from adapter.fhir_client.credentials import public_key
    from adapter.settings.server import Server

    with stopping_on_setup_errors():
        chosen = settings.load(config)
        servers = [each for each in (*chosen.destinations.values(), chosen.fhir_source) if isinstance(each, Server)]
        keys = [public_key(each.private_key, each.key_id) for each in servers if each.private_key]
        if not keys:
            raise SetupError("neither a destination nor `fhir_source` has a `private_key`")
    typer.echo(json.dumps({"keys": list({key["kid"]: key for key in keys}.values())}, indent=2))
