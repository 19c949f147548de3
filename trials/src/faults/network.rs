//! Faults of the path.

use std::net::UdpSocket;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use nodestrike::games::relay::{self, Event, Session, To};
use nodestrike::link::{Delivery, Join, MAX_DATAGRAM};
use nodestrike::load::{Bot, Context, Swarm};

use super::{Size, Testbed};
use crate::lab::{self, BotGroup, Game, HonestBots, Metrics, Network, PORT, SERVER, Server};

pub fn lose_packets(testbed: &mut Testbed) -> Result<()> {
    let router = &testbed.network.router;
    router.filter(
        "forward",
        &["counter comment \"all\"", "numgen random mod 10 0 counter drop comment \"lost\""],
    )?;
    testbed.watch(8)?;
    let share = router.counted("lost")?.packets as f64 / router.counted("all")?.packets as f64;
    router.stop_filtering()?;
    let seen = format!("{:.1}%", 100.0 * share);
    testbed.verdict.check("it happened: the router dropped 8 to 12%", (0.08..0.12).contains(&share), seen);
    testbed.check_rise("datagrams that Link took for lost", 1, |page| page.get("link_datagrams_lost_total"))
}

pub fn partition(testbed: &mut Testbed) -> Result<()> {
    testbed.network.router.filter("forward", &["drop"])?;
    watch_for_three_seconds(testbed)?;
    testbed.network.router.stop_filtering()?;
    testbed.check_silence()
}

pub fn take_link_down(testbed: &mut Testbed) -> Result<()> {
    testbed.network.router.run("ip link set dev server down")?;
    watch_for_three_seconds(testbed)?;
    testbed.network.router.run("ip link set dev server up")?;
    testbed.check_silence()
}

/// The clients' seconds need not begin now, so the last part is slept.
fn watch_for_three_seconds(testbed: &mut Testbed) -> Result<()> {
    let end = Instant::now() + Duration::from_secs(3);
    testbed.watch(2)?;
    thread::sleep(end - Instant::now());
    Ok(())
}

pub fn shrink_mtu(testbed: &mut Testbed) -> Result<()> {
    let Network { server, router, clients, .. } = testbed.network;
    router.run("ip link set dev clients mtu 1280")?;
    clients.run("ip link set dev cable mtu 1280")?;
    // Nothing that the server sends should be too long, so this is what shows its kernel the narrow link.
    let probe = UdpSocket::bind((SERVER.ip(), 0))?;
    let is_known = lab::eventually(|| {
        probe.send_to(&[0; 1280], "10.1.0.2:9")?;
        Ok(server.run("ip route get 10.1.0.2")?.contains("mtu 1280"))
    })?;
    testbed.verdict.check("it happened: the server's kernel learns the MTU", is_known, "");

    let longest = format!("udp sport {PORT} udp length > {} counter comment \"long\"", MAX_DATAGRAM - 20);
    router.filter("forward", &[&longest, "ip frag-off & 0x3fff != 0 counter comment \"fragments\""])?;
    let (settings, link) = BotGroup { game: Game::Relay, clients: 2, rooms: "bulk", room_size: 2 }
        .settings(&testbed.network.clients);
    let arrived = Arc::new(AtomicU32::new(0));
    let shared = arrived.clone();
    let bot = move |_| Bulk { session: Session::new(), arrived: shared.clone() };
    let pair = clients.within(|| Ok(Swarm::start_link(settings, link, bot)?))?;
    testbed.watch(5)?;
    // The router counts a datagram before it meets the narrow link, so only its receiver knows that it passed.
    let have_arrived = lab::eventually(|| Ok(arrived.load(Relaxed) > 0))?;
    testbed.verdict.check("messages of 4 kB arrive", have_arrived, arrived.load(Relaxed));
    let long = router.counted("long")?.packets;
    let fragments = router.counted("fragments")?.packets;
    let seen = format!("{long} and {fragments}");
    testbed.verdict.check(
        "they go in Link's longest datagrams, and none in fragments",
        long > 0 && fragments == 0,
        seen,
    );
    Ok(pair.finish()?)
}

/// Sends the rest of its relay room messages that fill datagrams.
struct Bulk {
    session: Session,
    arrived: Arc<AtomicU32>,
}

impl Bot for Bulk {
    fn join(&self, room: &str) -> Join {
        Join::or_create(relay::NAME, "bulk", room)
    }

    fn turn(&mut self, context: &mut Context) {
        // With a full queue there is enough to send already.
        let _ = self.session.send(context.client(), To::All, 0, Delivery::ReliableOrdered, &[0; 4000]);
    }

    fn receive(&mut self, context: &mut Context) {
        while let Some(event) = self.session.next_event(context.client()) {
            if matches!(event, Event::Message(_)) {
                self.arrived.fetch_add(1, Relaxed);
            }
        }
    }
}

fn masquerade(network: &Network, ports: &str) -> Result<()> {
    let chain =
        format!("type nat hook postrouting priority 100; oif server ip protocol udp masquerade to :{ports};");
    network
        .router
        .run(&format!("nft flush ruleset; add table ip nat {{ chain out {{ {chain} }}; }}"))
        .map(drop)
}

pub fn start_nat(network: &Network, _: &mut Server) -> Result<()> {
    masquerade(network, "20000-29999")
}

/// As when a home router is given a new lease. Losing its address makes it forget every mapping.
pub fn remap_nat(testbed: &mut Testbed) -> Result<()> {
    let Network { server, router, .. } = testbed.network;
    let rules = [("old", "10.0.0.1", "20000-29999"), ("new", "10.0.0.3", "30000-39999")]
        .map(|(name, from, ports)| format!("ip saddr {from} udp sport {ports} counter comment \"{name}\""));
    server.filter("input", &[&rules[0], &rules[1]])?;
    lab::eventually(|| Ok(server.counted("old")?.packets > 0))?;

    masquerade(testbed.network, "30000-39999")?;
    router.run("ip address add 10.0.0.3/17 dev server")?;
    router.run("ip address delete 10.0.0.1/16 dev server")?;
    testbed.watch(1)?;
    let [old, new] = [server.counted("old")?.packets, server.counted("new")?.packets];
    let seen = format!("{old} and {new}");
    testbed.verdict.check("it happened: datagrams by the old mapping and the new", old > 0 && new > 0, seen);
    let half = testbed.size.clients() / 2;
    testbed.check_rise("Link's migrations", half, |page| page.get("link_migrations_total"))?;
    testbed.check_rise("classic clients seated again", half, |page| page.get("joins_total"))
}

/// The queue is at the router's end of the cable, since frames pass by the server's `tc`. A datagram that waits there
/// still counts against its sender, and the queue is longer than the socket's buffer, so it is the socket that refuses.
pub fn fill_send_buffer(testbed: &mut Testbed) -> Result<()> {
    let Network { router, strangers, .. } = testbed.network;
    router.run("ip link add name slow up type ifb")?;
    let chain = "type filter hook ingress device server priority 0; fwd to slow;";
    router.run(&format!("nft add table netdev slow {{ chain in {{ {chain} }}; }}"))?;
    let shape = |rate| router.run(&format!("tc qdisc replace dev slow root tbf {rate} limit 64mb"));
    // The small size alone would take a minute to fill it.
    let crowd = BotGroup { game: Game::Classic, clients: 384, rooms: "", room_size: 128 };
    let _crowd =
        (testbed.size == Size::Small).then(|| HonestBots::gather(strangers, &[crowd])).transpose()?;
    testbed.catch_up()?;
    shape("rate 64kbit burst 4kb")?;
    let refused = |page: &Metrics| page.dropped("send_buffer_full");
    testbed.watch(4)?;
    // A starved server takes longer, but this must end before Link's clients time out.
    for _ in 0..3 {
        if testbed.rise(refused)? == 0.0 {
            testbed.watch(1)?;
        }
    }
    // The stale datagrams all arrive.
    shape("rate 1gbit burst 1mb")?;
    if testbed.server.metrics()?.is_on_xdp() {
        testbed
            .check_rise("detours as ring_full", 1, |page| page.labelled("xdp_detours_total", "ring_full"))?;
    }
    testbed.check_rise("drops as send_buffer_full", 1, refused)
}
