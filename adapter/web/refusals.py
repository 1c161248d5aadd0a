"""An error, as a page for a person and as an OperationOutcome for a machine."""

from http import HTTPStatus
from urllib.parse import urlencode

from fastapi import Request, Response

from adapter.web.console.rendering import redirect, render
from adapter.web.responses import outcome
from adapter.web.visit import CONSOLE, SIGN_IN, visit_of


def is_for_a_person(request: Request) -> bool:
    path = request.scope["path"]
    return path == "/" or f"{path}/".startswith(f"{CONSOLE}/")


def refusal(request: Request, status: int, text: str) -> Response:
    if not is_for_a_person(request):
        answer = outcome(status, text)
        if status == 401:
            answer.headers["WWW-Authenticate"] = "Bearer"
        return answer
    visit = visit_of(request)
    if status == 401 and not visit.who.role:
        if request.method != "GET":
            return redirect(visit, SIGN_IN, "Your session had ended, so nothing was saved.", "warn")
        wanted = "?".join(filter(None, (request.scope["path"], request.url.query)))
        return redirect(visit, SIGN_IN if wanted in ("/", CONSOLE) else f"{SIGN_IN}?{urlencode({'next': wanted})}")
    heading = HTTPStatus(status).phrase
    if text == heading:
        text = "there is nothing at this address" if status == 404 else "the request was not understood"
    return render(visit, "error.html", status, code=status, heading=heading.capitalize(), text=text)
