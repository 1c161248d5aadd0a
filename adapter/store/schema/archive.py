"""The tables of archive jobs. The planner and the couriers take no work from them."""

from sqlalchemy import BigInteger, Boolean, Column, Double, ForeignKey, Index, Integer, LargeBinary, String, Table

from adapter.store.schema.core import metadata
from adapter.store.text import Key

jobs = Table(
    "archive_jobs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("revision", Integer, nullable=False),
    Column("state", String, nullable=False, index=True),
    Column("body", LargeBinary, nullable=False),
    sqlite_autoincrement=True,
)

# What all jobs have read of a report, and the analysis of the text that stands. It holds report text.
staged = Table(
    "archive_reports",
    metadata,
    Column("id", String, primary_key=True),
    Column("digest", String, nullable=False),  # of the versions, the text that stands, the model and the mappings
    Column("input", String),  # a hash of what was analysed
    Column("model", String),
    Column("versions", LargeBinary, nullable=False),
    Column("analysis", LargeBinary),
)

# Apart from `aliases`, so that an archive that is never applied neither joins nor parks live reports.
names = Table(
    "archive_names",
    metadata,
    Column("kind", String, primary_key=True),
    Column("issuer", Key, primary_key=True),
    Column("value", Key, primary_key=True),
    Column("report_id", String, nullable=False, index=True),
    sqlite_with_rowid=False,
)

# A job's diff: a row for each report that `apply` would hand to the service.
changes = Table(
    "archive_changes",
    metadata,
    Column("job_id", ForeignKey("archive_jobs.id"), primary_key=True),
    Column("report_id", String, primary_key=True),
    Column("digest", String, nullable=False),  # of the staged report that it was worked out from
    Column("accession", String),
    Column("added", Integer, nullable=False),
    Column("changed", Integer, nullable=False),
    Column("withdrawn", Integer, nullable=False),
    Column("effects", LargeBinary, nullable=False),
    Column("pending", Boolean, nullable=False),
    Index(None, "job_id", "pending", "report_id"),
)

failures = Table(
    "archive_failures",
    metadata,
    Column("job_id", ForeignKey("archive_jobs.id"), primary_key=True),
    Column("key", String, primary_key=True),  # a staged report's id, or a hash of what could not be read
    Column("arrival", BigInteger, nullable=False),
    Column("place", String, nullable=False),
    Column("reason", String, nullable=False),
)

# Versions that were read while another worker had the same report in hand. They hold report text.
deferred = Table(
    "archive_deferred",
    metadata,
    Column("job_id", ForeignKey("archive_jobs.id"), primary_key=True),
    Column("arrival", BigInteger, primary_key=True),
    Column("body", LargeBinary, nullable=False),
)

schedules = Table(
    "archive_schedules",
    metadata,
    Column("name", String, primary_key=True),
    Column("seen", Double, nullable=False),  # every time that was due up to here has been dealt with
)
