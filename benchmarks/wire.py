"""Checks `radobs analyze` against public samples of what hospital systems send.

    python benchmarks/wire.py FOLDER

FOLDER holds MANIFEST.tsv, with the columns `file`, `radiology` and `phrase`. A radiology sample passes if its phrase is
in the `text` that comes out. Any other passes if it gets a reason, or if it is read and yields no finding.
"""

import csv
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

MARK = "next-sample"


def analyzed(files: list[Path]) -> tuple[list[list[dict]], list[str]]:
    """The lines printed for each file, and the reasons. One run takes all, with a missing file between them."""
    paths = [each for file in files for each in (str(file), MARK)]
    command = [str(Path(sys.executable).with_name("radobs")), "analyze", "--format", "jsonl", "--threads", "1", *paths]
    run = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    if run.returncode not in (0, 1) or "Traceback" in run.stderr:
        sys.exit(run.stderr)
    groups: list[list[dict]] = [[]]
    for line in map(json.loads, run.stdout.split("\n")[:-1]):
        if line["id"] == MARK:
            groups.append([])
        else:
            groups[-1].append(line)
    return groups[:-1], run.stderr.splitlines()


def verdict(row: dict[str, str], lines: list[dict], reasons: list[str]) -> tuple[str, str]:
    if row["radiology"] == "yes" and row["phrase"] != "-":
        found = any(row["phrase"] in " ".join(line["text"].split()) for line in lines)
        return "recovered" if found else "FAILED", "; ".join(reasons)
    read = [line for line in lines if "error" not in line]
    if reasons and not read:
        return "explained", "; ".join(reasons)
    found = any(finding["certainty"] != "absent" for line in read for finding in line["findings"])
    return "FAILED" if found or not read or row["radiology"] == "yes" else "harmless", "it was read as a report"


def main(folder: Path) -> int:
    with (folder / "MANIFEST.tsv").open(encoding="utf-8") as manifest:
        rows = list(csv.DictReader(manifest, delimiter="\t", quoting=csv.QUOTE_NONE))
    groups, complaints = analyzed([folder / row["file"] for row in rows])
    counts: Counter[tuple[str, str]] = Counter()
    for row, lines in zip(rows, groups, strict=True):
        start = f"radobs: {folder / row['file']}"
        reasons = [each.removeprefix(start).partition(": ")[2] for each in complaints if each.startswith(start)]
        result, why = verdict(row, lines, list(dict.fromkeys(reasons)))
        counts[Path(row["file"]).parent.name, result] += 1
        print(f"{result:10} {row['file']:42} {why}".rstrip())
    print(", ".join(f"{kind} {result}: {count}" for (kind, result), count in sorted(counts.items())))
    return any(result == "FAILED" for _, result in counts)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
