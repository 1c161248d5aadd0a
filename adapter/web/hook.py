"""The routes that take DiagnosticReports, and notifications of them, in the ways that servers send them."""

import time
from datetime import UTC, datetime
from typing import Literal

import msgspec
from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from msgspec import Struct

from adapter.errors import UnreadableError
from adapter.inbound.fhir_elements import Address, address, decode
from adapter.inbound.fhir_parts import Answers
from adapter.inbound.notifications import REPORT, as_message, notice
from adapter.intake import Intake
from adapter.report import Skipped
from adapter.settings import HOOK, Settings
from adapter.store import sweeps
from adapter.store.database import Database
from adapter.web.credential import is_signed
from adapter.web.responses import as_fhir, issue, outcome
from adapter.web.visit import Sender
from fhir_profiles.elements import Json, filled

_DELETED = "X-Medplum-Deleted-Resource"
_PATH = {"parameters": [{"name": "path", "in": "path", "required": True, "schema": {"type": "string"}}]}
_TRANSACTIONS = ("transaction", "batch", "history", "subscription-notification")


class _Receipt(Struct, frozen=True):
    text: str
    severity: Literal["information", "warning"] = "information"


def routes(database: Database, intake: Intake, settings: Settings) -> APIRouter:
    router, hook = APIRouter(prefix="/fhir"), _Hook(database, intake, settings)
    secret = settings.source and settings.source.hook_secret

    # HAPI appends the resource's type and id to the endpoint, whatever that is. Medplum appends nothing.
    @router.post("")
    @router.post("/{path:path}", openapi_extra=_PATH)
    @router.put("/{path:path}", openapi_extra=_PATH)
    async def receive(_visit: Sender, request: Request) -> Response:
        raw = await request.body()
        if _DELETED in request.headers:  # no signature covers this header, and some releases sign another body
            return await run_in_threadpool(hook.deleted, address(request.headers[_DELETED]))
        if secret and not is_signed(raw, request.headers.get("X-Signature", ""), secret.get_secret_value()):
            return outcome(401, "`X-Signature` is not the body's HMAC-SHA256 under `hook_secret`")
        return await run_in_threadpool(hook.received, raw, _target(request))

    @router.delete("/{path:path}", openapi_extra=_PATH)
    def delete(_visit: Sender, request: Request) -> Response:
        return hook.deleted(_target(request))

    return router


class _Hook:
    """A server stops notifying after a few refusals, so whatever is FHIR is accepted, even if it will be parked."""

    def __init__(self, database: Database, intake: Intake, settings: Settings) -> None:
        self._database, self._intake = database, intake
        self._server = settings.source.url if settings.source else None

    def deleted(self, target: Address | None) -> Response:
        if target is None:
            return outcome(400, f"name what was deleted as {REPORT}/ID")
        return _answer({}, self._named("DELETE", target))

    def received(self, raw: bytes, target: Address | None) -> Response:
        try:
            body = decode(raw) if raw.strip() else {}
        except UnreadableError as error:
            return outcome(400, f"stored as message {self._intake.keep(HOOK, raw)} and parked: {error}")
        if not body and target:
            return _answer(body, self._named("PUT", target))
        if not body or _is_signal(body):
            return _answer(body, self._sweep())
        if target and body.get("resourceType") == target.type == REPORT and not body.get("id"):
            raw = msgspec.json.encode(body | {"id": target.id})
        return _answer(body, self._keep(raw))

    def _named(self, method: Literal["PUT", "DELETE"], target: Address) -> _Receipt:
        if target.type != REPORT:
            return _Receipt(f"ignored: it is no {REPORT}", "warning")
        return self._keep(as_message(method, target.id, datetime.now(UTC).isoformat()))

    def _sweep(self) -> _Receipt:
        """A heartbeat calls for one too, as it may be the first sign of a gap."""
        if not self._server:
            return _Receipt("it holds no report, and there is no server to search: set `fhir_source`", "warning")
        with self._database.write(urgent=True) as tx:
            sweeps.ask_for_sweep(tx, self._server, time.time())
        return _Receipt("it holds no report, so the source will be searched")

    def _keep(self, raw: bytes) -> _Receipt:
        """It is read here only to tell the sender what will become of it."""
        kept = f"stored as message {self._intake.keep(HOOK, raw)}"
        reading = self._intake.read(HOOK, raw, Answers({} if self._server else None))
        if isinstance(reading, Skipped):
            return _Receipt(f"{kept} and skipped: {reading.reason}", "warning")
        causes = [str(reading)] if isinstance(reading, UnreadableError) else [each.obstacle for each in reading]
        if obstacles := "; ".join(dict.fromkeys(filter(None, causes))):
            return _Receipt(f"{kept} and parked: {obstacles[:2000]}", "warning")
        return _Receipt(kept)


def _is_signal(body: Json) -> bool:
    try:
        return bool(notice(body).signal)
    except UnreadableError:
        return False


def _answer(body: Json, receipt: _Receipt) -> Response:
    """HAPI sends a Bundle through its transaction call, and fails unless it can parse a Bundle in return."""
    if body.get("resourceType") != "Bundle" or body.get("type") not in _TRANSACTIONS:
        return outcome(202, receipt.text, receipt.severity)
    entries = [{"response": {"status": "202"}} for _ in body["entry"]] if isinstance(body.get("entry"), list) else []
    said = {"response": {"status": "202", "outcome": issue(202, receipt.text, receipt.severity)}}
    kind = "batch-response" if body["type"] == "batch" else "transaction-response"
    return as_fhir(filled(resourceType="Bundle", type=kind, entry=entries and [said, *entries[1:]]))


def _target(request: Request) -> Address | None:
    segments = request.path_params.get("path", "").partition("/_history/")[0].strip("/").split("/")
    return address("/".join(segments[-2:])) if segments[-1] != REPORT else None
