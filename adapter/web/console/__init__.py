"""The console: pages rendered by the service, with no build step and nothing loaded from elsewhere.

To add a page, add files; no shared one needs an edit. `pages/audit.py` is a whole example.

`pages/NAME.py` is found by itself, and may define any of:

    NAVIGATION = Entry(title="Messages", path="/console/messages")  # `role=` hides it from lesser roles
    router = APIRouter()  # mounted under /console, and left out of /openapi.json
    api = APIRouter()  # mounted under /api

    @router.get("/messages")
    def messages(visit: Viewer, patient: str | None = None) -> Response:
        visit.audit(Action.SEARCH, "messages", patient=patient)
        return render(visit, "messages.html", found=...)

    @api.get("/messages", responses=returns(list[Message]))  # a msgspec type, for /openapi.json
    def messages_as_json(visit: Viewer) -> Response:
        return as_json(...)

- Each route takes a `Viewer`, `Reviewer` or `Admin`, or the service does not start. That checks the role and the CSRF
  token, and gives `visit.database`, `.settings`, `.intake`, `.request`, `.who` and `.audit()`. A GET changes nothing.
- After a write, `redirect(visit, path, "Saved.")` shows a message once. It travels in a cookie: name no patient in it.
- `raise HTTPException(404, "there is no such report")` gives an error page, or an OperationOutcome under /api.
- `download(visit, what, filename, rows)` audits an export and streams it as CSV.

`templates/NAME.html` extends `base.html`, and fills the blocks `title`, `lead`, `actions` and `content`. It has `who`
(`who.may("admin")`), `query` (parameters), `link()`, the filters `when`, `ago`, `duration`, `number` and `sentence`,
and the components of `ui.html` as `ui`. Write forms with `ui.form` or `ui.action`, which add the CSRF token, and
searches with `ui.filters`. That and `link(path, patient=...)` encrypt the query string, which routes get decrypted.
A template that is imported for its macros needs `with context` to see all this.

`static/NAME.css` and `static/NAME.js` load with `templates/NAME.html` if they exist; the block `head` takes more.
Use the colours at the top of `console.css`. The browser refuses inline scripts and `style` attributes, so draw charts
as SVG with classes.
"""

from adapter.access.roles import Action, Role
from adapter.web.console.navigation import Entry
from adapter.web.console.rendering import download, flash, link, redirect, render
from adapter.web.responses import as_json, returns
from adapter.web.visit import Admin, Reviewer, Viewer, Visit

__all__ = [
    "Action",
    "Admin",
    "Entry",
    "Reviewer",
    "Role",
    "Viewer",
    "Visit",
    "as_json",
    "download",
    "flash",
    "link",
    "redirect",
    "render",
    "returns",
]
