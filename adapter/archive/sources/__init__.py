"""The sources of an archive job. `chunks` streams raw reports in one process, and `read` parses them in any other."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from adapter.archive.sources import folders
from adapter.archive.sources.selection import Chunk, Cursor, Selection
from adapter.errors import SetupError, UnreadableError
from adapter.inbound import files
from adapter.report import Report, Skipped
from adapter.settings import Settings

__all__ = ["Chunk", "Cursor", "Entry", "Selection", "checked", "chunks", "read"]


class Entry(Struct, frozen=True, kw_only=True):
    """One message may hold several reports, which then share `place` and `raw`. A Report always has an alias."""

    place: str
    raw: bytes
    position: int  # among the reports of `raw`
    content: Report | Skipped | UnreadableError


def checked(selection: Selection, settings: Settings) -> Selection:
    """The selection as a job should store it, with an absolute path. Raises SetupError if it cannot be read."""
    if not Path(selection.source).exists():
        raise SetupError(f"there is no file or folder {selection.source!r}")
    return replace(selection, source=str(Path(selection.source).resolve()))


def chunks(selection: Selection, settings: Settings, resume: Cursor | None = None) -> Iterator[Chunk]:
    """Goes on after the chunk whose cursor is `resume`. What has changed or expired since is given again.

    Raises SetupError or DeliveryError only if the source as a whole is out of reach; the last cursor still holds.
    """
    return folders.chunks(checked(selection, settings), settings, resume)


def read(chunk: Chunk, selection: Selection, settings: Settings) -> list[Entry]:
    """Pure: it opens no file and calls no server."""
    feed = next(iter(settings.feeds.values()))
    return [
        Entry(place=item.place, raw=piece.raw, position=position, content=folders.named(item, piece))
        for piece in chunk.pieces
        for position, item in enumerate(files.items(piece, feed))
    ]
