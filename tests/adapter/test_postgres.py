"""PostgreSQL as the store: opening it, awkward text, lost connections, and moving a SQLite store across."""

import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import SecretStr
from sqlalchemy import select
from typer.testing import CliRunner

from adapter import continuity
from adapter.cli import app
from adapter.data_dir import claimed
from adapter.errors import SetupError, StoreError
from adapter.inbound.fhir_parts import Fetched
from adapter.settings import MAIN, Settings
from adapter.store import fetches, inbox, outbox, overview, search, text
from adapter.store.database import Database
from adapter.store.schema import metadata
from tests.adapter.conftest import Stages
from tests.adapter.peers import HOST, RADOBS, free_port
from tests.adapter.postgres import PASSWORD
from tests.adapter.samples import EFFUSION, PNEUMOTHORAX, oru, states

LONG = "".join(f"{number * 7919 % 65521:x}" for number in range(3000))  # it does not compress into an index
AWKWARD = {"nul": "a\0b", "long": LONG, "surrogate": "a\ud800"}


def radobs(*words, url=None):
    return CliRunner().invoke(app, list(map(str, words)), env={"RADOBS_DATABASE_URL": url}, catch_exceptions=False)


def test_processes_that_start_at_once_all_migrate(postgres_url, tmp_path):
    environment = {"RADOBS_DATABASE_URL": postgres_url.replace("postgresql:", "postgres:")}
    started = [subprocess.Popen([RADOBS, "status"], env=environment, cwd=tmp_path) for _ in range(3)]
    assert [each.wait(60) for each in started] == [0, 0, 0]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("postgresql://radobs:hush@{host}:{port}/postgres", "password authentication failed"),
        ("postgresql://radobs@{host}:{port}/postgres?password=hush", "password authentication failed"),
        ("postgresql://radobs:hush@{host}:{closed}/postgres", "refused"),
        ("postgresql://radobs:hush@{host}:{port}/postgres?sslmod=1", "sslmod"),
        ("postgresql://radobs:a@hush@{host}:{port}/postgres", "%40"),
        ("postgresql://radobs:hush/postgres", "must be like"),
        ("mysql://radobs:hush@{host}/radobs", "must be like"),
        ("password=hush", "must be like"),
    ],
)
def test_a_wrong_url_is_explained_without_its_password(postgres, url, words):
    result = radobs("status", url=url.format(host=HOST, port=postgres.port, closed=free_port()))
    assert result.exit_code == 2
    assert words in result.output
    assert "hush" not in result.output


def test_a_missing_driver_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "adapter.store.postgres", raising=False)
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert ".[postgres]" in radobs("status", url=f"postgresql://{HOST}/radobs").output


def test_a_database_that_cannot_hold_every_character_is_refused(postgres):
    assert "UTF8" in radobs("status", url=postgres.new_database("ENCODING 'LATIN1' TEMPLATE template0")).output


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("a\0\ud800\\x0肺", max_size=5), min_size=2, max_size=2, unique=True), st.integers(0, 1100))
def test_keys_fit_and_stay_apart(endings, length):
    first, second = (text.key("a" * length + each) for each in endings)
    assert first != second
    assert text.key(first) == first
    assert len(first.encode()) <= text.LONGEST_KEY
    assert "\0" not in first


@pytest.mark.parametrize("name", ["nul", "long"])
def test_awkward_identifiers_are_kept_apart_and_found(any_database, stages, name):
    odd = AWKWARD[name]
    first = [oru(EFFUSION, patient=odd + each, accession=odd + each, facility=odd) for each in "12"]
    correction = oru(PNEUMOTHORAX, patient=odd + "1", accession=odd + "1", facility=odd, status="C", minute=1)
    stages.send(*first, deliver=False)
    stages.send(correction, deliver=False)
    assert stages.problems() == []
    with any_database.read() as tx:
        token = search.Token(name="patient.identifier", system=None, value=odd + "1")
        found = search.find(tx, search.Query(criteria=((token,),))).observations
        assert overview.counts(tx).reports == 2
    assert states(found) == [(PNEUMOTHORAX, "preliminary"), (EFFUSION, "entered-in-error")]


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_urls_and_reasons_are_recorded(any_database, stages, name):
    odd = AWKWARD[name]
    stages.send(oru(EFFUSION), deliver=False)
    with any_database.write() as tx:
        message = inbox.add(tx, MAIN, b"", 0, odd)
        fetches.want(tx, message, {odd: "*/*"}, 0)
        (fetch,) = fetches.due(tx, 1, untried=True, excluding=(), limit=9)
        fetches.answer(tx, fetch, Fetched(outcome="refused", reason=odd), None)
        assert fetches.answers(tx, message)[odd].outcome == "refused"
        inbox.mark(tx, message, "parked", odd)
        outbox.postpone(tx, outbox.next_due(tx, MAIN, 1e12), odd, None)
    assert [state for state, _ in stages.problems()] == ["parked"] * 2


def test_the_holder_of_a_lost_lock_cannot_write(postgres, postgres_url, tmp_path):
    with closing(Database(tmp_path, SecretStr(postgres_url))) as database:
        with database.exclusive("job"):
            postgres.disconnect(postgres_url)
            for _ in range(2):
                with pytest.raises(StoreError) as raised, database.write():
                    pytest.fail("the write began")
                assert PASSWORD not in str(raised.value)
        with database.exclusive("job") as held, database.write() as tx:
            assert held
            assert inbox.add(tx, MAIN, b"", 0) == 1


def test_a_copied_store_goes_on_where_it_was(stages, analyzer, ehr, patient, postgres_url, tmp_path):
    def rows(database):
        with database.read() as tx:
            return {name: sorted(map(repr, tx.execute(select(table)))) for name, table in metadata.tables.items()}

    stages.send(oru(EFFUSION, patient=patient), b"\0")
    moved = Settings(data_dir=tmp_path, database_url=postgres_url, destinations={MAIN: stages.server.settings})
    with closing(Database(tmp_path, moved.database_url)) as target:
        with pytest.raises(SetupError, match="radobs store copy"):
            continuity.adopt(target, moved)
        with claimed(tmp_path):
            assert "another service" in radobs("store", "copy", postgres_url, "--data-dir", tmp_path).output
        assert "Copied" in radobs("store", "copy", "--data-dir", tmp_path, url=postgres_url).output
        assert rows(target) == rows(stages.database)
        assert "already holds" in radobs("store", "copy", postgres_url, "--data-dir", tmp_path).output
        correction = oru(PNEUMOTHORAX, patient=patient, status="C", minute=1)
        Stages(target, moved, analyzer, stages.server).send(correction)
    written = states(ehr.search("Observation", patient=patient))
    assert written == [(PNEUMOTHORAX, "preliminary"), (EFFUSION, "entered-in-error")]
