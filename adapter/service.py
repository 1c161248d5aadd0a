"""The running service: listeners and stages, each in a thread, around one store."""

import hashlib
import socket
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from threading import Event

import uvicorn
from fastapi import FastAPI
from filelock import FileLock
from msgspec import Struct

from adapter import continuity, data_dir
from adapter.archive import service as archive
from adapter.errors import SetupError
from adapter.inbound.mllp import Listener
from adapter.intake import Intake
from adapter.logs import log
from adapter.outbound.courier import Courier, peer_of
from adapter.pipeline import load_analyzer
from adapter.planner import Planner
from adapter.retention import Purger
from adapter.settings import Settings, Source
from adapter.source.fetcher import WORKERS, Fetcher
from adapter.source.server import SourceServer
from adapter.source.sweeper import Sweeper
from adapter.stages import IDLE, in_thread, repeating
from adapter.store.database import Database
from adapter.web import app, credential


class Service(Struct, frozen=True, kw_only=True):
    mllp_ports: dict[str, int]
    http_port: int
    token: str


@contextmanager
def running(settings: Settings) -> Iterator[Service]:
    """Takes messages from entry to exit. On exit the listeners stop first, then each stage ends its step."""
    with ExitStack() as stack:
        stack.enter_context(data_dir.claimed(settings.data_dir, alone=not settings.database_url))
        analyzer = load_analyzer(settings.model, settings.threads)
        with FileLock(settings.data_dir / "token.lock"):  # replicas that share the folder may start at once
            token = credential.api_token(settings)
        database = stack.enter_context(_joined(settings, token))
        intake = Intake(database, settings)
        stack.enter_context(_processing(database, settings, intake, Planner(database, settings, analyzer)))
        if settings.retention.text_days or settings.retention.audit_days:
            purger = Purger(database, settings.retention)
            stack.enter_context(repeating("retention", purger.step, exclusive=database, idle=60))
        stack.enter_context(archive.running(database, settings, analyzer.version))
        ports = {name: stack.enter_context(_listening(name, settings, intake)) for name in settings.feeds}
        web = app.create(database, intake, token, settings, analyzer)
        http_port = stack.enter_context(_serving(web, settings.http_host, settings.http_port))
        if settings.source:  # after the listeners, as a sweep may have the server make its handshake
            stack.enter_context(_following(database, settings, settings.source))
        stack.callback(web.state.stopping.set)
        log.info("started", model=analyzer.version)
        yield Service(mllp_ports=ports, http_port=http_port, token=token)


@contextmanager
def _joined(settings: Settings, token: str) -> Iterator[Database]:
    """Behind a load balancer, a replica with a token of its own would refuse its share of the requests."""
    label = hashlib.sha256(token.encode()).hexdigest()[:8]  # too short to find the token from
    with closing(Database(settings.data_dir, settings.database_url, label=label)) as database:
        if database.has_other_labels():
            cause = f"a service with another API token is using {database.place}"
            raise SetupError(f"{cause}: set `api_token` (RADOBS_API_TOKEN) to the same value on every replica")
        continuity.adopt(database, settings)
        yield database


@contextmanager
def _processing(database: Database, settings: Settings, intake: Intake, planner: Planner) -> Iterator[None]:
    """Each stage wakes the next."""
    stale, due = Event(), {name: Event() for name in settings.destinations}
    with ExitStack() as stack:
        stack.enter_context(repeating("intake", intake.step, exclusive=database, bell=database.arrival, rings=[stale]))
        stack.enter_context(repeating("planner", planner.step, exclusive=database, bell=stale, rings=due.values()))
        for name, bell in due.items():
            stack.enter_context(_delivering(database, settings, name, bell))
        yield


@contextmanager
def _delivering(database: Database, settings: Settings, name: str, bell: Event) -> Iterator[None]:
    with closing(peer_of(settings.destinations[name], database.check_locks)) as peer:
        courier = Courier(database, name, peer)
        with repeating(f"courier {name}", courier.step, exclusive=database, turn=courier.handover.turn, bell=bell):
            yield


@contextmanager
def _following(database: Database, settings: Settings, source: Source) -> Iterator[None]:
    with ExitStack() as stack:
        limited = stack.enter_context(closing(SourceServer(source, settings.max_message_bytes)))
        fetcher = Fetcher(database, source, limited)
        first, helpers = partial(fetcher.step, untried=True), partial(_helping, fetcher)
        stack.enter_context(repeating("fetcher", first, exclusive=database, turn=helpers))
        server = stack.enter_context(closing(SourceServer(source)))
        sweeper = Sweeper(database, source, server, unasked=settings.fhir_source is not None)
        yield stack.enter_context(repeating("sweeper", sweeper.step, exclusive=database, turn=sweeper.turn))


@contextmanager
def _helping(fetcher: Fetcher) -> Iterator[None]:
    """The other workers run where the first does, as they share out the fetches in memory."""
    with ExitStack() as stack:
        for number in range(1, WORKERS):
            stack.enter_context(repeating(f"fetcher {number}", fetcher.step))
        yield


@contextmanager
def _binding(host: str, port: int) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SetupError(f"cannot listen on {host}:{port}: {error.strerror}") from error


@contextmanager
def _listening(name: str, settings: Settings, intake: Intake) -> Iterator[int]:
    feed = settings.feeds[name]
    with _binding(feed.host, feed.port):
        listener = Listener(feed, partial(intake.keep, name), settings.max_message_bytes)
    with listener, in_thread(f"feed {name}", partial(listener.serve_forever, IDLE), listener.shutdown):
        yield listener.port


@contextmanager
def _serving(web: FastAPI, host: str, port: int) -> Iterator[int]:
    with _binding(host, port):
        listening = socket.create_server((host, port))
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # The access log would hold the patient identifiers of searches.
    config = uvicorn.Config(web, access_log=False, log_config=None, lifespan="off", timeout_graceful_shutdown=10)
    server = uvicorn.Server(config)
    with listening, in_thread("http", partial(server.run, [listening]), partial(setattr, server, "should_exit", True)):
        yield listening.getsockname()[1]
