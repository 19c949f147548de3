//! A number of clients that can be raised and lowered, in whole rooms.

use std::time::Instant;

use anyhow::Result;

use super::search::Load;
use super::update_counts::UpdateCounts;
use crate::lab::{BotGroup, Game, HonestBots, Namespace, Period};

pub const ROOM_SIZE: u32 = 64;

pub struct BotLoad<'a> {
    namespace: &'a Namespace,
    games: &'static [Game],
    honest_bots: HonestBots,
    /// One for each of the swarms.
    counts: Vec<UpdateCounts>,
}

impl<'a> BotLoad<'a> {
    pub fn new(namespace: &'a Namespace, games: &'static [Game]) -> Self {
        Self { namespace, games, honest_bots: HonestBots::new(Instant::now()), counts: Vec::new() }
    }

    /// How many TICKs each client has had.
    pub fn updates(&self) -> Vec<u32> {
        self.counts.iter().flat_map(UpdateCounts::read).collect()
    }

    /// Sends the latest arrivals away, until at most so many clients are left, or only the first.
    pub fn shrink_to(&mut self, total: u32) {
        while self.clients() > total && self.counts.len() > self.games.len() {
            self.counts.truncate(self.counts.len() - self.games.len());
        }
        self.honest_bots.keep_first(self.counts.len());
    }
}

impl Load for BotLoad<'_> {
    fn clients(&self) -> u32 {
        self.updates().len() as u32
    }

    /// Adds whole rooms, as many for each game.
    fn grow_to(&mut self, total: u32) -> Result<()> {
        let rooms = total.saturating_sub(self.clients()).div_ceil(ROOM_SIZE * self.games.len() as u32);
        let clients = rooms * ROOM_SIZE;
        let name = format!("from-{}-", self.clients());
        let group = |game| BotGroup { game, clients, rooms: &name, room_size: ROOM_SIZE };
        let mut swarms = Vec::new();
        for &game in self.games {
            let (swarm, counts) = UpdateCounts::start(self.namespace, &group(game))?;
            swarms.push((game, swarm));
            self.counts.push(counts);
        }
        for (game, swarm) in &swarms {
            group(*game).await_joins(swarm)?;
        }
        self.honest_bots.admit(swarms)
    }

    fn next_second(&mut self) -> Result<Period> {
        self.honest_bots.next_second()
    }
}
