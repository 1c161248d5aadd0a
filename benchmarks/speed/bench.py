"""What the rows share: their inputs, a stopwatch for commands, and the shape of a result."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryFile, mkdtemp

from msgspec import Struct

_SENTENCE_END = re.compile(r"(?<=\.\s)|(?<=[。\uff0c])")


class Row(Struct, frozen=True, kw_only=True):
    what: str
    size: str
    ours: str
    peer: str = ""
    goal: str = ""
    met: bool | None = None


class Bench(Struct, frozen=True, kw_only=True, eq=False):
    """The options of the command, and a folder that lasts for the run."""

    folder: Path
    reports: Path
    maker: Path
    peer_python: Path
    peer_script: Path
    bridge: Path
    sizes: list[int]
    peer_cap: int
    paced: int
    soak: int
    linear: list[int]

    def new_folder(self) -> Path:
        return Path(mkdtemp(dir=self.folder))

    def texts(self, size: int) -> list[str]:
        return distinct([json.loads(line)["text"] for line in self.reports.read_bytes().splitlines()], size)

    def jsonl(self, texts: Sequence[str]) -> Path:
        path = self.new_folder() / "reports.jsonl"
        path.write_text("".join(json.dumps({"id": f"R{n}", "text": text}) + "\n" for n, text in enumerate(texts)))
        return path

    def hl7(self, size: int) -> Path:
        source = self.jsonl(self.texts(size))
        path = source.with_suffix(".hl7")
        path.write_bytes(subprocess.check_output([sys.executable, self.maker, str(size), source]))
        return path


def distinct(texts: Sequence[str], size: int) -> list[str]:
    """When the texts run out, the first half of one is joined to the second half of another. So sentences do repeat."""
    halves = [_halves(text) for text in texts]
    joined = (halves[n - shift][0] + halves[n][1] for shift in range(1, len(texts)) for n in range(len(texts)))
    made = list(islice(_unseen(chain(texts, joined)), size))
    if len(made) < size:
        raise SystemExit(f"{len(texts):,} texts make only {len(made):,} distinct reports, not {size:,}")
    return made


def _halves(text: str) -> tuple[str, str]:
    sentences = _SENTENCE_END.split(text)
    return "".join(sentences[: len(sentences) // 2]), "".join(sentences[len(sentences) // 2 :])


def _unseen(texts: Iterator[str]) -> Iterator[str]:
    seen = set()
    for text in texts:
        if text not in seen:
            seen.add(text)
            yield text


def timed(*command: object, folder: Path, lines: int | None = None, one_core: bool = False) -> float:
    """Seconds, start-up included. The command must succeed, and print as many `lines`."""
    pin = partial(os.sched_setaffinity, 0, {max(os.sched_getaffinity(0))}) if one_core else None
    words = [str(word) for word in command]
    with TemporaryFile() as output:
        started = time.perf_counter()
        done = subprocess.run(words, cwd=folder, stdout=output, stderr=subprocess.PIPE, preexec_fn=pin, check=False)
        seconds = time.perf_counter() - started
        output.seek(0)
        printed = sum(1 for _ in output)
    if done.returncode or lines not in (None, printed):
        raise SystemExit(f"{' '.join(words)} gave {done.returncode} after {printed} lines: {done.stderr.decode()}")
    return seconds
