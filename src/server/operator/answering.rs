//! Answering a request for this process alone.

use std::time::{Duration, Instant};

use tracing::info;

use super::protocol::{self, EventFilter, GameRow, ProcessRow, Reply, Request, RoomFilter, Who};
use super::{Operator, now_ms};
use crate::os;
use crate::rooms::oversight::scans::Action;
use crate::server::Settings;
use crate::server::vitals::Role;
use crate::transport::Reason;
use crate::transport::reason::shorten;

/// For a server with no `--drain`. To stop at once is not what anyone means by the command.
const DEFAULT_DRAIN: Duration = Duration::from_secs(3600);

impl Operator {
    /// It blocks until the shards have answered, so no shard may call it.
    pub fn answer(&self, request: &Request) -> Reply {
        let reply = match request {
            Request::Status => self.status(),
            Request::Rooms { rooms, .. } => self.shards.run(rooms.clone(), Action::List),
            Request::Room { rooms } => self.shards.run(rooms.clone(), Action::ListWithMembers),
            Request::Kick { rooms, who, text } => self.kick(rooms, who, text),
            Request::Close { rooms, text } => self.close(rooms, text.as_deref()),
            Request::Ban { target, duration, text } => self.ban(target, *duration, text),
            Request::Unban { target } => self.unban(target),
            Request::Bans => Reply { bans: self.bans_in_force(), ..Reply::default() },
            Request::MergeBans { records } => self.merge_bans(records.clone()),
            Request::Drain { timeout } => self.drain(*timeout),
            Request::Events { filter, .. } => self.events(filter),
        };
        Reply::merge(request, [reply])
    }

    fn status(&self) -> Reply {
        let Reply { rooms, errors, .. } = self.shards.run(RoomFilter::default(), Action::List);
        let served = self.games.iter().map(|game| GameRow { game: game.clone(), ..GameRow::default() });
        let played = rooms.into_iter().map(|room| GameRow {
            game: room.game,
            rooms: 1,
            players: room.players,
            cost: room.cost,
        });
        let games = protocol::add_up(served.chain(played));
        Reply { processes: vec![self.process_row()], games, errors, ..Reply::default() }
    }

    fn process_row(&self) -> ProcessRow {
        let (now, headcount) = (Instant::now(), self.census.in_this_process());
        let (state, end) =
            match (self.vitals.stop_deadline(now), self.vitals.drain_deadline(), self.vitals.role()) {
                (Some(end), ..) => ("stopping", Some(end)),
                (_, Some(end), _) => ("draining", Some(end)),
                (.., Role::Retired { until }) => ("retiring", Some(until)),
                (.., Role::Starting) => ("starting", None),
                (.., Role::Live) => ("serving", None),
            };
        ProcessRow {
            server: None,
            pid: std::process::id(),
            version: env!("CARGO_PKG_VERSION").into(),
            listen: Some(self.listen),
            state: state.into(),
            time_left_s: end.map(|end| (end - now).as_secs_f64().ceil() as u64),
            uptime_s: (now - self.started).as_secs(),
            io: self.io.to_string(),
            shards: self.census.shards.len(),
            stalled_threads: self.vitals.stalled_threads(now),
            players: headcount.clients,
            rooms: headcount.rooms,
            memory_bytes: os::resident_bytes(),
            bans: self.bans_in_force().len(),
            events_lost: self.census.link.rooms().oversight().events.lost(),
        }
    }

    fn bans_in_force(&self) -> Vec<protocol::Ban> {
        let now_ms = now_ms();
        self.bans().records().into_iter().filter(|ban| ban.is_in_force(now_ms)).collect()
    }

    fn kick(&self, rooms: &RoomFilter, who: &Who, text: &str) -> Reply {
        let fault = match who {
            Who::Member(_) if rooms.name.is_none() => Some("a member's id needs its room's name".into()),
            Who::Network(network) => self.fault_of_network(*network),
            _ => None,
        };
        if let Some(fault) = fault {
            return Reply::error(fault);
        }
        let reply =
            self.shards.run(rooms.clone(), Action::Remove(who.clone(), Reason::Kicked(shorten(text).into())));
        for room in &reply.rooms {
            let members = room.members.as_ref().map_or(0, Vec::len);
            info!(game = room.game, room = room.name, members, "the operator has kicked members");
        }
        reply
    }

    fn close(&self, rooms: &RoomFilter, text: Option<&str>) -> Reply {
        if rooms.name.is_none() {
            return Reply::error("closing needs a room's name");
        }
        let reason = text.map_or(Reason::RoomClosed, |text| Reason::Kicked(shorten(text).into()));
        let reply = self.shards.run(rooms.clone(), Action::Close(reason));
        for room in &reply.rooms {
            info!(
                game = room.game,
                room = room.name,
                players = room.players,
                "the operator has closed a room"
            );
        }
        reply
    }

    fn drain(&self, timeout: Option<Duration>) -> Reply {
        let usual = if self.drain.is_zero() { DEFAULT_DRAIN } else { self.drain };
        let mut notes = Vec::new();
        if self.vitals.is_draining() {
            notes.push("the server was draining already, and keeps its deadline".into());
        } else {
            info!("the operator has asked for a drain");
            self.vitals.drain_until(Instant::now() + timeout.unwrap_or(usual).min(*Settings::DRAIN.end()));
        }
        Reply { processes: vec![self.process_row()], notes, ..Reply::default() }
    }

    fn events(&self, filter: &EventFilter) -> Reply {
        let mut events = self.journal().latest(Instant::now());
        events.retain(filter.matcher());
        Reply { total: events.len(), events, ..Reply::default() }
    }
}
