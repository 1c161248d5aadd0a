"""The commands of network."""

import typer

app = typer.Typer()
