"""The manual's links resolve, and its settings, rules, SQL and Python work."""

import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

from adapter import settings
from adapter.cli import app
from tests.docs.manual import PAGES, ROOT, anchors, blocks, links, name_of


def every(language):
    return [pytest.param(block, id=name_of(page)) for page in PAGES for block in blocks(page, language)]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_resolve(page):
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = (page.parent / path).resolve() if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) <= {ROOT / link for link in links(PAGES[0])}


@pytest.mark.parametrize("block", every("toml"))
def test_settings_load(block, among_samples):
    Path("example.toml").write_text(block)
    assert set(tomllib.loads(block)) <= settings.load(Path("example.toml")).model_fields_set


@pytest.mark.parametrize("block", every("csv"))
def test_rules_are_sound(block, among_samples):
    Path("example.csv").write_text(block)
    result = CliRunner().invoke(app, ["mappings", "check", "example.csv"])
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize("block", every("sql"))
def test_queries_run(block, among_samples):
    with closing(sqlite3.connect("radobs-data/radobs.sqlite3")) as store:
        assert [row for query in block.split(";") for row in store.execute(query)]


@pytest.mark.parametrize("block", every("python"))
def test_python_runs(block):
    exec(block, {})
