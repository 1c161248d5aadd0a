"""The critical findings that nobody has reviewed yet."""

from sqlalchemy import select

from adapter.store import reviews
from adapter.store.database import Transaction
from adapter.store.follow_up import Critical, Page
from adapter.store.schema.results import studies, study_findings
from adapter.store.schema.reviews import queue


def newest_open(tx: Transaction, limit: int) -> Page[Critical]:
    some = select(queue).filter_by(critical=True).order_by(queue.c.number.desc()).limit(limit).subquery()
    columns = {**studies.c, **study_findings.c}
    own = (study_findings.c.study == studies.c.number) & (study_findings.c.finding_id == some.c.finding_id)
    query = select(*(columns[name] for name in Critical.__struct_fields__))
    query = query.join_from(some, studies, studies.c.report_id == some.c.report_id).join(study_findings, own)
    rows = tx.execute(query.order_by(some.c.number.desc())).mappings()
    return Page(rows=[Critical(**row) for row in rows], total=reviews.counts(tx)[0])
