"""Finding the pages, and mounting them."""

import pkgutil
from importlib import import_module

from fastapi import FastAPI, Response
from fastapi.staticfiles import StaticFiles

from adapter.web.console import pages
from adapter.web.console.rendering import STATIC_FILES, menu, redirect
from adapter.web.visit import CONSOLE, STATIC, Viewer


def install(app: FastAPI) -> None:
    modules = [import_module(each.name) for each in pkgutil.iter_modules(pages.__path__, f"{pages.__name__}.")]
    for module in modules:
        if hasattr(module, "router"):
            app.include_router(module.router, prefix=CONSOLE, include_in_schema=False)
        if hasattr(module, "api"):
            app.include_router(module.api, prefix="/api")
    entries = (module.NAVIGATION for module in modules if hasattr(module, "NAVIGATION"))
    app.state.navigation = sorted(entries, key=lambda entry: entry.rank)
    for path in ("/", CONSOLE):
        app.get(path, include_in_schema=False)(_home)
    app.mount(STATIC, StaticFiles(directory=STATIC_FILES))


def _home(visit: Viewer) -> Response:
    return redirect(visit, next((entry.path for entry in menu(visit)), f"{CONSOLE}/account"))
