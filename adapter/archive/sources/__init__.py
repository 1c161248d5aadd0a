"""The sources of an archive job. `chunks` streams raw reports in one process, and `read` parses them in any other."""

from collections.abc import Iterator
from pathlib import Path

from adapter.archive.sources import folders, servers
from adapter.archive.sources.options import checked, is_server, normalised, options
from adapter.archive.sources.reading import Entry, entries, passed_over
from adapter.archive.sources.selection import Chunk, Cursor, Selection
from adapter.report import Report
from adapter.settings import Settings

__all__ = ["Chunk", "Cursor", "Entry", "Selection", "checked", "chunks", "is_selected", "read"]


def chunks(selection: Selection, settings: Settings, resume: Cursor | None = None) -> Iterator[Chunk]:
    """Goes on after the chunk whose cursor is `resume`. What has changed or expired since is given again.

    Raises SetupError or DeliveryError only if the source as a whole is out of reach; the last cursor still holds.
    """
    selection = checked(selection, settings)
    chosen = options(selection, settings)
    if is_server(selection.source):
        return servers.chunks(chosen, resume)
    found = folders.chunks(Path(selection.source), chosen, settings.data_dir.resolve(), resume)
    return servers.completed(found, chosen) if chosen.server else found


def read(chunk: Chunk, selection: Selection, settings: Settings) -> list[Entry]:
    """Pure: it opens no file and calls no server."""
    chosen = options(selection, settings)
    return [entry for piece in chunk.pieces for entry in entries(piece, chosen)]


def is_selected(report: Report, selection: Selection) -> bool:
    """By its date and modality, for a report that comes from elsewhere."""
    return not passed_over(report, normalised(selection))
