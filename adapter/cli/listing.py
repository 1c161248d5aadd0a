"""Files through the pipeline to standard output, a batch at a time."""

import gc
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from io import BufferedIOBase, TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import cast

from adapter import pipeline
from adapter.cli.formats import Result, jsonl
from adapter.cli.terminal import inert
from adapter.errors import UnreadableError
from adapter.inbound import files
from adapter.inbound.columns import Layout
from adapter.inbound.pieces import Item
from adapter.report import Report, Skipped
from adapter.settings import Settings
from mappings.coder import Coder
from nlp.analysis import Analysis
from nlp.analyzer import Analyzer

BATCH = 256


def print_findings(
    paths: Sequence[Path], write: Callable[[Result, Coder], None], settings: Settings, layout: Layout, codes: Coder
) -> bool:
    """False if any item could not be read, unless its output says that it is in another language."""
    analyzer = pipeline.load_analyzer(settings.model, settings.threads)
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="replace")  # a terminal may lack some of a report's characters
    items = (item for path in paths for item in _items(path, settings, layout))
    sound = True
    gc.freeze()  # else each collection walks the vocabulary and every library again
    while batch := list(islice(items, BATCH)):
        for item, result in _results(batch, analyzer, codes):
            if isinstance(result, Skipped):
                _complain(item, f"skipped: {result.reason}")
                continue
            if result.problem:
                _complain(item, result.problem)
                sound &= write is jsonl and result.problem == pipeline.language_problem(result.analysis)
            write(result, codes)
        sys.stdout.flush()
    return sound


def _items(path: Path, settings: Settings, layout: Layout) -> Iterator[Item]:
    feed = next(iter(settings.feeds.values())).model_copy(update={"processing_ids": ("P", "T", "D", "")})
    limit = settings.max_message_bytes
    if str(path) == "-":
        yield from files.read(cast(BufferedIOBase, sys.stdin.buffer), "stdin", feed, limit, layout)
        return
    for file in files.walk(path):
        try:
            with file.open("rb") as stream:
                yield from files.read(stream, str(file), feed, limit, layout)
        except OSError as error:
            yield Item(id=str(file), place=str(file), content=UnreadableError(error.strerror))


def _results(batch: Sequence[Item], analyzer: Analyzer, codes: Coder) -> Iterable[tuple[Item, Result | Skipped]]:
    contents = [_content(item) for item in batch]
    analyses = iter(pipeline.analyze(analyzer, [c for c in contents if isinstance(c, Report) and not c.problem]))
    for item, report in zip(batch, contents, strict=True):
        if isinstance(report, Skipped):
            yield item, report
            continue
        analysis = report.problem or next(analyses)
        if isinstance(analysis, Analysis):
            problem = pipeline.language_problem(analysis)
            yield item, Result(id=item.id, report=report, analysis=codes.apply(analysis), problem=problem)
        else:
            unread = Analysis(text=report.text, language="und", model=analyzer.version)
            yield item, Result(id=item.id, report=report, analysis=unread, problem=str(analysis))


def _content(item: Item) -> Report | Skipped:
    if isinstance(item.content, UnreadableError):
        return Report(unreadable=str(item.content))
    if isinstance(item.content, Report) and item.content.status == "cancelled":
        return Skipped(reason="the report is cancelled")
    return item.content


def _complain(item: Item, text: str) -> None:
    print(inert(f"radobs: {item.place}: {text}"), file=sys.stderr)
