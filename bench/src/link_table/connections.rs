//! The rows about connections themselves: many arriving at once, and many doing nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use nodestrike::games::relay;
use nodestrike::internal::{PositionsBot, Transport, Wire};
use nodestrike::link::Join;
use nodestrike::load::{Bot, Context, LinkSettings, Swarm};

use crate::agent::bots;
use crate::enet::{EnetBot, Plain};
use crate::plan::{Backend, Protocol, ROOM_SIZE};
use crate::testbed::{Finding, Server, Spread, Testbed};
use crate::words;

/// Long enough for every connection to have exchanged a keep-alive.
const IDLING: Duration = Duration::from_millis(2500);

/// Small, so that the figure includes a good share of a room.
const IDLE_ROOM_SIZE: u32 = 4;

pub fn storm(testbed: &Testbed, clients: u32, repetitions: u32) -> Result<Finding> {
    let mut link = Vec::new();
    let mut enet = Vec::new();
    let mut missed = 0.0;
    let seconds =
        |are_all_in, since: Instant| if are_all_in { since.elapsed().as_secs_f64() } else { f64::INFINITY };
    for _ in 0..repetitions {
        // A full room is already playing, so that there are ticks to miss from the first moment.
        let audience = u32::from(ROOM_SIZE).min(clients);
        let mut server = testbed.serve(Backend::LINK, clients + audience)?;
        let playing = bots::start(Protocol::Link, server.bots(audience))?;
        server.await_joins(audience, || playing.joined())?;
        let mut at_once = LinkSettings::new(ROOM_SIZE.into());
        at_once.join_gap = Duration::ZERO;
        let missed_before = server.ticks_missed()?;
        let start = Instant::now();
        let swarm = Swarm::start_link(server.bots(clients), at_once, |player| PositionsBot::new(1, player))?;
        link.push(seconds(server.await_joins(clients, || swarm.joined())?, start));
        missed += server.ticks_missed()? - missed_before;
        drop((swarm, playing, server));

        let mut server = testbed.serve(Backend::Enet, clients)?;
        let start = Instant::now();
        let (_swarm, are_all_in) = connect_to_enet(&mut server, clients, Duration::ZERO)?;
        enet.push(seconds(are_all_in, start));
    }
    let (link, enet) = (Spread::of(link), Spread::of(enet));
    Ok(Finding {
        title: format!("{} connecting at once", words::clients(clients)),
        figures: vec![
            ("Link", format!("all in after {}, ticks missed: {missed}", link.show(2, " s"))),
            ("ENet", format!("all in after {}", enet.show(2, " s"))),
        ],
        target: "all in within 2 s, and no tick missed",
        is_met: link.most <= 2.0 && missed == 0.0,
    })
}

pub fn memory(testbed: &Testbed, counts: &[u32]) -> Result<Finding> {
    let (few, many) = match *counts {
        [few, .., many] if few < many => (few, many),
        _ => bail!("memory needs two rising counts, such as --clients 1000,4000"),
    };
    let kibibytes_each = |backend| -> Result<(f64, String)> {
        let small = resident_bytes(testbed, backend, few)?;
        let large = resident_bytes(testbed, backend, many)?;
        let each = (large - small) / f64::from(many - few) / 1024.0;
        Ok((each, format!("{each:.2} KiB ({:.1} MB in all, and then {:.1})", small / 1e6, large / 1e6)))
    };
    let ((each, link), (_, enet)) = (kibibytes_each(Backend::LINK)?, kibibytes_each(Backend::Enet)?);
    Ok(Finding {
        title: format!(
            "Memory for an idle connection, from {} to {}",
            words::count(few),
            words::clients(many)
        ),
        figures: vec![("Link", link), ("ENet", enet)],
        target: "at most 16 KiB",
        is_met: each <= 16.0,
    })
}

fn resident_bytes(testbed: &Testbed, backend: Backend, clients: u32) -> Result<f64> {
    let mut server = testbed.serve(backend, clients)?;
    let (swarm, are_all_in) = if backend == Backend::Enet {
        connect_to_enet(&mut server, clients, Duration::from_micros(200) * clients)?
    } else {
        let swarm = Swarm::start_link(server.bots(clients), LinkSettings::new(IDLE_ROOM_SIZE), |_| IdleLink)?;
        let are_all_in = server.await_joins(clients, || swarm.joined())?;
        (swarm, are_all_in)
    };
    thread::sleep(IDLING);
    ensure!(are_all_in && swarm.closes().is_empty(), "{backend} did not hold {clients} idle connections");
    Ok(server.resident_bytes()? as f64)
}

/// Sits in a relay room, which never ticks.
struct IdleLink;

impl Bot for IdleLink {
    fn join(&self, room: &str) -> Join {
        Join::or_create(relay::NAME, "idle", room)
    }

    fn turn(&mut self, _: &mut Context) {}

    fn receive(&mut self, _: &mut Context) {}
}

/// Connects, and carries none of its bot's messages.
struct IdleEnet {
    bot: EnetBot<Plain>,
    /// Given up once this connection has been counted.
    connected: Option<Arc<AtomicU32>>,
}

impl Transport for IdleEnet {
    fn send(&mut self, _: &[u8], _: &mut Wire) {}

    fn receive(&mut self, datagram: &[u8], wire: &mut Wire, deliver: &mut dyn FnMut(&[u8])) {
        self.bot.receive(datagram, wire, deliver);
        if let Some(connected) = self.connected.take_if(|_| self.bot.is_connected()) {
            connected.fetch_add(1, Relaxed);
        }
    }

    fn poll(&mut self, wire: &mut Wire) {
        self.bot.poll(wire);
    }
}

fn connect_to_enet(server: &mut Server, clients: u32, spread: Duration) -> Result<(Swarm, bool)> {
    let connected = Arc::new(AtomicU32::new(0));
    let counter = connected.clone();
    let idle = move |_| IdleEnet { bot: EnetBot::new(Plain, spread), connected: Some(counter.clone()) };
    let swarm = Swarm::start_with(server.bots(clients), idle)?;
    Ok((swarm, server.await_joins(clients, || connected.load(Relaxed))?))
}
