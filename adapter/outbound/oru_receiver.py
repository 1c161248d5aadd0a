"""An MLLP listener as a destination: one message at a time, each matched with its acknowledgement."""

import socket
import time
from collections.abc import Iterator
from contextlib import suppress

from adapter.errors import DeliveryError, NotYetError, RefusedError, UnavailableError, UnreadableError
from adapter.inbound import er7
from adapter.inbound.framing import Frame, framed, frames
from adapter.settings.destination import OruDestination
from adapter.tls import client_context

LONGEST_IDLE = 60  # seconds; a firewall may drop a quieter connection without telling either end
SECOND_ACK = 2  # seconds that an unasked-for CA is given to be followed by the application's verdict
MAX_ACK = 1_000_000  # bytes


class RejectedError(NotYetError):
    """The receiver cannot take the message at present."""


class _DroppedError(NotYetError):
    pass


class OruReceiver:
    def __init__(self, destination: OruDestination) -> None:
        self.settings = destination
        self._tls = client_context(destination.tls) if destination.tls else None
        self._socket: socket.socket | None = None
        self._frames: Iterator[Frame] = iter(())
        self._deadline = self._used = 0.0
        self._proven = False  # the connection has carried a message

    def send(self, message: bytes, control_id: str) -> None:
        """Returns once it is accepted. A connection that died while it was idle is replaced at once."""
        if self._socket and self._proven:
            with suppress(_DroppedError):
                return self._exchange(self.open(), message, control_id)
        return self._exchange(self.open(), message, control_id)

    def open(self) -> socket.socket:
        if self._socket and time.monotonic() - self._used < LONGEST_IDLE:
            return self._socket
        self.close()
        host, port = self.settings.host, self.settings.port
        try:
            opened = socket.create_connection((host, port), self.settings.timeout_seconds)
            opened.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._socket = self._tls.wrap_socket(opened, server_hostname=host) if self._tls else opened
        except (OSError, UnicodeError) as error:
            raise UnavailableError(f"{host}:{port} cannot be reached: {error}") from error
        self._frames = frames(self._chunks(self._socket), MAX_ACK)
        self._used, self._proven = time.monotonic(), False
        return self._socket

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None

    def _exchange(self, connection: socket.socket, message: bytes, control_id: str) -> None:
        """After any failure the connection is closed, so that a late answer is not taken for the next attempt's."""
        self._deadline = time.monotonic() + self.settings.timeout_seconds
        try:
            connection.settimeout(self.settings.timeout_seconds)
            connection.sendall(framed(message))
            self._await(control_id)
        except (OSError, DeliveryError) as error:
            self.close()
            if isinstance(error, TimeoutError):
                raise NotYetError("no acknowledgement of this message came in time") from error
            if isinstance(error, OSError):
                raise _DroppedError(f"the connection was lost before an acknowledgement: {error}") from error
            raise
        self._used, self._proven = time.monotonic(), True

    def _await(self, control_id: str) -> None:
        if self._verdict(control_id) == "AA" or self.settings.ack == "commit":
            return
        if self.settings.ack == "original":
            self._deadline = min(self._deadline, time.monotonic() + SECOND_ACK)
        try:
            while self._verdict(control_id) != "AA":
                pass
        except OSError:
            if self.settings.ack == "application":
                raise
            self.close()

    def _verdict(self, control_id: str) -> str:
        """AA or CA. Answers to other messages, such as the second to the one before, are passed over."""
        for frame in self._frames:
            code, answered, remarks = _read(frame.data)
            if answered == control_id and code in ("AA", "CA"):
                return code
            # A receiver that could not read the message cannot name it.
            if answered in (control_id, "") and code in ("AE", "AR", "CE", "CR"):
                kind = RefusedError if code in ("AE", "CR") else RejectedError
                raise kind(": ".join([f"the receiver answered {code}", *remarks])[:1000])
        raise ConnectionResetError("the receiver closed it")

    def _chunks(self, connection: socket.socket) -> Iterator[bytes]:
        while (left := self._deadline - time.monotonic()) > 0:
            connection.settimeout(left)
            if not (chunk := connection.recv(65536)):
                return
            yield chunk
        raise TimeoutError


def _read(frame: bytes) -> tuple[str, str, list[str]]:
    try:
        segments = er7.parse(frame, None)
    except UnreadableError:
        return "", "", []
    errors = [each.text(field) for each in segments if each.name == "ERR" for field in (1, 2, 3, 7, 8)]
    for msa in (each for each in segments if each.name == "MSA"):
        return msa.get(1).upper(), msa.get(2), list(filter(None, (msa.text(3), *errors)))
    return "", "", []
