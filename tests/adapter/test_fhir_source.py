"""Fetches and sweeps, a step at a time: against sekmet, and against a server that misbehaves."""

import json
import random
import threading
import time
import uuid
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from adapter import settings
from adapter.checks.probes import probe_source
from adapter.errors import SetupError
from adapter.inbound.notifications import as_message
from adapter.intake import Intake
from adapter.settings import HOOK, MAIN, Destination, Settings, Source
from adapter.source import sweeper
from adapter.source.fetcher import Fetcher
from adapter.source.server import SourceServer
from adapter.store import overview, search, sweeps
from tests.adapter.fhir_samples import attachment, notification, result
from tests.adapter.peers import HOST, MRN, until
from tests.adapter.samples import CLEAR, EFFUSION, PNEUMOTHORAX, diagnostic_report, oru, states

LIVE, GONE = "preliminary", "entered-in-error"
TEXT = {"Content-Type": "text/plain"}


class Faulty(ThreadingHTTPServer):
    """Answers a path as `answers` says, and anything else with 404."""

    def __init__(self):
        super().__init__((HOST, 0), _Handler)
        self.url, self.answers, self.requests = f"http://{HOST}:{self.server_port}/fhir", {}, []


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        answer = self.server.answers.get(self.path.partition("?")[0].removeprefix("/fhir/"), (404, {}, ""))
        status, headers, body = answer() if callable(answer) else answer
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


@pytest.fixture
def faulty(stack):
    def start():
        server = stack.enter_context(Faulty())
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        stack.callback(server.shutdown)
        return server

    return start


class Following:
    def __init__(self, stages, origin, server):
        self.stages, self.origin, self.server = stages, origin, server
        stages.intake = Intake(stages.database, Settings(fhir_source=origin))
        self.fetcher = Fetcher(stages.database, origin, server)

    def send(self, *bodies):
        raws = [each if isinstance(each, bytes) else json.dumps(each).encode() for each in bodies]
        self.stages.send(*raws, feed=HOOK, deliver=False)
        while self.fetcher.step():
            self.stages.send(deliver=False)

    def retry(self):
        with self.stages.database.write() as tx:
            overview.retry(tx, time.time())
        self.send()

    def sweep(self):
        """As after a restart."""
        sweeping = sweeper.Sweeper(self.stages.database, self.origin, self.server, unasked=True)
        with sweeping.turn():
            while sweeping.step():
                pass
        self.send()

    def held(self):
        with self.stages.database.read() as tx:
            return states(search.find(tx, search.Query()).observations)

    def count(self, name):
        with self.stages.database.read() as tx:
            return getattr(overview.counts(tx), name)


@pytest.fixture
def follow(stages, stack):
    def start(server, **more):
        origin = Source(url=server.url, **more)
        return Following(stages, origin, stack.enter_context(closing(SourceServer(origin, 100_000))))

    return start


def behind(url, resource_id="7", **elements):
    return diagnostic_report("", id=resource_id, presentedForm=[{"contentType": "text/plain", "url": url}], **elements)


def saved(minute, year=2026):
    return {"lastUpdated": f"{year}-03-01T12:{minute:02}:00Z"}


def put(ehr, resource):
    ehr.http.put(f"/fhir/{resource['resourceType']}/{resource['id']}", json=resource).raise_for_status()
    return f"{resource['resourceType']}/{resource['id']}"


@pytest.mark.usefixtures("any_url")
def test_an_id_leads_to_the_report_its_binary_its_results_and_its_patient(follow, ehr, patient):
    binary = put(ehr, {"resourceType": "Binary", "id": patient, **attachment(f"<p>{EFFUSION}</p>", "text/html")})
    results = [{"reference": put(ehr, result(patient, PNEUMOTHORAX))}]
    subject = {"reference": f"Patient/{patient}"}
    first = put(ehr, behind(binary, f"{patient}-1", subject=subject))
    second = put(ehr, behind("", f"{patient}-2", subject=subject) | {"presentedForm": [], "result": results})
    service = follow(ehr, patient_system=MRN)
    service.send(notification("r4", focus=f"{ehr.url}/{first}"), notification("r5", focus=second))
    assert [(text.removeprefix("Findings: "), state) for text, state in service.held()] in (
        [(PNEUMOTHORAX, LIVE), (EFFUSION, LIVE)],
    )
    with service.stages.database.read() as tx:
        named = search.Token(name="patient.identifier", system=MRN, value=patient)
        assert search.find(tx, search.Query(criteria=((named,),))).total == 2


@pytest.mark.usefixtures("any_url")
def test_a_report_that_waits_holds_up_nothing_and_comes_through(follow, faulty):
    server = faulty()
    server.answers["Binary/1"] = (503, {"Retry-After": "600"}, "")
    service = follow(server, token="secret")
    entries = [{"resource": behind("Binary/1")}, {"resource": diagnostic_report(PNEUMOTHORAX, id="8")}]
    service.send({"resourceType": "Bundle", "entry": entries})
    service.stages.send(oru(PNEUMOTHORAX), deliver=False)
    assert service.held() == [(PNEUMOTHORAX, LIVE)] * 2
    ((state, reason),) = [each for each in service.stages.problems() if "503" in each[1]]
    assert (state, service.count("waiting"), len(server.requests)) == ("waiting", 1, 1), reason
    server.answers["Binary/1"] = (200, TEXT, EFFUSION)
    follow(server, token="secret").retry()  # the queue is in the store
    assert service.held() == [(PNEUMOTHORAX, LIVE)] * 2 + [(EFFUSION, LIVE)]
    assert service.stages.problems() == []
    headers = server.requests[-1][1]
    assert (headers["Authorization"], headers["Accept"].split(",")[0]) == ("Bearer secret", "text/plain")


@pytest.mark.usefixtures("any_url")
def test_a_fetch_that_hangs_holds_up_no_other(follow, faulty):
    server, release = faulty(), threading.Event()
    server.answers |= {
        "Binary/1": lambda: release.wait(60) and (200, TEXT, EFFUSION),
        "Binary/2": (200, TEXT, PNEUMOTHORAX),
    }
    service = follow(server)
    service.stages.send(json.dumps(behind("Binary/1")).encode(), feed=HOOK, deliver=False)
    (worker := threading.Thread(target=service.fetcher.step)).start()
    try:
        until(lambda: server.requests)
        service.send(behind("Binary/2", "8"))
        assert (service.held(), service.count("queued")) == ([(PNEUMOTHORAX, LIVE)], 2)
    finally:
        release.set()
        worker.join()
    service.send()
    assert service.held() == [(PNEUMOTHORAX, LIVE), (EFFUSION, LIVE)]


@pytest.mark.usefixtures("any_url")
def test_a_correction_that_cannot_be_fetched_withdraws_until_it_can(follow, faulty):
    server = faulty()
    server.answers["Binary/1"] = (403, {}, "")
    service = follow(server, max_attempts=1)
    service.send(diagnostic_report(EFFUSION, id="7", meta=saved(1)))
    service.send(behind("Binary/1", meta=saved(2), conclusion=EFFUSION))
    for _ in range(2):
        assert service.held() == [(EFFUSION, GONE)]
        ((state, reason),) = service.stages.problems()
        assert state == "parked"
        assert "given up" in reason
        service.retry()
    server.answers["Binary/1"] = (200, TEXT, f"{EFFUSION} {PNEUMOTHORAX}")
    service.retry()
    assert service.held() == [(PNEUMOTHORAX, LIVE), (EFFUSION, GONE), (EFFUSION, LIVE)]


@pytest.mark.usefixtures("any_url")
def test_another_form_is_fetched_when_the_best_fails(follow, faulty):
    server = faulty()
    server.answers["Binary/2"] = (200, {"Content-Type": "text/html"}, f"<p>{EFFUSION}</p>")
    service, report = follow(server), behind("Binary/1")
    report["presentedForm"].insert(0, {"contentType": "text/html", "url": "Binary/2"})
    service.send(report)
    assert [path for path, _ in server.requests] == ["/fhir/Binary/1", "/fhir/Binary/2"]
    assert (service.held(), service.stages.problems()) == ([(EFFUSION, LIVE)], [])


@pytest.mark.usefixtures("any_url")
def test_nothing_is_fetched_from_outside_the_base_url(follow, faulty):
    server, other = faulty(), faulty()
    moves = {"away": f"{other.url}/Binary/1", "up": "/admin", "loop": "loop", "moved": "1"}
    server.answers |= {f"Binary/{name}": (302, {"Location": to}, "") for name, to in moves.items()}
    server.answers |= {"Binary/1": (200, TEXT, EFFUSION), "Binary/long": (200, TEXT, "x" * 100_001)}
    outside = [f"{other.url}/Binary/1", f"{server.url}-2/Binary/1", "../admin", f"{server.url}/%2e%2e/admin"]
    urls = [*outside, "Binary/long", *(f"Binary/{name}" for name in moves)]
    service = follow(server, token="secret")
    service.send(*(behind(url, str(number)) for number, url in enumerate(urls)))
    assert service.held() == [(EFFUSION, LIVE)]
    assert [state for state, _ in service.stages.problems()] == ["parked"] * (len(urls) - 1)
    assert other.requests == []
    assert all(path.startswith("/fhir/Binary/") for path, _ in server.requests)


@pytest.mark.usefixtures("any_url")
def test_a_sweep_finds_changes_retractions_and_deletions_and_leaves_the_archive(follow, ehr, patient, monkeypatch):
    monkeypatch.setattr(sweeper, "PAGE", 2)
    code = {"coding": [{"system": "urn:test", "code": patient}]}
    reports = [diagnostic_report(EFFUSION, id=f"{patient}-{number}", code=code) for number in range(6)]
    put(ehr, reports.pop() | {"conclusion": PNEUMOTHORAX})
    time.sleep(1.1)  # a watermark is in whole seconds
    service = follow(ehr, overlap_seconds=0, search=f"code=urn:test|{patient}")
    service.sweep()
    assert service.held() == []
    for report in reports:
        put(ehr, report)
    service.send(json.dumps(ehr.get(f"/fhir/DiagnosticReport/{patient}-0"), indent=1).encode())
    service.sweep()
    service.sweep()
    assert (service.held(), service.count("messages")) == ([(EFFUSION, LIVE)] * 5, 5)
    put(ehr, reports[0] | {"status": "entered-in-error"})
    for report in reports[1:3]:
        ehr.http.delete(f"/fhir/DiagnosticReport/{report['id']}").raise_for_status()
    put(ehr, reports[2])
    service.sweep()
    assert service.held() == [(EFFUSION, GONE)] * 2 + [(EFFUSION, LIVE)] * 3
    assert service.stages.problems() == []


def page(*resources, following=None):
    links = [{"relation": "next", "url": following}] if following else []
    return 200, {}, {"resourceType": "Bundle", "link": links, "entry": [{"resource": each} for each in resources]}


@pytest.mark.usefixtures("any_url")
def test_a_failed_sweep_is_shown_and_keeps_its_watermark(follow, faulty, database):
    server, other = faulty(), faulty()
    service = follow(server)
    now = datetime.fromtimestamp(time.time() - 60, UTC).isoformat()
    late = diagnostic_report(EFFUSION, id="late", meta={"lastUpdated": now})
    faults = {
        "503": (503, {}, ""),
        "ignores `_lastUpdated`": page(diagnostic_report(PNEUMOTHORAX, id="old", meta=saved(1, 2001))),
        "not on the configured server": page(following=f"{other.url}/DiagnosticReport"),
        "circle": page(following=f"{server.url}/DiagnosticReport?page=2"),
    }
    marks = set()
    for cause, server.answers["DiagnosticReport"] in faults.items():
        service.sweep()
        ((state, reason),) = service.stages.problems()
        assert state == "waiting"
        assert cause in reason
        with database.read() as tx:
            marks.add(sweeps.sweep(tx, server.url).watermark)
    assert (len(marks), service.held(), other.requests) == (1, [], [])
    server.answers["DiagnosticReport"] = page(late, {"resourceType": "OperationOutcome"})
    service.sweep()  # within the overlap, on a server with no history
    assert (service.held(), service.stages.problems()) == ([(EFFUSION, LIVE)], [])


@pytest.mark.usefixtures("any_url")
def test_a_deletion_withdraws_though_the_servers_clock_is_ahead(follow, faulty):
    service = follow(faulty())
    service.send(diagnostic_report(EFFUSION, id="7", meta=saved(1, 2999)))
    service.send(as_message("DELETE", "7", datetime.now(UTC).isoformat()))
    assert service.held() == [(EFFUSION, GONE)]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.usefixtures("any_url")
def test_the_last_saved_version_stands_in_whatever_order_they_come(follow, faulty, seed):
    chance, server, versions = random.Random(seed), faulty(), []
    for minute in range(5):
        text, status = chance.choice([EFFUSION, PNEUMOTHORAX, CLEAR]), chance.choice(["final"] * 3 + ["amended", GONE])
        server.answers[url := f"Binary/{uuid.uuid4()}"] = (200, TEXT, text)
        body = chance.choice([behind(url), diagnostic_report(text, id="7")])
        versions.append(body | {"status": status, "meta": saved(minute), "issued": "2026-03-01T11:00:00Z"})
    service = follow(server)
    for version in chance.sample(versions * 2, 10):
        service.send(version)
    assert [each for each, state in service.held() if state == LIVE] == (
        [] if status == GONE or text == CLEAR else [text]
    )


@pytest.mark.parametrize("given", ["status=final", "category=RAD&status:not=cancelled", "DiagnosticReport?a=b", "RAD"])
def test_a_search_that_would_miss_versions_is_refused(given):
    with pytest.raises(SetupError, match=r"fhir_source\.search"):
        settings.load(fhir_source={"url": "https://ehr.example", "search": given})


def test_the_only_destination_is_the_source_with_its_credential_and_a_scope_to_read():
    destination = Destination(url="https://ehr.example", client_id="a", client_secret="b")
    origin = Settings(destinations={MAIN: destination}).source
    assert origin.client_secret.get_secret_value() == "b"
    assert "system/Binary.rs" in origin.scope


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ((200, {}, {"resourceType": "Bundle", "entry": [{"resource": diagnostic_report(CLEAR)}]}), "ignores"),
        ((400, {}, ""), "sweep_seconds = 0"),
        ((403, {}, ""), "`scope`"),
    ],
)
def test_check_finds_a_source_that_cannot_be_swept(faulty, answer, words):
    server = faulty()
    server.answers = {"metadata": (200, {}, {"resourceType": "CapabilityStatement"}), "DiagnosticReport": answer}
    [remark] = probe_source(Source(url=server.url))
    assert remark.level == "FAILED" and words in remark.text
