"""The alert rules: promtool's tests, the docs, and each rule against a real server with that fault."""

import re
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
import yaml

from expected import Between, Lines
from fleet import SERVERS, Fleet
from lab import GRAFANA, Lab, Server, eventually
from prometheus import fetch
from viewer import Json
from ward import RULES_TEXT, Ward, hasty_rules

RULES: list[Json] = [rule for group in yaml.safe_load(RULES_TEXT)["groups"] for rule in group["rules"]]
NAMES = sorted({rule["alert"] for rule in RULES})
UNIT_TESTS = GRAFANA / "tests" / "alerts_test.yml"
JOIN = b"\x01"


def test_promtool_accepts_the_rules_and_their_unit_tests_pass() -> None:
    subprocess.run(["promtool", "check", "rules", "--lint-fatal", GRAFANA / "alerts.yml"], check=True)
    subprocess.run(["promtool", "test", "rules", UNIT_TESTS], check=True)


@pytest.mark.parametrize("name", NAMES)
def test_an_alert_has_a_unit_test_in_which_it_fires_and_one_in_which_it_does_not(name: str) -> None:
    cases = [
        case for test in yaml.safe_load(UNIT_TESTS.read_text())["tests"] for case in test["alert_rule_test"]
    ]
    assert {bool(case["exp_alerts"]) for case in cases if case["alertname"] == name} == {True, False}


def test_the_runbook_has_exactly_these_alerts_and_their_severities() -> None:
    runbook = (GRAFANA.parent / "docs/runbook.md").read_text()
    assert sorted(re.findall(r"^## (.+)", runbook, re.MULTILINE)) == NAMES
    entries = re.findall(r"^## (\w+)\n\n(\w+): ", runbook, re.MULTILINE)
    assert set(entries) == {(rule["alert"], rule["labels"]["severity"].title()) for rule in RULES}
    for rule in RULES:
        assert rule["annotations"]["runbook"] == f"docs/runbook.md#{rule['alert'].lower()}"


def assert_seated(server: Server, clients: int) -> None:
    assert f'nodestrike_clients{{shard="0"}} {clients}\n'.encode() in fetch(server.instance, "/metrics")


def join_all(clients: list[socket.socket], server: Server) -> None:
    for client in clients:
        client.sendto(JOIN, server.address)


def overflow(server: Server, sender: socket.socket) -> None:
    # Well over the 8 MiB that the kernel grants the socket at most.
    for _ in range(300):
        sender.sendto(bytes(60_000), server.address)


def test_greed_fires_its_alerts_and_shows_as_throttles(programs: dict[str, str], tmp_path: Path) -> None:
    # Apart from the others, since a slow room also makes its server busy and late.
    with Lab(programs, tmp_path) as lab:
        servers = {
            "empty": lab.server("pods", "--shards 1"),
            "capped": lab.server("pods", "--shards 1 --relay-bandwidth 1kB/s"),
            "slow": lab.server("pods", "--shards 1", program="faulty-server"),
        }
        lab.load("bots", servers["capped"], "--protocol link --game relay --clients 8 --room-size 8")
        lab.load("bots", servers["slow"], "--protocol link --game relay --clients 1")
        ward = Ward(lab.prometheus(hasty_rules(tmp_path), own_job="pods"), servers)

        def check() -> None:
            assert ward.firing("NodeStrikeRelayCapped") == {"capped"}
            assert ward.firing("NodeStrikeOverShare") == {"slow"}

        eventually(check)
        # Each room or sender counts once in 5 s.
        expected: Lines = {"capped relay senders": Between(0.5, 3), "slow rooms": Between(0.05, 0.5), "*": 0}
        Fleet(ward.prometheus, dict(servers)).assert_shows(SERVERS, "Throttles", expected)


@pytest.fixture(scope="module")
def ward(programs: dict[str, str], tmp_path_factory: pytest.TempPathFactory) -> Iterator[Ward]:
    folder = tmp_path_factory.mktemp("alerts")
    with Lab(programs, folder) as lab:
        flags = {
            "healthy": lab.certificate(days=8),
            "expiring": lab.certificate(days=6),
            "mortal": "",
            "on mmsg": "--io mmsg",
            "full": "--max-clients 10",
            "full of Link": "--max-clients 10 --no-classic",
            "flooded": "--timeout 15m",
            "freezing": "",
            "in a fleet": lab.valkey().flags,
        }
        servers = {name: lab.server("pods", f"--shards 1 {own}") for name, own in flags.items()}
        for name in ["healthy", "full", "freezing"]:
            lab.load("pods", servers[name], "--clients 10")
        servers["faulty"] = lab.server("pods", "--shards 1", program="faulty-server")
        for name in ["full of Link", "faulty"]:
            lab.load("pods", servers[name], "--clients 10 --protocol link")
        strangers = [lab.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in range(300)]
        freezing = servers["freezing"]
        lab.repeat(2, lambda: freezing.process.stutter(lambda: overflow(freezing, strangers[0])))
        # The bots must have the full server's seats before the strangers come.
        eventually(lambda: assert_seated(servers["full"], 10))
        lab.repeat(1, lambda: join_all(strangers, servers["flooded"]))
        lab.repeat(1, lambda: join_all(strangers, servers["full"]))
        # A dead target that never was a server is not a server that is down.
        unused = lab.enter_context(socket.socket())
        unused.bind(("127.0.0.1", 0))
        lab.add_target("pods", f"127.0.0.1:{unused.getsockname()[1]}")
        yield Ward(lab.prometheus(hasty_rules(folder), own_job="pods"), servers)


@pytest.mark.parametrize(
    ("alert", "servers"),
    [
        ("NodeStrikeCertificateExpiring", {"expiring"}),
        ("NodeStrikeOnFallback", {"on mmsg"}),
        ("NodeStrikeNearCapacity", {"full", "full of Link"}),
        ("NodeStrikeRoomPanics", {"faulty"}),
        ("NodeStrikeJoinFlood", {"flooded", "full"}),
        ("NodeStrikeKernelDrops", {"freezing"}),
        ("NodeStrikeTicksSlow", {"freezing"}),
    ],
)
def test_an_alert_fires_for_the_servers_with_its_fault_alone(
    ward: Ward, alert: str, servers: set[str]
) -> None:
    def check() -> None:
        assert ward.firing(alert) == servers

    eventually(check)


def test_late_ticks_fire_their_alert(ward: Ward) -> None:
    def check() -> None:
        # On a loaded machine, the others may really be late too.
        assert "freezing" in ward.firing("NodeStrikeTicksLate")

    eventually(check)


def test_a_server_that_dies_is_down_and_nothing_else_in_its_job_is(ward: Ward) -> None:
    def check_seen() -> None:
        assert ward.prometheus.query(f'nodestrike_info{{instance="{ward.servers["mortal"].instance}"}}')

    def check_down() -> None:
        assert ward.firing("NodeStrikeDown") == {"mortal"}

    eventually(check_seen)
    ward.servers["mortal"].process.child.kill()
    eventually(check_down)


@pytest.mark.parametrize("rule", RULES, ids=[rule["alert"] for rule in RULES])
def test_every_metric_and_label_value_in_a_rule_is_really_served(ward: Ward, rule: Json) -> None:
    selectors = re.findall(r'(nodestrike_\w+)(?:\{(\w+)=~?"(.*?)"})?', rule["expr"])
    assert selectors

    def check() -> None:
        for metric, label, values in selectors:
            assert ward.prometheus.query(metric), metric
            if label:
                assert set(values.split("|")) <= set(ward.prometheus.label_values(label, metric))

    eventually(check)
