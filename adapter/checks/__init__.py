"""Whether the service would start and reach its peers. Nothing is stored or sent."""

import errno
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from adapter import continuity
from adapter.checks.probes import Remark, is_loopback, probe, probe_source
from adapter.data_dir import LOCK
from adapter.errors import SetupError, StoreError
from adapter.inbound import tls
from adapter.pipeline import load_analyzer
from adapter.settings import Feed, Settings
from adapter.store.database import Database, store_exists

Check = Callable[[], Iterator[Remark]]


def remarks(settings: Settings) -> Iterator[tuple[str, Remark]]:
    """Each with what it is about. One failure hides no other."""
    serving = _is_served(settings.data_dir)
    checks: dict[str, Check] = {
        "data_dir": partial(_data_dir, settings.data_dir),
        "store": partial(_store, settings),
        "ports": partial(_distinct_ports, settings),
        "model": partial(_model, settings),
        "http": partial(_http, settings, serving),
        **{f"feeds.{name}": partial(_feed, feed, serving) for name, feed in settings.feeds.items()},
        "fhir_source": partial(_source, settings),
        **{f"destinations.{name}": partial(probe, each) for name, each in settings.destinations.items()},
    }
    for subject, check in checks.items():
        try:
            yield from ((subject, remark) for remark in check())
        except (SetupError, StoreError) as error:
            yield subject, Remark("FAILED", str(error))
    if not settings.destinations:
        yield "destinations", Remark("warning", "there is none, so findings stay in the service's own store")


def _is_served(data_dir: Path) -> bool:
    lock = data_dir / LOCK
    try:
        if lock.exists():
            FileLock(lock).acquire(blocking=False).lock.release()
    except OSError as error:
        return isinstance(error, Timeout)
    return False


def _data_dir(data_dir: Path) -> Iterator[Remark]:
    folder = data_dir.absolute()
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise SetupError(f"{nearest} is not a folder that this user can write to: change that, or `data_dir`")
    yield Remark("ok", f"{folder} can be {'written' if nearest == folder else 'made'}")


def _store(settings: Settings) -> Iterator[Remark]:
    if store_exists(settings.data_dir, settings.database_url):
        with closing(Database(settings.data_dir, settings.database_url)) as database, database.read() as tx:
            if database.shared:
                yield Remark("ok", f"{database.place} can be used")
            yield from (Remark("FAILED", conflict) for conflict in continuity.conflicts(tx, settings))
            for each in continuity.abandoned(tx, settings):
                lost = "so the findings that it holds are not corrected until it is back"
                yield Remark("warning", f"destinations.{each.name} is no longer in the settings, {lost}")


def _source(settings: Settings) -> Iterator[Remark]:
    """A destination that stands in for it is probed as a destination: it may never send a report."""
    if source := settings.fhir_source:
        yield from probe_source(source)
        others = [name for name, each in settings.destinations.items() if each.address != source.url]
        if others and not source.patient_system:
            cause = f"a report whose `subject` has no identifier cannot go to destinations.{others[0]}"
            yield Remark("warning", f"{cause}: set `patient_system`")


def _distinct_ports(settings: Settings) -> Iterator[Remark]:
    taken = [(settings.http_host, settings.http_port), *((feed.host, feed.port) for feed in settings.feeds.values())]
    for port in sorted({port for host, port in taken if port and taken.count((host, port)) > 1}):
        yield Remark("FAILED", f"port {port} is set twice: give each feed, and HTTP, a port of its own")


def _model(settings: Settings) -> Iterator[Remark]:
    yield Remark("ok", f"{load_analyzer(settings.model, settings.threads).version} reads its test sentences correctly")


def _http(settings: Settings, serving: bool) -> Iterator[Remark]:
    yield _port(settings.http_host, settings.http_port, serving)
    if not is_loopback(settings.http_host):
        yield Remark("warning", "the port has no TLS and is open to the network: put a proxy in front of it")


def _feed(feed: Feed, serving: bool) -> Iterator[Remark]:
    yield _port(feed.host, feed.port, serving)
    if not feed.timezone:
        yield Remark("warning", "a time with no offset cannot be placed: set `timezone` to the sender's")
    if not is_loopback(feed.host) and not (feed.allowed_addresses or (feed.tls and feed.tls.client_ca)):
        yield Remark("warning", "anyone on the network can send reports: set `allowed_addresses` or `tls.client_ca`")
    if feed.tls:
        tls.context(feed.tls)
        yield Remark("ok", "the certificate and its key can be loaded")


def _port(host: str, port: int, serving: bool) -> Remark:
    try:
        socket.create_server((host, port)).close()
    except OSError as error:
        if serving and error.errno == errno.EADDRINUSE:
            return Remark("ok", f"{host}:{port} is in use, and the service is running")
        return Remark("FAILED", f"cannot listen on {host}:{port} ({os.strerror(error.errno or 0)}): choose another")
    return Remark("ok", f"{host}:{port} is free")
