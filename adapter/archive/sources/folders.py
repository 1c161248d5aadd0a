"""Files and folders as chunks."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from adapter.archive.sources.selection import CHUNK_PIECES, Chunk, Cursor, Selection
from adapter.digest import digest
from adapter.errors import UnreadableError
from adapter.inbound import files
from adapter.inbound.pieces import Item, Piece
from adapter.report import Alias, Report, Skipped
from adapter.settings import Settings


def chunks(selection: Selection, settings: Settings, resume: Cursor | None) -> Iterator[Chunk]:
    done = resume["done"] if resume else 0
    pieces = islice(_pieces(Path(selection.source), settings), done, None)
    while batch := tuple(islice(pieces, CHUNK_PIECES)):
        done += len(batch)
        yield Chunk(pieces=batch, cursor={"done": done}, share=None)


def named(item: Item, piece: Piece) -> Report | Skipped | UnreadableError:
    if not isinstance(item.content, Report) or item.content.aliases:
        return item.content
    return replace(item.content, aliases=(Alias(kind="document", issuer="", value=digest(item.content.text)),))


def _pieces(root: Path, settings: Settings) -> Iterator[Piece]:
    for path in filter(Path.is_file, [root, *sorted(root.rglob("*"))]):
        with path.open("rb") as stream:
            yield from files.split(stream, str(path), settings.max_message_bytes)
