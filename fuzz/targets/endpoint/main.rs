//! Real clients and a whole server, on a network and a clock that do their worst.

#![no_main]

mod client;
mod ledger;
mod party;
mod seeds;

use nodestrike_fuzz::games::Game;
use nodestrike_fuzz::network::Fault;
use nodestrike_fuzz::script::{Script, Step, Target};
use nodestrike_fuzz::{MS, address};
use serde::{Deserialize, Serialize};

use self::client::Behaviour;
use self::party::{MOST_CLIENTS, Party};

nodestrike_fuzz::target!(Whole);

struct Whole;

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
    /// From now on this befalls those of a client's datagrams whose turn is a set bit.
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

impl Target for Whole {
    type Setup = Setup;
    type Op = Op;

    fn run<'a>(setup: Setup, steps: impl Iterator<Item = Step<'a, Op>>) {
        let mut party = Party::new(setup);
        for (op, _) in steps {
            match op {
                Op::Connect { intent, room, id, player } => party.connect(intent, room, id, player),
                Op::Client(client, behaviour) => party.perform(client, behaviour),
                Op::Wait { ms } => party.wait(MS * ms.into()),
                Op::Pause { ms } => party.server.now += MS * ms.into(),
                Op::Fault { client, is_downward, turns, fault } => {
                    party.network.afflict(usize::from(client) % MOST_CLIENTS, is_downward, turns, fault);
                }
                Op::Heal => party.network.heal(),
                Op::Replay { age, from } => {
                    party.network.replay(party.server.now, age.into(), from.map(|from| address(from.into())));
                }
                Op::Squeeze { room } => party.server.crowding = u8::MAX - room,
                Op::Drain => party.server.drain(),
                Op::Restart { says_goodbye } => party.restart(says_goodbye),
            }
        }
        party.finish();
    }

    fn seeds() -> Vec<Script> {
        seeds::all()
    }
}
