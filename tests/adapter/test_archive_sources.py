"""What an archive job reads from folders and FHIR servers, and how it goes on after a stop."""

import gzip
import json
import pickle
import random
import threading
import time
import tracemalloc
from contextlib import contextmanager
from datetime import date
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice

import pytest

from adapter.archive import sources
from adapter.archive.sources import Selection, client, search, selection
from adapter.errors import RefusedError, SetupError, UnavailableError, UnreadableError
from adapter.report import Alias, Report, Skipped
from adapter.settings import Feed, Settings, Source
from tests.adapter.fhir_samples import attachment, result
from tests.adapter.peers import HOST, MRN, Ehr, until
from tests.adapter.samples import CLEAR, EFFUSION, diagnostic_report, oru

SETTINGS = Settings()
ISSUER = "urn:oid:2.999.2"


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(selection, "CHUNK_PIECES", 3)
    monkeypatch.setattr(search, "PAGE", 3)
    monkeypatch.setattr(client, "pause_after", lambda *_: 0)


def run(source, resume=None, stop=None, settings=SETTINGS, **options):
    """What the first `stop` chunks with reports hold, and the cursor after them, all by way of other processes."""
    chosen, found = Selection(source=str(source), **options), []
    stream = sources.chunks(chosen, settings, resume)
    for chunk in islice((each for each in stream if each.pieces), stop):
        found += [entry.content for entry in sources.read(pickle.loads(pickle.dumps(chunk)), chosen, settings)]
        resume = json.loads(json.dumps(chunk.cursor))
    stream.close()
    return found, resume


def texts(found):
    return [each.text for each in found if isinstance(each, Report)]


def write(path, *values):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps({"text": each} if isinstance(each, str) else each) + "\n" for each in values))
    return path


def test_stopping_anywhere_loses_and_doubles_nothing(tmp_path):
    rng, expected = random.Random(6), []
    for number, name in enumerate(["a/b/1.jsonl", "a/c.csv", "a b/2.hl7.gz", "a-b.jsonl", "a.csv", "é%20/3.hl7.gz"]):
        own = [f"Report {number}.{each}" for each in range(rng.randrange(1, 9))]
        path = write(tmp_path / name, *own)
        if name.endswith(".csv"):
            path.write_text("\n".join(["text", *own]))
        elif name.endswith(".gz"):
            path.write_bytes(gzip.compress(b"".join(map(oru, own))))
        expected += own
    write(tmp_path / ".hidden/a.jsonl", "Hidden")
    (tmp_path / "a/circle").symlink_to(tmp_path)
    for _ in range(10):
        found, (more, cursor) = [], run(tmp_path, stop=1)
        while more:
            found += texts(more)
            more, cursor = run(tmp_path, cursor, rng.randrange(1, 4))
        assert found == expected
    shares = [chunk.share for chunk in sources.chunks(Selection(source=str(tmp_path)), SETTINGS)]
    assert shares == sorted(shares) and shares[0] < shares[-1] == 1


def test_what_changed_during_a_pause_is_read_again(tmp_path):
    write(tmp_path / "b.jsonl", "b1")
    current = write(tmp_path / "c.jsonl", "c1", "c2", "c3")
    _, cursor = run(tmp_path, stop=1)
    before = current.stat().st_ctime_ns
    until(lambda: write(current, "c0", "c1", "c2", "c3").stat().st_ctime_ns > before)
    write(tmp_path / "a.jsonl", "a1", "a2", "a3", "a4")
    _, cursor = run(tmp_path, cursor, 1)
    assert texts(run(tmp_path, cursor)[0]) == ["a1", "a2", "a3", "a4", "c0", "c1", "c2", "c3"]


@pytest.mark.parametrize("form", ["{}\n", "[{}]", "csv"])
def test_memory_is_flat(tmp_path, form):
    text = "word " * 2000
    rows = [json.dumps({"text": text})] * 2000
    body = "\n".join(["text", *[text] * 2000]) if form == "csv" else form.format(("\n", ",")["[" in form].join(rows))
    path = tmp_path / ("a.csv.gz" if form == "csv" else "a.gz")
    path.write_bytes(gzip.compress(body.encode(), 1))
    tracemalloc.start()
    count = sum(len(chunk.pieces) for chunk in sources.chunks(Selection(source=str(path)), SETTINGS))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 2000 and peak < len(body) / 4


def test_bad_input_and_test_messages_do_not_end_the_stream(tmp_path):
    (tmp_path / "a.hl7").write_bytes(oru("Test.").replace(b"|P|2.5.1", b"|T|2.5.1") + oru(CLEAR, accession=""))
    (tmp_path / "b.jsonl").symlink_to(tmp_path / "gone")
    write(tmp_path / "c.jsonl", {"id": 1}, EFFUSION)
    assert [*map(type, run(tmp_path)[0])] == [Skipped, *[UnreadableError] * 3, Report]


def test_a_row_reaches_a_patient_only_with_both_systems(tmp_path):
    path = write(tmp_path / "a.jsonl", {"accession": "A1", "mrn": "P1", "text": CLEAR})
    live = Settings(feeds={"ris": Feed(accession_system=ISSUER, patient_system=MRN)})
    (row,), _ = run(path, settings=live)
    (tmp_path / "a.hl7").write_bytes(oru(CLEAR))
    (message,), _ = run(tmp_path / "a.hl7", settings=live)
    assert row.aliases == (Alias(kind="accession", issuer=ISSUER, value="A1"),) and row.aliases[0] in message.aliases
    assert row.patient.same_as(message.patient)
    assert run(path, accession_system=ISSUER, patient_system=MRN)[0] == [row]
    for options in ({}, {"accession_system": ISSUER}, {"patient_system": MRN}):
        (row,), _ = run(path, **options)
        assert row.obstacle and not {*row.aliases} & {*message.aliases}


@pytest.mark.parametrize("value", [{"id": 1, "text": CLEAR}, {"text": CLEAR}, diagnostic_report(CLEAR, id="1")])
def test_a_bare_id_names_a_report_only_within_its_file(tmp_path, value):
    write(tmp_path / "a.jsonl", value)
    write(tmp_path / "b.jsonl", value)
    (first, second), _ = run(tmp_path)
    assert first.aliases and not {*first.aliases} & {*second.aliases} and first.obstacle
    assert run(tmp_path / "a.jsonl")[0] == [first]


def test_filters(tmp_path):
    rows = [("2023-12-31", "CT"), ("2024-01-01", "ct"), ("2024-01-31T23:59:00-05:00", "MRI"), ("2024-02-01", "CT")]
    rows += [("2024-01-15", "DX"), ("", "CT"), ("2024-01-15", ""), ("01/02/2024", "CT")]
    path = write(tmp_path / "a.jsonl", *({"text": CLEAR, "date": day, "modality": kind} for day, kind in rows))
    found, _ = run(path, since=date(2024, 1, 1), until=date(2024, 1, 31), modalities=("ct", "MRI"))
    assert [*map(type, found)] == [Skipped, Report, Report, *[Skipped] * 4, UnreadableError]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"source": "nowhere"}, "no file or folder"),
        ({"source": "fhir"}, "fhir_source"),
        ({"source": f"http://me:secret@{HOST}/fhir"}, "not in the URL"),
        ({"modalities": ("sonar",)}, "no modality"),
        ({"columns": {"body": "x"}}, "the roles are"),
        ({"feed": "other"}, "no feed"),
        ({"timezone": "Mars"}, "timezone"),
        ({"date_order": "ymd"}, "date_order"),
        ({"since": date(2024, 2, 1), "until": date(2024, 1, 1)}, "after the last"),
    ],
)
def test_a_wrong_selection_is_refused(options, cause):
    with pytest.raises(SetupError, match=cause):
        sources.checked(Selection(**{"source": "."} | options), SETTINGS)


STORED = [f"Report {number}." for number in range(8)]


def put(server, resource):
    server.http.put(f"/fhir/{resource['resourceType']}/{resource['id']}", json=resource).raise_for_status()


def stored(number):
    elements = {"id": f"r{number}", "subject": {"reference": "Patient/p"}, "effectiveDateTime": f"202{number}-03-01"}
    if number == 0:
        elements |= {"presentedForm": [{"contentType": "text/plain", "url": "Binary/b"}]}
    return diagnostic_report(STORED[number], **elements)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    with Ehr(tmp_path_factory.mktemp("archive")) as server:
        server.start().put_patient("p", "007")
        put(server, {"resourceType": "Binary", "id": "b", **attachment(STORED[0])})
        for number in range(len(STORED)):
            put(server, stored(number))
        yield server


@pytest.mark.parametrize("method", ["export", "search"])
def test_a_server_is_read_and_resumed_with_what_its_reports_refer_to(archive, method):
    options = {"settings": Settings(fhir_source=Source(url=archive.url, patient_system=MRN)), "fhir_method": method}
    first, cursor = run("fhir", stop=1, **options)
    found = first + run("fhir", cursor, **options)[0]
    assert cursor["method"] == method and sorted(texts(found)) == STORED
    assert {each.patient.matchable[0].value for each in found} == {"007"}
    assert Alias(kind="resource", issuer=archive.url, value="r0") in [each.aliases[0] for each in found]


def test_an_export_that_expired_starts_again(archive):
    _, cursor = run(archive.url, stop=1)
    archive.http.delete(cursor["status"]).raise_for_status()
    assert sorted(texts(run(archive.url, cursor)[0])) == STORED


def test_a_search_starts_again_if_its_link_expired_and_finds_what_was_saved_meanwhile(archive):
    first, cursor = run(archive.url, stop=1, fhir_method="search")
    assert sorted(texts(run(archive.url, cursor | {"next": f"{archive.url}/Patient/gone"})[0])) == STORED
    put(archive, stored(1) | {"status": "amended"})
    assert {*texts(first + run(archive.url, cursor)[0])} == {*STORED}


def test_dates_narrow_a_search(archive):
    found, cursor = run(archive.url, since=date(2022, 3, 2), until=date(2024, 3, 1))
    assert (cursor["method"], sorted(texts(found)), len(found)) == ("search", STORED[3:5], 3)


def test_exported_files_are_completed_from_their_server(archive, tmp_path):
    missing = stored(1) | {"presentedForm": [], "result": [{"reference": "Observation/gone"}], "conclusion": CLEAR}
    path = write(tmp_path / "DiagnosticReport.ndjson", stored(0), missing, result("o", CLEAR))
    whole, partial, other = run(path, fhir_base=archive.url)[0]
    assert (whole.text, whole.patient.server, type(other)) == (STORED[0], archive.url, Skipped)
    assert isinstance(partial, UnreadableError) and "Observation/gone" in str(partial)


@contextmanager
def faulty(routes):
    """Each path has a list of answers, of which the last repeats. It gives its URL, and the requests it got."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = self.path.partition("?")[0]
            requests.append((path, self.headers["Authorization"], time.monotonic()))
            answers = routes.get(path, [(404, {}, "")])
            status, headers, body = answers.pop(0) if answers[1:] else answers[0]
            body = (body if isinstance(body, str) else json.dumps(body)).encode()
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((HOST, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://{HOST}:{server.server_port}", requests
        finally:
            server.shutdown()


NDJSON = "".join(json.dumps(stored(number)) + "\n" for number in range(1, 8))
BUNDLE = {"resourceType": "Bundle", "type": "searchset", "entry": [{"resource": stored(1)}]}


def exporting(url="/file", **manifest):
    return {
        "/fhir/$export": [(202, {"Content-Location": "/status"}, "")],
        "/status": [(200, {}, {"output": [{"type": "DiagnosticReport", "url": url}], **manifest})],
        "/file": [(200, {}, NDJSON)],
        "/fhir/DiagnosticReport": [(200, {}, BUNDLE)],
    }


def with_token(origin):
    return Settings(fhir_source=Source(url=f"{origin}/fhir", token="secret"))


def test_an_export_waits_as_asked_and_reads_on_after_a_broken_connection():
    routes = exporting(requiresAccessToken=False, error=[{"type": "OperationOutcome", "url": "/errors"}])
    routes["/status"][:0] = [(429, {}, ""), (202, {"Retry-After": "1"}, "")]
    routes["/file"].insert(0, (200, {"Content-Length": len(NDJSON)}, NDJSON[: len(NDJSON) // 2]))
    with faulty(routes) as (origin, requests):
        (*found, fault), _ = run("fhir", settings=with_token(origin))
    assert texts(found) == STORED[1:] and len(found) == 7 and "may be missing" in str(fault)
    assert requests[3][2] - requests[2][2] >= 1
    assert [token for _, token, _ in requests] == ["Bearer secret"] * 4 + [None] * 2


@pytest.mark.parametrize("redirected", [False, True])
def test_nothing_is_fetched_from_another_origin(redirected):
    with faulty(exporting()) as (other, strays):
        routes = exporting() if redirected else exporting(f"{other}/file")
        routes["/file"] = [(302, {"Location": f"{other}/file"}, "")]
        with faulty(routes) as (origin, _):
            assert texts(run("fhir", settings=with_token(origin))[0]) == STORED[1:2]
            with pytest.raises(RefusedError, match="not on the configured server"):
                run("fhir", settings=with_token(origin), fhir_method="export")
    assert strays == []


def test_a_server_with_no_export_is_searched_and_gets_no_credential_of_another():
    with faulty({"/other/DiagnosticReport": [(200, {}, BUNDLE)]}) as (origin, requests):
        assert texts(run(f"{origin}/other", settings=with_token(origin))[0]) == STORED[1:2]
    assert {token for _, token, _ in requests} == {None}


def test_a_server_that_stays_down_stops_the_job():
    with faulty({"/$export": [(503, {}, "")]}) as (origin, _), pytest.raises(UnavailableError):
        run(origin)
