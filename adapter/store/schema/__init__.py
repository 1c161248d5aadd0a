"""The tables. A change needs a migration. Times are seconds since the epoch; records are JSON bytes."""

from adapter.store.schema import access, archive, results, reviews
from adapter.store.schema.core import (
    aliases,
    analyses,
    destinations,
    fetches,
    findings,
    messages,
    metadata,
    orders,
    outbox,
    overlays,
    reports,
    resources,
    shadows,
    sweeps,
    terms,
    versions,
)

__all__ = [
    "access",
    "aliases",
    "analyses",
    "archive",
    "destinations",
    "fetches",
    "findings",
    "messages",
    "metadata",
    "orders",
    "outbox",
    "overlays",
    "reports",
    "resources",
    "results",
    "reviews",
    "shadows",
    "sweeps",
    "terms",
    "versions",
]
