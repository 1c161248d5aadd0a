"""The commands of access."""

import typer

app = typer.Typer()
