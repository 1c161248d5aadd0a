"""Score the reading of stated scores, such as BI-RADS, on the passages in follow_up/scores.jsonl."""

import json
from collections import Counter
from pathlib import Path

from nlp.scores import stated


def main() -> None:
    wanted: Counter[tuple[int, str, str]] = Counter()
    found = wanted.copy()
    for index, line in enumerate(
        Path(__file__).with_name("follow_up").joinpath("scores.jsonl").read_bytes().splitlines()
    ):
        passage = json.loads(line)
        wanted.update({(index, name.lower().replace("-", "_"), value) for name, value in passage["scores"]})
        found.update({(index, each.system, each.value.upper()) for each in stated(passage["text"])})
    right = (wanted & found).total()
    print(f"{wanted.total()} scores: precision {right / found.total():.3f}, recall {right / wanted.total():.3f}")


if __name__ == "__main__":
    main()
