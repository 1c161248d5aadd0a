"""The short form of `python -m benchmarks.faults`, and that its comparison can fail."""

import copy

import pytest

from benchmarks.faults.record import differences, live
from benchmarks.faults.run import run
from benchmarks.faults.traffic import leaks, traffic

MESSAGES = traffic(120, seed=1)
FAULTS = {
    "sqlite": ["SIGKILL during a write", "token expired", "429", "written, then 500", "written after the timeout"],
    "postgresql": ["written, then hung up", "PostgreSQL killed", "500", "SIGKILL", "FHIR server killed"],
}


@pytest.fixture(scope="module")
def calm(tmp_path_factory):
    return run(tmp_path_factory.mktemp("calm"), MESSAGES, {})


@pytest.mark.parametrize("store", FAULTS)
def test_faults_change_nothing(tmp_path, calm, store):
    faults = {15 + 20 * number: fault for number, fault in enumerate(FAULTS[store])}
    rough = run(tmp_path, MESSAGES, faults, postgres=store == "postgresql")
    assert set(rough.faults) == set(FAULTS[store])
    assert differences(rough.held, calm.held, MESSAGES) == []
    assert rough.counts == calm.counts
    assert rough.leaks + calm.leaks == []


@pytest.mark.parametrize(
    ("change", "copied", "words"),
    [
        ({"status": "entered-in-error"}, False, "lost"),
        ({}, True, "doubled"),
        ({"status": "entered-in-error"}, True, "doubled"),
        ({"identifier": [{"value": "another"}]}, True, "doubled"),
        ({"subject": {"reference": "Patient/other"}}, False, "wrong patient"),
        ({"component": []}, False, "not wanted"),
    ],
)
def test_the_comparison_notices(calm, change, copied, words):
    assert differences(calm.held, calm.held, MESSAGES) == []
    held = copy.deepcopy(calm.held)
    victim = next(each for each in live(held, "Observation") if "component" in each)
    own = "copy" if copied else victim["id"]
    held[f"Observation/{own}"] = victim | change | {"id": own}
    assert any(each.startswith(words) for each in differences(held, calm.held, MESSAGES))


def test_each_message_would_show_in_a_log():
    assert all(leaks(each.body.decode()) for each in MESSAGES)
    assert leaks("event=started\nBearer s3cret", "s3cret") == ["Bearer s3cret"]
