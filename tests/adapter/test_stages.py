"""A stage is woken by the one before it, long before it would look for itself."""

import threading
from queue import SimpleQueue

from adapter.stages import repeating
from benchmarks.speed.bench import distinct

NEVER = 3600


def moving(source, target):
    def step():
        if source.empty():
            return False
        target.put(source.get())
        return True

    return step


def test_no_ring_is_missed_and_a_waiting_stage_stops():
    inbox, middle, outbox = (SimpleQueue() for _ in range(3))
    first, second = threading.Event(), threading.Event()
    with (
        repeating("first", moving(inbox, middle), idle=NEVER, bell=first, rings=[second]),
        repeating("second", moving(middle, outbox), idle=NEVER, bell=second),
    ):
        for number in range(500):
            inbox.put(number)
            first.set()
            assert outbox.get(timeout=30) == number


def test_only_an_urgent_write_announces_an_arrival(any_database):
    for urgent in (False, True):
        with any_database.write(urgent=urgent):
            assert not any_database.arrival.is_set()
        assert any_database.arrival.is_set() == urgent


def test_the_speed_benchmark_repeats_no_report():
    texts = [f"Head {number % 9}. Tail {number % 9}." for number in range(10)]
    made = distinct(texts, 70)
    assert made[:9] == texts[:9]
    assert len(set(made)) == 70
