//! A number of clients that can be raised and lowered, in whole rooms.

use std::time::Instant;

use anyhow::{Result, ensure};

use super::search::Load;
use super::tally::Tally;
use crate::lab::{Audience, Game, Namespace, PATIENCE, Party, Period};

pub const ROOM_SIZE: u32 = 64;

pub struct Crowd<'a> {
    host: &'a Namespace,
    games: &'static [Game],
    audience: Audience,
    /// One for each of the audience's swarms.
    tallies: Vec<Tally>,
}

impl<'a> Crowd<'a> {
    pub fn new(host: &'a Namespace, games: &'static [Game]) -> Self {
        Self { host, games, audience: Audience::new(Instant::now()), tallies: Vec::new() }
    }

    /// How many TICKs each client has had.
    pub fn updates(&self) -> Vec<u32> {
        self.tallies.iter().flat_map(Tally::read).collect()
    }

    /// Sends the latest arrivals away, until at most so many clients are left, or only the first.
    pub fn shrink_to(&mut self, total: u32) {
        while self.clients() > total && self.tallies.len() > self.games.len() {
            self.tallies.truncate(self.tallies.len() - self.games.len());
        }
        self.audience.keep_first(self.tallies.len());
    }
}

impl Load for Crowd<'_> {
    fn clients(&self) -> u32 {
        self.updates().len() as u32
    }

    /// Adds whole rooms, as many for each game.
    fn grow_to(&mut self, total: u32) -> Result<()> {
        let rooms = total.saturating_sub(self.clients()).div_ceil(ROOM_SIZE * self.games.len() as u32);
        let clients = rooms * ROOM_SIZE;
        let name = format!("from-{}-", self.clients());
        let mut swarms = Vec::new();
        for &game in self.games {
            let (swarm, tally) =
                Tally::start(self.host, &Party { game, clients, rooms: &name, room_size: ROOM_SIZE })?;
            swarms.push((game, swarm));
            self.tallies.push(tally);
        }
        for (game, swarm) in &swarms {
            let joined = swarm.wait_for_joins(PATIENCE)?;
            ensure!(joined == clients, "only {joined} of {clients} more {game} clients got in");
        }
        self.audience.admit(swarms)
    }

    fn next_second(&mut self) -> Result<Period> {
        self.audience.next_second()
    }
}
