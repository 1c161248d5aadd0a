"""`radobs subscribe`"""

from contextlib import closing
from enum import StrEnum
from typing import Annotated, NoReturn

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
    from adapter.source import subscription
    from adapter.web import credential

    with stopping_on_setup_errors():
        chosen, endpoint = settings.load(config, destination={"url": fhir_url}, data_dir=data_dir), _endpoint(url)
        if not (source := chosen.source):
            raise SetupError("there is no server to subscribe to: set `fhir_source.url`, or give --fhir-url")
        if payload is Payload.ID and not topic:
            raise SetupError("only a topic's notifications can be id-only: give --topic, or another --payload")
    with existing_store(config, data_dir) as database, closing(subscription.client(source)) as server:
        try:
            if remove:
                gone = subscription.remove(database, server, endpoint)
                _end(f"Subscription/{gone} is deleted" if gone else "there is no Subscription to delete", ok=True)
            token = credential.hook_token(credential.api_token(chosen))
            wanted = subscription.wanted(source, endpoint, token, payload.value, topic)
            state = subscription.settled(server, subscription.register(database, server, wanted), wait)
        except DeliveryError as error:
            _end(f"radobs: {error}", ok=False)
    status, cause = state.get("status"), f": {state['error']}" if "error" in state else ""
    _end(f"Subscription/{state.get('id')} to {endpoint} is {status}{cause}", ok=status == "active")


def _end(text: str, *, ok: bool) -> NoReturn:
    from adapter.cli.terminal import inert

    typer.echo(inert(text), err=not ok)
    raise typer.Exit(0 if ok else 1)


def _endpoint(url: str) -> str:
    if not url.startswith(("http://", "https://")) or not url.split("/")[2] or "?" in url:
        raise SetupError(f"{url!r} is not the service's address, such as https://radobs.hospital.example")
    return url.rstrip("/").removesuffix("/fhir") + "/fhir"
