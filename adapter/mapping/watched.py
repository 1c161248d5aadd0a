"""Remapping that tells a watcher, after each batch, how many reports it has read and what it has found."""

from collections import Counter
from collections.abc import Callable

from msgspec.structs import replace

from adapter.mapping import versions
from adapter.mapping.remap import Summary, _batches, _commit, _count
from adapter.store.database import Database
from mappings.coder import Coder

Watch = Callable[[int, Summary], None]


def preview(database: Database, coder: Coder, watch: Watch) -> Summary:
    return _run(database, coder, watch, None)


def apply(database: Database, watch: Watch) -> Summary:
    version = versions.stored(database)
    return _run(database, version.coder, watch, version.number)


def _run(database: Database, coder: Coder, watch: Watch, number: int | None) -> Summary:
    summary = Summary(effects=Counter(), examples={})
    for examined, affected in _batches(database, coder):
        _count(summary, examined, _commit(database, number, affected) if affected and number is not None else affected)
        watch(summary.examined, replace(summary, effects=summary.effects.copy()))
    return summary
