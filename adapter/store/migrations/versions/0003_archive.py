"""The tables of archive jobs."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "archive_jobs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_archive_jobs")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_archive_jobs_state"), "archive_jobs", ["state"])
    op.create_table(
        "archive_reports",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("input", sa.String()),
        sa.Column("model", sa.String()),
        sa.Column("versions", sa.LargeBinary(), nullable=False),
        sa.Column("analysis", sa.LargeBinary()),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_archive_reports")),
    )
    op.create_table(
        "archive_names",
        *(sa.Column(name, sa.String(), nullable=False) for name in ("kind", "issuer", "value", "report_id")),
        sa.PrimaryKeyConstraint("kind", "issuer", "value", name=op.f("pk_archive_names")),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_archive_names_report_id"), "archive_names", ["report_id"])
    _of_a_job(
        "archive_changes",
        sa.Column("report_id", sa.String(), nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("accession", sa.String()),
        *(sa.Column(name, sa.Integer(), nullable=False) for name in ("added", "changed", "withdrawn")),
        sa.Column("effects", sa.LargeBinary(), nullable=False),
        sa.Column("pending", sa.Boolean(), nullable=False),
    )
    op.create_index(
        op.f("ix_archive_changes_job_id_pending_report_id"), "archive_changes", ["job_id", "pending", "report_id"]
    )
    _of_a_job(
        "archive_failures",
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("arrival", sa.BigInteger(), nullable=False),
        sa.Column("place", sa.String(), nullable=False),
        sa.Column("reason", sa.String(), nullable=False),
    )
    _of_a_job(
        "archive_deferred",
        sa.Column("arrival", sa.BigInteger(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "archive_schedules",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("seen", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_archive_schedules")),
    )


def _of_a_job(table: str, key: sa.Column[Any], *others: sa.Column[Any]) -> None:
    op.create_table(
        table,
        sa.Column("job_id", sa.Integer(), nullable=False),
        key,
        *others,
        sa.ForeignKeyConstraint(["job_id"], ["archive_jobs.id"], name=op.f(f"fk_{table}_job_id")),
        sa.PrimaryKeyConstraint("job_id", key.name, name=op.f(f"pk_{table}")),
    )
