//! What an operator can ask, and the reply.
//!
//! Both pass as JSON between builds: from a command to the server, and from one process to another. So a later build
//! may add kinds of request, which an earlier one refuses, and fields that have defaults.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

pub use crate::rooms::oversight::bans::{Ban, Target};
pub use crate::rooms::oversight::events::{Event, Kind};
pub use crate::rooms::oversight::rows::{MemberRow, RoomRow};
pub use crate::rooms::oversight::scans::{RoomFilter, Who};
use crate::transport::name;
use crate::transport::reason::shorten;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "snake_case")]
pub enum Request {
    Status,
    Rooms {
        rooms: RoomFilter,
        order: RoomOrder,
        limit: usize,
    },
    /// With their members.
    Room {
        rooms: RoomFilter,
    },
    Kick {
        rooms: RoomFilter,
        who: Who,
        text: String,
    },
    /// With a text, members are told that they were kicked, and otherwise that the room has closed.
    Close {
        rooms: RoomFilter,
        text: Option<String>,
    },
    Ban {
        target: Target,
        duration: Option<Duration>,
        text: String,
    },
    Unban {
        target: Target,
    },
    /// Those in force.
    Bans,
    /// Takes records that were written elsewhere.
    MergeBans {
        records: Vec<Ban>,
    },
    Drain {
        timeout: Option<Duration>,
    },
    /// The latest that match.
    Events {
        filter: EventFilter,
        limit: usize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RoomOrder {
    Players,
    Cost,
    Age,
    Name,
}

/// What is left out matches all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct EventFilter {
    pub player: Option<String>,
    pub network: Option<IpNet>,
    pub room: Option<String>,
    pub kind: Option<Kind>,
    pub since_ms: u64,
}

impl EventFilter {
    pub(super) fn matcher(&self) -> impl Fn(&Event) -> bool {
        let (player, room) = (self.player.as_deref().map(shorten), self.room.as_deref().map(name::fold));
        move |event| {
            event.time_ms >= self.since_ms
                && self.kind.is_none_or(|kind| kind == event.kind)
                && (player.is_none() || player.as_deref() == event.player.as_deref())
                && self.network.is_none_or(|network| event.address.is_some_and(|it| network.contains(&it)))
                && (room.is_none() || room == event.room.as_deref().map(name::fold))
        }
    }
}

/// Each request fills the fields that concern it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub processes: Vec<ProcessRow>,
    pub games: Vec<GameRow>,
    /// Those that were listed, were closed, or had members removed.
    pub rooms: Vec<RoomRow>,
    pub bans: Vec<Ban>,
    pub events: Vec<Event>,
    /// How many rooms or events matched, before the limit.
    pub total: usize,
    /// What the operator should know, though the request has succeeded.
    pub notes: Vec<String>,
    /// Why it has failed, in whole or in part.
    pub errors: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProcessRow {
    /// In a fleet, which server it is part of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    pub pid: u32,
    /// NodeStrike's.
    pub version: String,
    pub listen: Option<SocketAddr>,
    /// `starting`, `serving`, `retiring`, `draining` or `stopping`.
    pub state: String,
    /// The most that is left of the last three.
    pub time_left_s: Option<u64>,
    pub uptime_s: u64,
    pub io: String,
    pub shards: usize,
    pub stalled_threads: Vec<String>,
    /// Of both protocols.
    pub players: u64,
    pub rooms: u64,
    pub memory_bytes: Option<usize>,
    pub bans: usize,
    /// Those that were never kept, since they came too fast.
    pub events_lost: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GameRow {
    pub game: String,
    pub rooms: usize,
    pub players: usize,
    /// In cores.
    pub cost: f64,
}

impl Reply {
    pub fn error(problem: impl Into<String>) -> Self {
        Self { errors: vec![problem.into()], ..Self::default() }
    }

    /// One reply out of several to the same request, in the order and within the limit that it asks for.
    pub fn merge(request: &Request, replies: impl IntoIterator<Item = Self>) -> Self {
        let mut all = Self::default();
        for reply in replies {
            all.processes.extend(reply.processes);
            all.games.extend(reply.games);
            all.rooms.extend(reply.rooms);
            all.bans.extend(reply.bans);
            all.events.extend(reply.events);
            all.total += reply.total;
            add_new(&mut all.notes, reply.notes);
            add_new(&mut all.errors, reply.errors);
        }
        all.games = add_up(all.games);
        all.bans = latest_for_each_target(all.bans);
        all.rooms.sort_by(|a, b| (&a.name, &a.game, &a.version).cmp(&(&b.name, &b.game, &b.version)));
        match *request {
            Request::Rooms { order, limit, .. } => all.keep_first_rooms(order, limit),
            Request::Events { limit, .. } => all.keep_latest_events(limit),
            _ => {}
        }
        all
    }

    fn keep_first_rooms(&mut self, order: RoomOrder, limit: usize) {
        match order {
            RoomOrder::Players => self.rooms.sort_by_key(|room| Reverse(room.players)),
            RoomOrder::Cost => self.rooms.sort_by(|a, b| b.cost.total_cmp(&a.cost)),
            RoomOrder::Age => self.rooms.sort_by_key(|room| Reverse(room.age_s)),
            RoomOrder::Name => {}
        }
        self.rooms.truncate(limit);
    }

    fn keep_latest_events(&mut self, limit: usize) {
        self.events.sort_by_key(|event| event.time_ms);
        // A process that has just ended may have both answered and left its events to the other.
        let mut kept: Vec<Event> = Vec::new();
        for event in std::mem::take(&mut self.events) {
            match kept.iter().rev().take_while(|it| it.time_ms == event.time_ms).any(|it| *it == event) {
                true => self.total = self.total.saturating_sub(1),
                false => kept.push(event),
            }
        }
        self.events = kept.split_off(kept.len().saturating_sub(limit));
    }
}

fn add_new(lines: &mut Vec<String>, more: Vec<String>) {
    for line in more {
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
}

pub(super) fn add_up(rows: impl IntoIterator<Item = GameRow>) -> Vec<GameRow> {
    let mut sums: BTreeMap<String, GameRow> = BTreeMap::new();
    for GameRow { game, rooms, players, cost } in rows {
        let sum = sums.entry(game).or_default();
        (sum.rooms, sum.players, sum.cost) = (sum.rooms + rooms, sum.players + players, sum.cost + cost);
    }
    sums.into_iter().map(|(game, sum)| GameRow { game, ..sum }).collect()
}

fn latest_for_each_target(bans: Vec<Ban>) -> Vec<Ban> {
    let mut latest: BTreeMap<Target, Ban> = BTreeMap::new();
    for ban in bans {
        if latest.get(&ban.target).is_none_or(|kept| ban.is_later_than(kept)) {
            latest.insert(ban.target.clone(), ban);
        }
    }
    latest.into_values().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merged_rooms_are_the_first_of_all_in_the_order_asked_for() {
        let reply = |rooms: &[(&str, usize, f64)]| {
            let row = |&(name, players, cost): &(&str, _, _)| RoomRow {
                name: name.into(),
                players,
                cost,
                ..RoomRow::default()
            };
            Reply { rooms: rooms.iter().map(row).collect(), total: 10, ..Reply::default() }
        };
        let replies = [reply(&[("d", 9, 0.1), ("a", 1, 0.2)]), reply(&[("c", 5, 0.0), ("b", 5, 0.3)])];
        for (order, first) in [(RoomOrder::Players, "db"), (RoomOrder::Cost, "ba"), (RoomOrder::Name, "ab")] {
            let request = Request::Rooms { rooms: RoomFilter::default(), order, limit: 2 };
            let all = Reply::merge(&request, replies.clone());
            assert_eq!(
                (all.rooms.iter().map(|room| &*room.name).collect::<String>(), all.total),
                (first.into(), 20)
            );
        }
    }

    #[test]
    fn merged_events_are_the_latest_of_all_and_none_comes_twice() {
        let reply = |times: &[u64]| Reply {
            events: times.iter().map(|&time_ms| Event { time_ms, ..Event::default() }).collect(),
            total: times.len(),
            ..Reply::default()
        };
        let request = Request::Events { filter: EventFilter::default(), limit: 3 };
        let all = Reply::merge(&request, [reply(&[1, 4, 5]), reply(&[2, 4])]);
        assert_eq!(all, Reply { total: 4, ..reply(&[2, 4, 5]) });
    }

    #[test]
    fn a_later_builds_fields_and_kinds_of_event_are_passed_over() {
        let reply: Reply =
            serde_json::from_str(r#"{"later":1,"events":[{"kind":"later","more":2}]}"#).unwrap();
        assert_eq!(reply.events[0].kind, Kind::Other);
    }
}
