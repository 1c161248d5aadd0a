import time
import uuid
from contextlib import closing

import pytest
from pydantic import SecretStr

from adapter import continuity
from adapter.intake import Intake
from adapter.outbound.courier import Courier
from adapter.outbound.fhir_server import FhirServer
from adapter.pipeline import load_analyzer
from adapter.planner import Planner
from adapter.settings import MAIN, Destination, Settings
from adapter.store import overview
from adapter.store.database import Database
from tests.adapter.peers import Ehr
from tests.adapter.postgres import PostgresServer


class Stages:
    """The service's stages without its threads, so that a test decides when each runs."""

    def __init__(self, database, settings, analyzer, server):
        self.database, self.server = database, server
        continuity.adopt(database, settings)
        self.intake = Intake(database, settings)
        self.planner = Planner(database, settings, analyzer)
        self.courier = Courier(database, MAIN, server)

    def send(self, *messages, feed=MAIN, deliver=True):
        for message in messages:
            self.intake.keep(feed, message)
        while self.intake.step() or self.planner.step() or (deliver and self.courier.step()):
            pass

    def retry(self):
        with self.database.write() as tx:
            overview.retry(tx, time.time())
        self.send()

    def problems(self):
        with self.database.read() as tx:
            return [(problem.state, problem.reason) for problem in overview.problems(tx, 100)]


@pytest.fixture(scope="session")
def analyzer():
    return load_analyzer(None, 1)


@pytest.fixture(scope="session")
def ehr(tmp_path_factory):
    with Ehr(tmp_path_factory.mktemp("ehr")) as server:
        yield server.start()


@pytest.fixture
def patient(ehr):
    """A new patient of the EHR, whose id is also their MRN."""
    return ehr.put_patient(uuid.uuid4().hex)


@pytest.fixture
def database(request, tmp_path):
    """SQLite; or both in turn, in a test or module that uses `any_url`."""
    url = request.getfixturevalue("any_url") if "any_url" in request.fixturenames else None
    with closing(Database(tmp_path, url)) as opened, pytest.MonkeyPatch.context() as patch:
        if url:  # for commands to find it
            patch.setenv("RADOBS_DATABASE_URL", url.get_secret_value())
        yield opened


@pytest.fixture(scope="session")
def postgres():
    """Shared by all tests. One that stops the server starts a `PostgresServer` of its own."""
    with PostgresServer() as server:
        yield server.start()


@pytest.fixture
def postgres_url(postgres):
    """An empty database, as a plain string."""
    url = postgres.new_database()
    yield url
    postgres.drop(url)


@pytest.fixture(scope="session")
def migrated(postgres, tmp_path_factory):
    """The name of a database with the tables, as a copy is quicker than the migrations."""
    url = postgres.new_database()
    Database(tmp_path_factory.getbasetemp(), SecretStr(url)).close()
    return url.rpartition("/")[2]


@pytest.fixture(params=["sqlite", "postgresql"])
def any_url(request):
    """`database_url`, for a test that runs on both databases."""
    if request.param == "sqlite":
        return None
    postgres = request.getfixturevalue("postgres")
    url = postgres.new_database(f"TEMPLATE {request.getfixturevalue('migrated')}")
    request.addfinalizer(lambda: postgres.drop(url))
    return SecretStr(url)


@pytest.fixture
def any_database(any_url, database):
    return database


@pytest.fixture
def stages(database, analyzer, ehr):
    destination = Destination(url=ehr.url)
    with closing(FhirServer(destination)) as server:
        yield Stages(database, Settings(destinations={MAIN: destination}), analyzer, server)
