"""The tables of reviews."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "reviews",
        sa.Column("report_id", sa.String(), nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("report_id", "number", name=op.f("pk_reviews")),
        sa.ForeignKeyConstraint(["report_id"], ["reports.id"], name=op.f("fk_reviews_report_id")),
    )
    op.create_table(
        "heard",
        sa.Column("report_id", sa.String(), nullable=False),
        sa.Column("news", sa.String()),
        sa.PrimaryKeyConstraint("report_id", name=op.f("pk_heard")),
        sa.ForeignKeyConstraint(["report_id"], ["reports.id"], name=op.f("fk_heard_report_id")),
    )
    op.create_table(
        "review_queue",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("report_id", sa.String(), nullable=False),
        sa.Column("finding_id", sa.String(), nullable=False),
        sa.Column("critical", sa.Boolean(), nullable=False),
        sa.Column("reason", sa.String(), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_review_queue")),
        sa.ForeignKeyConstraint(["report_id"], ["reports.id"], name=op.f("fk_review_queue_report_id")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_review_queue_report_id"), "review_queue", ["report_id"])
    op.create_index(op.f("ix_review_queue_critical_number_reason"), "review_queue", ["critical", "number", "reason"])
