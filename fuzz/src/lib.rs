//! What the targets share. `README.md` has the method.

pub mod event_order;
pub mod forgery;
pub mod games;
pub mod heap;
pub mod hook_order;
pub mod network;
pub mod peer;
pub mod player;
pub mod script;
pub mod server;
pub mod wire;

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::{Duration, Instant};

use nodestrike::fuzzing::{Outbox, Path};

pub const MS: Duration = Duration::from_millis(1);
pub const SECOND: Duration = Duration::from_secs(1);

/// One of `choices`, for any number.
pub fn pick<T: Copy>(choices: &[T], number: u8) -> T {
    choices[usize::from(number) % choices.len()]
}

/// Each pair of numbers shares a machine and differs in port, and every fourth machine has IPv6.
pub fn address(number: u16) -> SocketAddr {
    match number / 2 {
        machine if machine % 4 == 3 => {
            (Ipv6Addr::new(0x2001, 0xdb8, 0, machine / 8, 0, 0, 0, machine), number).into()
        }
        machine => (Ipv4Addr::from_bits(0x0a00_0000 + u32::from(machine)), number).into(),
    }
}

/// Takes up so much of an empty outbox, as the shard's other protocol may have.
pub fn crowd(out: &mut Outbox, places: u8) -> usize {
    (0..places).for_each(|_| out.push(Path { remote: address(0), local: None }, &[]));
    places.into()
}

/// Fails a loop that keeps finding work without time passing.
#[derive(Default)]
pub struct SpinWatch {
    at: Option<Instant>,
    turns: u32,
}

impl SpinWatch {
    pub fn turn(&mut self, now: Instant) {
        self.turns = if self.at.replace(now) == Some(now) { self.turns + 1 } else { 0 };
        assert!(self.turns < 5000, "a deadline spins");
    }
}
