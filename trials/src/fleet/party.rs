//! Players who come for one match. They leave only when each has heard the others to the end, so a match that stalls never ends.

use std::mem::take;
use std::time::{Duration, Instant};

use anyhow::Result;
use nodestrike::link::{PublicKey, Reason};

use super::arrivals::Way;
use super::player::{self, Door, Player};
use super::record::{Record, SPLIT, Setback};
use crate::lab::Stamp;

const MATCH_LENGTH: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Arrival(Way),
    /// Its room is on this server, and it plays until it is told to finish.
    Resident(usize),
}

enum Progress {
    /// With the doors of the guests who have yet to dial.
    Gathering(Vec<Door>),
    Playing {
        until: Option<Instant>,
    },
    /// With each player's room, and its last message, which the others in that room must get.
    Finishing(Vec<(Option<String>, Stamp)>),
    Leaving,
}

pub struct Party {
    pub origin: Origin,
    pub arrived: Instant,
    pub players: Vec<Player>,
    progress: Progress,
    /// Nobody has been refused, lost or put in another room.
    is_whole: bool,
}

impl Party {
    pub fn arriving(way: Way, players: Vec<Player>, guests: Vec<Door>) -> Self {
        Self::new(Origin::Arrival(way), players, Progress::Gathering(guests))
    }

    /// For a host who has opened its room.
    pub fn resident(server: usize, host: Player) -> Self {
        Self::new(Origin::Resident(server), vec![host], Progress::Playing { until: None })
    }

    fn new(origin: Origin, players: Vec<Player>, progress: Progress) -> Self {
        Self { origin, arrived: Instant::now(), players, progress, is_whole: true }
    }

    pub fn finish(&mut self) {
        if let Progress::Playing { until } = &mut self.progress {
            *until = Some(Instant::now());
        }
    }

    pub fn has_gone(&self) -> bool {
        self.players.is_empty()
    }

    pub fn run(&mut self, key: PublicKey, record: &mut Record) -> Result<()> {
        let is_leaving = matches!(self.progress, Progress::Leaving);
        for mut player in take(&mut self.players) {
            let outcome = if is_leaving { player.listen() } else { player.play() };
            record.messages += take(&mut player.talker.heard);
            record.longest_silence = record.longest_silence.max(take(&mut player.talker.longest_silence));
            match (outcome, player.client.close_reason()) {
                (Ok(()), None) => self.players.push(player),
                (Ok(()), Some(_)) if is_leaving => {}
                (Ok(()), Some(reason)) => self.note_close(&player, reason, record),
                (Err(error), _) => self.note_disturbance(&player, format!("{error:#}"), record),
            }
        }
        self.advance(key, record)
    }

    fn note_close(&mut self, player: &Player, reason: &Reason, record: &mut Record) {
        let may_have_died = record.killed_server.is_some_and(|killed| match self.origin {
            Origin::Resident(server) => server == killed,
            Origin::Arrival(_) => true,
        });
        if !player.has_joined() {
            self.note_setback(player::label(reason), record);
        } else if may_have_died && *reason == Reason::ServerRestarted {
            self.is_whole = false;
            record.casualties += 1;
        } else {
            self.note_disturbance(player, format!("a player was closed: {reason}"), record);
        }
    }

    fn note_setback(&mut self, kind: String, record: &mut Record) {
        self.is_whole = false;
        record.setbacks.push(Setback { time: self.arrived..Instant::now(), kind });
    }

    fn note_disturbance(&mut self, player: &Player, what: String, record: &mut Record) {
        self.is_whole = false;
        record.disturbances.push(format!("in {}, {what}", player.client.room().unwrap_or_default()));
    }

    fn advance(&mut self, key: PublicKey, record: &mut Record) -> Result<()> {
        let (now, Some(first)) = (Instant::now(), self.players.first()) else { return Ok(()) };
        match &mut self.progress {
            Progress::Gathering(guests) if self.players.iter().all(Player::has_joined) => {
                let room = first.client.room().unwrap_or_default().to_owned();
                if guests.is_empty() {
                    self.progress = Progress::Playing { until: Some(now + MATCH_LENGTH) };
                    if self.players.iter().any(|player| player.client.room() != Some(&room)) {
                        self.note_setback(SPLIT.into(), record);
                    }
                } else {
                    for door in guests.drain(..) {
                        self.players.push(Player::dial(key, door, player::existing(&room))?);
                    }
                }
            }
            Progress::Playing { until: Some(end) } if *end <= now => {
                let last_word =
                    |player: &Player| (player.client.room().map(String::from), player.talker.next);
                self.progress = Progress::Finishing(self.players.iter().map(last_word).collect());
            }
            Progress::Finishing(awaited) if self.players.iter().all(|it| has_heard_all(it, awaited)) => {
                self.leave(record)
            }
            _ => {}
        }
        Ok(())
    }

    fn leave(&mut self, record: &mut Record) {
        if let (Origin::Arrival(way), true) = (self.origin, self.is_whole) {
            record.whole_matches.push((way, self.arrived));
            record.routes.extend(self.players.iter().map(|player| (way, player.door)));
        }
        self.players.iter_mut().for_each(|player| player.client.close());
        self.progress = Progress::Leaving;
    }
}

fn has_heard_all(player: &Player, awaited: &[(Option<String>, Stamp)]) -> bool {
    let in_its_room = awaited.iter().filter(|(room, _)| room.as_deref() == player.client.room());
    player.talker.has_heard_all(in_its_room.map(|&(_, stamp)| stamp))
}
