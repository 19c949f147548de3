"""The panels on the web port, against a server with web clients and one with a certificate."""

import socket
from collections.abc import Iterator

import pytest

from expected import EXPECTED_OF_WEB
from fleet import SERVERS, Fleet
from lab import GRAFANA, Lab, Server

UPGRADE = (
    b"GET / HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
    b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
)
BINARY, PING = 0x82, 0x89
# Joins or creates the relay's room "attic", as docs/web-protocol.md has it.
ENTER = b"\x01\x02\x05relay\x04test\x05attic" + bytes(6)


def frame(kind: int, payload: bytes) -> bytes:
    """With a mask of zeros."""
    return bytes([kind, 0x80 | len(payload)]) + bytes(4) + payload


def connect(server: Server) -> socket.socket:
    port = int(server.process.logged(r'"web":"wss?://127.0.0.1:(\d+)"'))
    return socket.create_connection(("127.0.0.1", port))


def join(lab: Lab, server: Server, number: int) -> None:
    """The client then sends 10 pings of 106 bytes a second, whose answers have 102."""
    client = lab.enter_context(connect(server))
    client.sendall(UPGRADE)
    assert b" 101 " in client.recv(1024)
    client.sendall(frame(BINARY, b"\x90\x01" + bytes([number] * 5) + bytes(4) + bytes([len(ENTER)]) + ENTER))
    lab.repeat(10, lambda: client.sendall(frame(PING, bytes(100))))


def speak_plain_http(server: Server) -> None:
    with connect(server) as stranger:
        stranger.sendall(UPGRADE)


@pytest.fixture(scope="module")
def fleet(programs: dict[str, str], tmp_path_factory: pytest.TempPathFactory) -> Iterator[Fleet]:
    with Lab(programs, tmp_path_factory.mktemp("web")) as lab:
        plain = lab.server("pods", "--shards 2 --web-listen 0 --link-timeout 15m --stop-timeout 0s")
        secure = lab.server("pods", f"--shards 1 {lab.certificate(days=30)}")
        for number in [1, 2, 3]:
            join(lab, plain, number)
        lab.repeat(5, lambda: speak_plain_http(secure))
        prometheus = lab.prometheus(GRAFANA / "alerts.yml", own_job="pods")
        yield Fleet(prometheus, {"plain": plain, "secure": secure})


@pytest.mark.parametrize("title", EXPECTED_OF_WEB)
def test_a_panel_shows_the_web_port(fleet: Fleet, title: str) -> None:
    fleet.assert_shows(SERVERS, title, EXPECTED_OF_WEB[title])
