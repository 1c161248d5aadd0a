"""Fictional parts of DiagnosticReports, and notifications in each dialect."""

import base64
import uuid


def attachment(text, kind="text/plain", encoding="utf-8"):
    return {"contentType": kind, "data": base64.b64encode(text.encode(encoding)).decode()}


def result(resource_id, text, label="Findings", **elements):
    head = {"resourceType": "Observation", "id": resource_id, "status": "final"}
    return head | {"code": {"text": label}, "valueString": text} | elements


def notification(dialect, kind="event-notification", focus=None, resource=None):
    """`r4` and `r4b` are the Backport's; `hapi` is a topic's notification as a transaction."""
    if dialect in ("r4", "hapi"):
        event = {"name": "notification-event", "part": [{"name": "focus", "valueReference": {"reference": focus}}]}
        status = {
            "resourceType": "Parameters",
            "parameter": [{"name": "type", "valueCode": kind}, *[event] * bool(focus)],
        }
    else:
        events = {"notificationEvent": [{"eventNumber": "2", "focus": {"reference": focus}}]} if focus else {}
        status = {"resourceType": "SubscriptionStatus", "type": kind, **events}
    entries = [{"resource": status}]
    if resource or (focus and dialect == "r5"):
        entries.append({"request": {"method": "PUT", "url": focus}} | ({"resource": resource} if resource else {}))
    bundle_type = {"r5": "subscription-notification", "hapi": "transaction"}.get(dialect, "history")
    return {"resourceType": "Bundle", "id": str(uuid.uuid4()), "type": bundle_type, "entry": entries}
