"""The manual's commands parse, and run in the order in which each page gives them."""

import re
import sqlite3
from contextlib import closing, nullcontext

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from adapter import service, settings
from adapter.cli import app
from tests.docs.manual import PAGES, commands, inline, name_of

# These take minutes, never end, or call another machine.
ONLY_PARSED = re.compile(r"^(serve|train|evaluate|subscribe|check|archive run fhir)\b|--scheduler|--model")
COMMANDS = get_command(app)


def resolved(words):
    """The command that the first words name, and the other words."""
    command = COMMANDS
    while words and hasattr(command, "commands") and not words[0].startswith("-"):
        command, words = command.commands[words[0]], words[1:]
    return command, list(words)


def runnable(page):
    return [command for command in commands(page) if not ONLY_PARSED.search(str(command))]


def run(*arguments, **options):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False, **options)
    assert result.exit_code == 0, f"radobs {' '.join(arguments)}\n{result.output}"
    return result.stdout


def filled(arguments):
    """With samples in place of the placeholders and absolute paths."""
    samples = {}
    if "REPORT" in arguments:
        with closing(sqlite3.connect("radobs-data/radobs.sqlite3")) as store:
            (report,) = store.execute("SELECT report_id FROM research_reports WHERE accession = '1001-1'").fetchone()
        samples = {"REPORT": report, "ID@VERSION": re.findall(r"\w+@\w+", run("review", "show", report))[1]}
    return [samples.get(word, word.removeprefix("/")) for word in arguments]


def service_for(command):
    if command.arguments[:2] != ["archive", "apply"]:
        return nullcontext()
    return service.running(settings.load(None, feed={"port": 0}, http_port=0, threads=1))


def cells(table):
    """Its words, as the width of columns and rules follows the terminal."""
    return [line.replace("─", "").split() for line in table.splitlines() if line.strip()]


@pytest.mark.parametrize("page", [*filter(runnable, PAGES)], ids=name_of)
def test_the_commands_run(page, among_samples):
    for command in runnable(page):
        given = command.given or "a sample password\n"
        with service_for(command):
            printed = run(*filled(command.arguments), input=given, env=command.variables)
        if command.shown:
            assert cells(printed) == cells(command.shown)


@pytest.mark.parametrize("page", [*filter(commands, PAGES)], ids=name_of)
def test_the_commands_parse(page):
    for each in commands(page):
        command, words = resolved(each.arguments)
        context = command.make_context("radobs", [], resilient_parsing=True)
        context.resilient_parsing = False
        values, extra, _ = command.make_parser(context).parse_args(words)
        assert not extra, each
        assert all(values.get(parameter.name) for parameter in command.params if parameter.required), each


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_commands_and_options_named_in_the_text_exist(page):
    for span in inline(page, "code_inline"):
        if span.content.startswith("radobs "):
            command, words = resolved(span.content.split()[1:])
            options = {option for parameter in command.params for option in parameter.opts + parameter.secondary_opts}
            assert {word for word in words if word.startswith("--")} <= {*options, "--help"}, span.content
