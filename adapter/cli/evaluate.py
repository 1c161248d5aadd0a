"""`radobs evaluate`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from adapter.cli.options import Model
from adapter.cli.train import needing_the_train_extra
from adapter.errors import SetupError

if TYPE_CHECKING:
    from nlp.training.metrics import Score, Scores


def evaluate(
    files: Annotated[
        list[Path] | None,
        typer.Argument(help="Labelled reports; see docs/labels.md.  [default: what training held out of the corpus]"),
    ] = None,
    output: Annotated[Literal["table", "json"], typer.Option("--format", "-f")] = "table",
    model: Model = None,
) -> None:
    """Score a model by class, with 95% intervals and confusion matrices, beside the published baselines."""
    import msgspec

    with needing_the_train_extra():
        from nlp import training
        from nlp.analyzer import Analyzer
        from nlp.training import evaluation, labelled, markup

        corpus = markup.read([*training.corpus("en"), *training.corpus("zh")])
        passages = [p for path in files for p in labelled.read(path)] if files else [p for p in corpus if p.is_held_out]
        if not any(passage.mentions or passage.parts for passage in passages):
            raise SetupError("these files hold no labelled mention")
        results = evaluation.evaluate(Analyzer(model), passages, corpus)
    if output == "json":
        typer.echo(msgspec.json.encode(results))
        return
    for task, systems in results.items():
        _print(task, systems)


def _print(task: str, systems: "dict[str, Scores]") -> None:
    from adapter.cli.terminal import print_line, print_table
    from nlp.training.outcomes import FOUND

    (_, ours), *rivals = systems.items()
    rows = [_row(name, score) for name, score in ours.classes.items() if task not in FOUND or name != "none"]
    if task not in FOUND:
        rows += [_row("macro", ours.macro), _row("weighted", ours.weighted)]
    for name, theirs in rivals:
        rows += [_row(f"{name}, macro", theirs.macro), _row(f"{name}, weighted", theirs.weighted)]
    print_table((task.upper(), "n", "precision", "recall", "F1", "95% interval"), rows)
    print_line()
    numbered = list(enumerate(ours.confusion.items(), 1))
    print_table(
        ("labelled as \\ read as", *(str(number) for number, _ in numbered)),
        ((f"{number} {name}", *map(str, row.values())) for number, (name, row) in numbered),
    )
    print_line()


def _row(name: str, score: "Score") -> tuple[str, ...]:
    figures = (f"{value:.3f}" for value in (score.precision, score.recall, score.f1))
    return name, str(score.support), *figures, f"{score.low:.3f}-{score.high:.3f}"
