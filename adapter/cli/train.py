"""`radobs train`"""

from collections.abc import Iterator
from contextlib import contextmanager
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
    corpus: Annotated[bool, typer.Option(help="Also train on the shipped corpus.")] = True,
    encoder: Annotated[str | None, typer.Option(help="A Hugging Face name or folder.  [default: MiniLM-L6]")] = None,
    layers: Annotated[int | None, typer.Option(min=1, help="Keep only the lowest so many of its layers.")] = None,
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
        from nlp.training.build import build
        from nlp.training.fit import Recipe

        given: dict[str, Any] = {"encoder": encoder, "layers": layers, "epochs": epochs, "learning_rate": learning_rate}
        recipe = Recipe(siamese=siamese, device=device, seed=seed, **{k: v for k, v in given.items() if v is not None})
        with Progress(console=Console(stderr=True)) as bar:
            task = bar.add_task("Training", total=1)

            def show(done: float, remark: str) -> None:
                bar.update(task, completed=done)
                if remark:
                    bar.console.print(remark, markup=False, soft_wrap=True)

            build([*(training.corpus() if corpus else []), *(files or [])], output, recipe, show)
    typer.echo(f"The model is in {output}. Use it with --model, or with `model` in the configuration.")


@contextmanager
def needing_the_train_extra() -> Iterator[None]:
    with stopping_on_setup_errors():
        try:
            yield
        except ModuleNotFoundError as error:
            raise SetupError(f"{error.name} is missing: in the radobs folder, run pip install '.[train]'") from None
        except (ValueError, OSError) as error:
            raise SetupError(str(error)) from None
