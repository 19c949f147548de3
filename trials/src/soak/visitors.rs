//! Waves of clients that play for a second or two, and then leave or vanish.

use std::fs;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{RESIDENTS_ROOMS, ROOM_SIZE};
use crate::lab::{BotGroup, Game, Namespace, SERVER};

/// Each wave has ports of its own. A classic client that drew the port of one that had just vanished would
/// be that client to the server, and no new join.
const FIRST_PORTS: Range<usize> = 2000..32_000;
const PORTS_A_WAVE: usize = 250;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Leave,
    /// Their farewells go nowhere, and the server's datagrams to them draw ICMP errors.
    Vanish,
}

pub struct Visitors {
    most_of_a_game: u32,
    end: Instant,
    is_stopped: AtomicBool,
}

impl Visitors {
    pub fn new(most_of_a_game: u32, end: Instant) -> Self {
        Self { most_of_a_game, end, is_stopped: AtomicBool::new(false) }
    }

    pub fn are_coming(&self) -> bool {
        Instant::now() < self.end && !self.is_stopped.load(Relaxed)
    }

    pub fn stop(&self) {
        self.is_stopped.store(true, Relaxed);
    }

    /// Sends one wave after another from `namespace`, and gives how many clients came in all.
    pub fn come_and_go(&self, namespace: &Namespace, exit: Exit) -> Result<u32> {
        let mut random = fastrand::Rng::with_seed(exit as u64);
        let mut came = 0;
        for first_port in FIRST_PORTS.step_by(PORTS_A_WAVE).cycle().take_while(|_| self.are_coming()) {
            let ports = format!("{first_port} {}", first_port + PORTS_A_WAVE - 1);
            namespace.within(|| Ok(fs::write("/proc/sys/net/ipv4/ip_local_port_range", ports)?))?;
            let own_rooms = format!("{exit:?}-{came}");
            // TCP would go on repeating a farewell until it got through, so web visitors cannot vanish in this way.
            let games = Game::ALL.into_iter().filter(|&game| game != Game::Web || exit == Exit::Leave);
            let groups = games.map(|game| {
                // Some join the residents' rooms, and others open new ones. Relay visitors never do the first: a relay
                // bot expects messages from the most members that it has ever seen, so each visit would count as loss.
                let rooms = if game != Game::Relay && random.bool() { RESIDENTS_ROOMS } else { &own_rooms };
                let clients = random.u32(2..=self.most_of_a_game);
                // A world takes over a megabyte, so many of them coming and going would hide a leak.
                let room_size = if game.is_world() { clients } else { ROOM_SIZE };
                BotGroup { game, clients, rooms, room_size }
            });
            let groups: Vec<_> = groups.collect();
            let stay = Duration::from_millis(random.u64(..1500));
            came += visit(namespace, &groups, stay, exit).inspect_err(|_| self.stop())?;
        }
        Ok(came)
    }
}

fn visit(namespace: &Namespace, groups: &[BotGroup], stay: Duration, exit: Exit) -> Result<u32> {
    let swarms = groups.iter().map(|group| group.start(namespace)).collect::<Result<Vec<_>>>()?;
    for (group, swarm) in groups.iter().zip(&swarms) {
        group.await_joins(swarm)?;
    }
    thread::sleep(stay);

    let blackhole = |verb| namespace.run(&format!("ip route {verb} blackhole {}", SERVER.ip()));
    if exit == Exit::Vanish {
        blackhole("add")?;
    }
    swarms.iter().for_each(|swarm| swarm.stopper().stop());
    swarms.into_iter().try_for_each(|swarm| swarm.finish())?;
    if exit == Exit::Vanish {
        blackhole("delete")?;
    }
    Ok(groups.iter().map(|group| group.clients).sum())
}
