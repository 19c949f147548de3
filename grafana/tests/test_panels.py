"""Every variable's and panel's query, against a real Prometheus that watches a small fleet under load."""

import signal
import socket
import subprocess
from collections import deque
from collections.abc import Iterator

import pytest

from expected import (
    EXPECTED,
    EXPECTED_OF_DIRECTORY,
    EXPECTED_OF_LINK,
    EXPECTED_OF_SURVIVAL,
    EXPECTED_OF_WEB,
    EXPECTED_OF_WORLDS,
    Between,
    about,
)
from fleet import SERVERS, STRESS_TEST, Fleet
from lab import GRAFANA, Lab, Server, eventually, repeating
from prometheus import fetch
from viewer import PANEL_NAMES, PANELS, Json, View

JOIN, UNKNOWN_TYPE = b"\x01", b"\xff"

# These have fleets of their own.
SHOWN_ELSEWHERE = (
    EXPECTED_OF_DIRECTORY | EXPECTED_OF_LINK | EXPECTED_OF_SURVIVAL | EXPECTED_OF_WEB | EXPECTED_OF_WORLDS
)
SHOWN_HERE = {
    name: (uid, panel)
    for name, (uid, panel) in zip(PANEL_NAMES, PANELS, strict=True)
    if panel["title"] in EXPECTED or panel["title"] not in SHOWN_ELSEWHERE
}
every_panel = pytest.mark.parametrize(("uid", "panel"), SHOWN_HERE.values(), ids=list(SHOWN_HERE))


def pester(lab: Lab, server: Server) -> None:
    """Each second, sends 50 datagrams of junk, and JOINs from 10 clients that then stay silent."""
    junk = lab.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    lab.repeat(50, lambda: junk.sendto(UNKNOWN_TYPE, server.address))
    strangers = deque(lab.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in range(100))

    def join() -> None:
        strangers[0].sendto(JOIN, server.address)
        strangers.rotate()

    lab.repeat(10, join)


@pytest.fixture(scope="module")
def fleet(programs: dict[str, str], tmp_path_factory: pytest.TempPathFactory) -> Iterator[Fleet]:
    # No job has our deployments' names, and one holds servers, a generator and another program.
    with Lab(programs, tmp_path_factory.mktemp("panels")) as lab:
        servers = {
            "big": lab.server("pods", "--io uring --shards 2 --max-clients 100 --room-size 16 --drain 10m"),
            "slow": lab.server(
                "eu.games", "--io mmsg --shards 1 --max-clients 25 --room-size 10 --tick-hz 10"
            ),
            "noisy": lab.server("pods", "--io uring --shards 1 --max-clients 200 --room-size 1 --timeout 2s"),
        }
        # The last test drains this one, and a second signal would be needed to end it.
        lab.callback(servers["big"].process.child.kill)
        pester(lab, servers["noisy"])
        targets = {
            **servers,
            "load-1": lab.load("pods", servers["big"], "--clients 48 --metrics-backend steady"),
            # These bots expect 20 TICKs a second, so they miss half.
            "load-2": lab.load("bots", servers["slow"], "--clients 20 --metrics-backend lossy"),
            "bench": lab.bench("bots", "--backends select --clients 10"),
        }
        yield Fleet(lab.prometheus(GRAFANA / "alerts.yml", own_job="pods"), targets)


def test_variables_offer_our_targets_alone_and_narrow_each_other(fleet: Fleet) -> None:
    def named(names: str) -> list[str]:
        return sorted(fleet.instances[name] for name in names.split())

    def check() -> None:
        servers = {"job": ["eu.games", "pods"], "instance": named("big slow noisy")}
        assert View(fleet.prometheus, SERVERS).options == servers
        assert View(fleet.prometheus, STRESS_TEST).options == servers | {
            "generator_job": ["bots", "pods"],
            "generator": named("load-1 load-2 bench"),
            "backend": ["lossy", "select", "steady"],
        }
        narrowed = View(fleet.prometheus, STRESS_TEST, job="eu.games", generator_job="pods").options
        assert (narrowed["instance"], narrowed["backend"]) == (named("slow"), ["steady"])

    eventually(check)


def test_promtool_accepts_every_metrics_page(fleet: Fleet) -> None:
    for instance in fleet.instances.values():
        page = fetch(instance, "/metrics")
        assert b"\nnodestrike_" in page
        subprocess.run(["promtool", "check", "metrics"], input=page, check=True)


@every_panel
def test_a_panel_shows_the_fleet_as_it_is(fleet: Fleet, uid: str, panel: Json) -> None:
    assert panel["title"] in EXPECTED, "say in expected.py what this panel must show"
    fleet.assert_shows(uid, panel, EXPECTED[panel["title"]])


@every_panel
def test_a_panel_shows_one_server_and_one_back_end_alone(fleet: Fleet, uid: str, panel: Json) -> None:
    view = View(fleet.prometheus, uid, instance=fleet.instances["slow"], backend="select")
    eventually(lambda: view.lines(panel))
    others = [fleet.instances["big"], fleet.instances["noisy"], "steady", "lossy"]
    assert not [legend for legend in view.lines(panel) if set(legend.split()) & set(others)]


def test_totals_cover_only_what_is_chosen(fleet: Fleet) -> None:
    fleet.assert_shows(SERVERS, "Clients", {"": 20}, job="eu.games")
    fleet.assert_shows(SERVERS, "Free seats", {"": 52}, instance=fleet.instances["big"])
    fleet.assert_shows(STRESS_TEST, "TICKs lost", {"": about(0.5)}, backend="lossy")


# The tests from here on change the fleet.


def test_a_generator_that_stutters_shows_as_saturated(fleet: Fleet) -> None:
    with repeating(2, fleet.targets["load-1"].process.stutter):
        fleet.assert_shows(STRESS_TEST, "Generator saturated", {"": about(1)})
        fleet.assert_shows(STRESS_TEST, "Saturation", {"steady from load-1": about(1)}, backend="steady")
        late = Between(0.4, 0.95)
        fleet.assert_shows(STRESS_TEST, "Late sends", {"steady from load-1": late}, backend="steady")


def test_a_draining_server_is_counted_and_offers_no_seats(fleet: Fleet) -> None:
    fleet.targets["big"].process.child.send_signal(signal.SIGTERM)
    fleet.assert_shows(SERVERS, "Servers draining", {"": 1})
    fleet.assert_shows(SERVERS, "Free seats", {"": 0}, instance=fleet.instances["big"])


def test_a_dead_server_shows_as_down_and_its_bots_lose_everything(fleet: Fleet) -> None:
    fleet.targets["slow"].process.child.kill()
    fleet.assert_shows(SERVERS, "Servers down", {"": 1})
    fleet.assert_shows(SERVERS, "Servers up", {"": 2})
    fleet.assert_shows(STRESS_TEST, "Responding", {"": 0}, backend="lossy")
    fleet.assert_shows(STRESS_TEST, "Loss", {"lossy": 1, "*": Between(0, 0.1)})
