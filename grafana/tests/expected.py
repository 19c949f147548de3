"""What panels must show of the fleets in `test_*panels`, worked out from their load.

A panel must have exactly these lines, where "*" stands for all the rest. Instances go by their names there.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Between:
    low: float
    high: float

    def __eq__(self, value: object) -> bool:
        return isinstance(value, float) and self.low <= value <= self.high


def about(value: float, tolerance: float = 0.08) -> Between:
    return Between(value * (1 - tolerance), value * (1 + tolerance))


Lines = dict[str, float | Between]

SERVERS = ["big", "slow", "noisy"]
GENERATORS = ["steady from load-1", "lossy from load-2", "select from bench"]
BACKENDS = ["steady", "lossy", "select"]

# In big, 48 bots fill three rooms of 16. In slow, 20 bots fill two of 10, and get 10 TICKs a second.
# noisy seats 10 strangers a second, each for 2 s.
STRANGERS = 20
BIG_TICK, SLOW_TICK, NOISY_TICK = (2 + 9 * players for players in [16, 10, 1])
HEADERS, STATE, JUNK = 28, 14, 1
PINGS = 48 / 0.493 + 20 / 0.213

PACKETS_SENT = 48 * 20 + 20 * 10 + STRANGERS * 20 + PINGS + 2 * 10
PAYLOAD_SENT = 48 * 20 * BIG_TICK + 20 * 10 * SLOW_TICK + STRANGERS * 20 * NOISY_TICK + 2 * (PINGS + 2 * 10)
BYTES_SENT = PAYLOAD_SENT + HEADERS * PACKETS_SENT
PACKETS_RECEIVED = 68 * 20 + PINGS + 10 + 50
BYTES_RECEIVED = 68 * 20 * STATE + PINGS + 10 + 50 * JUNK + HEADERS * PACKETS_RECEIVED

SOME_CPU = Between(1e-5, 0.5)
SOME_MEMORY = Between(1e6, 2e8)
UNDER_A_TICK = Between(1e-6, 0.1)
RARE = Between(0, 5)
SHARE = Between(0, 1)

CPU: Lines = dict.fromkeys(SERVERS, SOME_CPU)
MEMORY: Lines = dict.fromkeys(SERVERS, SOME_MEMORY)
SHARDS = ["big shard 0", "big shard 1", "slow shard 0", "noisy shard 0"]

# A stat's one line has no name.
EXPECTED: dict[str, Lines] = {
    "Servers up": {"": 3},
    "Servers down": {"": 0},
    "Alerts firing": {"": 0},
    "Ticks kept": {"": about(1)},
    "Worst lateness": {"": UNDER_A_TICK},
    "Drops": {"": about(50)},
    "Evictions": {"": about(10)},
    "Tick rate": {"big": about(20), "slow": about(10), "noisy": about(20)},
    "Tick lateness": {f"{server} p{rank}": UNDER_A_TICK for server in SERVERS for rank in [50, 99]},
    "Missed ticks and late slices": {
        "missed ticks": RARE,
        "missed Link ticks": 0,
        "late slices": Between(0, 30),
    },
    "Drops by reason": {"unknown_type": about(50), "*": 0},
    "Joins and departures": {"joins": about(10), "disconnects": 0, "evictions": about(10), "takeovers": 0},
    "Clients": {"": about(68 + STRANGERS, 0.03)},
    "Free seats": {"": about(100 + 25 + 200 - 68 - STRANGERS, 0.01)},
    "Rooms": {"": about(3 + 2 + STRANGERS)},
    "Busiest shard": {"": SOME_CPU},
    "Servers draining": {"": 0},
    "Old build lingers": {"": 0},
    "Clients by server": {"big": 48, "slow": 20, "noisy": about(STRANGERS), "unconfirmed": about(STRANGERS)},
    "Seats taken": {"big": 0.48, "slow": 0.8, "noisy": about(STRANGERS / 200)},
    "Busy time by shard": dict.fromkeys(SHARDS, SOME_CPU),
    "Shard balance": {"big clients": Between(1, 1.8), "big busy time": Between(1, 2), "*": 1},
    "Time spent merging": CPU,
    "Servers by version and back end": {"version uring": 2, "version mmsg": 1},
    "Egress": {"": about(8 * BYTES_SENT)},
    "Egress in 30 days": {"": about(2_592_000 * BYTES_SENT)},
    "Egress for a player-hour": {"": about(3600 * BYTES_SENT / (68 + STRANGERS))},
    "Packets": {"sent": about(PACKETS_SENT), "received": about(PACKETS_RECEIVED)},
    "Bandwidth": {"sent": about(8 * BYTES_SENT), "received": about(8 * BYTES_RECEIVED)},
    "Sent through AF_XDP": dict.fromkeys(SERVERS, 0),
    "Detours from AF_XDP": {"loopback": 0, "*": 0},
    "CPU": CPU,
    "Memory": MEMORY,
    "Responding": {"": 48 + 20 + 10},
    "Round trip p99": {"": UNDER_A_TICK},
    "State age p99": {"": Between(0.025, 0.2)},
    "TICKs lost": {"": Between(0.11, 0.16)},  # 200 of 1,560
    "Generator saturated": {"": SHARE},
    "Round trip": {f"{backend} p{rank}": UNDER_A_TICK for backend in BACKENDS for rank in [50, 99]},
    "State age": {
        **{f"{backend} p50": Between(0.01, 0.05) for backend in BACKENDS},
        **{f"{backend} p99": Between(0.04, 0.2) for backend in BACKENDS},
    },
    "Loss": {"steady": Between(0, 0.05), "lossy": about(0.5), "select": Between(0, 0.1)},
    "Clients by back end": {
        f"{backend} {state}": clients
        for backend, clients in zip(BACKENDS, [48, 20, 10], strict=True)
        for state in ["trying", "responding"]
    },
    "Payload": {
        "steady sent": about(8 * 48 * 20 * STATE),
        "steady received": about(8 * 48 * 20 * BIG_TICK),
        "lossy sent": about(8 * 20 * 20 * STATE),
        "lossy received": about(8 * 20 * 10 * SLOW_TICK),
        "select sent": about(8 * 10 * 20 * STATE),
        "select received": about(8 * 10 * 20 * (2 + 9 * 10), 0.15),
    },
    "Invalid messages and evictions": {"*": 0},
    "Server CPU": {**CPU, "select": SOME_CPU},
    "Server memory": {**MEMORY, "select": SOME_MEMORY},
    "Saturation": dict.fromkeys(GENERATORS, SHARE),
    "Generator CPU": dict.fromkeys(GENERATORS, SOME_CPU),
    "Late sends": dict.fromkeys(GENERATORS, Between(0, 0.2)),
    "Socket drops": dict.fromkeys(GENERATORS, 0),
}

# far seats 24 of 32 bots, each in a room of its own and 120 ms away. The rest ask again about once a second.
# faulty has 5 bots that lose a fifth of what it sends, and one of their rooms panics about once a second.
FAR_AWAY = Between(0.1, 0.25)
EACH_PANIC = Between(0.2, 1.6)
OWN_ROOMS = Between(4, 5)

EXPECTED_OF_LINK: dict[str, Lines] = {
    "Link clients": {"": Between(28, 29)},
    "Link rooms": {"": Between(28, 29)},
    "Median round trip": {"": FAR_AWAY},
    "Datagrams lost": {"": Between(0.02, 0.09)},
    "Room panics": {"": Between(2, 1000)},
    "Link clients and rooms": {
        "far clients": 24,
        "far connections": Between(25, 64),  # Refused ones take a while to close.
        "far rooms": 24,
        "faulty clients": OWN_ROOMS,
        "faulty connections": Between(4, 7),
        "faulty rooms": OWN_ROOMS,
    },
    "Handshakes": {"far handshakes": Between(0, 9), "faulty handshakes": EACH_PANIC, "*": 0},
    "Refusals by reason": {"full": Between(4, 9)},
    "Leaves by reason": {"room_failed": EACH_PANIC},
    "Players' round trip": {
        "far p50": FAR_AWAY,
        "far p99": FAR_AWAY,
        "faulty p50": UNDER_A_TICK,
        "faulty p99": Between(1e-6, 1),
    },
    # A refused bot does not stay to acknowledge.
    "Loss by server": {"far": Between(0, 0.06), "faulty": about(0.2, 0.25)},
    "Messages resent or dropped": {"faulty resent": Between(10, 60), "*": Between(0, 1)},
    "Room tick time": {
        "far mean": Between(1e-7, 1e-3),
        "far p99": Between(1e-7, 1e-2),
        "faulty mean": Between(1e-4, 2e-3),
        "faulty p99": UNDER_A_TICK,
    },
    "Overruns and panics": {"faulty overruns": EACH_PANIC, "faulty panics": EACH_PANIC, "*": 0},
    "Buffered messages": {"far": Between(0, 1e6), "faulty": Between(1, 1e6)},
    "Message memory used": {"far": Between(0, 0.01), "faulty": Between(1e-9, 0.01)},
    "Throttles": {"*": RARE},
    # Those that both protocols share.
    "Alerts firing": {"": 1},
    "Clients": {"": Between(28, 29)},
    "Rooms": {"": Between(28, 29)},
    "Free seats": {"": Between(5, 6)},
    "Seats taken": {"far": 1, "faulty": Between(0.4, 0.5)},
    "Ticks kept": {"": about(1)},
    "Tick lateness": {"*": UNDER_A_TICK},
    "Joins and departures": {"joins": EACH_PANIC, "*": 0},
}

# In space, 4 ships act about 6 times a second, and a third of their datagrams are lost. Those actions come
# again 50 ms later. In faulty, a step takes 3 ms, and 3 players diverge and are each resynced every 5 s.
EXPECTED_OF_WORLDS: dict[str, Lines] = {
    "Players in worlds": {"": about(4 + 3)},
    "Step time p99": {"": Between(0.003, 0.1)},
    "Resyncs": {"": Between(3, 1000)},
    "Step time": {
        "space mean": Between(1e-6, 0.003),
        "space p99": UNDER_A_TICK,
        "faulty mean": Between(0.003, 0.01),
        "faulty p99": Between(0.003, 0.1),
    },
    "Rewinds": {"space": Between(3, 12), "faulty": Between(0, 2)},
    "Rewind depth": {"space": Between(1.5, 4), "*": Between(1, 15)},
    "Resyncs by server": {"space": 0, "faulty": Between(0.3, 0.9)},
    # Ten times a second: news of a few ships and shots, or a few keys. A server's total would fit neither.
    "Bytes per client": {"space": Between(500, 1500), "faulty": Between(90, 260)},
}

# On flaky, each second, one player wakes from a doze, two restart, five hand a room over and about one takes
# its name back. Seven rooms stand empty. On full, a newcomer takes the one held seat every 3 s.
EXPECTED_OF_SURVIVAL: dict[str, Lines] = {
    "Players away": {"": Between(1, 6)},
    "Empty rooms": {"": 7},
    "Players away and empty rooms": {
        "flaky away": Between(1, 5),
        "flaky empty rooms": 7,
        "full away": Between(0, 1),
        "full empty rooms": 0,
    },
    "Absences and returns": {
        "absences": Between(2.8, 4),
        "unbroken returns": Between(0.5, 1.3),
        "fresh returns": Between(1.4, 2.2),
    },
    "Hosts replaced": {
        "flaky host migrations": Between(3, 5.5),
        "flaky names reclaimed": Between(0.5, 1.5),
        "*": 0,
    },
    "Yields": {"flaky": 0, "full": Between(0.2, 0.45)},
}

# island and mainland share a directory. island has lost a name to mainland, and sends it two clients
# a second. waiting's directory is frozen for 0.75 s at a time, and stranded's is dead.
EXPECTED_OF_DIRECTORY: dict[str, Lines] = {
    "Servers in the fleet": {"": 2},
    "Servers cut off": {"": 1},
    "Names lost": {"": 1},
    "Directory round trip": {
        "waiting p99": Between(0.1, 2),
        "waiting p50": Between(1e-6, 2),
        **{f"{server} p{rank}": Between(1e-6, 10) for server in ["island", "mainland"] for rank in [50, 99]},
    },
    "Directory failures": {"stranded": Between(1, 4.5), "*": Between(0, 0.5)},
    "Clients sent on": {"island": Between(0.1, 4), "mainland": 0, "waiting": 0, "stranded": 0},
}

# plain has three web clients. secure's certificate lasts 30 days, and five sockets a second speak no TLS.
EXPECTED_OF_WEB: dict[str, Lines] = {
    "Web clients": {"": 3},
    "Certificate expires in": {"": about(30 * 24 * 3600, 0.001)},
    "Web sockets": {"open": 3, "waiting": 0},
    "Web sockets dropped and resumed": {"tls": about(5, 0.2), "resumed": 0},
    "Web traffic": {"received": about(3180, 0.15), "sent": about(3060, 0.15)},
}
