"""`radobs subscribe`"""

import time
from contextlib import closing
from enum import StrEnum
from typing import Annotated

import typer

from adapter.cli.options import Config, DataDir, existing_store, stopping_on_setup_errors
from adapter.errors import DeliveryError, SetupError


class Payload(StrEnum):
    FULL = "full-resource"
    ID = "id-only"
    EMPTY = "empty"


def subscribe(
    url: Annotated[str, typer.Argument(help="This service's address, as the FHIR server reaches it.")],
    config: Config = None,
    data_dir: DataDir = None,
    fhir_url: Annotated[str | None, typer.Option(help="The base URL of the FHIR server, as for `serve`.")] = None,
    topic: Annotated[str | None, typer.Option(help="A SubscriptionTopic's URL, for a Backport Subscription.")] = None,
    payload: Annotated[Payload, typer.Option(help="What a notification carries.")] = Payload.FULL,
    wait: Annotated[float, typer.Option(min=0, help="Seconds to wait for the server to activate it.")] = 30,
    remove: Annotated[bool, typer.Option("--remove", help="Delete the Subscription instead.")] = False,
) -> None:
    """Have the FHIR source notify the running service of each DiagnosticReport. Run it again to change how.

    Exits with 1 if the server refuses or does not activate the Subscription, and with 2 if the settings are wrong.
    """
    from adapter import settings
    from adapter.cli.terminal import inert
    from adapter.source import subscription
    from adapter.store import source
    from adapter.web import credential

    with stopping_on_setup_errors():
        chosen = settings.load(config, destination={"url": fhir_url}, data_dir=data_dir)
        if not (origin := chosen.source):
            raise SetupError("there is no server to subscribe to: set `fhir_source.url`, or give --fhir-url")
        if payload is Payload.ID and not topic:
            raise SetupError("only a topic's notifications can be id-only: give --topic, or another --payload")
        endpoint = _endpoint(url)
    with existing_store(config, data_dir) as database, closing(subscription.client(origin)) as server:
        with database.read() as tx:
            known = sweep.subscription if (sweep := source.sweep(tx, origin.url)) else None
        try:
            if remove:
                if found := subscription.find(server, endpoint, known):
                    server.request("DELETE", f"Subscription/{found}")
                with database.write() as tx:
                    source.save_subscription(tx, origin.url, None)
                typer.echo(inert(f"Subscription/{found} is deleted" if found else "there is no Subscription to delete"))
                return
            token = credential.hook_token(credential.api_token(chosen))
            made = subscription.register(
                server, subscription.wanted(origin, endpoint, token, payload.value, topic), known
            )
            with database.write() as tx:
                source.ask_for_sweep(tx, origin.url, time.time())
                source.save_subscription(tx, origin.url, made)
            state = subscription.settled(server, made, wait)
        except DeliveryError as error:
            typer.echo(inert(f"radobs: {error}"), err=True)
            raise typer.Exit(1) from None
    cause = f": {state['error']}" if "error" in state else ""
    typer.echo(inert(f"Subscription/{made} to {endpoint} is {state.get('status')}{cause}"))
    raise typer.Exit(int(state.get("status") != "active"))


def _endpoint(url: str) -> str:
    if not url.startswith(("http://", "https://")) or not url.split("/")[2] or "?" in url:
        raise SetupError(f"{url!r} is not the service's address, such as https://radobs.hospital.example")
    return url.rstrip("/").removesuffix("/fhir") + "/fhir"
