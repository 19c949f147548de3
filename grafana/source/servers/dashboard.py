"""The dashboard for one server or a fleet."""

from parts import Dashboard
from servers import capacity, cost, directory, health, link, survival, web, world
from servers.scope import FILTERS

DASHBOARD = Dashboard(
    uid="nodestrike-servers",
    title="NodeStrike servers",
    description="Whether players are well, how much room is left, and what it costs.",
    span="1h",
    refresh="30s",
    filters=FILTERS,
    rows=[health.ROW, link.ROW, survival.ROW, world.ROW, capacity.ROW, cost.ROW, directory.ROW, web.ROW],
)
