"""What the message browser and the overview read: names, tallies, times of delivery, and indexes."""

import json
from collections.abc import Iterator
from itertools import islice

import sqlalchemy as sa
from alembic import op

from adapter.store.text import Key

revision = "0007"
down_revision = "0006"

_NOTE = """
    INSERT INTO deliveries (report_id, destination, time) VALUES (NEW.report_id, NEW.destination, {now})
    ON CONFLICT (report_id, destination) DO UPDATE SET time = excluded.time;
"""
_ON = "CREATE TRIGGER delivered AFTER UPDATE OF sent ON resources FOR EACH ROW WHEN (NEW.sent IS NOT NULL)"
_TRIGGERS = {
    "sqlite": [f"{_ON} BEGIN {_NOTE.format(now='(julianday() - 2440587.5) * 86400')} END"],
    "postgresql": [
        "CREATE FUNCTION delivered() RETURNS trigger LANGUAGE plpgsql AS "
        f"$$ BEGIN {_NOTE.format(now='extract(epoch FROM clock_timestamp())')} RETURN NULL; END $$",
        f"{_ON} EXECUTE FUNCTION delivered()",
    ],
}


def upgrade() -> None:
    _create_names()
    _create_tallies()
    _create_deliveries()
    for columns in (["received", "id"], ["feed", "received", "state"], ["state", "received", "feed"]):
        op.create_index(f"ix_messages_{'_'.join(columns)}", "messages", columns)
    op.create_index("ix_outbox_report_id", "outbox", ["report_id"])


def _create_names() -> None:
    names = op.create_table(
        "message_names",
        sa.Column("message_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("value", Key(), nullable=False),
        sa.Column("folded", Key(), nullable=False),
        sa.PrimaryKeyConstraint("message_id", "position", name=op.f("pk_message_names")),
        sa.ForeignKeyConstraint(
            ["message_id"], ["messages.id"], name=op.f("fk_message_names_message_id"), ondelete="CASCADE"
        ),
    )
    rows = _names()
    while batch := list(islice(rows, 5000)):
        op.bulk_insert(names, batch)
    op.create_index("ix_message_names_folded_kind_message_id", "message_names", ["folded", "kind", "message_id"])


def _names() -> Iterator[dict[str, object]]:
    page = sa.text(
        "SELECT message_id, body FROM versions JOIN messages ON id = message_id "
        "WHERE message_id > :after AND message_id <= :after + 1000 AND received > 0 ORDER BY message_id, position"
    )
    for after in range(0, op.get_bind().scalar(sa.text("SELECT max(id) FROM messages")) or 0, 1000):
        found: dict[int, dict[tuple[str, str], None]] = {}
        for message_id, body in op.get_bind().execute(page, {"after": after}).all():
            found.setdefault(message_id, {}).update(dict.fromkeys(_named(body)))
        for message_id, names in found.items():
            for position, (kind, value) in enumerate(names):
                name = {"kind": kind, "value": value, "folded": value.casefold()}
                yield name | {"message_id": message_id, "position": position}


def _named(body: bytes) -> list[tuple[str, str]]:
    report = json.loads(body)
    patient, numbers = report.get("patient", {}), [*report.get("accessions", ()), report.get("identifier")]
    names = [("patient", each["value"]) for each in patient.get("identifiers", ())]
    names += [("patient", patient.get("resource_id")), *(("accession", each["value"]) for each in numbers if each)]
    return [name for name in names if name[1]]


def _create_tallies() -> None:
    op.create_table(
        "tallies",
        sa.Column("feed", sa.String(), nullable=False),
        sa.Column("messages", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("feed", name=op.f("pk_tallies")),
    )
    op.execute("INSERT INTO tallies SELECT feed, count(*) FROM messages WHERE received > 0 GROUP BY feed")


def _create_deliveries() -> None:
    op.create_table(
        "deliveries",
        sa.Column("report_id", sa.String(), nullable=False),
        sa.Column("destination", sa.String(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("report_id", "destination", name=op.f("pk_deliveries")),
    )
    op.execute(  # the time of the plan is the nearest that was kept
        "INSERT INTO deliveries SELECT DISTINCT report_id, destination, planned FROM resources "
        "JOIN reports ON reports.id = report_id WHERE sent IS NOT NULL AND planned IS NOT NULL"
    )
    op.create_index("ix_deliveries_destination_time", "deliveries", ["destination", "time"])
    for statement in _TRIGGERS[op.get_bind().dialect.name]:
        op.execute(statement)
