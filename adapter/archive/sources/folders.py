"""Files and folders as chunks.

A cursor names a file, how many of its pieces are done, and the latest time of change that the files then had. What has
changed since is read again from its start, wherever it lies.
"""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from urllib.parse import quote, unquote

from msgspec.structs import replace

from adapter.archive.sources.options import Options
from adapter.archive.sources.selection import Chunk, Cursor, batched
from adapter.inbound import files
from adapter.inbound.pieces import Piece, unreadable


def chunks(root: Path, options: Options, store: Path, resume: Cursor | None) -> Iterator[Chunk]:
    reader = _Reader(root, options, store, resume or {"file": "", "done": 0, "changed": -1})
    for batch in batched(reader.pieces()):
        yield Chunk(pieces=batch, cursor=reader.cursor(), share=reader.share())


class _Reader:
    def __init__(self, root: Path, options: Options, store: Path, resume: Cursor) -> None:
        self._root, self._options, self._store, self._resume = root, options, store, resume
        self._start = root / unquote(resume["file"], errors="surrogateescape")
        self._path, self._done = self._start, 0
        self._total = self._changed = self._behind = self._within = 0
        for _, size, changed in self._listed():
            self._total, self._changed = self._total + size, max(self._changed, changed)

    def cursor(self) -> Cursor:
        """It stays put while the files before it that have changed are caught up on."""
        if self._path < self._start:
            return self._resume
        name = quote(str(self._path.relative_to(self._root)), errors="surrogateescape")
        return {"file": name, "done": self._done, "changed": self._changed}

    def share(self) -> float | None:
        return min((self._behind + self._within) / self._total, 1) if self._total else None

    def pieces(self) -> Iterator[Piece]:
        for path, size, changed in self._listed():
            same = changed <= self._resume["changed"]
            if path >= self._start or not same:
                skip = self._resume["done"] if same and path == self._start else 0
                for done, piece in islice(enumerate(self._split(path), 1), skip, None):
                    self._path, self._done = path, done
                    yield piece
            self._behind, self._within = self._behind + size, 0

    def _listed(self) -> Iterator[tuple[Path, int, int]]:
        """Each file's size and time of change. Unlike the time of writing, that also shows a copy or a move."""
        folder, moved = self._root, 0
        own = self._store != self._root and self._store.is_relative_to(self._root)
        for path in files.walk(self._root):
            if path.parent != folder:
                folder = path.parent
                moved = max((_stat(each)[1] for each in path.parents if self._root in each.parents), default=0)
            if not (own and path.is_relative_to(self._store)):
                size, changed = _stat(path)
                yield path, size, max(changed, moved)

    def _split(self, path: Path) -> Iterator[Piece]:
        options, name, uri = self._options, str(path).encode(errors="replace").decode(), path.as_uri()
        try:
            with path.open("rb") as stream:
                for piece in files.split(stream, name, options.feed, options.limit, options.layout):
                    self._within = stream.tell()
                    yield replace(piece, file=uri)
        except OSError as error:
            yield unreadable(name, error.strerror)


def _stat(path: Path) -> tuple[int, int]:
    try:
        status = path.stat()
    except OSError:  # opening it will say why
        return 0, 0
    return status.st_size, max(status.st_ctime_ns, path.lstat().st_ctime_ns if path.is_symlink() else 0)
