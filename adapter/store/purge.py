"""Removing the text of messages and live reports, and old entries of the audit log."""

import time
from collections.abc import Collection, Sequence

from msgspec import Struct, json
from sqlalchemy import ColumnElement, delete, exists, func, or_, select, update

from adapter import reconcile
from adapter.redaction import without_words
from adapter.report import Report
from adapter.settings import LOCAL
from adapter.store import resources as stored
from adapter.store.database import Database, Transaction
from adapter.store.schema import analyses, fetches, messages, outbox, reports, resources, shadows, versions
from adapter.store.schema.access import audit
from adapter.store.schema.archive import staged
from adapter.store.schema.results import studies, study_findings, study_recommendations, study_triplets
from adapter.store.schema.reviews import queue

PURGED = "purged"  # a message's state. No retry takes it up, and its digest still tells a resend
FINISHED = ("read", "skipped", "refused")

_ATTEMPTS = 50


class Due(Struct, frozen=True, kw_only=True):
    messages: list[int]
    reports: list[str]


def old_messages(tx: Transaction, state: str, before: float, after: int, limit: int) -> list[int]:
    young = exists().where(versions.c.message_id == messages.c.id, versions.c.report_id == reports.c.id, _young(before))
    query = select(messages.c.id).where(messages.c.state == state, messages.c.id > after, messages.c.received < before)
    return [*tx.scalars(query.where(~young).order_by(messages.c.id).limit(limit))]


def due(tx: Transaction, message_ids: Sequence[int], before: float) -> Due:
    """A report loses all its text at once, and a message its content once all its reports have."""
    finished = select(messages.c.id).where(messages.c.id.in_(message_ids), messages.c.state.in_(FINISHED))
    links = tx.execute(select(versions.c.message_id, versions.c.report_id).where(versions.c.message_id.in_(finished)))
    pairs = links.all()
    settled = {each for each in {pair.report_id for pair in pairs} if _is_settled(tx, each, before)}
    needed = {pair.message_id for pair in pairs if pair.report_id not in settled}
    return Due(
        messages=[each for each in tx.scalars(finished) if each not in needed],
        reports=sorted(each for each in settled if _has_text(tx, each)),
    )


def remove(tx: Transaction, found: Due) -> None:
    for report_id in found.reports:
        _remove_text(tx, report_id)
    tx.execute(delete(fetches).where(fetches.c.message_id.in_(found.messages)))
    tx.execute(update(messages).where(messages.c.id.in_(found.messages)).values(raw=b"", state=PURGED, reason=None))


def remove_phrases(tx: Transaction, report_ids: Collection[str]) -> None:
    """Of the flat results."""
    numbers = select(studies.c.number).where(studies.c.report_id.in_(report_ids))
    tx.execute(update(study_findings).where(study_findings.c.study.in_(numbers)).values(phrase=None))
    words = dict.fromkeys(("words", "timing", "after", "condition"))
    tx.execute(update(study_recommendations).where(study_recommendations.c.study.in_(numbers)).values(words))
    tx.execute(delete(study_triplets).where(study_triplets.c.study.in_(numbers)))


def count_old_entries(tx: Transaction, before: float) -> int:
    return tx.execute(select(func.count()).where(audit.c.at < before)).scalar_one()


def remove_old_entries(tx: Transaction, before: float, limit: int) -> int:
    oldest = select(audit.c.id).where(audit.c.at < before).order_by(audit.c.at).limit(limit)
    return tx.execute(delete(audit).where(audit.c.id.in_(oldest))).rowcount


def empty_log(database: Database) -> bool:
    """SQLite's write-ahead log holds the pages as they were. False if a reader keeps it from being emptied.

    A checkpoint that waited for readers would hold up ACKs, so this one gives up at once and is repeated.
    """
    if database.shared:
        return True
    with database.read() as connection:
        connection.rollback()
        connection.detach()  # its timeout must not reach the pool
        connection.exec_driver_sql("PRAGMA busy_timeout = 0")
        for _ in range(_ATTEMPTS):
            if not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                return True
            time.sleep(0.05)
    return False


def _young(before: float) -> ColumnElement[bool]:
    """An archive's version has no time of arrival, so there its report's last plan counts."""
    return or_(messages.c.received >= before, (messages.c.received == 0) & (reports.c.planned >= before))


def _is_settled(tx: Transaction, report_id: str, before: float) -> bool:
    unfinished = or_(
        _young(before),
        messages.c.state.not_in(("read", PURGED)),
        reports.c.stale_since.is_not(None),
        reports.c.problem.is_not(None),
    )
    query = select(reports.c.id).join_from(reports, versions).join(messages).where(reports.c.id == report_id)
    return not tx.scalar(query.where(unfinished).limit(1)) and _is_delivered(tx, report_id)


def _is_delivered(tx: Transaction, report_id: str) -> bool:
    """A removed destination has no outbox, but may come back for what it is owed."""
    names = tx.scalars(select(resources.c.destination).filter_by(report_id=report_id).distinct()).all()
    for name in {*names} - {LOCAL}:
        key = {"destination": name, "report_id": report_id}
        if tx.scalar(select(outbox.c.report_id).filter_by(**key)):
            return False
        held = stored.of_report(tx, report_id, name)
        behind = reconcile.writes_due(held) or reconcile.withdrawals_due(held)
        if behind and not tx.scalar(select(shadows.c.report_id).filter_by(**key, owed=False)):
            return False
    return True


def _versions(tx: Transaction, report_id: str) -> dict[tuple[int, int], Report]:
    rows = tx.execute(select(versions).filter_by(report_id=report_id))
    return {(row.message_id, row.position): json.decode(row.body, type=Report) for row in rows}


def _has_text(tx: Transaction, report_id: str) -> bool:
    return not all(each.purged for each in _versions(tx, report_id).values())


def _remove_text(tx: Transaction, report_id: str) -> None:
    for (message_id, position), report in _versions(tx, report_id).items():
        row = update(versions).filter_by(message_id=message_id, position=position)
        tx.execute(row.values(body=json.encode(report.without_text())))
    # A remap that read the report before this must not write its words back.
    tx.execute(update(reports).filter_by(id=report_id).values(revision=reports.c.revision + 1))
    tx.execute(delete(analyses).filter_by(report_id=report_id))
    tx.execute(delete(queue).filter_by(report_id=report_id))
    tx.execute(delete(staged).filter_by(id=report_id))
    _redact_resources(tx, report_id)
    remove_phrases(tx, [report_id])


def _redact_resources(tx: Transaction, report_id: str) -> None:
    """`digest` stays as it was, so that nothing looks unsent. What was never sent goes, so that it never is."""
    ours = resources.c.report_id == report_id
    names = select(resources.c.destination).where(ours)
    tx.execute(delete(shadows).where(shadows.c.destination.in_(names), shadows.c.report_id == report_id))
    unsent = (resources.c.destination != LOCAL, resources.c.type != "Device", resources.c.subject.is_(None))
    tx.execute(delete(resources).where(ours, *unsent))
    for row in tx.execute(select(resources.c.number, resources.c.body).where(ours)).all():
        if (body := json.encode(without_words(json.decode(row.body)))) != row.body:
            tx.execute(update(resources).filter_by(number=row.number).values(body=body))
