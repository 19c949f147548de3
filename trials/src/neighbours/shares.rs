//! A remote address, or a whole IPv6 /48, that asks for more seats or worlds than the server has.

use std::net::IpAddr;

use anyhow::Result;
use nodestrike::games::relay;
use nodestrike::games::ships::Ships;
use nodestrike::link::Join;

use super::blame::{OVER_SHARE, Told};
use super::{Testbed, member, newcomers, witnesses, worlds};
use crate::lab::clients::{Clients, Listener, Player};
use crate::lab::{BotGroup, Game, Internet};

/// The caps are small, so that the case is quick. [`SEATS`] and [`WORLDS`] repeat them.
pub const FLAGS: &str = "--max-clients=100 --max-world-rooms=16";

pub struct Resource {
    name: &'static str,
    total: u32,
    /// How many one group of witnesses holds.
    held_by: fn(&BotGroup) -> u32,
    /// A client that takes one.
    taker: fn(usize) -> Result<Player>,
}

pub const SEATS: Resource =
    Resource { name: "seats", total: 100, held_by: |group| group.clients, taker: take_seat };

pub const WORLDS: Resource = Resource {
    name: "worlds",
    total: 16,
    held_by: |group| if group.game == Game::Ships { group.clients / group.room_size } else { 0 },
    taker: worlds::idler::<Ships>,
};

pub struct Taker {
    /// Each of its clients' address.
    address: fn(usize) -> IpAddr,
    /// How a log would begin to write that.
    logged_as: &'static str,
    /// An address that is someone else's.
    other: fn() -> IpAddr,
}

pub const ONE_ADDRESS: Taker = Taker {
    address: |_| Internet::remote_v4(1),
    logged_as: "198.51.100.1",
    other: || Internet::remote_v4(2),
};

/// Every client has a /64 of its own.
pub const ONE_SITE: Taker = Taker {
    address: |number| Internet::remote_v6(1, number as u16),
    logged_as: "2001:db8:1:",
    other: || Internet::remote_v6(2, 0),
};

fn take_seat(number: usize) -> Result<Player> {
    let join = Join::create(relay::NAME, member::VERSION, &format!("seat-{number}"));
    Player::new(join, Box::new(Listener::default()))
}

pub fn play(testbed: &mut Testbed, resource: Resource, taker: Taker) -> Result<()> {
    let free =
        (resource.total - witnesses::groups(testbed.size).iter().map(resource.held_by).sum::<u32>()) as usize;
    let (held, endings) = testbed.abuse(
        &testbed.internet.remote,
        |signals| {
            let mut takers = Clients::new()?;
            for number in 0..2 * free {
                takers.add((taker.address)(number), (resource.taker)(number)?)?;
            }
            takers.settle()?;
            let held = takers.seated();
            signals.keep_up(|| takers.pass().map(|()| true))?;
            Ok((held, takers.endings()))
        },
        |testbed| newcomers::judge(testbed, "another remote address", (taker.other)()),
    )?;
    // It may take one more while it holds fewer than remain free.
    let (name, most) = (resource.name, free.div_ceil(2));
    let seen = format!("{held} of {free}, having asked for twice as many");
    testbed.verdict.check(
        format!("it gets some of the free {name}, and at most half"),
        (1..=most).contains(&held),
        seen,
    );
    Told::from(endings).judge(testbed, &[OVER_SHARE], &[taker.logged_as])
}
