//! Real clients and a whole server, on a network and a clock that do their worst.

#![no_main]

mod client;
mod ledger;
mod scene;
mod seeds;

use nodestrike_fuzz::games::Game;
use nodestrike_fuzz::network::Fault;
use nodestrike_fuzz::script::{Record, Script, Target};
use nodestrike_fuzz::{MS, address};
use serde::{Deserialize, Serialize};

use self::client::Behaviour;
use self::scene::{MOST_CLIENTS, Scene};

nodestrike_fuzz::target!(EndpointTarget);

struct EndpointTarget;

#[derive(Debug, Serialize, Deserialize)]
struct Setup {
    game: Game,
    delay_ms: u8,
    has_tight_caps: bool,
    needs_tokens: bool,
}

#[derive(Debug, Serialize, Deserialize)]
enum Op {
    Connect {
        intent: u8,
        room: u8,
        id: u8,
        player: u8,
    },
    Client(u8, Behaviour),
    Wait {
        ms: u16,
    },
    /// Every process stops.
    Pause {
        ms: u16,
    },
    /// From now on the fault strikes a client's datagrams in the repeating pattern of the bits of `turns`.
    Fault {
        client: u8,
        is_downward: bool,
        turns: u16,
        fault: Fault,
    },
    Heal,
    /// An earlier datagram arrives again.
    Replay {
        age: u8,
        from: Option<u8>,
    },
    Drain,
    Restart {
        says_goodbye: bool,
    },
    /// From now on the outbox has room for only so many more than one.
    Squeeze {
        room: u8,
    },
}

impl Target for EndpointTarget {
    type Setup = Setup;
    type Op = Op;

    fn run<'a>(setup: Setup, ops: impl Iterator<Item = Record<'a, Op>>) {
        let mut scene = Scene::new(setup);
        for (op, _) in ops {
            match op {
                Op::Connect { intent, room, id, player } => scene.connect(intent, room, id, player),
                Op::Client(client, behaviour) => scene.perform(client, behaviour),
                Op::Wait { ms } => scene.wait(MS * ms.into()),
                Op::Pause { ms } => scene.server.now += MS * ms.into(),
                Op::Fault { client, is_downward, turns, fault } => {
                    scene.network.set_fault(usize::from(client) % MOST_CLIENTS, is_downward, turns, fault);
                }
                Op::Heal => scene.network.heal(),
                Op::Replay { age, from } => {
                    scene.network.replay(scene.server.now, age.into(), from.map(|from| address(from.into())));
                }
                Op::Squeeze { room } => scene.server.crowding = u8::MAX - room,
                Op::Drain => scene.server.drain(),
                Op::Restart { says_goodbye } => scene.restart(says_goodbye),
            }
        }
        scene.finish();
    }

    fn seeds() -> Vec<Script> {
        seeds::all()
    }
}
