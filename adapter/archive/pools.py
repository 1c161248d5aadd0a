"""Where a job's tasks run: in this process, in local processes, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from importlib import import_module
from multiprocessing.connection import Connection

from msgspec import Struct

from adapter.archive.batch import Batch, Task
from adapter.archive.job import Job, Versions
from adapter.archive.worker import Order, Worker
from adapter.errors import RadobsError, SetupError
from adapter.logs import log_failure
from adapter.pipeline import load_analyzer
from adapter.settings import Settings
from adapter.store.database import Database
from nlp.analyzer import Analyzer

AHEAD = 2  # tasks for each worker, so that none waits for the coordinator
NICENESS = 10  # a service on the same machine comes first

_LOADING = threading.Lock()
_BETWEEN_TASKS = threading.Lock()
_loaded: list[Worker] = []  # this process's


class Refusal(Struct, frozen=True, kw_only=True):
    """Returned and not raised, as Dask logs the arguments of a task that raises, and those hold report text."""

    reason: str


class Pool(Struct, frozen=True, kw_only=True):
    submit: Callable[[Task], Future[Batch | Refusal]]
    depth: Callable[[], int]  # how many tasks to have under way


def chosen(
    database: Database, settings: Settings, job: Job, versions: Versions, analyzer: Analyzer, *, small: bool
) -> AbstractContextManager[Pool]:
    """`analyzer` is on the CPU. A service's own process never analyses, as live messages would wait for it."""
    request, section = job.request, settings.archive
    device, workers = request.device or section.device, request.workers or section.workers or _cores()
    order = Order(job_id=job.id, selection=request.selection, versions=versions, settings=settings, device=device)
    if address := request.scheduler or section.scheduler:
        return cluster(order, address)
    if job.in_service or not (small or workers == 1):
        return local(order, workers)
    if device == "cuda" or (device == "auto" and not small):
        analyzer = load_analyzer(settings.model, settings.threads, device)
    return inline(Worker(order, database, analyzer))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def inline(worker: Worker) -> Iterator[Pool]:
    def submit(task: Task) -> Future[Batch | Refusal]:
        future = Future[Batch | Refusal]()
        future.set_result(worker.perform(task))
        return future

    yield Pool(submit=submit, depth=lambda: 1)


@contextmanager
def local(order: Order, workers: int) -> Iterator[Pool]:
    """A process is started only when a task finds none idle."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    with theirs, ProcessPoolExecutor(workers, context, _attach, (theirs,)) as executor, ours:
        yield Pool(submit=lambda task: executor.submit(_perform_attached, order, task), depth=lambda: AHEAD * workers)


@contextmanager
def cluster(order: Order, address: str) -> Iterator[Pool]:
    """Dask gives the tasks of a worker that dies to another."""
    if not order.settings.database_url:
        raise SetupError("the workers of a cluster read the store, which must be PostgreSQL: set `database_url`")
    try:
        client = import_module("distributed").Client(address, timeout=10, set_as_default=False)
    except ImportError as error:
        raise SetupError("a cluster needs Dask: in the radobs folder, run pip install '.[cluster]'") from error
    except (OSError, ValueError, TypeError) as error:
        raise SetupError(f"cannot reach the Dask scheduler at {address}: {error}") from error
    with client:
        submit = partial(client.get_executor(pure=False).submit, perform, order)
        yield Pool(submit=submit, depth=lambda: AHEAD * max(1, sum(client.nthreads().values())))


def perform(order: Order, task: Task) -> Batch | Refusal:
    try:
        return _worker(order).perform(task)
    except RadobsError as error:
        return Refusal(reason=str(error))
    except Exception as error:
        log_failure("archive worker failed", error, job=order.job_id)
        return Refusal(reason=f"a worker failed with {type(error).__name__}")


def _worker(order: Order) -> Worker:
    with _LOADING:
        if _loaded and _loaded[0].order != order:
            _loaded.pop().database.close()
        if not _loaded:
            analyzer = load_analyzer(order.settings.model, 1, order.device)
            database = Database(order.settings.data_dir, order.settings.database_url)
            try:
                _loaded.append(Worker(order, database, analyzer))
            except RadobsError:
                database.close()
                raise
        return _loaded[0]


def _perform_attached(order: Order, task: Task) -> Batch | Refusal:
    _BETWEEN_TASKS.release()
    try:
        return perform(order, task)
    finally:
        _BETWEEN_TASKS.acquire()


def _attach(lifeline: Connection) -> None:
    """A worker ends as soon as the coordinator lets go, also by being killed. It has nothing to save."""

    def watch() -> None:
        lifeline.poll(None)
        parent = multiprocessing.parent_process()
        while parent and parent.is_alive() and not _BETWEEN_TASKS.acquire(timeout=0.2):
            pass  # half an answer would leave the coordinator waiting for the rest
        os._exit(0)

    _BETWEEN_TASKS.acquire()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    threading.Thread(target=watch, daemon=True).start()
