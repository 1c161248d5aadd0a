"""The commands of research."""

import typer

app = typer.Typer()
