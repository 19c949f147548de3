//! A short match of each game, under each kind of fault.

use nodestrike_fuzz::games::Game;
use nodestrike_fuzz::network::Fault;
use nodestrike_fuzz::script::Script;

use crate::client::{Behaviour, Post};
use crate::{Op, Setup};

const FAULTS: [Fault; 7] = [
    Fault::Drop,
    Fault::Repeat { after_ms: 30 },
    Fault::Delay { ms: 70 },
    Fault::Corrupt { byte: 7, bits: 1 },
    Fault::Cut { len: 40 },
    Fault::Divert { address: 99, keeps_original: true },
    Fault::Divert { address: 98, keeps_original: false },
];

pub fn all() -> Vec<Script> {
    let talkative = [Game::Echo, Game::Relay, Game::PatientEcho]
        .into_iter()
        .flat_map(|game| FAULTS.map(|fault| (game, fault)));
    let all = talkative.chain(Game::ALL.map(|game| (game, Fault::Drop)));
    (0..).zip(all).map(|(number, (game, fault))| seed(number, game, fault)).collect()
}

fn seed(number: u8, game: Game, fault: Fault) -> Script {
    let setup = Setup { game, delay_ms: 5, has_tight_caps: number % 5 == 4, needs_tokens: number % 4 == 3 };
    let connect = |player| Op::Connect { intent: 0, room: 0, id: 0, player };
    let post = |delivery, len| Post { channel: 0, delivery, len, to: 0 };
    let ops = [
        connect(0),
        Op::Wait { ms: 40 },
        connect(1),
        connect(2),
        Op::Wait { ms: 150 },
        Op::Squeeze { room: if number % 5 == 2 { 1 } else { u8::MAX } },
        Op::Fault { client: 0, is_downward: number.is_multiple_of(2), turns: 0x1268, fault },
        Op::Client(0, Behaviour::Send(post(3, if number % 6 == 1 { 300_000 } else { 5000 }))),
        Op::Client(1, Behaviour::Burst(3, post(2, 10))),
        Op::Client(0, Behaviour::Burst(3, post(1, 1500))),
        Op::Client(0, Behaviour::Burst(3, post(3, 10))),
        Op::Client(0, Behaviour::Act { control: 6, value: 100 }),
        Op::Wait { ms: 200 },
        Op::Client(1, Behaviour::Move { address: 30 }),
        Op::Client(1, Behaviour::Send(post(0, 20))),
        Op::Replay { age: 3, from: Some(40) },
        Op::Client(2, Behaviour::Close),
        Op::Pause { ms: if game == Game::PatientEcho { 3000 } else { 300 } },
        Op::Wait { ms: 100 },
    ];
    ops.into_iter().fold(Script::new(setup), Script::then)
}
