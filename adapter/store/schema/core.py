"""The tables of the way of a report, from the inbox to the outbox."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    UniqueConstraint,
    event,
)

from adapter.store.text import Key

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)
Serial = BigInteger().with_variant(Integer, "sqlite")


@event.listens_for(Column, "after_parent_attach")
def _fit_index(column: Column[str], table: Table) -> None:
    """In every table of ours, text with `index=True` is a `Key`. In a composite index or key, say so yourself."""
    if column.index and type(column.type) is String and table.metadata is metadata:
        column.type = Key()


messages = Table(
    "messages",
    metadata,
    Column("id", Serial, primary_key=True),  # the order of arrival
    Column("feed", String, nullable=False),
    Column("digest", String, nullable=False),
    Column("received", Double, nullable=False),
    Column("state", String, nullable=False),  # new, fetching, waiting, read, skipped, parked, refused, purged
    Column("reason", Key),  # compared with `reports.problem`
    Column("raw", LargeBinary, nullable=False),  # empty once purged
    UniqueConstraint("feed", "digest"),
    Index(None, "state", "id"),
    Index(None, "received", "id"),
    Index(None, "feed", "received", "state"),
    Index(None, "state", "received", "feed"),
    sqlite_autoincrement=True,
)

# What a message refers to on the FHIR source, and the answer, which may hold report text.
fetches = Table(
    "fetches",
    metadata,
    Column("message_id", ForeignKey("messages.id"), primary_key=True),
    Column("url", Key, primary_key=True),
    Column("whole_url", LargeBinary),  # if `url` could not hold it
    Column("accept", String, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("due", Double, index=True),  # null if it is not to be tried again
    Column("outcome", String, nullable=False),
    Column("reason", String),
    Column("content_type", String, nullable=False),
    Column("content", LargeBinary, nullable=False),
)

sweeps = Table(
    "sweeps",
    metadata,
    Column("server", String, primary_key=True),
    Column("watermark", Double, nullable=False),
    Column("due", Double),
    Column("reason", String),  # why the last one failed
    Column("subscription", String),  # the id of the one that radobs made
)

reports = Table(
    "reports",
    metadata,
    Column("id", String, primary_key=True),
    Column("revision", Integer, nullable=False),  # rises with everything that calls for a new plan
    Column("stale_since", Double, index=True),  # null once this revision is planned
    Column("patient", LargeBinary),  # for whom the live ids were issued
    Column("accession", String, index=True),  # for display; `aliases` identifies
    Column("problem", String, index=True),
    Column("planned", Double),
    Column("destinations", LargeBinary),  # all that it was ever planned for, which a remap keeps to
)

aliases = Table(
    "aliases",
    metadata,
    Column("kind", String, primary_key=True),
    Column("issuer", Key, primary_key=True),
    Column("value", Key, primary_key=True),
    Column("report_id", ForeignKey("reports.id"), nullable=False, index=True),
)

versions = Table(
    "versions",
    metadata,
    Column("message_id", ForeignKey("messages.id"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("report_id", ForeignKey("reports.id"), nullable=False, index=True),
    Column("body", LargeBinary, nullable=False),
)

analyses = Table(
    "analyses",
    metadata,
    Column("report_id", ForeignKey("reports.id"), primary_key=True),
    Column("input", String, nullable=False),  # a hash of what was analysed
    Column("model", String, nullable=False, index=True),
    Column("body", LargeBinary, nullable=False),  # as the model gave it, before any mapping
)

# Every id that was ever issued: to findings, written or not, and to a report's summary and text.
findings = Table(
    "findings",
    metadata,
    Column("id", String, primary_key=True),
    Column("report_id", ForeignKey("reports.id"), nullable=False, index=True),
    Column("position", Integer, nullable=False),
    Column("signature", LargeBinary, nullable=False),
    Column("retired", Boolean, nullable=False),
)

# What each destination should hold, beside what it is known to hold.
resources = Table(
    "resources",
    metadata,
    Column("number", Serial, primary_key=True),
    Column("report_id", ForeignKey("reports.id"), nullable=False),
    Column("destination", String, nullable=False),
    Column("id", String, nullable=False, index=True),
    Column("type", String, nullable=False),
    Column("digest", String, nullable=False),
    Column("sent", String),  # the digest that the destination confirmed
    Column("subject", String),  # the destination's patient; set before the first attempt, and never changed
    Column("effective_start", Double),
    Column("effective_end", Double),
    Column("body", LargeBinary, nullable=False),
    UniqueConstraint("report_id", "destination", "id"),
    Index(None, "destination", "type", "number"),
    Index(None, "destination", "subject"),
)

# The search index of the Observations in the service's own store.
terms = Table(
    "terms",
    metadata,
    Column("number", ForeignKey("resources.number"), nullable=False, index=True),
    Column("name", String, nullable=False),
    Column("system", Key, nullable=False),
    Column("value", Key, nullable=False),
    Index(None, "name", "value", "system", "number"),
)

# Every version of the site's mapping rules, each whole.
overlays = Table(
    "overlays",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("created", Double, nullable=False),
    Column("author", String, nullable=False),
    Column("comment", String, nullable=False),
    Column("size", Integer, nullable=False),
    Column("mappings", String, nullable=False),
    Column("rules", LargeBinary, nullable=False),
)

# Every destination that the service has run with, the store itself among them.
destinations = Table(
    "destinations",
    metadata,
    Column("name", String, primary_key=True),
    Column("address", String, nullable=False),
    Column("test", Boolean, nullable=False),
    Column("removed", Boolean, nullable=False),  # its resources follow the reports, but it has no outbox
)

# A row for each report that a destination is behind on.
outbox = Table(
    "outbox",
    metadata,
    Column("destination", String, primary_key=True),
    Column("report_id", ForeignKey("reports.id"), primary_key=True),
    Column("revision", Integer, nullable=False),
    Column("queued", Double, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("due", Double),  # null while parked
    Column("reason", String),
    Column("pausing", Boolean),  # true if the whole destination is left alone until `due`
    Index(None, "destination", "due"),
    Index(None, "report_id"),
)

# The courier that may have a request on its way to a destination, where there are replicas.
senders = Table(
    "senders",
    metadata,
    Column("destination", String, primary_key=True),
    Column("courier", String, nullable=False),
    Column("seconds", Double, nullable=False),  # that a request can take
)

# The order that an ORU destination holds for a report, until it is cancelled.
orders = Table(
    "orders",
    metadata,
    Column("destination", String, primary_key=True),
    Column("report_id", ForeignKey("reports.id"), primary_key=True),
    Column("body", LargeBinary, nullable=False),
)

# What a destination in shadow mode would have been sent. It holds report text.
shadows = Table(
    "shadows",
    metadata,
    Column("destination", String, primary_key=True),
    Column("report_id", ForeignKey("reports.id"), primary_key=True),
    Column("time", Double, nullable=False),
    Column("owed", Boolean, nullable=False),  # the destination really holds an earlier version
    Column("body", LargeBinary, nullable=False),
    Index(None, "destination", "time"),
)

# The numbers by which staff look for a message. They identify nothing.
message_names = Table(
    "message_names",
    metadata,
    Column("message_id", ForeignKey("messages.id", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("kind", String, nullable=False),  # patient or accession
    Column("value", Key, nullable=False),
    Column("folded", Key, nullable=False),
    Index(None, "folded", "kind", "message_id"),
)

# How many messages each feed has ever brought, so that a scrape need not count them.
tallies = Table(
    "tallies",
    metadata,
    Column("feed", String, primary_key=True),
    Column("messages", BigInteger, nullable=False),
)

# When a destination last confirmed something of a report. A trigger on `resources.sent` writes it.
deliveries = Table(
    "deliveries",
    metadata,
    Column("report_id", String, primary_key=True),
    Column("destination", String, primary_key=True),
    Column("time", Double, nullable=False),
    Index(None, "destination", "time"),
)
