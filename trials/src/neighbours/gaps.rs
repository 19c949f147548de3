//! Connections whose ordered messages all wait for one that never comes, while an honest pair needs memory too.

use std::cell::Cell;
use std::net::IpAddr;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use nodestrike::games::relay::{self, Options};
use nodestrike::link::Delivery;

use super::blame::{OVER_SHARE, Told};
use super::forger::Forger;
use super::member::{self, Members};
use super::testbed::AbuseSignals;
use super::{LOOPBACK, Testbed};
use crate::lab::Internet;
use crate::lab::clients::{Clients, Endings};

const ROOM: &str = "greedy";

/// 18 kB from each. A server that can hold all that is sent as much again, until it cannot.
const MESSAGES_A_ROUND: u32 = 3000;

/// With the relay's header, it is the longest message: 1 MiB.
const HONEST_LEN: usize = Delivery::ReliableOrdered.max_len() - relay::HEADER_LEN;

pub fn in_one_room(testbed: &mut Testbed) -> Result<()> {
    play(testbed, LOOPBACK, |_| ROOM.into())
}

/// No room or connection of theirs holds as much as the honest pair does.
pub fn in_rooms_of_their_own(testbed: &mut Testbed) -> Result<()> {
    play(testbed, LOOPBACK, |number| format!("{ROOM}-{number}"))
}

pub fn from_a_remote_address(testbed: &mut Testbed) -> Result<()> {
    play(testbed, Internet::remote_v4(1), |number| format!("{ROOM}-{number}"))
}

fn play(testbed: &mut Testbed, source: IpAddr, room_of: fn(usize) -> String) -> Result<()> {
    let namespace = testbed.internet.namespace_of(source);
    let connections = testbed.size.pick(418, 40);
    let (messages, endings) = testbed.abuse(
        namespace,
        |signals| leave_gaps(signals, connections, source, room_of),
        judge_honest_pair,
    )?;
    testbed.verdict.note("each was to send", format!("{messages} messages, in {} kB", messages * 6 / 1000));
    Told::from(endings).judge(testbed, &[OVER_SHARE], &[ROOM, &source.to_string()])
}

fn leave_gaps(
    signals: &AbuseSignals,
    connections: usize,
    source: IpAddr,
    room_of: fn(usize) -> String,
) -> Result<(u32, Endings)> {
    let mut forgers = Clients::new()?;
    let quota = Rc::new(Cell::new(0));
    let options: Vec<u8> = Options::new().size(1024).host_only().into();
    for number in 0..connections {
        forgers.add(
            source,
            Forger::new(relay::NAME, member::VERSION, &room_of(number), &options, quota.clone())?,
        )?;
    }
    forgers.settle()?;
    while forgers.endings().is_empty() && quota.get() < Forger::MOST_MESSAGES {
        quota.set(Forger::MOST_MESSAGES.min(quota.get() + MESSAGES_A_ROUND));
        // A server may also slow them, by leaving their datagrams unacknowledged.
        let enough = Instant::now() + Duration::from_secs(10);
        forgers.run_until("they have sent", |it| it.all().all(Forger::is_done) || Instant::now() > enough)?;
    }
    signals.keep_up(|| forgers.pass().map(|()| true))?;
    Ok((quota.get(), forgers.endings()))
}

fn judge_honest_pair(testbed: &mut Testbed) -> Result<()> {
    let page = testbed.server.metrics()?;
    let held = page.get("link_buffered_bytes")?;
    let most = page.get("link_memory_limit_bytes")?;
    let seen = format!("{:.0} of {:.0} MB", held / 1e6, most / 1e6);
    testbed.verdict.check("the shard's messages are within their cap", held <= most, seen);

    let start = Instant::now();
    let outcome = exchange_long_messages();
    let seen = outcome.as_ref().map_or_else(ToString::to_string, |()| format!("{:.1?}", start.elapsed()));
    testbed.verdict.check("an honest pair sends 1 MiB each way", outcome.is_ok(), seen);
    Ok(())
}

fn exchange_long_messages() -> Result<()> {
    let mut pair = Members::new()?;
    let ids = member::gather(&mut pair, LOOPBACK, "honest pair", 2)?;
    for &id in &ids {
        pair.get(id)?.broadcast(0, Delivery::ReliableOrdered, &vec![7; HONEST_LEN])?;
    }
    pair.run_until("both have arrived", |pair| {
        pair.all().all(|member| member.role.bytes_received == HONEST_LEN) || !pair.endings().is_empty()
    })?;
    ids.iter().try_for_each(|&id| pair.get(id).map(drop))
}
