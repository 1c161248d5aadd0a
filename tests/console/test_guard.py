"""What holds for every route, whoever adds it."""

import re
from urllib.parse import parse_qsl

import pytest
from fastapi import FastAPI
from fastapi.routing import iter_route_contexts
from hypothesis import given, settings
from hypothesis import strategies as st

from adapter.access.roles import Role
from adapter.intake import Intake
from adapter.web import app, visit
from adapter.web.console.rendering import STATIC_FILES, templates, within_console
from adapter.web.sealing import Seal
from tests.console.driving import text_of


@pytest.fixture(scope="module")
def routes(console, analyzer):
    intake = Intake(console.database, console.settings)
    made = app.create(console.database, intake, "x" * 16, console.settings, analyzer)
    return [
        (method, re.sub(r"\{.*?\}", "1", route.path), visit.needs_of(route))
        for route in iter_route_contexts(made.routes)
        for method in route.methods or ()
    ]


def test_a_stranger_gets_only_health_and_sign_in(routes, stranger):
    ways_in = {"/healthz", "/readyz", "/console/sign-in", "/console/setup", "/console/sso", "/console/sso/callback"}
    assert len(routes) > 25
    for method, path, _ in routes:
        if path not in ways_in:
            answer = stranger.request(method, path, follow_redirects=False)
            assert answer.status_code == 401 or answer.headers["Location"].startswith("/console/sign-in"), path
    assert stranger.get("/static/console.css").status_code == 200


@pytest.mark.parametrize("role", ["sender", "monitor", "viewer", "reviewer"])
def test_a_lesser_role_is_refused_everywhere(console, routes, role):
    machine = console.machine(role, f"walking-{role}")
    beyond = [each for each in routes if each[2] and each[2].roles and not any(map(Role(role).covers, each[2].roles))]
    assert {machine.request(method, path).status_code for method, path, _ in beyond} == {
        401 if role == "sender" else 403
    }
    assert {"/console/users", "/api/audit", "/api/retry"} <= {path for _, path, _ in beyond}


def test_a_monitor_reads_only_the_metrics(console, routes):
    prometheus = console.machine("monitor", "prometheus")
    guarded = [(method, path) for method, path, needs in routes if needs and needs.roles]
    assert [each for each in guarded if prometheus.request(*each).status_code != 403] == [("GET", "/metrics")]
    assert "radobs_build_info" in prometheus.get("/metrics").text
    assert "only for tokens" in text_of(console.person("admin").submit("/console/users", name="m", role="monitor"))


def test_every_write_with_a_cookie_needs_the_csrf_token(routes, admin, stranger):
    theirs = stranger.csrf()
    for method, path, _ in routes:
        if method != "GET":
            for sent in ({}, {"data": {"csrf": theirs}}, {"headers": {"X-CSRF-Token": "wrong"}}):
                assert admin.request(method, path, **sent).status_code == 403, path
    assert admin.post("/api/retry", headers={"X-CSRF-Token": admin.csrf()}).status_code == 200
    assert stranger.post("/console/sign-in", data={"name": "admin"}).status_code == 403


def test_a_route_with_no_role_stops_the_start():
    def open_to_all(_visit: visit.Anyone): ...

    for endpoint in (lambda: None, open_to_all):
        forgetful = FastAPI(openapi_url=None)
        forgetful.get("/api/secret")(endpoint)
        with pytest.raises(TypeError, match="/api/secret names no role"):
            visit.check_routes(forgetful)


def test_a_wrong_token_is_not_made_good_by_a_cookie(admin):
    assert admin.get("/api/status", headers={"Authorization": "Bearer wrong"}).status_code == 401


def test_headers(admin, stranger):
    for answer in (admin.get("/console/users"), admin.get("/fhir/Observation"), stranger.get("/api/status")):
        assert answer.headers["Cache-Control"] == "no-store"
        assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
        assert "unsafe" not in answer.headers["Content-Security-Policy"]
    cookie = stranger.get("/console/sign-in", headers={"X-Forwarded-Proto": "https"}).headers["Set-Cookie"]
    assert {"httponly", "samesite=lax", "secure"} <= set(cookie.lower().split("; "))


def test_no_template_needs_what_the_policy_forbids():
    for name in {*templates.list_templates()} - {"network_file.html"}:  # a download, with a policy of its own
        source = templates.loader.get_source(templates, name)[0]
        assert not re.search(r"""\s(style|on[a-z]+)=["']|<style|<script(?![^>]*src=)|src=["']https?:""", source), name
    assert not [each for each in STATIC_FILES.glob("*.css") if "//" in each.read_text()]


def test_bad_requests_get_a_page_that_says_why(admin, stranger):
    assert "nothing at this address" in text_of(admin.get("/console/nowhere"))
    assert "Since: Input should be a valid date" in text_of(admin.get("/console/audit?since=soon"))
    assert "link is damaged" in text_of(admin.get("/console/audit?_s=é"))
    assert admin.get("/api/audit?who=%00").status_code == 400
    assert "over the limit of 20,000 bytes" in text_of(stranger.sign_in("x" * 30_000))
    unmeasured = iter([b"name=", b"x" * 30_000])
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert stranger.post("/console/sign-in", content=unmeasured, headers=form).status_code == 413


def test_a_failure_shows_and_logs_nothing_of_the_data(admin, monkeypatch, capsys):
    monkeypatch.setattr("adapter.access.users.listed", lambda _: int("QUILLFEATHER"))
    answer = admin.get("/console/users")
    assert (answer.status_code, text_of(answer, "h1")) == (500, "Internal server error")
    assert "QUILLFEATHER" not in answer.text + capsys.readouterr().err


def test_the_api_is_described(viewer):
    paths = viewer.get("/openapi.json").json()["paths"]
    described = paths["/api/audit"]["get"]
    assert "actor" in described["responses"]["200"]["content"]["application/json"]["schema"]["items"]["properties"]
    assert described["security"] == [{"token": []}]
    assert not [path for path in paths if path.startswith("/console")]


@pytest.mark.parametrize("to", ["//a.example", "https://a.example", "/console/../api", "/console\\x", "/consoles", ""])
def test_redirects_stay_in_the_console(to):
    assert within_console(to) == "/console"


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.text(st.characters(min_codepoint=1, codec="utf-8"), min_size=1))))
def test_a_sealed_query_opens_to_the_same(parameters):
    seal = Seal("key")
    assert parse_qsl(seal.opened(seal.link("/p", parameters).partition("?")[2].encode()).decode()) == parameters
