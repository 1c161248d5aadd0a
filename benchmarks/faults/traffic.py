"""Seeded reports and what later becomes of them. Whatever must stay out of a log bears the marker."""

import json
import random
import re
from collections.abc import Iterator
from itertools import count

from msgspec import Struct

from tests.adapter.samples import diagnostic_report, oru

MARK = "ZQX"
PATIENTS = [f"{MARK}MRN{number}" for number in range(60)]

_PRIVATE = re.compile(f"{MARK}|QUILLFEATHER|effusion|pneumothorax|nodule|not-for-any-log|[?]code=", re.IGNORECASE)
_SENTENCES = (
    "There is a moderate {side} pleural effusion.",
    "There is a large {side} pneumothorax.",
    "There is a {size} mm nodule in the {side} upper lobe.",
)
_FHIR_STATUS = {"F": "final", "C": "corrected", "X": "cancelled"}


class Message(Struct, frozen=True, kw_only=True):
    report: int
    event: str
    patient: str
    body: bytes
    by_hook: bool


def traffic(total: int, seed: int) -> list[Message]:
    """A report's next message follows within 30 others, so that it often meets the delivery of the last."""
    chance, placed = random.Random(seed), []
    for report in count():
        position = len(placed)
        for message in _life(chance, report):
            placed.append((position, message))
            position += chance.randint(1, 30)
        if len(placed) >= total:
            break
    return [message for _, message in sorted(placed[:total], key=lambda each: each[0])]


def report_of(text: str) -> int:
    return int(re.search(rf"{MARK}TEXT(\d+)", text)[1])


def leaks(log: str, *secrets: str) -> list[str]:
    return [line for line in log.splitlines() if _PRIVATE.search(line) or any(each in line for each in secrets)]


def _life(chance: random.Random, report: int) -> Iterator[Message]:
    by_hook, patient, lines = chance.random() < 0.1, chance.choice(PATIENTS), _text(chance, report)
    later = chance.choices(("correction", "addendum", "move"), k=chance.choice((0, 0, 1, 1, 2, 3)))
    for minute, event in enumerate(["final", *later, *["cancellation"] * (chance.random() < 0.15)]):
        status = {"final": "F", "cancellation": "X"}.get(event, "C")
        if event == "correction":
            lines = _text(chance, report)
        elif event == "move":
            patient = chance.choice([each for each in PATIENTS if each != patient])
        elif event == "addendum":
            lines = [*lines, f"Addendum: {_sentence(chance, chance.choice(_SENTENCES))}"]
        if by_hook:
            meta = {"lastUpdated": f"2026-03-01T12:{minute:02}:00Z"}
            elements = {"id": f"{MARK}{report}", "status": _FHIR_STATUS[status], "meta": meta}
            body = json.dumps(diagnostic_report("\n".join(lines), patient, **elements)).encode()
        else:
            sent = lines[-1:] if event == "addendum" else lines
            body = oru(*sent, patient=patient, accession=f"{MARK}ACC{report}", status=status, minute=minute)
        yield Message(report=report, event=event, patient=patient, body=body, by_hook=by_hook)


def _text(chance: random.Random, report: int) -> list[str]:
    findings = [_sentence(chance, each) for each in chance.sample(_SENTENCES, chance.randint(1, 2))]
    return [f"INDICATION: {MARK}TEXT{report}.", "FINDINGS:", *findings]


def _sentence(chance: random.Random, pattern: str) -> str:
    return pattern.format(side=chance.choice(("left", "right")), size=chance.randint(4, 25))
