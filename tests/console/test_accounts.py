"""Users, sessions, tokens and the audit log, on both databases."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date, timedelta

import pytest
from argon2 import PasswordHasher
from sqlalchemy import select

from adapter.access import audit, claims, passwords, sessions, tokens, users
from adapter.access.roles import AccessError, Action, Actor, Role
from adapter.settings.access import Access, Oidc
from adapter.store.database import Database
from adapter.store.schema import metadata
from tests.console.driving import PASSWORD

BY = Actor(name="cli:test", role=Role.ADMIN)


@pytest.fixture
def store(any_database, monkeypatch):
    monkeypatch.setattr(passwords, "_hasher", PasswordHasher(1, 8, 1))
    users.add(any_database, BY, " Ida ", Role.VIEWER, PASSWORD)
    return any_database


@pytest.fixture
def later(monkeypatch):
    real = time.time
    return lambda seconds: monkeypatch.setattr(time, "time", lambda: real() + seconds)


def role_of(store, secret):
    who = sessions.holder(store, Access(session_hours=1), secret, "a")
    return who and who.role


def guess(store, name="ida", password="wrong", address="a"):
    try:
        return bool(sessions.sign_in(store, name, password, address))
    except AccessError as error:
        return type(error)


def test_a_change_to_the_user_ends_the_session(store):
    for change in (
        lambda: users.set_password(store, BY, "IDA", PASSWORD),
        lambda: users.set_role(store, BY, "ida", Role.REVIEWER),
        lambda: users.remove(store, BY, "ida"),
    ):
        secret = sessions.sign_in(store, "IDA", PASSWORD, "a")
        assert role_of(store, secret)
        change()
        assert not role_of(store, secret)
    users.add(store, BY, "ida", Role.ADMIN, PASSWORD)
    assert not role_of(store, secret)


def test_a_session_ends_when_idle_or_old(store, later):
    busy, idle = (sessions.sign_in(store, "ida", PASSWORD, "a") for _ in range(2))
    later(1500)
    assert role_of(store, busy)
    later(3000)
    assert (role_of(store, busy), role_of(store, idle)) == (Role.VIEWER, None)
    later(3700)
    assert not role_of(store, busy)


def test_guesses_are_counted_across_replicas(store, tmp_path, any_url, later):
    with closing(Database(tmp_path, any_url)) as replica, ThreadPoolExecutor(6) as pool:
        for name in ("ida", "nobody"):
            outcomes = list(pool.map(guess, [store, replica] * 6, [name] * 12))
            assert (outcomes.count(AccessError), outcomes.count(sessions.ThrottledError)) == (5, 7)
    assert guess(store, password=PASSWORD, address="b") is sessions.ThrottledError
    later(sessions.WINDOW + 1)
    assert guess(store, password=PASSWORD) is True


def test_one_address_cannot_try_many_names(store, monkeypatch):
    monkeypatch.setattr(sessions, "GUESSES_BY_ADDRESS", 3)
    assert all(guess(store, password=PASSWORD) is True for _ in range(6))
    assert [guess(store, f"n\0{number}") for number in range(4)] == [AccessError] * 3 + [sessions.ThrottledError]
    assert guess(store, password=PASSWORD, address="b") is True


def test_a_setup_code_works_once_and_only_without_an_admin(store, later):
    expired = users.new_setup_code(store)
    later(25 * 3600)
    first, second = users.new_setup_code(store), users.new_setup_code(store)
    assert not users.is_setup_code(store, expired)
    users.add(store, BY, "ann", Role.ADMIN, PASSWORD, first)
    assert users.new_setup_code(store) is None
    users.remove(store, BY, "ann")
    for code in (first, second, ""):
        with pytest.raises(AccessError, match="has been used"):
            users.add(store, BY, "bob", Role.ADMIN, PASSWORD, code)


def test_no_secret_is_stored(store):
    token = tokens.create(store, BY, "engine", Role.SENDER)
    kept = [token, PASSWORD, sessions.sign_in(store, "ida", PASSWORD, "a"), users.new_setup_code(store), "hunter2"]
    guess(store, "hunter2")
    assert tokens.holder(store, token, "a") == Actor(name="token:engine", role=Role.SENDER, address="a")
    assert tokens.listed(store)[0].used
    with store.read() as tx:
        everything = str([tx.execute(select(table)).all() for table in metadata.sorted_tables])
    assert "$argon2id$" in everything
    assert not [secret for secret in kept if secret in everything]
    tokens.revoke(store, BY, "Engine")
    assert tokens.holder(store, token, "a") is None
    assert sessions.signing_key(store) == sessions.signing_key(store)


def test_what_cannot_be_a_user(store):
    for name, role, password, cause in (
        ("IDA", Role.VIEWER, PASSWORD, "already"),
        ("token:x", Role.VIEWER, PASSWORD, "a name has"),
        ("bob", Role.SENDER, PASSWORD, "only for tokens"),
        ("bob", Role.VIEWER, "short", "12 to"),
        ("administrator", Role.VIEWER, "Administrator1", "too easy"),
    ):
        with pytest.raises(AccessError, match=cause):
            users.add(store, BY, name, role, password)


def test_a_providers_user_is_never_a_local_one(store):
    first = sessions.sign_in_vouched(store, ("i", "1"), "ida", Role.ADMIN, "a")
    second = sessions.sign_in_vouched(store, ("i", "1"), "ida", Role.ADMIN, "a")
    assert (role_of(store, first), role_of(store, second)) == (Role.ADMIN, Role.ADMIN)
    assert [(each.name, each.role) for each in users.listed(store)] == [("ida", "viewer"), ("sso:ida", "admin")]
    assert guess(store, "sso:ida", "") is AccessError
    with pytest.raises(AccessError, match="identity provider sets"):
        users.set_password(store, BY, "sso:ida", PASSWORD)
    sessions.sign_in_vouched(store, ("i", "1"), "ida", Role.VIEWER, "a")
    assert not role_of(store, first)


def test_searching_the_audit_log(store):
    for number in range(5):
        audit.record(store, Actor(name="ida"), Action.VIEW, f"report {number}", patient=f"P_{number}\n\0", none=None)

    def found(**search):
        return [each.what for each in audit.events(store, audit.Search(**search), 2)]

    today = next(audit.events(store, audit.Search())).at.astimezone().date()
    assert found(actor="ID", action="view", since=date.min, until=date.max) == [f"report {4 - n}" for n in range(5)]
    assert found(text="p_4", since=today, until=today) == ["report 4"]
    assert found(text="%") == found(since=today + timedelta(1)) == found(until=today - timedelta(2)) == []


@pytest.mark.parametrize(
    ("claim", "said", "role"),
    [
        ("groups", {"groups": ["staff", "it", "other"]}, Role.ADMIN),
        ("groups", {"groups": "staff"}, Role.VIEWER),
        ("groups", {"groups": ["admin", {"it": 1}, "item"]}, None),
        ("realm_access.roles", {"realm_access": {"roles": ["it"]}}, Role.ADMIN),
        ("https://a.example/roles", {"https://a.example/roles": ["staff"]}, Role.VIEWER),
        ("a.b", {"a": "it"}, None),
    ],
)
def test_roles_from_a_claim(claim, said, role):
    oidc = Oidc(issuer="https://id.example", client_id="c", roles_claim=claim, viewer={"staff"}, admin={"it"})
    assert claims.role(said, oidc) == role
