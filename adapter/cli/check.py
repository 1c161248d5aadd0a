"""`radobs check`"""

from typing import Annotated

import typer

from adapter.cli.options import Config, DataDir, Model, stopping_on_setup_errors


def check(
    config: Config = None,
    data_dir: DataDir = None,
    fhir_url: Annotated[str | None, typer.Option(help="The base URL of the FHIR server to write to.")] = None,
    model: Model = None,
) -> None:
    """Test the settings, the model and each connection, and say what to fix. Nothing is written.

    Exits with 1 if a test fails, and with 2 if the settings cannot be read.
    """
    from adapter import checks, settings
    from adapter.cli.terminal import inert

    with stopping_on_setup_errors():
        chosen = settings.load(config, destination={"url": fhir_url}, data_dir=data_dir, model=model)
    failed = False
    for subject, remark in checks.remarks(chosen):
        typer.echo(inert(f"{remark.level:8}{subject}: {remark.text}"))
        failed = failed or remark.level == "FAILED"
    raise typer.Exit(int(failed))
