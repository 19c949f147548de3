//! Bots that each keep a count of their own TICKs, since a swarm reports only sums.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use anyhow::Result;
use nodestrike::internal::classic::Downstream;
use nodestrike::internal::{Classic, PositionsBot, Transport, Wire};
use nodestrike::link::Join;
use nodestrike::load::{Bot, Context, Swarm};

use crate::lab::{BotGroup, Game, Namespace};

/// A count for each bot of a group.
#[derive(Clone)]
pub struct UpdateCounts(Arc<[AtomicU32]>);

impl UpdateCounts {
    /// Starts a group of classic or `positions` bots.
    pub fn start(namespace: &Namespace, group: &BotGroup) -> Result<(Swarm, Self)> {
        let counts = Self((0..group.clients).map(|_| AtomicU32::new(0)).collect());
        let ((settings, link), shared) = (group.settings(namespace), counts.clone());
        let seed = settings.seed;
        let swarm = namespace.within(|| {
            Ok(if group.game == Game::Classic {
                Swarm::start_with(settings, move |player| Counted::new(Classic, &shared, player))
            } else {
                let bot = move |player| Counted::new(PositionsBot::new(seed, player), &shared, player);
                Swarm::start_link(settings, link, bot)
            }?)
        })?;
        Ok((swarm, counts))
    }

    pub fn read(&self) -> impl Iterator<Item = u32> {
        self.0.iter().map(|count| count.load(Relaxed))
    }
}

struct Counted<T> {
    inner: T,
    counts: UpdateCounts,
    player: usize,
    bytes_received: u64,
}

impl<T> Counted<T> {
    fn new(inner: T, counts: &UpdateCounts, player: u32) -> Self {
        Self { inner, counts: counts.clone(), player: player as usize, bytes_received: 0 }
    }

    /// Every room is full, so nothing else that a server sends is half as long as a TICK. Two that share a
    /// datagram count once, since the player is updated once.
    fn count(&self, datagram_len: usize) {
        let is_tick = datagram_len > Downstream::tick_len(super::bots::ROOM_SIZE as u8) / 2;
        self.counts.0[self.player].fetch_add(is_tick.into(), Relaxed);
    }
}

impl Transport for Counted<Classic> {
    fn send(&mut self, message: &[u8], wire: &mut Wire) {
        self.inner.send(message, wire);
    }

    fn receive(&mut self, datagram: &[u8], wire: &mut Wire, deliver: &mut dyn FnMut(&[u8])) {
        self.count(datagram.len());
        self.inner.receive(datagram, wire, deliver);
    }
}

impl Bot for Counted<PositionsBot> {
    fn join(&self, room: &str) -> Join {
        self.inner.join(room)
    }

    fn turn(&mut self, context: &mut Context) {
        self.inner.turn(context);
    }

    fn receive(&mut self, context: &mut Context) {
        let before = std::mem::replace(&mut self.bytes_received, context.client().stats().bytes_received);
        self.count((self.bytes_received - before) as usize);
        self.inner.receive(context);
    }

    fn ping(&mut self, context: &mut Context) {
        self.inner.ping(context);
    }
}
