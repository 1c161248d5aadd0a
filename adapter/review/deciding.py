"""Confirming, correcting and rejecting a finding, and undoing that. Each is one write, which runs no model."""

import time
from collections.abc import Mapping
from typing import Any, Literal

from msgspec.structs import replace

from adapter.access import audit
from adapter.access.roles import Action, Actor
from adapter.digest import digest
from adapter.planner import record, replan
from adapter.review.anchors import Evidence
from adapter.review.applying import reading_of
from adapter.review.correcting import corrected
from adapter.review.opening import Opened, coder_in_force, open_report
from adapter.review.records import FIELDS, ConflictError, Review, ReviewError, Verdict, stated
from adapter.review.settling import Settled
from adapter.store import reports
from adapter.store.database import Database
from nlp.analysis import Analysis

Act = Literal["confirm", "correct", "reject", "undo"]


def decide(
    database: Database,
    by: Actor,
    report_id: str,
    finding_id: str,
    act: Act,
    *,
    version: str,
    changes: Mapping[str, Any] | None = None,
) -> Review:
    """`version` is the finding's, as the reviewer saw it. Returns the review that was made or undone."""
    if bool(changes) != (act == "correct"):
        raise ReviewError("only a correction takes changes" if changes else "say what to correct")
    with database.read() as tx:
        coder_in_force(tx)  # building it is slow, and no write should wait for that
    with database.write() as tx:
        found, now = open_report(tx, report_id), time.time()
        history, analysis, settled = found.history, found.analysis, found.settled
        if found.closed or not (history and analysis and settled):
            raise ConflictError(f"the report cannot be reviewed: {found.closed}")
        earlier = _as_seen(found, settled, finding_id, version)
        if act == "undo":
            review = _undone(earlier)
        elif earlier and earlier.verdict == "rejected":
            raise ReviewError("the finding is rejected: undo that first")
        else:
            review = _made(found, analysis, settled, finding_id, act == "reject", changes or {}, by.name, now)
        others = (replace(r, state="replaced") if r is earlier else r for r in settled.reviews)
        made = sorted({each.number: each for each in (*others, review)}.values(), key=lambda each: each.number)
        reviewed = replace(history, reviews=tuple(made))
        planned = replan(reviewed, found.report, analysis, history.destinations, found.coder)
        if (revised := reports.revise(tx, history, now)) is None:
            raise ConflictError("the report has changed meanwhile")
        record(tx, revised, replace(planned, may_alarm=frozenset({finding_id})), history.destinations)
        values = {name: getattr(review.finding, name) for name in FIELDS}
        audit.record(tx, by, Action.CHANGE, f"report {found.id}", review=act, finding=finding_id, **values)
    return review


def _as_seen(found: Opened, settled: Settled, finding_id: str, version: str) -> Review | None:
    """The finding's standing review, if the reviewer saw what now stands."""
    shown = next((each for each in found.view.findings if each.id == finding_id), None)
    if shown is None:
        raise ConflictError("the report has no such finding, or no longer: nothing was saved, so look at it again")
    if shown.version != version:
        cause = f"{shown.review.by} has {shown.review.verdict} this finding" if shown.review else None
        raise ConflictError(f"nothing was saved: {cause or 'the report or this finding has changed'} since you saw it")
    return settled.standing.get(finding_id)


def _undone(review: Review | None) -> Review:
    if review is None:
        raise ReviewError("the finding has no review to undo")
    return replace(review, state="undone")


def _made(
    found: Opened,
    analysis: Analysis,
    settled: Settled,
    finding_id: str,
    rejects: bool,
    changes: Mapping[str, Any],
    by: str,
    now: float,
) -> Review:
    before, earlier = settled.findings[finding_id], settled.standing.get(finding_id)
    words = [settled.analysis.mentions[index] for index in before.mentions]
    finding, mentions = corrected(before, words, changes, found.coder.vocabulary)
    machine = earlier.machine if earlier else stated(before)
    verdict: Verdict = "rejected" if rejects else "confirmed" if stated(finding) == machine else "corrected"
    last = next((each for each in reversed(settled.reviews) if each.finding_id == finding_id), None)
    mapped = found.coder.apply(analysis)
    evidence = Evidence(mapped)
    anchors = tuple(map(evidence.anchor, mentions))
    return Review(
        number=len(settled.reviews) + 1,
        finding_id=finding_id,
        verdict=verdict,
        by=by,
        at=now,
        patient=found.report.patient,
        finding=replace(finding, phrase="", mentions=(), held=None),
        machine=machine,
        claim=last.claim if last else None,
        amends=last.amends if last else False,
        signature=settled.signatures[finding_id],
        anchors=anchors,
        text=digest(analysis.text),
        reading=reading_of(mapped, anchors, evidence),
    )
