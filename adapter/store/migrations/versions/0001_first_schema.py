"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "messages",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("feed", sa.String(), nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("received", sa.Double(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("reason", sa.String(), nullable=True),
        sa.Column("raw", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_messages")),
        sa.UniqueConstraint("feed", "digest", name=op.f("uq_messages_feed_digest")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_messages_state_id"), "messages", ["state", "id"], unique=False)
    op.create_table(
        "reports",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("stale_since", sa.Double(), nullable=True),
        sa.Column("patient", sa.LargeBinary(), nullable=True),
        sa.Column("accession", sa.String(), nullable=True),
        sa.Column("problem", sa.String(), nullable=True),
        sa.Column("planned", sa.Double(), nullable=True),
        sa.Column("destinations", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_reports")),
    )
    op.create_index(op.f("ix_reports_accession"), "reports", ["accession"], unique=False)
    op.create_index(op.f("ix_reports_problem"), "reports", ["problem"], unique=False)
    op.create_index(op.f("ix_reports_stale_since"), "reports", ["stale_since"], unique=False)
    op.create_table(
        "aliases",
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("issuer", sa.String(), nullable=False),
        sa.Column("value", sa.String(), nullable=False),
        sa.Column("report_id", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["report_id"], ["reports.id"], name=op.f("fk_aliases_report_id")),
        sa.PrimaryKeyConstraint("kind", "issuer", "value", name=op.f("pk_aliases")),
    )
    op.create_index(op.f("ix_aliases_report_id"), "aliases", ["report_id"], unique=False)
    op.create_table(
        "analyses",
        sa.Column("report_id", sa.String(), nullable=False),
        sa.Column("input", sa.String(), nullable=False),
        sa.Column("model", sa.String(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["report_id"], ["reports.id"], name=op.f("fk_analyses_report_id")),
        sa.PrimaryKeyConstraint("report_id", name=op.f("pk_analyses")),
    )
    op.create_index(op.f("ix_analyses_model"), "analyses", ["model"], unique=False)
    op.create_table(
        "findings",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("report_id", sa.String(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("signature", sa.LargeBinary(), nullable=False),
        sa.Column("retired", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["report_id"], ["reports.id"], name=op.f("fk_findings_report_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_findings")),
    )
    op.create_index(op.f("ix_findings_report_id"), "findings", ["report_id"], unique=False)
    op.create_table(
        "overlays",
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("author", sa.String(), nullable=False),
        sa.Column("comment", sa.String(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("mappings", sa.String(), nullable=False),
        sa.Column("rules", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_overlays")),
    )
    op.create_table(
        "outbox",
        sa.Column("destination", sa.String(), nullable=False),
        sa.Column("report_id", sa.String(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("queued", sa.Double(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("due", sa.Double(), nullable=True),
        sa.Column("reason", sa.String(), nullable=True),
        sa.Column("pausing", sa.Boolean(), nullable=True),
        sa.ForeignKeyConstraint(["report_id"], ["reports.id"], name=op.f("fk_outbox_report_id")),
        sa.PrimaryKeyConstraint("destination", "report_id", name=op.f("pk_outbox")),
    )
    op.create_index(op.f("ix_outbox_destination_due"), "outbox", ["destination", "due"], unique=False)
    op.create_table(
        "resources",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("report_id", sa.String(), nullable=False),
        sa.Column("destination", sa.String(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("type", sa.String(), nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("sent", sa.String(), nullable=True),
        sa.Column("subject", sa.String(), nullable=True),
        sa.Column("effective_start", sa.Double(), nullable=True),
        sa.Column("effective_end", sa.Double(), nullable=True),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["report_id"], ["reports.id"], name=op.f("fk_resources_report_id")),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_resources")),
        sa.UniqueConstraint("report_id", "destination", "id", name=op.f("uq_resources_report_id_destination_id")),
    )
    op.create_index(
        op.f("ix_resources_destination_type_number"), "resources", ["destination", "type", "number"], unique=False
    )
    op.create_index(op.f("ix_resources_id"), "resources", ["id"], unique=False)
    op.create_table(
        "versions",
        sa.Column("message_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("report_id", sa.String(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["message_id"], ["messages.id"], name=op.f("fk_versions_message_id")),
        sa.ForeignKeyConstraint(["report_id"], ["reports.id"], name=op.f("fk_versions_report_id")),
        sa.PrimaryKeyConstraint("message_id", "position", name=op.f("pk_versions")),
    )
    op.create_index(op.f("ix_versions_report_id"), "versions", ["report_id"], unique=False)
    op.create_table(
        "fetches",
        sa.Column("message_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("url", sa.String(), nullable=False),
        sa.Column("accept", sa.String(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("due", sa.Double(), nullable=True),
        sa.Column("outcome", sa.String(), nullable=False),
        sa.Column("reason", sa.String(), nullable=True),
        sa.Column("content_type", sa.String(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["message_id"], ["messages.id"], name=op.f("fk_fetches_message_id")),
        sa.PrimaryKeyConstraint("message_id", "url", name=op.f("pk_fetches")),
    )
    op.create_index(op.f("ix_fetches_due"), "fetches", ["due"], unique=False)
    op.create_table(
        "sweeps",
        sa.Column("server", sa.String(), nullable=False),
        sa.Column("watermark", sa.Double(), nullable=False),
        sa.Column("due", sa.Double(), nullable=True),
        sa.Column("reason", sa.String(), nullable=True),
        sa.Column("subscription", sa.String(), nullable=True),
        sa.PrimaryKeyConstraint("server", name=op.f("pk_sweeps")),
    )
    op.create_table(
        "terms",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("system", sa.String(), nullable=False),
        sa.Column("value", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["number"], ["resources.number"], name=op.f("fk_terms_number")),
    )
    op.create_index(
        op.f("ix_terms_name_value_system_number"), "terms", ["name", "value", "system", "number"], unique=False
    )
    op.create_index(op.f("ix_terms_number"), "terms", ["number"], unique=False)
    op.create_table(
        "orders",
        sa.Column("destination", sa.String(), nullable=False),
        sa.Column("report_id", sa.String(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["report_id"], ["reports.id"], name=op.f("fk_orders_report_id")),
        sa.PrimaryKeyConstraint("destination", "report_id", name=op.f("pk_orders")),
    )
    op.create_table(
        "shadows",
        sa.Column("destination", sa.String(), nullable=False),
        sa.Column("report_id", sa.String(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("owed", sa.Boolean(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["report_id"], ["reports.id"], name=op.f("fk_shadows_report_id")),
        sa.PrimaryKeyConstraint("destination", "report_id", name=op.f("pk_shadows")),
    )
    op.create_index(op.f("ix_shadows_destination_time"), "shadows", ["destination", "time"], unique=False)
    op.create_table(
        "destinations",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("address", sa.String(), nullable=False),
        sa.Column("test", sa.Boolean(), nullable=False),
        sa.Column("removed", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_destinations")),
    )
    op.create_index(op.f("ix_resources_destination_subject"), "resources", ["destination", "subject"], unique=False)
