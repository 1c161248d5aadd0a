"""Test traffic, and settings that change under a store: destinations that come, go and move."""

import json
from contextlib import ExitStack, closing

import pytest
from typer.testing import CliRunner

from adapter import settings
from adapter.cli import app
from adapter.errors import SetupError
from adapter.outbound.courier import Courier, peer_of
from adapter.settings import HOOK, MAIN, Destination, Settings
from adapter.store import overview
from tests.adapter.conftest import Stages
from tests.adapter.peers import HOST, Receiver, free_port
from tests.adapter.samples import EFFUSION, PNEUMOTHORAX, diagnostic_report, oru, states

pytestmark = pytest.mark.usefixtures("any_url")

LIVE, GONE = "preliminary", "entered-in-error"
TESTING = "feeds.qa.processing_ids = ['T']\n"
SERVER = f"destinations.ehr.url = 'http://{HOST}/fhir'\n"


@pytest.fixture
def load(tmp_path):
    def read(text, **flags):
        (tmp_path / "radobs.toml").write_text(text)
        return settings.load(tmp_path / "radobs.toml", **flags)

    return read


@pytest.fixture
def start(database, analyzer, ehr):
    """Restarts the stages on the same store. Only `main` gets a courier."""

    def restart(feed=None, source=None, **destinations):
        chosen = Settings(feeds={MAIN: feed or {}}, fhir_source=source, destinations=destinations)
        peer = peer_of(chosen.destinations.get(MAIN, Destination(url=ehr.url)))
        return Stages(database, chosen, analyzer, stack.enter_context(closing(peer)))

    with ExitStack() as stack:
        yield restart


def queued(database):
    with database.read() as tx:
        return overview.counts(tx).queued


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (TESTING + SERVER, "destinations.ehr must be a test system"),
        (TESTING.replace("T", "D") + SERVER + "destinations.ehr.shadow = true", "destinations.ehr must"),
        (TESTING + f"destinations.oru = {{ host = '{HOST}', port = 1, processing_id = 'T' }}", "destinations.oru"),
        (TESTING + f"fhir_source.url = 'http://{HOST}/fhir'", "fhir_source must"),
        (TESTING + "feeds.live.port = 1", "feeds.live production"),
        (TESTING + "feeds.live.processing_ids = ['']", "feeds.live production"),
    ],
)
def test_test_messages_cannot_meet_production(load, text, words):
    with pytest.raises(SetupError, match=words):
        load(text)


def test_a_flag_adds_no_production_destination_to_a_test_service(load):
    with pytest.raises(SetupError, match="test = true"):
        load(TESTING, destination={"url": f"http://{HOST}/fhir"})


def test_a_test_message_reaches_a_test_receiver_as_one_and_its_store_stays_apart(start):
    with Receiver() as receiver:
        production = start()
        production.send(oru(EFFUSION).replace(b"|P|2.5", b"|T|2.5"))
        testing = start({"processing_ids": ["T"]}, main={"host": HOST, "port": receiver.port, "test": True})
        with testing.database.write() as tx:
            overview.retry(tx, 0, skipped=True)
        testing.send()
    assert [str(each.segment("MSH")[11]) for each in receiver.messages] == ["T"]
    with pytest.raises(SetupError, match=r"holds test reports.*`data_dir`"):
        start()


def test_a_production_store_takes_no_test_feed(start):
    start().send(oru(EFFUSION))
    with pytest.raises(SetupError, match="holds production reports"):
        start({"processing_ids": ["T"]})


def test_a_removed_destination_has_no_queue_and_is_corrected_when_it_is_back(start, database, ehr, patient, tmp_path):
    def sentences():
        return states(ehr.search("Observation", patient=patient))

    def radobs(*words):
        return CliRunner().invoke(app, [*words, "--data-dir", str(tmp_path)], catch_exceptions=False).output

    corrected, remapped, unsent = EFFUSION, PNEUMOTHORAX, "There is a small right pleural effusion."
    before = start(main={"url": ehr.url})
    before.send(oru(corrected, patient=patient), oru(remapped, patient=patient, accession="A2"))
    before.send(oru(unsent, patient=patient, accession="A3"), deliver=False)
    without = start()
    without.send(oru(patient=patient, status="X", minute=5), oru(EFFUSION, patient=patient, accession="A4"))
    (tmp_path / "site.csv").write_text("action,key\nsuppress,pneumothorax")
    radobs("mappings", "import", str(tmp_path / "site.csv"))
    radobs("mappings", "remap", "--apply")
    assert (queued(database), sentences()) == (0, sorted([(corrected, LIVE), (remapped, LIVE)]))
    start(main={"url": ehr.url}).send()
    assert (queued(database), sentences()) == (0, sorted([(corrected, GONE), (remapped, GONE), (unsent, LIVE)]))


def test_neither_a_return_nor_a_new_destination_brings_a_backlog(start, database, ehr, patient):
    start(main={"url": ehr.url, "shadow": True}).send(oru(EFFUSION, patient=patient))
    start()
    with Receiver() as receiver:
        section = {"host": HOST, "port": receiver.port}
        later = start(main={"url": ehr.url}, oru=section)
        later.retry()
        assert queued(database) == 0
        later.send(oru(patient=patient, status="X", minute=5), oru(PNEUMOTHORAX, patient=patient, accession="A2"))
        with closing(peer_of(settings.OruDestination(**section))) as peer:
            while Courier(database, "oru", peer).step():
                pass
    assert [PNEUMOTHORAX in str(each) for each in receiver.messages] == [True]
    assert states(ehr.search("Observation", patient=patient)) == [(PNEUMOTHORAX, LIVE)]


def test_a_name_stays_with_the_system_that_holds_its_findings(start, ehr, patient, load, tmp_path):
    elsewhere = f"http://{HOST}:{free_port()}/fhir"
    start(main={"url": elsewhere}).send(oru(EFFUSION, patient=patient))
    start(main={"url": ehr.url}).retry()
    with pytest.raises(SetupError, match="moved_from"):
        start(main={"url": elsewhere})
    with pytest.raises(SetupError, match="was named 'main'"):
        start(ehr={"url": ehr.url})
    load(f"data_dir = '{tmp_path}'\nhttp_port = 0\nfeeds.main.port = 0\ndestinations.ehr.url = '{ehr.url}'")
    checked = CliRunner().invoke(app, ["check", "--config", str(tmp_path / "radobs.toml")]).output
    assert "FAILED  store: destinations.ehr was named" in checked and "destinations.main is no longer" in checked
    start(main={"url": elsewhere, "moved_from": ehr.url})
    start(main={"url": elsewhere})


def test_a_second_server_does_not_silently_end_the_first_as_the_source(start, ehr, patient):
    both = {MAIN: {"url": ehr.url}, "second": {"url": f"http://{HOST}:{free_port()}/fhir"}}
    start(main=both[MAIN]).send(json.dumps(diagnostic_report(EFFUSION, patient, id="7")).encode(), feed=HOOK)
    with pytest.raises(SetupError, match="set `fhir_source`"):
        start(**both)
    start(source=both[MAIN], **both)
