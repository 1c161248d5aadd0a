"""What the commands of research share: the filters of a cohort, the store, and the file to write."""

import inspect
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from adapter.cli.options import existing_store
from adapter.errors import SetupError

if TYPE_CHECKING:
    from adapter.research.sheets import Sheet
    from adapter.store.database import Transaction
    from nlp.vocabulary.linking import Vocabulary

Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="Write all rows to a .csv or .parquet file; - is CSV to stdout.")
]

_Names = list[str] | None
_FILTERS: dict[str, tuple[object, object, str]] = {
    "injury": (_Names, None, "A category of brain injury that it has, such as stroke. All that are given must hold."),
    "concept": (_Names, None, "A concept that it has, or a kind of it. All that are given must hold."),
    "without_injury": (_Names, None, "A head report that denies this injury or does not mention it."),
    "without_concept": (_Names, None, "It denies this concept or does not mention it."),
    "certainty": (_Names, None, "present (the default), possible, absent, partly_absent, resolved, no_new or held."),
    "change": (_Names, None, "new, worse, unchanged, improved, resolved or indeterminate."),
    "side": (_Names, None, "left, right or bilateral."),
    "modality": (_Names, None, "CT, MR, US, XR, NM, PT, MG, XA, RF or BMD."),
    "source": (_Names, None, "live or archive."),
    "since": (str | None, None, "The first day of exam, as 2026-03-01."),
    "until": (str | None, None, "The last day of exam."),
    "unsigned": (bool, False, "Take unsigned reports too."),
}


def with_filters(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options of a cohort, which it receives as `Filters` in its first parameter."""

    @wraps(command)
    def filtered(**options: Any) -> None:
        from msgspec import convert

        from adapter.research.cohort import Filters

        given = {name: value for name in _FILTERS if (value := options.pop(name))}
        command(convert(given, Filters), **options)

    own = [each.replace(kind=each.KEYWORD_ONLY) for each in inspect.signature(command).parameters.values()][1:]
    parameters = [*map(_parameter, _FILTERS), *own]
    filtered.__dict__["__signature__"] = inspect.Signature(parameters)
    filtered.__annotations__ = {each.name: each.annotation for each in parameters}
    return filtered


def _parameter(name: str) -> inspect.Parameter:
    kind, default, text = _FILTERS[name]
    option = typer.Option(f"--{name.replace('_', '-')}", help=text, metavar="<name>" if kind is _Names else None)
    annotation: Any = Annotated[kind, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


@contextmanager
def reading(config: Path | None, data_dir: Path | None) -> Iterator[tuple["Transaction", "Vocabulary"]]:
    from adapter.mapping.versions import Version, in_force

    with existing_store(config, data_dir) as database, database.read() as tx:
        yield tx, in_force(tx, Version()).coder.vocabulary


def save(sheet: "Sheet", path: Path) -> None:
    """A new file is for its owner's eyes only, as it holds patient data."""
    from adapter.research.sheets import csv_chunks, write_parquet

    if str(path) == "-":
        for chunk in csv_chunks(sheet):
            typer.echo(chunk, nl=False)
        return
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise SetupError(f"cannot tell the format of {path}: end its name with .csv or .parquet")
    try:
        with open(path, "wb", opener=partial(os.open, mode=0o600)) as file:
            if path.suffix.lower() == ".csv":
                file.writelines(csv_chunks(sheet))
            else:
                write_parquet(sheet, file)
    except OSError as error:
        raise SetupError(f"cannot write {path}: {error.strerror}") from error
