"""Whether new settings fit what the store has done under earlier ones, and taking them up."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing

from adapter.errors import SetupError
from adapter.logs import log
from adapter.settings import LOCAL, Settings
from adapter.store import destinations, reports
from adapter.store.database import Database, Transaction, store_exists
from adapter.store.destinations import Known


def adopt(database: Database, settings: Settings) -> None:
    """Before any stage runs."""
    with database.write() as tx:
        if found := "; ".join(conflicts(tx, settings)):
            raise SetupError(found)
        known = destinations.known(tx)
        destinations.save(tx, LOCAL, "", test=settings.test)
        for name in known.keys() - {LOCAL, *settings.destinations}:
            destinations.remove(tx, name)
        for name, each in settings.destinations.items():
            destinations.save(tx, name, each.address, test=each.test)
            if name in known and known[name].removed:
                destinations.catch_up(tx, name, time.time())
        for gone in abandoned(tx, settings):
            log.warning("a destination that holds findings is not in the settings", destination=gone.name)


def abandoned(tx: Transaction, settings: Settings) -> list[Known]:
    return [each for each in destinations.known(tx).values() if each.written and each.name not in settings.destinations]


def conflicts(tx: Transaction, settings: Settings) -> Iterator[str]:
    known = destinations.known(tx)
    if _leaves_reports_behind(tx, settings):
        yield f"the reports are in the SQLite store in {settings.data_dir}, not in PostgreSQL: run `radobs store copy`"
    if LOCAL in known and known[LOCAL].test != settings.test and reports.any_exist(tx):
        held, taken = ("production", "test") if settings.test else ("test", "production")
        yield f"the store holds {held} reports, and the feeds now take {taken} messages: give them another `data_dir`"
    for each in known.values():
        if each.written:
            yield from _confusions(each, known, settings)
        if not settings.source and each.name in settings.destinations and reports.any_from(tx, each.address):
            yield f"reports came from {each.address}, which is no longer the only FHIR destination: set `fhir_source`"


def _leaves_reports_behind(tx: Transaction, settings: Settings) -> bool:
    """Their corrections would be written as new findings, beside the old."""
    if not (settings.database_url and store_exists(settings.data_dir, None)) or reports.any_exist(tx):
        return False
    with closing(Database(settings.data_dir)) as earlier, earlier.read() as old:
        return reports.any_exist(old)


def _confusions(before: Known, known: Mapping[str, Known], settings: Settings) -> Iterator[str]:
    """What was written is remembered by name, and with it that system's ids for the patients."""
    name, now = before.name, settings.destinations.get(before.name)
    if now and before.test and not now.test and now.address != before.address:
        yield f"destinations.{name} was the test system at {before.address}: give the production system another name"
    elif now and before.address not in (now.address, now.moved_from):
        yield (
            f"destinations.{name} holds findings at {before.address}, and is now at {now.address}. Give another system "
            f'another name; if the same one has moved, set `moved_from = "{before.address}"`'
        )
    for other, each in settings.destinations.items():
        if not now and each.address == before.address and not (other in known and known[other].written):
            yield f"destinations.{other} was named {name!r}: keep that name, or its findings could not be corrected"
