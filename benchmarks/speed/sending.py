"""A sender on one MLLP connection, which waits for each acknowledgement."""

import re
import socket
import time
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from adapter.inbound.framing import framed, frames
from tests.adapter.peers import HOST


class Sent(Struct, frozen=True, kw_only=True):
    times: list[float]  # when each left, by the clock
    waits: list[float]  # in milliseconds

    @property
    def rate(self) -> float:
        return 1000 * len(self.waits) / sum(self.waits)

    @property
    def delays(self) -> str:
        return f"median {percentile(self.waits, 50):.1f} ms, p99 {percentile(self.waits, 99):.1f} ms"


def messages_in(path: Path) -> list[bytes]:
    return [each + b"\r" for each in re.split(rb"[\r\n]+(?=MSH\|)", path.read_bytes().strip())]


def send(port: int, messages: Sequence[bytes], gap: float = 0) -> Sent:
    """One message leaves each `gap` seconds, or as soon after as the last is acknowledged."""
    times, waits = [], []
    with socket.create_connection((HOST, port), 60) as connection:
        answers, due = frames(iter(lambda: connection.recv(65536), b""), 65536), time.perf_counter()
        for message in messages:
            if (early := due - time.perf_counter()) > 0:
                time.sleep(early)
            due += gap
            times.append(time.time())
            before = time.perf_counter()
            connection.sendall(framed(message))
            answer = next(answers).data
            waits.append(1000 * (time.perf_counter() - before))
            assert b"MSA|AA|" in answer, answer
    return Sent(times=times, waits=waits)


def percentile(values: Sequence[float], percent: int) -> float:
    return sorted(values)[len(values) * percent // 100]
