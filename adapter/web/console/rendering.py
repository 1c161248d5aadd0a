"""The answers of pages: HTML, redirects and downloads."""

import re
from functools import partial
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from fastapi import Response
from fastapi.responses import HTMLResponse, RedirectResponse, StreamingResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from adapter.access.roles import Action
from adapter.pipeline import RELEASE
from adapter.spreadsheet import csv_chunks
from adapter.web.console import filters
from adapter.web.console.navigation import Entry
from adapter.web.visit import CONSOLE, Visit, csrf_token
from mappings.sheets import Table

Tone = Literal["good", "info", "warn", "bad"]

STATIC_FILES = Path(__file__).with_name("static")

templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters |= {name: getattr(filters, name) for name in ("when", "ago", "duration", "number", "sentence")}


def render(visit: Visit, template: str, status: int = 200, /, **context: object) -> Response:
    request, stem = visit.request, template.removesuffix(".html")
    shared = {
        "who": visit.who,
        "settings": visit.settings,
        "path": request.scope["path"],
        "query": request.query_params,
        "link": partial(link, visit),
        "csrf": csrf_token(request),
    }
    frame = {
        "ui": templates.get_template("ui.html").make_module(shared),
        "menu": menu(visit),
        "flashed": request.session.pop("flash") if "flash" in request.session else None,
        "own_files": [name for name in (f"{stem}.css", f"{stem}.js") if (STATIC_FILES / name).exists()],
        "release": RELEASE,
    }
    return HTMLResponse(templates.get_template(template).render(shared | frame | context), status)


def menu(visit: Visit) -> list[Entry]:
    return [entry for entry in visit.request.app.state.navigation if visit.who.may(entry.role)]


def link(visit: Visit, path: str | None = None, /, *, keep: bool | None = None, **changes: object) -> str:
    """With its query encrypted. `keep` carries this request's parameters over, as is usual with no `path`."""
    given = visit.request.query_params.multi_items() if (path is None if keep is None else keep) else []
    parameters = [(name, value) for name, value in given if name not in changes]
    for name, value in changes.items():
        parameters += [
            (name, str(each)) for each in (value if isinstance(value, list) else [value]) if each is not None
        ]
    return str(visit.request.app.state.seal.link(path or quote(visit.request.scope["path"]), parameters))


def flash(visit: Visit, message: str, tone: Tone = "good") -> None:
    visit.request.session["flash"] = [tone, message[:200]]  # a browser drops a cookie over 4 kB, session and all


def redirect(visit: Visit, path: str, message: str | None = None, tone: Tone = "good") -> Response:
    """Only ever to the console, so `path` may come from a form."""
    if message:
        flash(visit, message, tone)
    return RedirectResponse(within_console(path), 303)


def within_console(path: str) -> str:
    inside = re.fullmatch(rf"{CONSOLE}([/?#][^\x00-\x1f\\]*)?", path) and not re.search(r"/(\.|%2e){2}", path, re.I)
    return path if inside else CONSOLE


def download(visit: Visit, what: str, filename: str, rows: Table, /, **details: object) -> Response:
    """`rows` starts with the headings, and may be a generator. `what` and `details` go to the audit log."""
    visit.audit(Action.EXPORT, what, **details)
    plain = re.sub(r"[^A-Za-z0-9._-]", "_", filename)
    disposition = f'attachment; filename="{plain}"'
    return StreamingResponse(csv_chunks(rows), headers={"Content-Disposition": disposition}, media_type="text/csv")
