//! A reply, as tables or as JSON.

use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, SystemTime};

use indicatif::DecimalBytes;
use serde_json::{Map, Value};

use super::table::render;
use crate::cli::plain_text;
use crate::server::operator::protocol::{
    Ban, Event, GameRow, MemberRow, ProcessRow, Reply, Request, RoomRow,
};

/// The last that RFC 3339 can write, at the end of the year 9999.
const LATEST_MS: u64 = 253_402_300_799_000;

/// An object with the fields that concern the request.
pub fn json(request: &Request, reply: &Reply) -> String {
    let own: &[&str] = match request {
        Request::Status => &["processes", "games"],
        Request::Drain { .. } => &["processes"],
        Request::Rooms { .. } => &["rooms", "total"],
        Request::Room { .. } | Request::Kick { .. } | Request::Close { .. } => &["rooms"],
        Request::Ban { .. } | Request::MergeBans { .. } => &["bans", "rooms"],
        Request::Unban { .. } | Request::Bans => &["bans"],
        Request::Events { .. } => &["events", "total"],
    };
    let mut all = serde_json::to_value(reply).expect("every reply is JSON");
    let fields: Map<String, Value> =
        own.iter().chain(&["notes", "errors"]).map(|&key| (key.into(), all[key].take())).collect();
    plain_text::lines(&format!("{:#}\n", Value::Object(fields))).into()
}

pub fn tables(request: &Request, reply: &Reply) -> String {
    let titled =
        |title: &str, table: String| if table.is_empty() { table } else { format!("{title}\n{table}") };
    let or_else = |table: String, words: &str| match table.is_empty() && reply.errors.is_empty() {
        true => format!("{words}\n"),
        false => table,
    };
    let rest = |shown: usize, which: &str| match shown < reply.total {
        true => format!("These are the {which} {shown} of {}. For more, pass --limit.\n", reply.total),
        false => String::new(),
    };
    let parts = match request {
        Request::Status => vec![processes(&reply.processes), games(&reply.games)],
        Request::Drain { .. } => vec![processes(&reply.processes)],
        Request::Rooms { .. } => {
            vec![or_else(rooms(&reply.rooms), "No rooms."), rest(reply.rooms.len(), "first")]
        }
        Request::Room { .. } => {
            reply.rooms.chunks(1).flat_map(|room| [rooms(room), members(room, false)]).collect()
        }
        Request::Kick { .. } => vec![titled("Kicked:", members(&reply.rooms, true))],
        Request::Close { .. } => vec![titled("Closed:", rooms(&reply.rooms))],
        Request::Ban { .. } | Request::MergeBans { .. } if reply.bans.is_empty() => Vec::new(),
        Request::Ban { .. } | Request::MergeBans { .. } => {
            vec![
                bans(&reply.bans),
                or_else(titled("Removed:", members(&reply.rooms, true)), "Nobody in a room matches."),
            ]
        }
        Request::Unban { .. } => vec![titled("Lifted:", bans(&reply.bans))],
        Request::Bans => vec![or_else(bans(&reply.bans), "No bans.")],
        Request::Events { .. } => {
            vec![or_else(events(&reply.events), "No events."), rest(reply.events.len(), "latest")]
        }
    };
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

fn processes(rows: &[ProcessRow]) -> String {
    render(
        rows,
        &[
            ("SERVER", |it| it.server.clone()),
            ("LISTEN", |it| text(it.listen?)),
            ("PID", |it| text(it.pid)),
            ("VERSION", |it| text(&it.version)),
            ("STATE", |it| text(&it.state)),
            ("TIME LEFT", |it| time(it.time_left_s?)),
            ("UP", |it| time(it.uptime_s)),
            ("IO", |it| text(&it.io)),
            ("SHARDS", |it| text(it.shards)),
            ("ROOMS", |it| text(it.rooms)),
            ("PLAYERS", |it| text(it.players)),
            ("MEMORY", |it| text(DecimalBytes(it.memory_bytes? as u64))),
            ("BANS", |it| text(it.bans)),
            ("EVENTS LOST", |it| text(it.events_lost).filter(|_| it.events_lost > 0)),
            ("STALLED", |it| text(it.stalled_threads.join(","))),
        ],
    )
}

fn games(rows: &[GameRow]) -> String {
    render(
        rows,
        &[
            ("GAME", |it| text(&it.game)),
            ("ROOMS", |it| text(it.rooms)),
            ("PLAYERS", |it| text(it.players)),
            ("COST", |it| cost(it.cost)),
        ],
    )
}

pub fn rooms(rows: &[RoomRow]) -> String {
    render(
        rows,
        &[
            ("SERVER", |it| it.server.clone()),
            ("ROOM", |it| text(&it.name)),
            ("GAME", |it| text(&it.game)),
            ("VERSION", |it| text(&it.version)),
            ("PLAYERS", |it| text(it.players)),
            ("COST", |it| cost(it.cost)),
            ("AGE", |it| time(it.age_s)),
            ("SHARD", |it| text(it.shard)),
            ("RETIRING", |it| it.retiring.then(|| "yes".into())),
        ],
    )
}

fn members(rooms: &[RoomRow], names_rooms: bool) -> String {
    let rows: Vec<(Option<&RoomRow>, &MemberRow)> = rooms
        .iter()
        .flat_map(|room| {
            room.members.iter().flatten().map(move |member| (names_rooms.then_some(room), member))
        })
        .collect();
    render(
        &rows,
        &[
            ("SERVER", |(room, _)| (*room)?.server.clone()),
            ("ROOM", |(room, _)| text(&(*room)?.name)),
            ("MEMBER", |(_, it)| text(it.member)),
            ("PLAYER", |(_, it)| it.player.clone()),
            ("ADDRESS", |(_, it)| address(it.address?, it.port)),
            ("OVER", |(_, it)| it.address.map(|_| if it.websocket { "WebSocket" } else { "UDP" }.into())),
            ("ROUND TRIP", |(_, it)| round_trip(it.round_trip_ms)),
            ("LOSS", |(_, it)| loss(it.loss)),
            ("SENT", |(_, it)| Some(format!("{}/s", DecimalBytes(it.sent_bytes_per_s)))),
            ("RECEIVED", |(_, it)| Some(format!("{}/s", DecimalBytes(it.received_bytes_per_s)))),
            ("AWAY", |(_, it)| it.away.then(|| "yes".into())),
        ],
    )
}

fn bans(rows: &[Ban]) -> String {
    render(
        rows,
        &[
            ("BANNED", |it| text(&it.target)),
            ("SINCE", |it| date(it.changed_ms).filter(|_| !it.lifted)),
            ("UNTIL", |it| it.expires_ms.map_or(text("forever"), date).filter(|_| !it.lifted)),
            ("REASON", |it| text(&it.text)),
        ],
    )
}

fn events(rows: &[Event]) -> String {
    render(
        rows,
        &[
            ("TIME", |it| date(it.time_ms)),
            ("SERVER", |it| it.server.clone()),
            ("EVENT", |it| text(it.kind.label())),
            ("GAME", |it| it.game.clone()),
            ("ROOM", |it| it.room.clone()),
            ("PLAYER", |it| it.player.clone()),
            ("ADDRESS", |it| address(it.address?, it.port)),
            ("ROUND TRIP", |it| round_trip(it.round_trip_ms?)),
            ("LOSS", |it| loss(it.loss?)),
            ("REASON", |it| match (it.reason.as_ref()?, &it.detail) {
                (reason, Some(detail)) => Some(format!("{reason}: {detail}")),
                (reason, None) => text(reason),
            }),
        ],
    )
}

fn text(value: impl ToString) -> Option<String> {
    Some(value.to_string()).filter(|text| !text.is_empty())
}

fn address(address: IpAddr, port: Option<u16>) -> Option<String> {
    port.map_or(text(address), |port| text(SocketAddr::new(address, port)))
}

/// Its two largest units.
fn time(seconds: u64) -> Option<String> {
    let all = humantime::format_duration(Duration::from_secs(seconds)).to_string();
    text(all.split(' ').take(2).collect::<Vec<_>>().join(" "))
}

fn date(unix_ms: u64) -> Option<String> {
    text(humantime::format_rfc3339_seconds(
        SystemTime::UNIX_EPOCH + Duration::from_millis(unix_ms.min(LATEST_MS)),
    ))
}

fn cost(cores: f64) -> Option<String> {
    Some(format!("{:.2}%", 100.0 * cores))
}

fn loss(part: f64) -> Option<String> {
    Some(format!("{:.1}%", 100.0 * part))
}

fn round_trip(ms: f64) -> Option<String> {
    Some(format!("{ms:.1} ms"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rooms_server_is_shown_only_when_it_has_one() {
        let alone = RoomRow { name: "attic".into(), ..RoomRow::default() };
        let in_fleet = RoomRow { server: Some("eu-1:7777".into()), ..alone.clone() };
        assert!(rooms(&[alone]).starts_with("ROOM "));
        assert!(rooms(&[in_fleet]).lines().nth(1).unwrap().starts_with("eu-1:7777  attic"));
    }
}
