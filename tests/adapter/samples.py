"""Fictional messages, and what tests want to know of an Observation."""

import base64

from tests.adapter.peers import MRN

EFFUSION = "There is a moderate left pleural effusion."
PNEUMOTHORAX = "There is a large right pneumothorax."
CLEAR = "No pleural effusion or pneumothorax."


def oru(
    *lines, patient="P1", accession="A1", status="F", minute=0, sent=None, facility="HOSP", kind="TX", code="REPORT"
):
    """`patient` is an MRN, or a whole PID-3."""
    pid = patient if "^" in patient else f"{patient}^^^HOSP&2.999.1&ISO^MR"
    stamp = f"2026030112{minute if sent is None else sent:02}00-0500"
    segments = [
        f"MSH|^~\\&|RIS|{facility}|RADOBS|HOSP|{stamp}||ORU^R01|M1|P|2.5.1",
        f"PID|1||{pid}||QUILLFEATHER^IDA",
        obr(accession, status, minute),
        *(f"OBX|{number}|{kind}|{code}||{line}||||||{status}" for number, line in enumerate(lines, 1)),
    ]
    return ("\r".join(segments) + "\r").encode()


def obr(accession, status="F", minute=0):
    return f"OBR|1||{accession}|XR^Chest radiograph|||20260301093000{'|' * 15}2026030112{minute:02}00||RAD|{status}"


def diagnostic_report(text, patient="P1", **elements):
    return {
        "resourceType": "DiagnosticReport",
        "status": "final",
        "code": {"text": "Chest radiograph"},
        "subject": {"identifier": {"system": MRN, "value": patient}},
        "effectiveDateTime": "2026-03-01T09:30:00-05:00",
        "presentedForm": [{"contentType": "text/plain", "data": base64.b64encode(text.encode()).decode()}],
        **elements,
    }


def states(observations):
    """The sentence and the status of each."""
    return sorted((observation["note"][0]["text"], observation["status"]) for observation in observations)
