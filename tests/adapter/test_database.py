"""What both databases promise: one writer at a time, named locks, and writing in bulk."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from adapter.store import bulk, overlays
from adapter.store.database import Database
from adapter.store.schema import messages, reports
from tests.adapter.peers import until

HOLDER = """
import pathlib, sys, pydantic
from adapter.store.database import Database
with Database(pathlib.Path(sys.argv[1]), pydantic.SecretStr(sys.argv[2])).exclusive("a/b") as held:
    print(held, flush=True)
    sys.stdin.read()
"""


def is_free(database, name):
    with database.exclusive(name) as held:
        return held


def test_a_lock_has_one_holder(any_database):
    with any_database.exclusive("a/b") as held, ThreadPoolExecutor() as pool:
        assert held
        assert not is_free(any_database, "a/b")
        assert not pool.submit(is_free, any_database, "a/b").result()
        assert is_free(any_database, "another")
    assert is_free(any_database, "a/b")


def test_a_kill_frees_a_lock(any_database, any_url, tmp_path):
    command = [sys.executable, "-c", HOLDER, tmp_path, any_url.get_secret_value() if any_url else ""]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"True\n"
        assert not is_free(any_database, "a/b")
        holder.kill()
    until(lambda: is_free(any_database, "a/b"))


def test_writers_take_turns_and_a_reader_keeps_its_view(any_database, any_url, tmp_path):
    def add_ten(_):
        with closing(Database(tmp_path, any_url)) as own:
            for _ in range(10):
                with own.write() as tx:
                    overlays.add(tx, [], author="", comment="", mappings="", now=0)

    with any_database.read() as before, ThreadPoolExecutor() as pool:
        assert overlays.latest(before) == 0
        list(pool.map(add_ten, range(4)))
        assert overlays.latest(before) == 0
    with any_database.read() as after:
        assert overlays.latest(after) == 40


@pytest.mark.parametrize("size", [0, 3, 300])
def test_bulk_writes(any_database, size):
    def rows(numbers, revision, **more):
        return [{"id": str(number), "revision": revision, **more} for number in numbers]

    with any_database.write() as tx:
        bulk.insert_all(tx, reports, rows(range(size), 1, patient=b"\0\\\n", accession="a\t\\N", planned=None))
        bulk.insert_new(tx, reports, rows(range(2 * size), 2) + rows(range(2 * size), 9))
        bulk.upsert(tx, reports, rows(range(0, 3 * size, 2), 9) + rows(range(0, 3 * size, 2), 3))
        found = {int(row.id): (row.revision, row.patient, row.accession) for row in tx.execute(select(reports))}
    assert found == {
        n: (1 + (n >= size) if n % 2 else 3, *((b"\0\\\n", "a\t\\N") if n < size else (None, None)))
        for n in (*range(2 * size), *range(0, 3 * size, 2))
    }
    if size:
        with pytest.raises(IntegrityError), any_database.write() as tx:
            bulk.insert_all(tx, reports, rows(range(size), 1))


def test_upsert_matches_a_unique_constraint_if_the_key_is_generated(any_database):
    row = {"feed": "main", "digest": "d", "received": 1.0, "raw": b""}
    with any_database.write() as tx:
        for state in ("new", "read"):
            bulk.upsert(tx, messages, [row | {"state": state}])
        assert tx.execute(select(messages.c.id, messages.c.state)).all() == [(1, "read")]
