"""The panels and alerts on a fleet's directory and on upgrades, against real servers and Valkeys."""

import signal
import time
from collections.abc import Iterator
from dataclasses import dataclass

import pytest

from expected import EXPECTED_OF_DIRECTORY, Between
from fleet import SERVERS, Fleet
from lab import Lab, Process, Server, eventually
from prometheus import Prometheus, fetch
from viewer import DASHBOARDS, View
from ward import Ward, hasty_rules


@dataclass
class Watched:
    fleet: Fleet
    ward: Ward


def stall(valkey: Process) -> None:
    """For longer than a server waits between two renewals, and not so long that it counts as cut off."""
    valkey.child.send_signal(signal.SIGSTOP)
    time.sleep(0.75)
    valkey.child.send_signal(signal.SIGCONT)
    time.sleep(0.05)


def lose_a_name(lab: Lab, prometheus: Prometheus, island: Server, mainland: Server) -> None:
    """Freezes `island` until its lease has run out, and `mainland` has opened a room of the same name."""

    def check_taken_for_dead() -> None:
        assert b"\nnodestrike_fleet_servers 1\n" in fetch(mainland.instance, "/metrics")

    def check_scraped() -> None:
        assert prometheus.query(f'nodestrike_directory_names_lost_total{{instance="{island.instance}"}}')

    lab.chatter(island, "Ada").logged("(Ada is here)")
    # The alert needs a sample from before the loss.
    eventually(check_scraped)
    island.process.child.send_signal(signal.SIGSTOP)
    eventually(check_taken_for_dead)
    lab.chatter(mainland, "Ada").logged("(Ada is here)")
    island.process.child.send_signal(signal.SIGCONT)


@pytest.fixture(scope="module")
def watched(programs: dict[str, str], tmp_path_factory: pytest.TempPathFactory) -> Iterator[Watched]:
    folder = tmp_path_factory.mktemp("directory")
    with Lab(programs, folder) as lab:
        sound, slow, dead = lab.valkey(), lab.valkey(), lab.valkey()
        # A room outlasts its server's being frozen.
        flags = "--shards 1 --link-timeout 60s"
        directories = {"island": sound, "mainland": sound, "waiting": slow, "stranded": dead}
        servers = {
            name: lab.server("pods", f"{flags} {valkey.flags}", "chat")
            for name, valkey in directories.items()
        }
        servers["alone"] = lab.server("pods", flags, "chat")
        ward = Ward(lab.prometheus(hasty_rules(folder), own_job="pods"), servers)

        dead.process.stop()
        lab.repeat(1.25, lambda: stall(slow.process))
        lab.chatter(servers["alone"], "Ada").logged("(Ada is here)")
        lab.take_over(servers["alone"], f"{flags} --linger 10m", "chat")
        lose_a_name(lab, ward.prometheus, servers["island"], servers["mainland"])
        # Each is sent on to mainland, whose room refuses a second Ada.
        lab.repeat(2, lambda: lab.chatter(servers["island"], "Ada"))
        yield Watched(Fleet(ward.prometheus, dict(servers)), ward)


@pytest.mark.parametrize("title", EXPECTED_OF_DIRECTORY)
def test_a_panel_shows_each_fault_of_the_directory(watched: Watched, title: str) -> None:
    watched.fleet.assert_shows(SERVERS, title, EXPECTED_OF_DIRECTORY[title])


def test_a_client_that_is_sent_on_is_not_shown_as_refused(watched: Watched) -> None:
    watched.fleet.assert_shows(SERVERS, "Refusals by reason", {"refused": Between(0.1, 4)})


def test_a_server_that_is_cut_off_knows_of_no_fleet(watched: Watched) -> None:
    stranded = watched.fleet.instances["stranded"]
    watched.fleet.assert_shows(SERVERS, "Servers in the fleet", {"": 0}, instance=stranded)


def test_an_upgrade_shows_how_long_the_old_build_may_linger(watched: Watched) -> None:
    watched.fleet.assert_shows(SERVERS, "Old build lingers", {"": Between(1, 600)})


def test_a_server_that_is_alone_has_nothing_in_the_row_which_starts_closed(watched: Watched) -> None:
    [row] = [panel for panel in DASHBOARDS[SERVERS]["panels"] if panel["title"] == "Is the fleet whole?"]
    assert row["collapsed"]
    assert {panel["title"] for panel in row["panels"]} == set(EXPECTED_OF_DIRECTORY)
    view = View(watched.fleet.prometheus, SERVERS, instance=watched.fleet.instances["alone"])
    for panel in row["panels"]:
        with pytest.raises(AssertionError, match="nothing came back"):
            view.lines(panel)


@pytest.mark.parametrize(
    ("alert", "servers"),
    [("NodeStrikeDirectoryUnreachable", {"stranded"}), ("NodeStrikeNamesLost", {"island"})],
)
def test_an_alert_fires_for_the_server_with_its_fault_alone(
    watched: Watched, alert: str, servers: set[str]
) -> None:
    def check() -> None:
        assert watched.ward.firing(alert) == servers

    eventually(check)


def test_a_slow_directory_fires_its_alert(watched: Watched) -> None:
    def check() -> None:
        # On a loaded machine, the other directory may really be slow too.
        assert watched.ward.firing("NodeStrikeDirectorySlow") - {"island", "mainland"} == {"waiting"}

    eventually(check)
