"""`radobs train`"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from adapter.cli.options import stopping_on_setup_errors
from adapter.errors import SetupError


def train(
    files: Annotated[
        list[Path] | None, typer.Argument(help="A site's own labelled reports; see docs/labels.md.")
    ] = None,
    output: Annotated[Path, typer.Option(help="The folder to write the model to.")] = Path("radobs-model"),
    language: Annotated[Literal["en", "zh"], typer.Option(help="Which of the two models to train.")] = "en",
    corpus: Annotated[bool, typer.Option(help="Also train on the shipped corpus.")] = True,
    encoder: Annotated[str | None, typer.Option(help="A Hugging Face name or folder.")] = None,
    layers: Annotated[int | None, typer.Option(min=1, help="Keep only the lowest so many of its layers.")] = None,
    neurons: Annotated[int | None, typer.Option(min=1, help="Narrow each feed-forward layer to so many.")] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="Passes over the text.")] = None,
    learning_rate: Annotated[float | None, typer.Option(min=0, help="The peak rate.")] = None,
    siamese: Annotated[bool, typer.Option(help="Use the Siamese loss on pulmonary nodules.")] = True,
    device: Annotated[Literal["auto", "cpu", "cuda"], typer.Option()] = "auto",
    seed: int = 0,
) -> None:
    """Train a model. With no options, this rebuilds the shipped one."""
    from rich.console import Console
    from rich.progress import Progress

    with needing_the_train_extra():
        from nlp import training
        from nlp.training.build import RECIPES, build

        usual = replace(RECIPES[language], encoder=encoder, layers=None, neurons=None) if encoder else RECIPES[language]
        given: dict[str, Any] = {"layers": layers, "neurons": neurons, "epochs": epochs, "learning_rate": learning_rate}
        given = {name: value for name, value in given.items() if value is not None}
        recipe = replace(usual, siamese=siamese, device=device, seed=seed, **given)
        with Progress(console=Console(stderr=True)) as bar:
            task = bar.add_task("Training", total=1)

            def show(done: float, remark: str) -> None:
                bar.update(task, completed=done)
                if remark:
                    bar.console.print(remark, markup=False, soft_wrap=True)

            build([*(training.corpus(language) if corpus else []), *(files or [])], output, language, recipe, show)
    typer.echo(f"The model is in {output}. Use it with --model, or with `model` in the configuration.")


@contextmanager
def needing_the_train_extra() -> Iterator[None]:
    from nlp.runtime import ModelError

    with stopping_on_setup_errors():
        try:
            yield
        except ModuleNotFoundError as error:
            raise SetupError(f"{error.name} is missing: in the radobs folder, run pip install '.[train]'") from None
        except (ValueError, OSError, ModelError) as error:
            raise SetupError(str(error)) from None
