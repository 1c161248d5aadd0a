"""The tables of reviews, and of what calls for one. None holds report text."""

from sqlalchemy import Boolean, Column, Double, ForeignKey, Index, Integer, LargeBinary, String, Table

from adapter.store.schema.core import Serial, metadata

# Every review that was ever made, also those that no longer stand.
reviews = Table(
    "reviews",
    metadata,
    Column("report_id", ForeignKey("reports.id"), primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("state", String, nullable=False),
    Column("body", LargeBinary, nullable=False),
)

# What live traffic had said of a report at its last plan. Only more of that may raise a critical flag.
heard = Table(
    "heard",
    metadata,
    Column("report_id", ForeignKey("reports.id"), primary_key=True),
    Column("news", String),  # a hash; null while the report is parked
)

queue = Table(
    "review_queue",
    metadata,
    Column("number", Serial, primary_key=True),  # the order in which they joined
    Column("report_id", ForeignKey("reports.id"), nullable=False, index=True),
    Column("finding_id", String, nullable=False),
    Column("critical", Boolean, nullable=False),
    Column("reason", String, nullable=False),
    Column("since", Double, nullable=False),
    Index(None, "critical", "number", "reason"),
    sqlite_autoincrement=True,
)
