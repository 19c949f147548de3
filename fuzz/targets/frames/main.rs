//! Decrypted frames from an end that has the keys and keeps no rules, and the messages that they carry.

#![no_main]

mod at_client;
mod at_server;
mod seeds;

use std::time::Duration;

use nodestrike_fuzz::forgery::Say;
use nodestrike_fuzz::games::Game;
use nodestrike_fuzz::script::{Record, Script, Target};
use nodestrike_fuzz::{MS, SECOND, heap};
use serde::{Deserialize, Serialize};

use self::at_client::AtClient;
use self::at_server::AtServer;

nodestrike_fuzz::target!(Frames);

/// These bound a run's time.
const MOST_DATAGRAMS: usize = 1500;
const MOST_TIME_IN_A_WORLD: Duration = SECOND;

struct Frames;

#[derive(Debug, Serialize, Deserialize)]
struct Setup {
    is_at_client: bool,
    game: Game,
    /// The rate of datagrams that the forger says it takes.
    rate: u16,
    /// Whether the forger has that feature. Then a relay room that it opens holds seats, and migrates.
    can_reconnect: bool,
}

#[derive(Debug, Serialize, Deserialize)]
enum Op {
    Say(Say),
    /// So many times, a millisecond apart.
    Repeat(u8, Say),
    Wait {
        ms: u8,
    },
    /// The reader's process stops.
    Pause {
        ms: u16,
    },
    /// At the server, the other forger speaks from now on. At the client, the application stops or starts reading.
    Switch,
    /// At the server, the forger takes another address. At the client, the application leaves.
    Move,
    /// A real client sends a message.
    Honest {
        channel: u8,
        delivery: u8,
        len: u16,
    },
}

/// The real end, and its surroundings.
trait Reader {
    /// Gives the number of datagrams.
    fn hear(&mut self, say: Say, bytes: &[u8]) -> usize;
    fn pass(&mut self, time: Duration, is_stopped: bool);
    fn switch(&mut self);
    fn shift(&mut self);
    fn send(&mut self, channel: u8, delivery: u8, len: u16);
    /// What it may have on the heap.
    fn allowance(&self) -> usize;
    fn finish(self);
}

impl Target for Frames {
    type Setup = Setup;
    type Op = Op;

    fn run<'a>(setup: Setup, ops: impl Iterator<Item = Record<'a, Op>>) {
        match setup.is_at_client {
            true => drive(AtClient::new(&setup), Duration::MAX, ops),
            false if setup.game.is_world() => drive(AtServer::new(&setup), MOST_TIME_IN_A_WORLD, ops),
            false => drive(AtServer::new(&setup), Duration::MAX, ops),
        }
    }

    fn seeds() -> Vec<Script> {
        seeds::all()
    }
}

fn drive<'a>(mut reader: impl Reader, mut time_left: Duration, ops: impl Iterator<Item = Record<'a, Op>>) {
    let (heap_before, mut datagrams) = (heap::in_use(), 0);
    for (op, bytes) in ops {
        let mut spend = |time: Duration| {
            let granted = time.min(time_left);
            time_left -= granted;
            granted
        };
        match op {
            Op::Say(say) => datagrams += reader.hear(say, bytes),
            Op::Repeat(times, say) => {
                for _ in 0..times {
                    if datagrams < MOST_DATAGRAMS {
                        datagrams += reader.hear(say, bytes);
                        reader.pass(spend(MS), false);
                    }
                }
            }
            Op::Wait { ms } => reader.pass(spend(MS * ms.into()), false),
            Op::Pause { ms } => reader.pass(spend(MS * ms.into()), true),
            Op::Switch => reader.switch(),
            Op::Move => reader.shift(),
            Op::Honest { channel, delivery, len } => reader.send(channel, delivery, len),
        }
        let grown = heap::in_use().saturating_sub(heap_before);
        let allowed = reader.allowance();
        assert!(grown <= allowed, "the heap has grown by {grown} bytes, and may by {allowed}");
        if datagrams >= MOST_DATAGRAMS {
            break;
        }
    }
    reader.finish();
}
