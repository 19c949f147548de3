//! The steady stream of parties, which take turns at every way of finding a match and at every door.

use std::time::{Duration, Instant};

use anyhow::Result;
use nodestrike::link::PublicKey;

use super::party::Party;
use super::player::{self, Door, Player};

const PARTY_SIZE: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Way {
    Name,
    Code,
    QuickPlay,
}

impl Way {
    pub const ALL: [Self; 3] = [Self::Name, Self::Code, Self::QuickPlay];
}

pub struct Arrivals {
    key: PublicKey,
    interval: Duration,
    next: Instant,
    parties: usize,
}

impl Arrivals {
    pub fn new(key: PublicKey, interval: Duration) -> Self {
        Self { key, interval, next: Instant::now(), parties: 0 }
    }

    /// Each of a party's players dials a different door.
    pub fn next_party(&mut self, now: Instant) -> Result<Option<Party>> {
        if now < self.next {
            return Ok(None);
        }
        (self.next, self.parties) = (now + self.interval, self.parties + 1);
        let way = Way::ALL[self.parties % Way::ALL.len()];
        let name = format!("party-{}", self.parties);
        let mut doors: Vec<_> = Door::ALL.into_iter().cycle().skip(self.parties).take(PARTY_SIZE).collect();
        // Quick players ask at once. Other guests must wait until their host has a room.
        let (join, first_to_ask) = match way {
            Way::Name => (player::create(&name), 1),
            Way::Code => (player::create(""), 1),
            Way::QuickPlay => (player::quick_play(&name), PARTY_SIZE),
        };
        let players = doors.drain(..first_to_ask).map(|door| Player::dial(self.key, door, join.clone()));
        let players = players.collect::<Result<_>>()?;
        Ok(Some(Party::arriving(way, players, doors)))
    }
}
