//! Honest players who arrive during the abuse. Each tries once.

use std::net::IpAddr;
use std::time::{Duration, Instant};

use anyhow::Result;
use nodestrike::games::nodes::Nodes;
use nodestrike::games::relay;
use nodestrike::games::ships::Ships;
use nodestrike::internal::positions;
use nodestrike::link::Join;
use nodestrike::world::Replica;

use super::{Testbed, witnesses};
use crate::lab::Size;
use crate::lab::clients::{Clients, Player};

const LONGEST_JOIN: Duration = Duration::from_secs(1);

/// One opens a room of each game, and another joins a room of the witnesses.
pub fn judge(testbed: &mut Testbed, who: &str, source: IpAddr) -> Result<()> {
    let room = &format!("new from {source}");
    let joins = [
        (
            "joins a room",
            Join::existing(positions::NAME, positions::VERSION, &format!("{}-0", witnesses::ROOMS)),
        ),
        ("opens a relay room", Join::create(relay::NAME, "newcomers", room)),
        ("opens a ships world", Replica::<Ships>::join(room)),
        ("opens a nodes world", Replica::<Nodes>::join(room)),
    ];
    for (what, join) in joins {
        let outcome = testbed.internet.namespace_of(source).within(|| {
            let start = Instant::now();
            Clients::new()?.admit(source, Player::listening(join)?).map(|_| start.elapsed())
        });
        let is_in = outcome.as_ref().is_ok_and(|took| testbed.size == Size::Small || *took <= LONGEST_JOIN);
        let limit = testbed.size.pick(format!(" within {LONGEST_JOIN:?}"), String::new());
        let seen = outcome.map_or_else(|error| error.to_string(), |took| format!("{took:.0?}"));
        testbed.verdict.check(format!("{who} {what}{limit}"), is_in, seen);
    }
    Ok(())
}
