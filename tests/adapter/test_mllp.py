"""The listener, over real sockets."""

import socket
import ssl
import threading
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime

import hl7
import pytest
import trustme
from hl7.client import MLLPClient

from adapter.errors import SetupError
from adapter.inbound.ack import acknowledgements
from adapter.inbound.framing import framed, frames
from adapter.inbound.mllp import Listener
from adapter.intake import Intake
from adapter.settings import MAIN, Feed, Settings
from adapter.store import inbox
from tests.adapter.peers import HOST
from tests.adapter.samples import oru

MESSAGE = oru("Mass.")


@contextmanager
def listening(limit=1_000_000, keep=None, **feed):
    kept = []
    with Listener(Feed(port=0, **feed), keep or (lambda *both: kept.append(both)), limit) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.01,)).start()
        try:
            yield listener, kept
        finally:
            listener.shutdown()


def connect(listener):
    return socket.create_connection((HOST, listener.port), timeout=20)


def answers(sender, count=1):
    """The MSA segments of so many frames, or fewer if the connection ends."""
    found = []
    with suppress(ConnectionError, ssl.SSLError):
        for _, frame in zip(range(count), frames(iter(lambda: sender.recv(65536), b""), 100_000), strict=False):
            found += [line.decode() for line in frame.data.split(b"\r") if line.startswith(b"MSA")]
    return found


def exchange(sender, message=MESSAGE, count=1):
    with suppress(ConnectionError, ssl.SSLError):
        sender.sendall(framed(message))
    return answers(sender, count)


def numbered(number):
    return MESSAGE.replace(b"|M1|", b"|M%d|" % number)


def test_frames_in_pieces_together_and_among_filler():
    with listening() as (listener, kept), connect(listener) as sender:
        for piece in (b"\x0b", numbered(1) + b"\x1c", b"\r\0\n" + framed(b"") + framed(numbered(2))):
            sender.sendall(piece)
        assert exchange(sender, numbered(3), 3) == ["MSA|AA|M1", "MSA|AA|M2", "MSA|AA|M3"]
        assert kept == [(numbered(number), None) for number in (1, 2, 3)]


def test_a_large_message_is_taken_and_one_over_the_limit_is_refused_visibly():
    with listening() as (listener, kept), connect(listener) as sender:
        assert exchange(sender, oru("x" * 900_000)) == ["MSA|AA|M1"]
        assert exchange(sender, oru("x" * 1_500_000)) == ["MSA|AE|M1"]
        assert exchange(sender) == ["MSA|AA|M1"]
        assert [cause for _, cause in kept] == [None, "the message is over the limit of 1,000,000 bytes", None]


def test_a_quiet_connection_is_probed_and_never_timed_out():
    with listening() as (listener, _), connect(listener) as sender:
        exchange(sender)
        (connection,) = listener._connections
        assert connection.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE) and connection.gettimeout() is None


def test_resends_are_stored_once_and_a_reused_control_id_loses_nothing(database):
    intake = Intake(database, Settings())
    with (
        listening(keep=lambda *both: intake.keep(MAIN, *both)) as (listener, _),
        MLLPClient(HOST, listener.port) as sender,
    ):
        for message in [MESSAGE] * 5 + [oru("Clear.")]:
            assert b"MSA|AA|M1" in sender.send_message(message)
    with database.read() as tx:
        assert [message.raw for message in inbox.unread(tx, 10)] == [MESSAGE, oru("Clear.")]


def test_a_batch_in_one_frame():
    with listening() as (listener, kept), connect(listener) as sender:
        assert exchange(sender, b"BHS|^~\\&\r" + numbered(1) + numbered(2) + b"BTS|2\r") == ["MSA|AA|M1", "MSA|AA|M2"]
        assert kept == [(numbered(1), None), (numbered(2), None)]


@pytest.mark.parametrize(
    ("mode", "asked", "codes"),
    [
        ("as_asked", "AL|AL", ["CA"]),
        ("as_asked", "NE|AL", ["AA"]),
        ("as_asked", "NE|NE", []),
        ("original", "AL|NE", ["AA"]),
        ("both", "AL|AL", ["CA", "AA"]),
        ("both", "AL|NE", ["CA"]),
        ("none", "|", []),
    ],
)
def test_ack_modes(mode, asked, codes):
    message = MESSAGE.replace(b"2.5.1\r", f"2.5.1|||{asked}\r".encode())
    sent = acknowledgements(message, "stored", "", Feed(ack=mode), datetime.now(UTC))
    assert [hl7.parse(each)["MSA.1"] for each in sent] == codes
    assert [acknowledgements(each, "stored", "", Feed(), datetime.now(UTC)) for each in sent] == [[]] * len(sent)


@pytest.mark.parametrize(("version", "kind"), [("2.1", "ACK"), ("2.3", "ACK^R01"), ("2.4", "ACK^R01^ACK")])
def test_an_ack_keeps_the_version_and_character_set(version, kind):
    message = oru("Mass.", facility="HÔP").decode().replace("2.5.1\r", f"{version}||||||8859/1\r").encode("latin-1")
    answer = hl7.parse(*acknowledgements(message, "refused", "why", Feed(), datetime.now(UTC)), encoding="latin-1")
    assert [str(answer[0][field]) for field in (6, 9, 12, 18)] == ["HÔP", kind, version, "8859/1"]
    assert answer["MSA.3"] == "why"


def test_allowed_senders():
    with listening(allowed_senders=["PACS", "RIS|H*"]) as (listener, kept), connect(listener) as sender:
        assert exchange(sender) + exchange(sender, oru("Mass.", facility="ÉCOLE")) == ["MSA|AA|M1", "MSA|AE|M1"]
        assert kept[0][1] is None and "allowed_senders" in kept[1][1]


@pytest.mark.parametrize(("network", "taken"), [("127.0.0.0/24", 1), ("127.0.0.2", 0)])
def test_allowed_addresses(network, taken):
    with listening(allowed_addresses=[network]) as (listener, kept), connect(listener) as sender:
        assert len(exchange(sender)) == len(kept) == taken


def test_the_limit_on_connections(capsys):
    with listening(max_connections=1) as (listener, _), connect(listener) as first, connect(listener) as second:
        assert (exchange(second), exchange(first)) == ([], ["MSA|AA|M1"])
    assert "max_connections" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("mutual", "shown", "taken"),
    [(False, None, 1), (False, "clear", 0), (True, "ris", 1), (True, None, 0), (True, "pc", 0), (True, "forged", 0)],
)
def test_tls(tmp_path, mutual, shown, taken):
    authority, client = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority.configure_trust(client)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert(HOST).private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    if shown in ("ris", "pc", "forged"):
        issuer, name = (trustme.CA(), "ris") if shown == "forged" else (authority, shown)
        issuer.issue_cert(f"{name}.example").configure_cert(client)
    checks = {"client_ca": tmp_path / "ca.pem", "client_names": ["ris.example"]} if mutual else {}
    with ExitStack() as stack, listening(tls={"certificate": tmp_path / "server.pem", **checks}) as (listener, kept):
        stack.enter_context(connect(listener))  # says nothing, and must hold up neither the others nor the shutdown
        sender = stack.enter_context(connect(listener))
        if shown != "clear":
            sender = stack.enter_context(client.wrap_socket(sender, server_hostname=HOST))
        assert len(exchange(sender)) == len(kept) == taken


def test_a_missing_certificate_is_named(tmp_path):
    with pytest.raises(SetupError, match=r"none\.pem"):
        Listener(Feed(port=0, tls={"certificate": tmp_path / "none.pem"}), print, 1)
