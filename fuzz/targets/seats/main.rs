//! Players whose networks fail and whose processes stop, die and start again, in rooms that hold their seats.

#![no_main]

mod hall;
mod process;
mod scene;
mod seeds;
mod yard;

use std::time::Duration;

use nodestrike_fuzz::MS;
use nodestrike_fuzz::network::Fault;
use nodestrike_fuzz::script::{Record, Script, Target};
use serde::{Deserialize, Serialize};

use self::process::Behaviour;
use self::scene::Scene;

nodestrike_fuzz::target!(Seats);

struct Seats;

#[derive(Debug, Serialize, Deserialize)]
struct Setup {
    kind: Kind,
    delay_ms: u8,
    has_tight_caps: bool,
    needs_tokens: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Kind {
    Hall,
    Relay,
    YardByState,
    YardByActions,
}

impl Kind {
    fn is_world(self) -> bool {
        matches!(self, Self::YardByState | Self::YardByActions)
    }
}

/// How a process asks to get in.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Start {
    way: Way,
    /// The earlier process whose ticket it has.
    ticket: Option<u8>,
    player: u8,
    token: Token,
    room: u8,
    id: u8,
    is_released: bool,
    terms: RoomTerms,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Way {
    JoinOrCreate,
    Join,
    Create,
    Return,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Token {
    Good,
    GuestOnly,
    Expired,
}

/// What a creator asks of its room.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct RoomTerms {
    hold_seconds: u8,
    /// How long it outlives its last member, or in the relay, its host's grace.
    patience_seconds: Option<u8>,
    is_host_only: bool,
}

impl RoomTerms {
    fn read(payload: &[u8]) -> Self {
        postcard::from_bytes(payload).unwrap()
    }

    fn hold(self) -> Duration {
        Duration::from_secs(self.hold_seconds.into())
    }

    fn patience(self) -> Option<Duration> {
        self.patience_seconds.map(|seconds| Duration::from_secs(u64::from(seconds % 16)))
    }
}

#[derive(Debug, Serialize, Deserialize)]
enum Op {
    Start(Start),
    Process(u8, Behaviour),
    Wait {
        tenths: u8,
    },
    /// Short enough to fall inside a handshake or a change of host.
    Blink {
        ms: u8,
    },
    /// From now on the fault strikes a process's datagrams in the repeating pattern of the bits of `turns`.
    Fault {
        process: u8,
        is_downward: bool,
        turns: u16,
        fault: Fault,
    },
    /// Nothing gets through either way.
    Cut {
        process: u8,
    },
    Heal,
    /// An earlier datagram arrives again.
    Replay {
        age: u8,
    },
    Drain,
    /// The server stops in good order, which ends the run.
    ShutDown,
}

impl Target for Seats {
    type Setup = Setup;
    type Op = Op;

    fn run<'a>(setup: Setup, ops: impl Iterator<Item = Record<'a, Op>>) {
        let mut scene = Scene::new(setup);
        for (op, _) in ops {
            match op {
                Op::Start(start) => scene.start(start),
                Op::Process(process, behaviour) => scene.perform(process, behaviour),
                Op::Wait { tenths } => scene.wait(100 * MS * tenths.into()),
                Op::Blink { ms } => scene.wait(MS * ms.into()),
                Op::Fault { process, is_downward, turns, fault } => {
                    scene.set_fault(process, is_downward, turns, fault);
                }
                Op::Cut { process } => {
                    scene.set_fault(process, false, u16::MAX, Fault::Drop);
                    scene.set_fault(process, true, u16::MAX, Fault::Drop);
                }
                Op::Heal => scene.network.heal(),
                Op::Replay { age } => scene.network.replay(scene.server.now, age.into(), None),
                Op::Drain => scene.server.drain(),
                Op::ShutDown => {
                    scene.server.shut_down();
                    return scene.server.outlast_everyone();
                }
            }
        }
        scene.finish();
    }

    fn seeds() -> Vec<Script> {
        seeds::all()
    }
}
