"""Can browsers join? Only a server with a web port has these metrics, so the row starts closed."""

from grafana_foundation_sdk.models import units

from parts import Graph, Limit, Row, Stat
from servers.scope import SERVERS

EXPIRY = SERVERS.now("nodestrike_web_certificate_expiry_timestamp_seconds")

# The alert draws its line at the same value.
WEEK = Limit(7 * 24 * 3600, "below")

ROW = Row(
    "Can browsers join?",
    [
        Stat(
            "Web clients",
            "Link clients that are on WebSocket.",
            units.Short,
            SERVERS.total("nodestrike_web_clients"),
        ),
        Stat(
            "Certificate expires in",
            "The time left to the certificate that expires first. It is 0 if a server has none yet.",
            units.Seconds,
            f"clamp_min(min({EXPIRY}) - time(), 0)",
            WEEK,
        ),
    ],
    [
        Graph(
            "Web sockets",
            "TCP sockets. One is waiting until its first packet, and then open.",
            units.Short,
            {"{{stage}}": SERVERS.total("nodestrike_web_sockets", "stage")},
        ),
        Graph(
            "Web sockets dropped and resumed",
            "Sockets that were closed for a fault, by reason, and connections that went on with a new one.",
            units.CountsPerSecond,
            {
                "{{reason}}": f"{SERVERS.total_rate('nodestrike_web_sockets_dropped_total', 'reason')} > 0",
                "resumed": SERVERS.total_rate("nodestrike_web_resumes_total"),
            },
        ),
        Graph(
            "Web traffic",
            "Bytes on open sockets, with those of TLS. The row on cost counts only UDP.",
            units.BytesPerSecondSI,
            {
                "received": SERVERS.total_rate("nodestrike_web_bytes_received_total"),
                "sent": SERVERS.total_rate("nodestrike_web_bytes_sent_total"),
            },
        ),
    ],
    is_collapsed=True,
)
