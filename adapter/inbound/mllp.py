"""The MLLP listener. A message is acknowledged only once it is committed."""

import socket
import socketserver
import ssl
import sys
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from ipaddress import IPv6Address, ip_address
from itertools import islice
from typing import Any

from adapter.errors import UnreadableError
from adapter.inbound import ack, batches, er7, tls
from adapter.inbound.framing import Frame, framed, frames
from adapter.inbound.selection import sender_problem
from adapter.logs import log, log_failure
from adapter.settings import Feed

Keep = Callable[[bytes, str | None], object]  # commits a message; parks it at once if given a cause

MAX_BATCH = 10_000  # messages in one frame

# Probes keep a firewall from forgetting a quiet connection, and end a dead one after three minutes.
_KEEPALIVE = {"TCP_KEEPIDLE": 60, "TCP_KEEPINTVL": 20, "TCP_KEEPCNT": 6}


class Listener(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    request_queue_size = 128

    def __init__(self, feed: Feed, keep: Keep, limit: int) -> None:
        self._feed, self._keep, self._limit = feed, keep, limit
        self._tls = tls.context(feed.tls) if feed.tls else None
        self._connections: set[socket.socket] = set()
        self.address_family = socket.AF_INET6 if ":" in feed.host else socket.AF_INET
        super().__init__((feed.host, feed.port), socketserver.BaseRequestHandler)

    @property
    def port(self) -> int:
        return self.server_address[1]

    def get_request(self) -> tuple[socket.socket, Any]:
        """The handshake is left to the connection's thread, where a silent peer holds up nobody."""
        connection, address = super().get_request()
        if self._tls:
            connection = self._tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
        return connection, address

    def verify_request(self, request: Any, client_address: Any) -> bool:
        peer, allowed = ip_address(client_address[0]), self._feed.allowed_addresses
        peer = (isinstance(peer, IPv6Address) and peer.ipv4_mapped) or peer
        if allowed and not any(peer in network for network in allowed):
            return self._turned_away(client_address, "not in allowed_addresses")
        if len(self._connections) >= self._feed.max_connections:
            return self._turned_away(client_address, "over max_connections")
        self._connections.add(request)
        return True

    def shutdown_request(self, request: Any) -> None:
        self._connections.discard(request)
        super().shutdown_request(request)

    def server_close(self) -> None:
        """Senders keep their connections open for days, so they are ended from this side."""
        for connection in list(self._connections):
            with suppress(OSError):  # SSLSocket's own shutdown would let a last answer out in the clear
                socket.socket.shutdown(connection, socket.SHUT_RDWR)
        super().server_close()

    def finish_request(self, request: Any, client_address: Any) -> None:
        request.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in (_KEEPALIVE | {"TCP_NODELAY": 1}).items():
            if hasattr(socket, name):
                request.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
        if self._feed.tls and (cause := tls.handshake_problem(request, self._feed.tls)):
            self._turned_away(client_address, cause)
            return
        with suppress(ConnectionError, TimeoutError, ssl.SSLError):  # the sender will resend what it has no answer for
            for frame in frames(iter(lambda: request.recv(262144), b""), self._limit):
                for answer in self._answers(frame):
                    request.sendall(framed(answer))

    def handle_error(self, request: Any, client_address: Any) -> None:
        if error := sys.exception():
            log_failure("connection failed", error)

    def _turned_away(self, address: Any, cause: str) -> bool:
        log.warning("connection refused", port=self.port, peer=address[0], cause=cause)
        return False

    def _answers(self, frame: Frame) -> list[bytes]:
        if frame.flaw == "unfinished":  # an answer would be credited to the message that follows
            self._keep(frame.data, "the next message began before this one ended")
            return []
        if frame.flaw:
            return self._take(frame.data, f"the message is over the limit of {self._limit:,} bytes")
        if not frame.data.strip():  # a heartbeat
            return []
        if not batches.is_batch(frame.data):
            return self._take(frame.data)
        messages = list(islice(batches.messages(batches.lines(frame.data), self._limit), MAX_BATCH + 1))
        if len(messages) > MAX_BATCH:
            return self._take(frame.data, f"the batch is over the limit of {MAX_BATCH:,} messages")
        answers = [answer for message in messages for answer in self._take(message)]
        return [ack.batched(answers)] if self._feed.ack != "none" else []

    def _take(self, message: bytes, cause: str | None = None) -> list[bytes]:
        cause = cause or self._stranger(message)
        outcome: ack.Outcome = "refused" if cause else "stored"
        try:
            self._keep(message, cause)
        except Exception as error:
            log_failure("message not stored", error)
            outcome, cause = "failed", "the message could not be stored: send it again"
        return ack.acknowledgements(message, outcome, cause or "", self._feed, datetime.now(UTC))

    def _stranger(self, message: bytes) -> str | None:
        try:
            return sender_problem(er7.header(message), self._feed) if self._feed.allowed_senders else None
        except UnreadableError as error:
            return str(error)
