"""The commands of archive."""

import typer

app = typer.Typer()
