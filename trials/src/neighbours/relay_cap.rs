//! The relay's default cap, met from a remote address: honest games never notice it, and a flood does.

use std::time::{Duration, Instant};

use anyhow::Result;
use nodestrike::games::relay::Limit;
use nodestrike::link::Delivery;

use super::Testbed;
use super::member::{self, Members};
use crate::lab::clients::ClientId;
use crate::lab::{Internet, Size};

const ROOM: &str = "capped";

/// For one sender.
const DEFAULT_BYTES_A_SECOND: f64 = 1e6;
const BURST_SECONDS: f64 = 16.0;
const SENDERS_AN_ADDRESS: f64 = 16.0;

/// At the default, an address's burst would be 256 MB.
pub const LOW_CAP: &str = "--relay-bandwidth=10kB/s";
const LOW_BYTES_A_SECOND: f64 = 1e4;

const LEVEL_LEN: usize = 1_000_000;
const LONGEST_WAIT_BEHIND_A_LEVEL: Duration = Duration::from_millis(250);

/// A host sends 500 bytes at 60 Hz to 15 guests.
pub fn steady_host(testbed: &mut Testbed) -> Result<()> {
    // A minute is more than the burst alone would carry. A busy machine may rightly drop unreliable messages.
    let (messages, delivery) =
        testbed.size.pick((3600, Delivery::Unreliable), (180, Delivery::ReliableOrdered));
    let (least, is_told) = testbed.abuse(
        &testbed.internet.remote,
        |signals| {
            let mut members = Members::new()?;
            let ids = member::gather(&mut members, Internet::remote_v4(1), ROOM, 16)?;
            let (start, mut sent) = (Instant::now(), 0);
            while sent < messages {
                if start.elapsed() >= Duration::from_secs(sent) / 60 {
                    members.get(ids[0])?.broadcast(0, delivery, &[7; 500])?;
                    sent += 1;
                }
                members.pass()?;
            }
            // If some never come, the count says so.
            let _ = members
                .run_until("all arrive", |it| it.all().filter(|it| it.role.received == sent).count() == 15);
            let counts =
                ids[1..].iter().map(|&id| Ok(members.get(id)?.role.received)).collect::<Result<Vec<_>>>()?;
            signals.keep_up(|| members.pass().map(|()| true))?;
            Ok((counts.into_iter().min().unwrap_or(0), members.get(ids[0])?.role.is_capped()))
        },
        |_| Ok(()),
    )?;
    testbed.verdict.equal(
        "messages that the worst-served guest got = those sent",
        least as f64,
        messages as f64,
    );
    check_unnoticed(testbed, is_told)
}

/// A host sends a level to 7 guests, and as soon as the server has it, five bytes on another channel.
pub fn level(testbed: &mut Testbed) -> Result<()> {
    let (wait, is_told) = testbed.abuse(
        &testbed.internet.remote,
        |signals| {
            let mut members = Members::new()?;
            let host = member::gather(&mut members, Internet::remote_v4(1), ROOM, 8)?[0];
            members.get(host)?.broadcast(0, Delivery::ReliableOrdered, &vec![7; LEVEL_LEN])?;
            members.run_until("the server has the level", |members| {
                members.all().all(|member| member.client.has_reached(member.client.mark()))
            })?;
            let guests_with = |members: &Members, is_wanted: fn(usize) -> bool| {
                members.all().filter(|member| is_wanted(member.role.bytes_received)).count()
            };
            let sent = Instant::now();
            members.get(host)?.broadcast(1, Delivery::ReliableOrdered, b"start")?;
            members
                .run_until("the five bytes arrive", |it| guests_with(it, |len| len % LEVEL_LEN == 5) == 7)?;
            let wait = sent.elapsed();
            members.run_until("the level arrives", |it| guests_with(it, |len| len == LEVEL_LEN + 5) == 7)?;
            signals.keep_up(|| members.pass().map(|()| true))?;
            Ok((wait, members.get(host)?.role.is_capped()))
        },
        |_| Ok(()),
    )?;
    let limit = testbed.size.pick(format!(" within {LONGEST_WAIT_BEHIND_A_LEVEL:?}"), String::new());
    let is_prompt = testbed.size == Size::Small || wait <= LONGEST_WAIT_BEHIND_A_LEVEL;
    testbed.verdict.check(
        format!("every guest gets the five bytes{limit}"),
        is_prompt,
        format!("{wait:.0?}"),
    );
    check_unnoticed(testbed, is_told)
}

fn check_unnoticed(testbed: &mut Testbed, is_told: bool) -> Result<()> {
    let counted = testbed.server.metrics()?.get("link_relay_throttles_total")?;
    let seen = format!("{counted} counted{}", if is_told { ", and it was told" } else { "" });
    testbed.verdict.check("the host never reaches the cap", !is_told && counted == 0.0, seen);
    Ok(())
}

/// A host sends 15 guests all that Link carries, which would be 60 times the cap.
pub fn flood(testbed: &mut Testbed) -> Result<()> {
    exceed(testbed, Limit::Sender, DEFAULT_BYTES_A_SECOND, (1, 16), |members, host| {
        members.get(host)?.role.flood.get_or_insert_with(|| vec![7; 1000]);
        Ok(())
    })
}

/// 32 hosts at one address each send a guest 40 kB/s, which together is eight times the address's cap.
pub fn flood_by_many(testbed: &mut Testbed) -> Result<()> {
    exceed(testbed, Limit::Address, SENDERS_AN_ADDRESS * LOW_BYTES_A_SECOND, (32, 2), |members, host| {
        // With a full queue it is sending enough.
        _ = members.get(host)?.broadcast(0, Delivery::Unreliable, &[7; 1000]);
        Ok(())
    })
}

/// Fills so many rooms of such a size, and has each one's host `send` every 25 ms.
fn exceed(
    testbed: &mut Testbed,
    limit: Limit,
    bytes_a_second: f64,
    (rooms, room_size): (usize, u16),
    send: fn(&mut Members, ClientId) -> Result<()>,
) -> Result<()> {
    let source = Internet::remote_v4(1);
    let (bytes, seconds, is_told, told) = testbed.abuse(
        &testbed.internet.remote,
        |signals| {
            let mut members = Members::new()?;
            let open =
                |room| Ok(member::gather(&mut members, source, &format!("{ROOM}-{room}"), room_size)?[0]);
            let hosts = (0..rooms).map(open).collect::<Result<Vec<_>>>()?;
            let is_told = |members: &Members| members.all().any(|member| member.role.limits.contains(&limit));
            let start = Instant::now();
            signals.keep_up(|| {
                let next = Instant::now() + Duration::from_millis(25);
                hosts.iter().try_for_each(|&host| send(&mut members, host))?;
                members.pass()?;
                members.run_until("the next send", |_| Instant::now() >= next).map(|()| is_told(&members))
            })?;
            Ok((
                members.bytes_received() as f64,
                start.elapsed().as_secs_f64(),
                is_told(&members),
                members.told(),
            ))
        },
        |_| Ok(()),
    )?;
    let most = bytes_a_second * (BURST_SECONDS + seconds);
    let seen = format!("{:.1} of {:.1} MB, in {seconds:.0} s", bytes / 1e6, most / 1e6);
    testbed.verdict.check("the guests get no more than the burst and the rate allow", bytes <= most, &seen);
    if testbed.size == Size::Full {
        testbed.verdict.check("they get at least half of that", bytes >= most / 2.0, seen);
    }
    testbed.verdict.check(
        format!("a host is told that it is throttled, by the limit {limit:?}"),
        is_told,
        "",
    );
    told.judge(testbed, &[], &[ROOM, &source.to_string()])
}
