"""The running service: listeners and stages, each in a thread, around one store."""

import socket
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from filelock import FileLock, Timeout
from msgspec import Struct

from adapter import continuity
from adapter.errors import SetupError
from adapter.inbound.mllp import Listener
from adapter.intake import Intake
from adapter.logs import log
from adapter.outbound.courier import Courier, peer_of
from adapter.pipeline import load_analyzer
from adapter.planner import Planner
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
        stack.enter_context(_claimed(settings.data_dir))
        analyzer = load_analyzer(settings.model, settings.threads)
        database = stack.enter_context(closing(Database(settings.data_dir, settings.database_url)))
        continuity.adopt(database, settings)
        intake = Intake(database, settings)
        stack.enter_context(repeating("intake", intake.step))
        stack.enter_context(repeating("planner", Planner(database, settings, analyzer).step))
        for name, destination in settings.destinations.items():
            peer = stack.enter_context(closing(peer_of(destination)))
            stack.enter_context(repeating(f"courier {name}", Courier(database, name, peer).step))
        ports = {name: stack.enter_context(_listening(name, settings, intake)) for name in settings.feeds}
        token = credential.api_token(settings)
        web = app.create(database, intake, token, settings)
        http_port = stack.enter_context(_serving(web, settings.http_host, settings.http_port))
        if settings.source:  # after the listeners, as a sweep may have the server make its handshake
            stack.enter_context(_following(database, settings, settings.source))
        log.info("started", model=analyzer.version)
        yield Service(mllp_ports=ports, http_port=http_port, token=token)


@contextmanager
def _claimed(data_dir: Path) -> Iterator[None]:
    """Two services on one store could send the same conditional write at once, which makes duplicates."""
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = FileLock(data_dir / "service.lock").acquire(blocking=False)
    except Timeout:
        raise SetupError(f"another service is using {data_dir}") from None
    except OSError as error:
        raise SetupError(f"cannot use the data directory: {error}") from error
    with lock:
        yield


@contextmanager
def _following(database: Database, settings: Settings, source: Source) -> Iterator[None]:
    with ExitStack() as stack:
        limited = stack.enter_context(closing(SourceServer(source, settings.max_message_bytes)))
        fetcher = Fetcher(database, source, limited)
        for number in range(WORKERS):
            stack.enter_context(repeating(f"fetcher {number}", partial(fetcher.step, untried=number == 0)))
        server = stack.enter_context(closing(SourceServer(source)))
        sweeper = Sweeper(database, source, server, unasked=settings.fhir_source is not None)
        yield stack.enter_context(repeating("sweeper", sweeper.step))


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
