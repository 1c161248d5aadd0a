"""Reports: their aliases, versions, analyses and the ids of their findings."""

import uuid
from collections.abc import Mapping
from datetime import UTC, datetime

from msgspec import Struct, json
from msgspec.structs import asdict, replace
from sqlalchemy import ColumnElement, bindparam, delete, exists, func, select, update

from adapter.digest import digest
from adapter.errors import UnreadableError
from adapter.identity.matching import Signature
from adapter.identity.versions import Version
from adapter.report import Alias, Patient, Report
from adapter.review.records import Review
from adapter.store import reviews
from adapter.store.bulk import insert_all, upsert
from adapter.store.database import Transaction
from adapter.store.schema import aliases, analyses, findings, messages, reports, versions
from adapter.store.schema.reviews import heard
from adapter.store.text import key
from adapter.takes import Takes
from nlp.analysis import Analysis

# Built once: that costs more than running them, and senders wait for the writer meanwhile.
_REPORT: ColumnElement[str] = bindparam("report")
_OUTDATE = update(reports).values(
    revision=reports.c.revision + 1, stale_since=func.coalesce(reports.c.stale_since, bindparam("now"))
)
_OUTDATE_ONE = _OUTDATE.where(reports.c.id == _REPORT)
_IF_UNCHANGED = update(reports).where(reports.c.id == _REPORT, reports.c.revision == bindparam("read_at"))
_FORGET_VERSIONS = delete(versions).where(versions.c.message_id == bindparam("message")).returning(versions.c.report_id)
_OWNER = select(aliases.c.report_id).filter_by(**{part: bindparam(part) for part in Alias.__struct_fields__})
_HEAD = select(reports, heard.c.news).outerjoin(heard).where(reports.c.id == _REPORT)
_VERSIONS = (
    select(versions, messages.c.received)
    .join(messages)
    .where(versions.c.report_id == _REPORT)
    .order_by(versions.c.message_id, versions.c.position)
)
_LIVE = select(findings).where(findings.c.report_id == _REPORT, ~findings.c.retired).order_by(findings.c.position)
_ANALYSIS = select(analyses.c.body).filter_by(report_id=_REPORT, input=bindparam("input"), model=bindparam("model"))
_FORGET_ANALYSIS = delete(analyses).filter_by(report_id=_REPORT)


class History(Struct, frozen=True, kw_only=True):
    """What is known of a report that needs a new plan."""

    id: str
    revision: int
    versions: tuple[Version, ...]
    patient: Patient
    findings: dict[str, Signature]  # the live ids
    destinations: dict[str, Takes]  # those it was planned for
    reviews: tuple[Review, ...] = ()
    heard: str | None = None  # `news`, as of the last plan that stood

    @property
    def news(self) -> str:
        """A hash of what live traffic has said of it, which a purge does not change."""
        return digest(
            [(each.arrival, each.report.status, each.report.text_digest) for each in self.versions if each.live]
        )


class Analysed(Struct, frozen=True, kw_only=True):
    """A report whose plan stands, with the analysis that it was made from."""

    id: str
    accession: str | None
    destinations: dict[str, Takes]  # those it was planned for
    analysis: Analysis


def add_version(tx: Transaction, message_id: int, position: int, report: Report, now: float) -> None:
    report_id = _identify(tx, report)
    row = {"message_id": message_id, "position": position, "report_id": report_id, "body": json.encode(report)}
    insert_all(tx, versions, [row])
    tx.execute(_OUTDATE_ONE, {"report": report_id, "now": now})


def forget_versions(tx: Transaction, message_id: int, now: float) -> None:
    """Before a message is read again."""
    if affected := tx.scalars(_FORGET_VERSIONS, {"message": message_id}).all():
        mark_stale(tx, reports.c.id.in_(affected), now)


def versions_named(tx: Transaction, alias: Alias, before: int | None = None) -> list[Report]:
    """In the order of arrival. `before` is the id of a message."""
    owner = select(aliases.c.report_id).filter_by(**asdict(alias))
    query = select(versions.c.body).where(versions.c.report_id.in_(owner)).order_by(versions.c.message_id)
    query = query.where(versions.c.message_id < before) if before else query
    return [json.decode(body, type=Report) for body in tx.scalars(query)]


def versions_beside(tx: Transaction, message_id: int) -> list[Version]:
    """Those of the reports that the message has a version of."""
    report_ids = tx.scalars(select(versions.c.report_id).filter_by(message_id=message_id)).all()
    return [each for report_id in report_ids for each in _versions(tx, report_id) if each.arrival != message_id]


def any_exist(tx: Transaction) -> bool:
    return tx.scalar(select(reports.c.id).limit(1)) is not None


def any_from(tx: Transaction, server: str) -> bool:
    """Whether a report is known by its id on this FHIR server."""
    return tx.scalar(select(aliases.c.value).filter_by(kind="resource", issuer=server).limit(1)) is not None


def mark_stale(tx: Transaction, which: ColumnElement[bool], now: float) -> int:
    return tx.execute(_OUTDATE.where(which), {"now": now}).rowcount


def reissue(tx: Transaction, report_id: str, now: float) -> None:
    """The next plan withdraws everything and gives new ids. Its reviews were for someone else."""
    reviews.end(tx, report_id)
    tx.execute(delete(heard).filter_by(report_id=report_id))
    tx.execute(update(findings).where(findings.c.report_id == report_id).values(retired=True))
    mark_stale(tx, reports.c.id == report_id, now)


def stale(tx: Transaction, limit: int) -> list[History]:
    query = select(reports.c.id).where(reports.c.stale_since.is_not(None)).order_by(reports.c.stale_since).limit(limit)
    return [history(tx, report_id) for report_id in tx.scalars(query).all()]


def history(tx: Transaction, report_id: str) -> History:
    row = tx.execute(_HEAD, {"report": report_id}).one()
    return History(
        id=row.id,
        revision=row.revision,
        versions=_versions(tx, row.id),
        patient=json.decode(row.patient or b"{}", type=Patient),
        findings=_live_findings(tx, row.id),
        destinations=json.decode(row.destinations or b"{}", type=dict[str, Takes]),
        reviews=reviews.of_report(tx, row.id),
        heard=row.news,
    )


def analysed(tx: Transaction, after: str, limit: int) -> list[Analysed]:
    """In the order of their ids. A parked or cancelled report may keep an old analysis, but has no live ids."""
    live = exists().where(findings.c.report_id == reports.c.id, ~findings.c.retired)
    query = select(reports, analyses.c.body).join(analyses).where(reports.c.id > after, live)
    # Not `stale_since IS NULL`, for which SQLite would use that index and sort every report for each page.
    settled = func.coalesce(reports.c.stale_since, 0) == 0
    return [
        Analysed(
            id=row.id,
            accession=row.accession,
            destinations=json.decode(row.destinations, type=dict[str, Takes]),
            analysis=json.decode(row.body, type=Analysis),
        )
        for row in tx.execute(query.where(settled).order_by(reports.c.id).limit(limit))
    ]


def revise(tx: Transaction, history: History, now: float) -> History | None:
    """For a new plan of the same text. None if the report has changed since `history` was read."""
    revised = _set_if_unchanged(tx, history, {"revision": history.revision + 1, "planned": now})
    return replace(history, revision=history.revision + 1) if revised else None


def settle(
    tx: Transaction,
    history: History,
    report: Report,
    problem: str | None,
    destinations: Mapping[str, Takes],
    now: float,
) -> bool:
    """False if the report has changed since `history` was read, in which case its plan is out of date."""
    values = {
        "stale_since": None,
        "planned": now,
        "problem": problem,
        "destinations": json.encode(destinations),
        "patient": json.encode(report.patient),
        "accession": report.accession,
    }
    if settled := _set_if_unchanged(tx, history, values):
        upsert(tx, heard, [{"report_id": history.id, "news": None if problem else history.news}])
    return settled


def save_findings(tx: Transaction, history: History, live: Mapping[str, Signature]) -> None:
    if gone := history.findings.keys() - live.keys():
        tx.execute(update(findings).where(findings.c.id.in_(gone)).values(retired=True))
    new = []
    for position, (finding_id, signature) in enumerate(live.items()):
        values = {"position": position, "signature": json.encode(signature)}
        if finding_id in history.findings:
            tx.execute(update(findings).where(findings.c.id == finding_id).values(values))
        else:
            new.append(values | {"id": finding_id, "report_id": history.id, "retired": False})
    insert_all(tx, findings, new)


def analysis(tx: Transaction, report_id: str, analysed: str, model: str) -> Analysis | None:
    body = tx.scalar(_ANALYSIS, {"report": report_id, "input": analysed, "model": model})
    return json.decode(body, type=Analysis) if body else None


def save_analysis(tx: Transaction, report_id: str, analysed: str, result: Analysis) -> None:
    tx.execute(_FORGET_ANALYSIS, {"report": report_id})
    row = {"report_id": report_id, "input": analysed, "model": result.model, "body": json.encode(result)}
    insert_all(tx, analyses, [row])


def _set_if_unchanged(tx: Transaction, history: History, values: Mapping[str, object]) -> bool:
    return bool(tx.execute(_IF_UNCHANGED, {"report": history.id, "read_at": history.revision, **values}).rowcount)


def _identify(tx: Transaction, report: Report) -> str:
    names = [
        asdict(each) | {"issuer": key(each.issuer), "value": key(each.value)} for each in dict.fromkeys(report.aliases)
    ]
    known = [tx.scalar(_OWNER, name) for name in names]
    owners = sorted(set(filter(None, known)))
    if len(owners) > 1:
        raise UnreadableError(f"its numbers belong to different reports: {', '.join(owners)}")
    report_id: str = owners[0] if owners else str(uuid.uuid4())
    if not owners:
        insert_all(tx, reports, [{"id": report_id, "revision": 0}])
    new = [name for name, owner in zip(names, known, strict=True) if not owner]
    insert_all(tx, aliases, [name | {"report_id": report_id} for name in new])
    return report_id


def _versions(tx: Transaction, report_id: str) -> tuple[Version, ...]:
    return tuple(
        Version(
            report=json.decode(row.body, type=Report),
            arrival=row.message_id,
            received=datetime.fromtimestamp(row.received, UTC),
        )
        for row in tx.execute(_VERSIONS, {"report": report_id})
    )


def _live_findings(tx: Transaction, report_id: str) -> dict[str, Signature]:
    return {row.id: json.decode(row.signature, type=Signature) for row in tx.execute(_LIVE, {"report": report_id})}
