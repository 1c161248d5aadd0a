"""What the pages of findings and tools share: refusals, reading with the site's vocabulary, and files."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import PurePath
from typing import Annotated, Literal
from weakref import WeakKeyDictionary

from fastapi import HTTPException, Query, Response
from fastapi.responses import StreamingResponse

from adapter.access.roles import Action
from adapter.errors import SetupError
from adapter.mapping import versions
from adapter.research import sheets
from adapter.store.database import Database, Transaction
from adapter.web.visit import Visit
from mappings.overlay import MappingError

PAGE = 50

Format = Literal["csv", "parquet"]
Start = Annotated[int, Query(ge=0, le=10**9, description="How many rows to pass over.")]
Limit = Annotated[int, Query(ge=1, le=10_000)]

_MEDIA = {
    ".csv": "text/csv",
    ".json": "application/fhir+json",
    ".parquet": "application/vnd.apache.parquet",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_KNOWN: WeakKeyDictionary[Database, versions.Version] = WeakKeyDictionary()


@contextmanager
def refusing(status: int = 400) -> Iterator[None]:
    try:
        yield
    except (SetupError, MappingError) as error:
        raise HTTPException(status, "; ".join(str(error).splitlines())) from None


def in_force(visit: Visit) -> versions.Version:
    """Kept between requests, as building its coder takes longer than a page."""
    with visit.database.read() as tx:
        version = _KNOWN[visit.database] = versions.in_force(tx, _KNOWN.get(visit.database, versions.Version()))
    return version


def attachment(filename: str, chunks: Iterable[bytes]) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{filename}"'}
    return StreamingResponse(chunks, headers=headers, media_type=_MEDIA[PurePath(filename).suffix])


def export(
    visit: Visit, what: str, form: Format, sheet: Callable[[Transaction], sheets.Sheet], /, **details: object
) -> Response:
    """Audited, then streamed from one view of the store."""

    def chunks() -> Iterator[bytes]:
        with visit.database.read() as tx:
            yield from sheets.parquet_chunks(sheet(tx)) if form == "parquet" else sheets.csv_chunks(sheet(tx), bom=True)

    visit.audit(Action.EXPORT, what, format=form, **details)
    return attachment(f"radobs-{what.replace(' ', '-')}.{form}", chunks())
