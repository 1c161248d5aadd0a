"""The MLLP listener. A message is acknowledged only once it is committed."""

import socket
import socketserver
import sys
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from weakref import WeakSet

from adapter.inbound.ack import Outcome, acknowledgement
from adapter.inbound.framing import Frame, framed, frames
from adapter.logs import log_failure
from adapter.settings import Feed

Keep = Callable[[bytes, str | None], object]  # commits a message; parks it at once if given a cause


class Listener(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    request_queue_size = 128

    def __init__(self, feed: Feed, keep: Keep, limit: int) -> None:
        self._feed, self._keep, self._limit = feed, keep, limit
        self._connections: WeakSet[socket.socket] = WeakSet()
        super().__init__((feed.host, feed.port), socketserver.BaseRequestHandler)

    @property
    def port(self) -> int:
        return self.server_address[1]

    def process_request(self, request: Any, client_address: Any) -> None:
        self._connections.add(request)
        super().process_request(request, client_address)

    def server_close(self) -> None:
        """Senders keep their connections open for days, so they are ended from this side."""
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        super().server_close()

    def finish_request(self, request: Any, client_address: Any) -> None:
        request.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(ConnectionError, TimeoutError):  # the sender will resend what it has no answer for
            for frame in frames(iter(lambda: request.recv(262144), b""), self._limit):
                if answer := self._answer(frame):
                    request.sendall(framed(answer))

    def handle_error(self, request: Any, client_address: Any) -> None:
        if error := sys.exception():
            log_failure("connection failed", error)

    def _answer(self, frame: Frame) -> bytes | None:
        if frame.flaw == "unfinished":  # an answer would be credited to the message that follows
            self._keep(frame.data, "the next message began before this one ended")
            return None
        cause = f"the message is over the limit of {self._limit:,} bytes" if frame.flaw else None
        outcome: Outcome = "refused" if cause else "stored"
        try:
            self._keep(frame.data, cause)
        except Exception as error:
            log_failure("message not stored", error)
            outcome, cause = "failed", "the message could not be stored: send it again"
        return acknowledgement(frame.data, outcome, cause or "", self._feed, datetime.now(UTC))
