//! Members of a large relay room that broadcast empty messages, as fast as Link lets them.

use anyhow::Result;

use super::blame::OVER_SHARE;
use super::member::{self, Members};
use super::{LOOPBACK, Testbed};

const ROOM: &str = "greedy";

pub fn by_one(testbed: &mut Testbed) -> Result<()> {
    play(testbed, testbed.size.pick(1024, 96), 1)
}

pub fn by_eight(testbed: &mut Testbed) -> Result<()> {
    play(testbed, testbed.size.pick(128, 32), 8)
}

fn play(testbed: &mut Testbed, room_size: u16, senders: usize) -> Result<()> {
    let (sent, received, wronged, told) = testbed.abuse(
        &testbed.internet.server,
        |signals| {
            let mut members = Members::new()?;
            // The senders are guests, so that closing one does not close the room.
            for &id in &member::gather(&mut members, LOOPBACK, ROOM, room_size)?[1..=senders] {
                members.get(id)?.role.flood = Some(Vec::new());
            }
            let received = |members: &Members| members.all().map(|member| member.role.received).sum::<u64>();
            signals.keep_up(|| {
                members.pass().map(|()| received(&members) > 0 && members.told().is_anything())
            })?;
            let sent: u64 = members.all().map(|member| member.role.sent).sum();
            let wronged = members.all().filter(|it| it.role.flood.is_none() && it.role.is_capped()).count();
            Ok((sent, received(&members), wronged, members.told()))
        },
        |_| Ok(()),
    )?;
    let seen = format!("{sent} sent to {} others, and {received} copies received", room_size - 1);
    testbed.verdict.check("it happened: messages were relayed", received > 0, seen);
    testbed.verdict.equal("listeners that are told that they send too much = 0", wronged as f64, 0.0);
    told.judge(testbed, &[OVER_SHARE], &[ROOM])
}
