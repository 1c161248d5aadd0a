"""The names of staged reports, and where they meet those of live ones."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec.structs import asdict
from sqlalchemy import Table, and_, bindparam, exists, select

from adapter.report import Alias
from adapter.store import results
from adapter.store.bulk import insert_all
from adapter.store.database import Transaction
from adapter.store.schema import aliases
from adapter.store.schema.archive import names
from adapter.store.text import key

AT_ONCE = 5000  # a statement takes a limited number of parameters
SAME_NAME = and_(*(names.c[part] == aliases.c[part] for part in Alias.__struct_fields__))
_COPIES = select(names.c.report_id).join_from(aliases, names, SAME_NAME).where(aliases.c.report_id == bindparam("live"))


def add(tx: Transaction, owned: Iterable[tuple[Alias, str]]) -> None:
    insert_all(tx, names, [asdict(name) | {"report_id": owner} for name, owner in owned])


def staged_owners(tx: Transaction, wanted: Iterable[Alias]) -> dict[Alias, str]:
    return dict(_owners(tx, names, wanted))


def live_owners(tx: Transaction, wanted: Iterable[Alias]) -> dict[Alias, str]:
    return dict(_owners(tx, aliases, wanted))


def held(tx: Transaction, staged_ids: Collection[str]) -> set[str]:
    """Those that share a name with a live report."""
    return {*tx.scalars(select(names.c.report_id).where(names.c.report_id.in_(staged_ids), exists().where(SAME_NAME)))}


def give_way(tx: Transaction, report_id: str) -> None:
    """A live report's results take the place of those that an archive stored under any of its names."""
    if copies := tx.scalars(_COPIES, {"live": report_id}).all():
        results.remove(tx, copies)


def slices(values: Sequence[str]) -> Iterator[Sequence[str]]:
    return (values[start : start + AT_ONCE] for start in range(0, len(values), AT_ONCE))


def _owners(tx: Transaction, table: Table, wanted: Iterable[Alias]) -> Iterator[tuple[Alias, str]]:
    by_issuer = defaultdict[tuple[str, str], dict[str, Alias]](dict)
    for name in wanted:
        by_issuer[name.kind, key(name.issuer)][key(name.value)] = name
    query = select(table).where(table.c.value.in_(bindparam("values", expanding=True)))
    query = query.filter_by(kind=bindparam("kind"), issuer=bindparam("issuer"))
    for (kind, issuer), by_value in by_issuer.items():
        for some in slices([*by_value]):
            for row in tx.execute(query, {"kind": kind, "issuer": issuer, "values": some}):
                yield by_value[row.value], row.report_id
