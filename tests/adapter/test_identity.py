import random
from datetime import UTC, datetime

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from adapter.identity.matching import Signature, match
from adapter.identity.versions import Version, standing
from adapter.report import Patient, Report
from fhir_profiles.elements import Identifier

seeded = settings(derandomize=True, deadline=None, database=None)
signatures = st.builds(
    Signature,
    evidence=st.sampled_from("abcd"),
    concept=st.sampled_from(["nodule", "mass"]),
    negated=st.booleans(),
    side=st.sampled_from([None, "left"]),
    size_mm=st.sampled_from([(), (5.0,), (8.0,)]),
)
FIRST = Signature(evidence="a", concept="nodule", site="lung", size_mm=(8,))
SECOND = replace(FIRST, evidence="b", size_mm=(5,))


def at(minute):
    return datetime(2026, 3, 1, 12, minute, tzinfo=UTC)


def stands(*reports):
    return standing([Version(report=report, arrival=arrival) for arrival, report in enumerate(reports)])


def person(**numbers):
    return Patient(identifiers=tuple(Identifier(system=system, value=value) for system, value in numbers.items()))


@seeded
@given(st.lists(st.tuples(st.sampled_from(["unsigned", "signed", "cancelled"]), st.booleans()), min_size=1, max_size=9))
def test_order_of_arrival_and_replays_do_not_matter(kinds):
    reports = [
        Report(text=f"<{minute}>", status=status, addendum_only=addendum, changed=at(minute))
        for minute, (status, addendum) in enumerate(kinds)
    ]
    arrivals = reports + [replace(report, sent=at(59)) for report in reports[::2]]
    random.Random(len(kinds)).shuffle(arrivals)
    assert replace(stands(*arrivals), sent=None) == stands(*reports)


def test_equal_times_go_by_arrival_but_a_restamped_replay_does_not_win():
    old, new = (Report(text=text, changed=at(0), sent=at(1)) for text in ("old", "new"))
    assert stands(old, new, replace(old, sent=at(30))).text == "new"


def test_a_correction_can_restore_earlier_text():
    assert stands(*(Report(text=text, status="corrected", sent=at(n)) for n, text in enumerate("aba"))).text == "a"


def test_a_replay_that_may_be_a_move_back_goes_to_neither_patient():
    moves = (Report(text="a", patient=person(mrn=mrn), changed=at(0), sent=at(n)) for n, mrn in enumerate("121"))
    assert "replay or a move back" in stands(*moves).problem


def test_an_undated_archive_supersedes_nothing():
    assert stands(Report(text="live", changed=at(0)), Report(text="archive")).text == "live"


def test_addenda():
    base, addendum = Report(text="Base.", changed=at(0)), Report(text="More.", addendum_only=True, changed=at(0))
    assert stands(addendum, base).text == "Base.\n\nMore."
    assert stands(replace(base, text="Base.\nMore."), addendum).text == "Base.\nMore."
    assert stands(base, replace(addendum, status="unsigned")).text == "Base."
    assert stands(base, addendum, Report(text="Redone.", changed=at(1))).text == "Redone."
    assert stands(base, replace(addendum, unreadable="RTF")).problem == "RTF"
    assert stands(base, replace(addendum, patient=person(mrn="2"))).problem


def test_patients_are_the_same_only_without_contradiction():
    assert person(mrn="1").same_as(person(mrn="1", empi="9"))
    assert not person(mrn="1", empi="9").same_as(person(mrn="2", empi="9"))
    assert not person(north="1").same_as(person(south="1"))


@seeded
@given(st.lists(signatures, max_size=6), st.lists(signatures, max_size=6))
def test_no_id_is_given_twice_or_across_a_negation(old, new):
    stored = {str(number): each for number, each in enumerate(old)}
    kept = [(key, each) for key, each in zip(match(stored, new), new, strict=True) if key]
    assert len({key for key, _ in kept}) == len(kept)
    assert all(stored[key].negated == each.negated for key, each in kept)


@seeded
@given(st.lists(signatures, max_size=6, unique=True), st.randoms(use_true_random=False))
def test_dropping_and_reordering_leaves_the_others_their_ids(old, chance):
    stored = {str(number): each for number, each in enumerate(old)}
    left = chance.sample(sorted(stored), chance.randint(0, len(old)))
    assert match(stored, [stored[key] for key in left]) == left


def test_the_second_of_two_nodules_never_inherits_the_id_of_the_first():
    stored = {"first": FIRST, "second": SECOND}
    assert match(stored, [replace(SECOND, evidence="reworded")]) == ["second"]
    assert match(stored, [replace(SECOND, evidence="reworded", size_mm=(6,))]) == [None]


def test_a_new_mapping_or_a_corrected_size_keeps_the_id_and_another_side_does_not():
    assert match({"id": FIRST}, [replace(FIRST, concept="mass", site="lobe")]) == ["id"]
    assert match({"id": FIRST}, [replace(FIRST, evidence="c", size_mm=(9,))]) == ["id"]
    assert match({"id": FIRST}, [replace(FIRST, evidence="c", side="left")]) == [None]
