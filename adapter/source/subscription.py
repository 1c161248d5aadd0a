"""The R4 Subscription through which the source notifies radobs: plain, or to a topic as the Backport has it."""

import time
from contextlib import closing
from typing import Literal

from adapter.errors import DeliveryError, RefusedError
from adapter.fhir_client import FHIR_JSON, FhirClient
from adapter.fhir_client.answers import other_version
from adapter.inbound.fhir_elements import address
from adapter.inbound.notifications import REPORT
from adapter.logs import log
from adapter.settings.source import Source
from adapter.store import sweeps
from adapter.store.database import Database
from fhir_profiles.elements import Json, filled

Payload = Literal["full-resource", "id-only", "empty"]

_BACKPORT = "http://hl7.org/fhir/uv/subscriptions-backport/StructureDefinition/backport"
_HAPI_DELETES = "http://hapifhir.io/fhir/StructureDefinition/subscription-send-delete-messages"
_MEDPLUM_SECRET = "https://www.medplum.com/fhir/StructureDefinition/subscription-secret"
_REASON = "radobs turns radiology reports into coded Observations"


def wanted(settings: Source, endpoint: str, token: str, payload: Payload, topic: str | None) -> Json:
    """It has no filter on status, which would hide retractions, and asks for nothing that radobs writes."""
    channel = filled(
        extension=[{"url": _HAPI_DELETES, "valueBoolean": True}],
        type="rest-hook",
        endpoint=endpoint,
        payload=FHIR_JSON if topic or payload != "empty" else None,
        _payload=topic and {"extension": [{"url": f"{_BACKPORT}-payload-content", "valueCode": payload}]},
        header=[f"Authorization: Bearer {token}"],
    )
    criteria, secret = f"{REPORT}?{settings.search}", settings.hook_secret
    narrowing = {"extension": [{"url": f"{_BACKPORT}-filter-criteria", "valueString": criteria}]}
    return filled(
        resourceType="Subscription",
        meta=topic and {"profile": [f"{_BACKPORT}-subscription"]},
        extension=secret and [{"url": _MEDPLUM_SECRET, "valueString": secret.get_secret_value()}],
        status="requested",
        reason=_REASON,
        criteria=topic or criteria,
        _criteria=topic and settings.search and narrowing,
        channel=channel,
    )


def client(settings: Source) -> FhirClient:
    """Its scope is asked for only here, as a server with no Subscriptions may refuse a token for it."""
    scope = settings.scope and f"{settings.scope} system/Subscription.cruds"
    return FhirClient(settings.model_copy(update={"scope": scope}))


def register(database: Database, server: FhirClient, subscription: Json) -> str:
    """Returns its id. One that radobs made before is replaced. Sweeps begin with it."""
    made = _write(server, subscription, _find(database, server, subscription["channel"]["endpoint"]))
    with database.write() as tx:
        sweeps.ask_for_sweep(tx, server.url, time.time())
        sweeps.save_subscription(tx, server.url, made)
    return made


def remove(database: Database, server: FhirClient, endpoint: str) -> str | None:
    if found := _find(database, server, endpoint):
        server.request("DELETE", f"Subscription/{found}")
    with database.write() as tx:
        sweeps.save_subscription(tx, server.url, None)
    return found


def _write(server: FhirClient, subscription: Json, existing: str | None) -> str:
    statement = server.get("metadata")
    if version := other_version(statement):
        raise RefusedError(f"the server speaks FHIR {version}, and this command writes an R4 Subscription")
    if "medplum" in str(statement.get("software")).lower():  # which leaves a requested one unused
        subscription = subscription | {"status": "active"}
    if existing:
        server.request("PUT", f"Subscription/{existing}", subscription | {"id": existing})
        return existing
    answer = server.request("POST", "Subscription", subscription, {"Prefer": "return=representation"})
    if located := address(answer.headers.get("location", ""), "Subscription"):
        return located.id
    if answer.body.get("resourceType") != "Subscription" or "id" not in answer.body:
        raise RefusedError("the server did not say where it put the Subscription")
    return str(answer.body["id"])


def _find(database: Database, server: FhirClient, endpoint: str) -> str | None:
    """Servers ignore search parameters, so the answers are checked."""
    with database.read() as tx:
        known = sweep.subscription if (sweep := sweeps.sweep(tx, server.url)) else None
    for search in ({"_id": known} if known else {}, {"url": endpoint}):
        for page in server.pages("Subscription", **search) if search else ():
            for found in (entry.get("resource", {}) for entry in page.get("entry", ())):
                same = found.get("id") == known or found.get("channel", {}).get("endpoint") == endpoint
                if same and found.get("reason") == _REASON:
                    return str(found["id"])
    return None


def settled(server: FhirClient, subscription_id: str, seconds: float) -> Json:
    """Once the server has made its handshake, or the time is up."""
    deadline = time.monotonic() + seconds
    while (found := server.get(f"Subscription/{subscription_id}")).get("status") == "requested":
        if time.monotonic() >= deadline:
            break
        time.sleep(0.2)
    return found


def revive(settings: Source, subscription_id: str) -> None:
    """A server gives up on a subscriber that was down, and waits to be asked again. One turned `off` stays off."""
    try:
        with closing(client(settings)) as server:
            found = server.get(f"Subscription/{subscription_id}")
            if found.get("status") == "error":
                again = {name: value for name, value in found.items() if name != "error"} | {"status": "requested"}
                server.request("PUT", f"Subscription/{subscription_id}", again)
                log.info("subscription requested again")
    except DeliveryError as error:
        log.warning("subscription not checked", error=type(error).__name__, status=error.status)
