//! The equations that an emptied server's counters must satisfy: among themselves, against the bots' own
//! counts, and against the kernel's.

use anyhow::Result;

use super::matches::MatchCounts;
use crate::lab::{Metrics, Network, PORT};
use crate::verdict::Verdict;

/// IPv4's and UDP's.
const HEADER_BYTES: u64 = 28;

/// How many clients went each way, by the bots' count.
pub struct Counts {
    pub left: u32,
    pub vanished: u32,
    pub played: MatchCounts,
}

/// Has the kernel count the game's datagrams. Those sent are counted at the router, since the
/// server hands its kernel several as one segmented packet.
pub fn open(network: &Network) -> Result<()> {
    network.server.filter("input", &[&format!("udp dport {PORT} counter comment \"received\"")])?;
    // A visitor can draw the same port.
    network
        .router
        .filter("prerouting", &[&format!("iifname server udp sport {PORT} counter comment \"sent\"")])
}

pub fn audit(metrics: &Metrics, network: &Network, counts: &Counts, verdict: &mut Verdict) -> Result<()> {
    let total = |name: &str| metrics.get(&format!("{name}_total"));
    let left = f64::from(counts.left);
    let vanished = f64::from(counts.vanished);
    let joins = total("joins")?;
    let disconnects = total("disconnects")?;
    let evictions = total("evictions")?;
    // A relay room closes when its host goes, before its guests can leave or be missed.
    let room_closed = metrics.by_reason("link_leaves_total", "room_closed")?;

    verdict.equal("joins = bots that left + bots that vanished", joins, left + vanished);
    verdict.equal(
        "joins = disconnects + evictions + room_closed",
        joins,
        disconnects + evictions + room_closed,
    );
    verdict.check(
        "0 < disconnects ≤ bots that left, 0 < evictions ≤ bots that vanished",
        (1.0..=left).contains(&disconnects) && (1.0..=vanished).contains(&evictions),
        format!("{disconnects} of {left}, {evictions} of {vanished}"),
    );
    // Nobody here lists rooms, or is refused before it has keys.
    let leaves = total("link_leaves")?;
    let refusals = total("link_refusals")?;
    let returns = |stream| metrics.labelled("link_returns_total", &format!("stream=\"{stream}\""));
    let fresh = returns("fresh")?;
    let unbroken = returns("unbroken")?;
    let played = &counts.played;
    verdict.equal(
        "Link's handshakes = its leaves + its refusals + its fresh returns",
        total("link_handshakes")?,
        leaves + refusals + fresh,
    );
    verdict.equal("fresh returns = restarts", fresh, played.restarts.into());
    // On a busy machine, anyone may be away for a moment.
    verdict.check(
        "unbroken returns ≥ gaps",
        unbroken >= played.gaps.into(),
        format!("{unbroken} and {}", played.gaps),
    );
    let resumes = total("web_resumes")?;
    verdict.check(
        "sockets resumed ≥ gaps on WebSocket",
        resumes >= played.web_gaps.into(),
        format!("{resumes} and {}", played.web_gaps),
    );
    verdict.equal("host migrations = dead hosts", total("link_host_migrations")?, played.migrations.into());
    verdict.note("Link's refusals", refusals);
    // Visitors that are refused try again, so nothing else would show it.
    let wronged = metrics.ended_as("over_share")? + total("link_relay_throttles")? + total("link_yields")?;
    verdict.equal("honest clients over their share, made to yield, or at the relay's cap = 0", wronged, 0.0);
    if metrics.is_on_xdp() {
        let frames = total("xdp_packets_sent")?;
        let detours = total("xdp_detours")?;
        verdict.equal("packets sent = frames + detours", total("packets_sent")?, frames + detours);
        // Visitors are brief, and take the socket for their handshakes and once they have vanished.
        let seen = format!("{frames} and {detours}");
        verdict.check("frames > detours", frames > detours, seen);
    }
    for (way, host) in [("received", &network.server), ("sent", &network.router)] {
        let kernel = host.counted(way)?;
        let name = |unit| format!("{unit}_{way}");
        let payload = kernel.bytes - HEADER_BYTES * kernel.packets;
        for (unit, count) in [("packets", kernel.packets), ("bytes", payload)] {
            verdict.equal(&format!("{unit} {way} = the kernel's count"), total(&name(unit))?, count as f64);
        }
    }
    Ok(())
}
