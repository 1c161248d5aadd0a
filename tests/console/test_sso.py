"""Single sign-on, with oidc-provider-mock as the provider."""

import pytest

from tests.adapter.peers import HOST, SEKMET, Peer, free_port
from tests.console.driving import running, text_of

PROVIDER = SEKMET.parents[2] / "oidc/bin/oidc-provider-mock"  # apart, as it needs an older Authlib


def access(issuer):
    client = {"issuer": issuer, "client_id": "radobs", "client_secret": "secret"}
    return {"oidc": client | {"viewer": ["staff"], "admin": ["it"]}}


@pytest.fixture(scope="module")
def issuer(tmp_path_factory):
    assert PROVIDER.exists(), "`make test` installs the identity provider"
    port = free_port()
    command = [PROVIDER, "--host", HOST, "--port", port, "--require-nonce", "true"]
    with Peer(tmp_path_factory.mktemp("provider"), port, "/.well-known/openid-configuration", command) as provider:
        provider.start()
        yield f"http://{HOST}:{port}"


@pytest.fixture(scope="module")
def site(issuer, tmp_path_factory):
    with running(tmp_path_factory.mktemp("sso"), access=access(issuer)) as started:
        yield started


def callback(client, issuer, subject, groups):
    client.put(f"{issuer}/users/{subject}", json={"email": f"{subject}@h.example", "groups": groups}).raise_for_status()
    consent = client.get("/console/sso?next=/console/account", follow_redirects=False).headers["Location"]
    assert "code_challenge_method=S256" in consent
    return client.post(consent, data={"sub": subject}, follow_redirects=False).headers["Location"]


def test_the_role_follows_the_claim(site, issuer):
    first, second, third = site.client(), site.client(), site.client()
    assert "Continue with single sign-on" in text_of(first.get("/"))
    assert first.get(callback(first, issuer, "ida", ["it", "staff"])).url.path == "/console/account"
    assert first.get("/api/me").json() == {"name": "sso:ida@h.example", "role": "admin"}
    second.get(callback(second, issuer, "ida", ["staff"]))
    assert (first.get("/api/me").status_code, second.get("/api/me").json()["role"]) == (401, "viewer")
    assert "has no role" in text_of(third.get(callback(third, issuer, "ida", ["visitors"])))
    assert second.get("/api/me").status_code == third.get("/api/me").status_code == 401


def test_an_answer_holds_once_and_for_the_browser_that_asked(site, issuer):
    asking, other = site.client(), site.client()
    answer = callback(asking, issuer, "bob", ["it"])
    assert other.get(answer).status_code == 403
    assert asking.get(answer).status_code == 200
    assert asking.get(answer).status_code == 403
    assert "did not sign you in" in text_of(other.get("/console/sso/callback?error=access_denied"))


def test_passwords_work_while_the_provider_is_down(start):
    site = start(access=access(f"http://{HOST}:{free_port()}"))
    assert "cannot be reached" in text_of(site.client().get("/console/sso"))
    assert site.person("admin").get("/api/me").json()["role"] == "admin"
