"""Which replica may have a request on its way to each destination, and URLs too long for an index."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("fetches", sa.Column("whole_url", sa.LargeBinary()))
    op.create_table(
        "senders",
        sa.Column("destination", sa.String(), nullable=False),
        sa.Column("courier", sa.String(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("destination", name=op.f("pk_senders")),
    )
