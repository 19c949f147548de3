//! Neighbours: one room or address takes all that it can of a server with one shard, while others are measured.

mod blame;
mod broadcast;
mod burner;
mod campus;
mod crowd;
mod forger;
mod gaps;
mod member;
mod newcomers;
mod relay_cap;
mod shares;
mod testbed;
mod witnesses;
mod worlds;

use std::net::{IpAddr, Ipv4Addr};

use anyhow::Result;

pub use self::burner::games_with_burner;
use self::shares::{ONE_ADDRESS, ONE_SITE, SEATS, WORLDS};
use self::testbed::Testbed;

/// How many small cases run side by side. Most of their time is waiting.
pub const SMALL_AT_ONCE: usize = 3;

const LOOPBACK: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

pub struct Case {
    pub name: &'static str,
    pub summary: &'static str,
    /// Causes the abuse, and judges what became of the abusers.
    play: fn(&mut Testbed) -> Result<()>,
    /// For `serve`, which otherwise has its defaults.
    flags: &'static str,
    /// More of them, for the small form.
    small_flags: &'static str,
    /// The server's `RLIMIT_AS` in MiB, at the full size and at the small one.
    address_space: (Option<u64>, Option<u64>),
    /// Whether the server is this program, which has the `burner` game.
    needs_burner: bool,
}

impl Case {
    const fn new(name: &'static str, summary: &'static str, play: fn(&mut Testbed) -> Result<()>) -> Self {
        Self {
            name,
            summary,
            play,
            flags: "",
            small_flags: "",
            address_space: (None, None),
            needs_burner: false,
        }
    }

    const fn with_flags(self, flags: &'static str) -> Self {
        Self { flags, ..self }
    }

    /// A debug build would take minutes to fill the memory that the full form fills.
    const fn with_little_memory_if_small(self) -> Self {
        Self { address_space: (self.address_space.0, Some(160)), ..self }
    }
}

#[rustfmt::skip]
pub static ALL: &[Case] = &[
    Case::new("crowd", "1,000 bots in one ships room", crowd::play),
    Case::new("broadcast", "one member of a relay room of 1,024 broadcasts empty messages", broadcast::by_one),
    Case::new("chorus", "eight do so in a room of 128", broadcast::by_eight),
    Case::new("gaps", "418 members of a room send ordered messages, but never the first", gaps::in_one_room)
        .with_little_memory_if_small(),
    Case::new("gaps-apart", "the same, each in a room of its own", gaps::in_rooms_of_their_own)
        .with_little_memory_if_small(),
    Case {
        small_flags: "--max-world-rooms=8",
        ..Case::new("worlds", "one socket opens worlds as fast as it can", worlds::play)
    },
    Case {
        address_space: (Some(1024), None),
        ..Case::new("worlds-1gib", "the same, on a server with 1 GiB of address space", worlds::play)
    }
    .with_little_memory_if_small(),
    Case {
        small_flags: "--max-world-rooms=4",
        ..Case::new("worlds-idle", "idle players, each with a socket, hold every world", worlds::hold_all)
    },
    Case { needs_burner: true, ..Case::new("burner", "a custom room burns 10 ms in every hook", burner::play) },
    Case::new("remote-gaps", "gaps-apart, from one remote address", gaps::from_a_remote_address)
        .with_little_memory_if_small(),
    Case::new("remote-seats", "one remote address asks for every seat", |it| shares::play(it, SEATS, ONE_ADDRESS))
        .with_flags(shares::FLAGS),
    Case::new("remote-worlds", "it asks for every world", |it| shares::play(it, WORLDS, ONE_ADDRESS))
        .with_flags(shares::FLAGS),
    Case::new("site-seats", "the /64s of one IPv6 /48 ask for every seat", |it| shares::play(it, SEATS, ONE_SITE))
        .with_flags(shares::FLAGS),
    Case::new("site-worlds", "they ask for every world", |it| shares::play(it, WORLDS, ONE_SITE))
        .with_flags(shares::FLAGS),
    Case::new("campus", "500 honest players behind one remote address", campus::behind_one_nat),
    Case::new("load", "1,000 bots from one remote machine", campus::from_one_load_generator),
    Case::new("relay-host", "a remote host sends 500 bytes at 60 Hz to 15 guests", relay_cap::steady_host),
    Case::new("relay-level", "it sends 7 guests a level of 1 MB, and then five bytes", relay_cap::level),
    Case::new("relay-flood", "it sends far more than the relay's cap", relay_cap::flood),
    Case::new("relay-address", "32 hosts at one remote address pass its total", relay_cap::flood_by_many)
        .with_flags(relay_cap::LOW_CAP),
];
