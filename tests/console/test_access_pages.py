"""The pages and commands of access, as people use them."""

import csv
import io

from playwright.sync_api import expect
from typer.testing import CliRunner

from adapter.access import audit
from adapter.access.roles import Action, Actor
from adapter.cli import app
from adapter.web.app import setup_link
from tests.adapter.samples import EFFUSION, diagnostic_report, oru
from tests.console.driving import PASSWORD, text_of


def test_from_the_first_start_to_a_colleague_and_a_token(start, open_page):
    console = start()
    page, link = open_page(console, None), setup_link(console.settings, console.service.http_port)
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(link)
    for label, typed in (("name", "Ann"), ("password", PASSWORD), ("again", PASSWORD)):
        page.fill(f"[name={label}]", typed)
    page.get_by_role("button", name="Create admin").click()
    page.get_by_role("link", name="Users").click()
    assert console.client().get(link).status_code == 404
    assert setup_link(console.settings, 0) is None

    page.get_by_label("New user's name").fill("bob")
    page.get_by_label("First password").fill(PASSWORD)
    page.get_by_role("button", name="Add user").click()
    page.get_by_role("button", name="Edit bob").click()
    page.locator("[popover] select").select_option("reviewer")
    page.get_by_role("button", name="Change role").click()
    expect(page.get_by_role("status")).to_have_text("bob is now reviewer.")

    page.get_by_label("New token's name").fill("registry")
    page.get_by_role("button", name="Create token").click()
    machine = console.client(page.inner_text("#secret"))
    assert machine.get("/api/me").json() == {"name": "token:registry", "role": "viewer"}
    page.get_by_role("button", name="Revoke registry").click()
    expect(page.get_by_role("status")).to_have_text("Revoked registry.")
    assert machine.get("/api/me").status_code == 401

    page.get_by_role("link", name="Audit").click()
    page.get_by_label("What").fill("user bob")
    page.get_by_role("button", name="Search").click()
    expect(page.locator("tbody tr")).to_have_count(2)
    assert "user" not in page.url
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.locator("html").evaluate("root => root.scrollWidth") == 375
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading")).to_have_text("Sign in")


def test_sign_in_leads_to_the_page_wanted_and_sign_out_ends_the_session(console, viewer, stranger):
    form = stranger.get("/console/account?a=1")
    assert form.url.params["next"] == "/console/account?a=1"
    assert "name or the password is wrong" in text_of(stranger.sign_in("viewer", "wrong"))
    landed = stranger.sign_in("viewer", next=form.url.params["next"])
    assert landed.url.raw_path == b"/console/account?a=1"
    assert "Audit" not in text_of(landed, "nav")
    copy = console.client()
    copy.cookies.update(stranger.cookies)
    assert copy.get("/api/me").status_code == 200
    stranger.submit("/console/sign-out")
    assert (copy.get("/api/me").status_code, viewer.get("/api/me").status_code) == (401, 200)


def test_ones_own_password(console, stranger):
    ida, new = console.person("viewer", "ida"), "another fine password"
    stranger.sign_in("ida")
    for current, again, said in (("x", new, "is wrong"), (PASSWORD, "x", "differ"), (PASSWORD, new, "is changed")):
        assert said in text_of(ida.submit("/console/account", current=current, password=new, again=again))
    assert (ida.get("/api/me").status_code, stranger.get("/api/me").status_code) == (200, 401)


def test_an_admin_cannot_lock_themselves_out(admin):
    assert "ask another admin" in text_of(admin.submit("/console/users/remove", name="admin"))
    assert "ask another admin" in text_of(admin.submit("/console/users/role", name="Admin", role="viewer"))


def test_reads_are_audited_without_the_text(console, admin):
    console.send(oru(EFFUSION, patient="AUD1", accession="AUD1"))
    machine = console.machine("viewer", "audited")
    found = machine.get("/fhir/Observation", params={"patient.identifier": "AUD1"}).json()["entry"][0]["resource"]
    document = found["derivedFrom"][0]["reference"]
    for path in (f"/fhir/{document}", "/api/messages/1", "/api/audit"):
        machine.get(path)
    assert [each[1:] for each in console.audited(actor="token:audited")] == [
        ("refused", "GET /api/audit"),
        ("view", "message 1"),
        ("view", document.replace("/", " ")),
        ("search", "Observation"),
    ]
    assert len(console.audited(text="aud1")) == 2
    assert "effusion" not in admin.get("/console/audit/download").text
    assert console.audited()[0] == ("admin", "export", "audit log")
    assert console.machine("sender", "engine").post("/fhir", json=diagnostic_report(EFFUSION)).status_code == 202


def test_the_audit_page_keeps_text_as_text(console, admin):
    for number in range(51):
        audit.record(console.database, Actor(name="=<i>张"), Action.VIEW, f"<b>{number}</b>")
    first = admin.submit("/console/search", _to="/console/audit", who="<i>张", since="")
    assert text_of(first, "td.wrap").split() == [f"<b>{number}</b>" for number in range(50, 0, -1)]
    older = first.text.partition('rel="next"')[0].rpartition('href="')[2].strip('" ')
    assert text_of(admin.get(older), "td.wrap") == "<b>0</b>"
    saved = admin.get("/console/audit/download", params=first.url.params).content.decode("utf-8-sig")
    assert [row["Who"] for row in csv.DictReader(io.StringIO(saved))] == ["'=<i>张"] * 51


def test_recovery_from_the_command_line(console, stranger):
    def radobs(*words, typed=None):
        return CliRunner().invoke(app, [*words, "--data-dir", str(console.settings.data_dir)], input=typed)

    assert radobs("users", "add", "cleo", typed=f"{PASSWORD}\n").exit_code == 0
    assert [stranger.sign_in("cleo", "wrong").status_code for _ in range(6)] == [400] * 5 + [429]
    radobs("users", "password", "cleo", typed="a brand new password\r\n")
    radobs("users", "role", "cleo", "admin")
    stranger.sign_in("cleo", "a brand new password")
    assert stranger.get("/api/me").json()["role"] == "admin"
    assert "cleo" in radobs("users", "list").stdout
    radobs("users", "remove", "cleo")
    again = radobs("users", "remove", "cleo")
    assert (again.exit_code, again.stderr) == (2, "radobs: there is no user cleo\n")

    machine = console.client(radobs("tokens", "create", "cron", "--role", "admin").stdout.strip())
    assert machine.post("/api/retry").status_code == 200
    assert "cron" in radobs("tokens", "list").stdout
    radobs("tokens", "revoke", "cron")
    assert machine.post("/api/retry").status_code == 401
    assert len(radobs("audit", "user cleo", "--action", "change", "--csv").stdout.splitlines()) == 5
    assert "retried" in radobs("audit", "--who", "cron", "--since", "2020-01-01").stdout
