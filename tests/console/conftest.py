"""`console` is one service for the whole run, so use names and accessions of your own; `start` gives an empty one.

`viewer`, `reviewer` and `admin` are signed-in clients of `console`, and `page` is an admin's browser tab.
`open_page(console, role, ...)` opens others. A test fails if its tab had a script error or broke the content policy.
"""

import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import sync_playwright

from tests.adapter.conftest import *  # noqa: F403  (`any_database`, `any_url`, `ehr` and the rest)
from tests.console.driving import running

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="session")
def console(tmp_path_factory):
    with running(tmp_path_factory.mktemp("console")) as started:
        yield started


@pytest.fixture
def start(tmp_path_factory):
    """Called with settings, it starts a service that ends with the test."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(running(tmp_path_factory.mktemp("console"), **settings))


@pytest.fixture
def stranger(console):
    return console.client()


@pytest.fixture
def viewer(console):
    return console.person("viewer")


@pytest.fixture
def reviewer(console):
    return console.person("reviewer")


@pytest.fixture
def admin(console):
    return console.person("admin")


@pytest.fixture(scope="session")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("there is no Chromium on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=QUIET) as launched:
        yield launched


@pytest.fixture
def open_page(browser):
    """With no role, nobody is signed in. Options are Playwright's, such as `color_scheme` and `viewport`."""
    faults = []

    def opening(console, role="admin", **options):
        options = {"base_url": console.url, "viewport": {"width": 1360, "height": 860}} | options
        context = stack.enter_context(browser.new_context(**options))
        cookies = console.person(role).cookies.items() if role else ()
        context.add_cookies([{"name": name, "value": value, "url": console.url} for name, value in cookies])
        tab = context.new_page()
        tab.on("pageerror", lambda error: faults.append(str(error)))
        tab.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        return tab

    with ExitStack() as stack:
        yield opening
    assert faults == []


@pytest.fixture
def page(console, open_page):
    return open_page(console)
