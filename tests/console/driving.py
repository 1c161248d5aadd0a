"""A service in this process, used as a person or a machine would."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import httpx
from bs4 import BeautifulSoup
from hl7.client import MLLPClient

from adapter import service
from adapter.access import audit, tokens, users
from adapter.access.roles import Role
from adapter.settings import MAIN, Settings
from adapter.store.database import Database
from tests.adapter.peers import HOST, until

PASSWORD = "correct horse battery"


def text_of(answer: httpx.Response, selector: str = "main") -> str:
    """What a person reads there."""
    found = BeautifulSoup(answer.text, "html.parser").select(selector)
    return " ".join(word for element in found for word in element.get_text(" ").split())


class Client(httpx.Client):
    """It keeps cookies and follows redirects, as a browser does. Only `submit` sends the CSRF token."""

    def csrf(self) -> str:
        return BeautifulSoup(self.get("/console/nowhere").text, "html.parser").select_one("meta[name=csrf]")["content"]

    def submit(self, path: str, /, files=None, **fields) -> httpx.Response:
        return self.post(path, data={"csrf": self.csrf(), **fields}, files=files)

    def sign_in(self, name: str, password: str = PASSWORD, **more) -> httpx.Response:
        return self.submit("/console/sign-in", name=name, password=password, **more)


class Console:
    def __init__(self, settings: Settings, stack: ExitStack) -> None:
        self.settings, self._stack = settings, stack
        self.service = stack.enter_context(service.running(settings))
        self.database = stack.enter_context(closing(Database(settings.data_dir, settings.database_url)))
        self.url = f"http://{HOST}:{self.service.http_port}"
        self.api = self.client(self.service.token)  # an admin, and needs no CSRF token
        self._people: dict[str, Client] = {}

    def client(self, token: str | None = None) -> Client:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        client = Client(base_url=self.url, headers=headers, follow_redirects=True, trust_env=False, timeout=60)
        return self._stack.enter_context(client)

    def person(self, role: str, name: str | None = None) -> Client:
        """Signed in. The user is made on first use, and named after the role unless `name` is given."""
        name = name or role
        if name not in self._people:
            users.add(self.database, audit.operator(), name, Role(role), PASSWORD)
            self._people[name] = self.client()
            self._people[name].sign_in(name).raise_for_status()
        return self._people[name]

    def machine(self, role: str, name: str) -> Client:
        return self.client(tokens.create(self.database, audit.operator(), name, Role(role)))

    def send(self, *messages: bytes) -> None:
        """Over MLLP. It returns once nothing is queued."""
        with MLLPClient(HOST, self.service.mllp_ports[MAIN]) as sender:
            for message in messages:
                sender.send_message(message)
        until(lambda: not self.api.get("/api/status").json()["queued"])

    def audited(self, **search) -> list[tuple[str, str, str]]:
        """Who, action and what, newest first."""
        return [(each.actor, each.action, each.what) for each in audit.events(self.database, audit.Search(**search))]


@contextmanager
def running(folder: Path, **settings) -> Iterator[Console]:
    defaults = {"data_dir": folder, "http_port": 0, "threads": 1, "feeds": {MAIN: {"port": 0}}}
    with ExitStack() as stack:
        yield Console(Settings(**defaults | settings), stack)
