"""A write that the service has given up on may still land. It must not undo the write that follows it."""

import threading
import time

import pytest

from benchmarks.faults.proxy import LATE, refusal
from benchmarks.faults.site import site
from benchmarks.faults.traffic import PATIENTS
from tests.adapter.samples import EFFUSION, oru, states


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    with site(tmp_path_factory.mktemp("site")) as running:
        yield running


@pytest.mark.parametrize(("case", "cause"), list(enumerate(["timeout", "504", "hung up", "SIGKILL"])))
def test_a_late_write_does_not_put_a_finding_back_on_the_wrong_patient(place, case, cause):
    wrong, right = PATIENTS[2 * case : 2 * case + 2]
    held, landed, waited = threading.Event(), threading.Event(), threading.Event()

    def land(forward):
        waited.wait(60) if cause == "SIGKILL" else time.sleep(LATE)
        forward()
        landed.set()

    def hold(forward):
        held.set()
        if cause == "timeout":
            return land(forward)
        threading.Thread(target=land, args=[forward]).start()
        if cause == "SIGKILL":
            landed.wait(60)
        return refusal(504) if cause == "504" else None

    place.proxy.armed.append((cause, hold))
    place.service.send(oru(EFFUSION, patient=wrong, accession=cause))
    assert held.wait(60)
    if cause == "SIGKILL":
        place.service.stop(kill=True)
        place.service.start()
        threading.Timer(1, waited.set).start()
    place.service.send(oru(EFFUSION, patient=right, accession=cause, status="C", minute=1))
    assert landed.wait(60)
    place.settle()
    assert states(place.ehr.search("Observation", patient=wrong)) == [(EFFUSION, "entered-in-error")]
    assert states(place.ehr.search("Observation", patient=right)) == [(EFFUSION, "preliminary")]
