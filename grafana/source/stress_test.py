"""The dashboard for `nodestrike load` and `nodestrike-bench run`."""

from grafana_foundation_sdk.models import units

from parts import Dashboard, Filter, Graph, Limit, Row, Stat
from promql import Scope
from servers import capacity, cost, health, scope

FILTERS = [
    Filter("generator_job", "Generator job", "job", "nodestrike_load_clients"),
    Filter("generator", "Generator", "instance", 'nodestrike_load_clients{job=~"$generator_job"}'),
    Filter(
        "backend",
        "Back end",
        "backend",
        'nodestrike_load_clients{job=~"$generator_job", instance=~"$generator"}',
    ),
]
LOAD = Scope('job=~"$generator_job", instance=~"$generator", backend=~"$backend"')

ROUND_TRIP = "nodestrike_load_round_trip_seconds"
STATE_AGE = "nodestrike_load_state_age_seconds"
METERED_MEMORY = LOAD.now("nodestrike_load_server_resident_memory_bytes")
ONE_PERCENT = Limit(0.01)


def percentiles(histogram: str) -> dict[str, str]:
    return {f"{{{{backend}}}} p{rank}": LOAD.quantile(rank / 100, histogram, "backend") for rank in [50, 99]}


def loss(by: str = "") -> str:
    delivered = LOAD.ratio("nodestrike_load_ticks_received_total", "nodestrike_load_ticks_due_total", by)
    return f"clamp_min(1 - {delivered}, 0)"


def per_measured_second(counter: str, by: str) -> str:
    """Unlike a plain rate, this is not diluted by the time between `bench`'s rounds."""
    return LOAD.ratio(counter, "nodestrike_load_measured_seconds_total", by)


def of_each_generator(counter: str) -> str:
    return per_measured_second(counter, "backend, job, instance")


SATURATED = of_each_generator("nodestrike_load_saturated_seconds_total")

PLAYERS = Row(
    "What do players see?",
    [
        Stat(
            "Responding",
            "Clients that got a valid TICK in the last second.",
            units.Short,
            LOAD.total("nodestrike_load_responding_clients"),
        ),
        Stat(
            "Round trip p99",
            "The 99th percentile over all the chosen back ends.",
            units.Seconds,
            LOAD.quantile(0.99, ROUND_TRIP),
        ),
        Stat(
            "State age p99",
            "The 99th percentile over all the chosen back ends.",
            units.Seconds,
            LOAD.quantile(0.99, STATE_AGE),
        ),
        Stat("TICKs lost", "Loss over all the chosen back ends.", units.PercentUnit, loss(), ONE_PERCENT),
        Stat(
            "Generator saturated",
            "The share of seconds in which the worst generator fell short. If it is red, the figures "
            "understate the server: add a generator.",
            units.PercentUnit,
            f"max({SATURATED})",
            ONE_PERCENT,
        ),
    ],
    [
        Graph(
            "Round trip",
            "From a repeated JOIN to its ACK.",
            units.Seconds,
            percentiles(ROUND_TRIP),
            is_logarithmic=True,
        ),
        Graph(
            "State age",
            "From a STATE to the first TICK that shows it. The least median is half a tick, "
            "but on Link, whose bots send just before the tick.",
            units.Seconds,
            percentiles(STATE_AGE),
        ),
        Graph(
            "Loss",
            "TICKs that were due and did not arrive.",
            units.PercentUnit,
            {"{{backend}}": loss("backend")},
            ONE_PERCENT,
        ),
        Graph(
            "Clients by back end",
            "Clients that are trying to play, and those that got a valid TICK in the last second.",
            units.Short,
            {
                "{{backend}} trying": LOAD.total("nodestrike_load_clients", "backend"),
                "{{backend}} responding": LOAD.total("nodestrike_load_responding_clients", "backend"),
            },
        ),
        Graph(
            "Payload",
            "What clients send and receive, without IP and UDP headers.",
            units.BitsPerSecondSI,
            {
                f"{{{{backend}}}} {way}": f"8 * sum by (backend) "
                f"({of_each_generator(f'nodestrike_load_bytes_{way}_total')})"
                for way in ["sent", "received"]
            },
        ),
        Graph(
            "Invalid messages and evictions",
            "Messages that were malformed or untrue, and seats that the server took away. Both should be 0.",
            units.CountsPerSecond,
            {
                "{{backend}} invalid": LOAD.total_rate("nodestrike_load_invalid_messages_total", "backend"),
                "{{backend}} evictions": LOAD.total_rate("nodestrike_load_evictions_total", "backend"),
            },
        ),
    ],
)

SERVER = Row(
    "What does the server do?",
    [],
    [
        Graph(
            "Server CPU",
            "100% is one core. bench reads it for each back end; other servers report their own.",
            units.PercentUnit,
            {
                "{{backend}}": per_measured_second("nodestrike_load_server_cpu_seconds_total", "backend"),
                "{{instance}}": cost.CPU,
            },
        ),
        Graph(
            "Server memory",
            "Resident memory. bench reads it for each back end; other servers report their own.",
            units.BytesSI,
            {
                "{{backend}}": f"max by (backend) ({METERED_MEMORY} > 0)",
                "{{instance}}": cost.MEMORY,
            },
        ),
        capacity.SHARD_BUSY_TIME,
        health.TICK_LATENESS,
        health.DROPS,
    ],
)

GENERATORS = Row(
    "Do the generators keep up?",
    [],
    [
        Graph(
            "Saturation",
            "The share of seconds with over 1% late sends, a socket drop, or client programs out of CPU.",
            units.PercentUnit,
            {"{{backend}} from {{instance}}": SATURATED},
            ONE_PERCENT,
        ),
        Graph(
            "Generator CPU",
            "The busiest thread of load, or how much of its cores bench's busiest generator uses.",
            units.PercentUnit,
            {
                "{{backend}} from {{instance}}": of_each_generator(
                    "nodestrike_load_generator_busy_seconds_total"
                )
            },
            Limit(0.95),
        ),
        Graph(
            "Late sends",
            "Sends that the generator made over half a tick late, or skipped.",
            units.PercentUnit,
            {
                "{{backend}} from {{instance}}": LOAD.ratio(
                    "nodestrike_load_late_turns_total",
                    "nodestrike_load_turns_total",
                    "backend, job, instance",
                )
            },
            ONE_PERCENT,
        ),
        Graph(
            "Socket drops",
            "Datagrams that the bots' own sockets had no room for. This loss is not the server's.",
            units.PacketsPerSecond,
            {"{{backend}} from {{instance}}": LOAD.rate("nodestrike_load_socket_drops_total")},
        ),
    ],
)

DASHBOARD = Dashboard(
    uid="nodestrike-stress-test",
    title="NodeStrike stress test",
    description="What bots and client programs see of each back end, beside the server's own figures.",
    span="15m",
    refresh="5s",
    filters=FILTERS + scope.FILTERS,
    rows=[PLAYERS, SERVER, GENERATORS],
)
