"""`radobs profiles`"""

from pathlib import Path
from typing import Annotated

import typer

from adapter.cli.mappings_shared import save
from adapter.cli.options import stopping_on_setup_errors
from adapter.errors import SetupError


def profiles(
    path: Annotated[Path, typer.Argument(help="A name in .tgz for a FHIR package, or in .json for a transaction.")],
) -> None:
    """Export the FHIR profiles, code system and value sets for a server or validator to load."""
    from msgspec import json

    from adapter.pipeline import RELEASE
    from fhir_profiles import package
    from mappings.coder import load

    with stopping_on_setup_errors():
        suffix = path.suffix.lower()
        if suffix not in (".tgz", ".json"):
            raise SetupError(f"{path} must end in .tgz, for a FHIR package, or in .json, for a transaction Bundle")
        coder = load()  # a site's rules add no code of radobs's own, so they do not change the package
        content = (
            package.npm_package(RELEASE, coder) if suffix == ".tgz" else json.encode(package.loading_bundle(coder))
        )
        save(path, content)
    typer.echo(f"wrote {package.NAME}#{package.package_version(RELEASE, coder)} to {path}")
