//! Each way to lose a seat and to come back to it, in each kind of room.

use nodestrike_fuzz::network::Fault;
use nodestrike_fuzz::script::Script;

use crate::process::Behaviour::{
    self, Close, Flood, HandOver, Hold, Kick, Kill, Lock, Move, Say, SetState, Stop,
};
use crate::{Kind, Op, RoomTerms, Setup, Start, Token, Way};

pub fn all() -> Vec<Script> {
    let mut seeds = Vec::new();
    for kind in [Kind::Hall, Kind::Relay, Kind::YardByState, Kind::YardByActions] {
        for (number, story) in (0..).zip(stories()) {
            for needs_tokens in [false, true] {
                let has_tight_caps = number == 0;
                let setup = Setup { kind, delay_ms: 10, has_tight_caps, needs_tokens };
                let terms = RoomTerms { is_host_only: needs_tokens && number % 2 == 1, ..TERMS };
                let opening = [
                    Op::Start(Start { terms, ..start(Way::Create, 0, None) }),
                    wait(2),
                    Op::Start(start(Way::Join, 1, None)),
                    wait(2),
                    Op::Start(Start { is_released: number % 3 == 2, ..start(Way::Join, 2, None) }),
                    wait(8),
                    by(0, Say),
                    by(1, Say),
                    wait(6),
                ];
                seeds.push(opening.iter().chain(&story).fold(Script::new(setup), Script::then));
            }
        }
    }
    seeds
}

const TERMS: RoomTerms = RoomTerms { hold_seconds: 10, patience_seconds: Some(2), is_host_only: false };

fn start(way: Way, player: u8, ticket: Option<u8>) -> Start {
    Start { way, ticket, player, token: Token::Good, room: 0, id: 0, is_released: false, terms: TERMS }
}

fn wait(tenths: u8) -> Op {
    Op::Wait { tenths }
}

fn by(process: u8, behaviour: Behaviour) -> Op {
    Op::Process(process, behaviour)
}

fn stories() -> Vec<Vec<Op>> {
    let (cut, comes) =
        (|process| Op::Cut { process }, |way, player, ticket| Op::Start(start(way, player, ticket)));
    let expired = Start { token: Token::Expired, ..start(Way::Return, 1, Some(1)) };
    let guest = Start { token: Token::GuestOnly, ..start(Way::Join, 3, None) };
    let lossy = Op::Fault { process: 1, is_downward: true, turns: 0x1268, fault: Fault::Drop };
    vec![
        // A held seat yields to a newcomer.
        vec![by(1, Kill), wait(50), comes(Way::Join, 3, None), wait(5), comes(Way::Return, 1, Some(1))],
        // A gap, and a new network.
        vec![cut(1), by(1, Say), wait(30), by(0, Say), wait(30), by(1, Move { address: 40 }), Op::Heal],
        // A stopped process, whose hold changes meanwhile.
        vec![by(1, Stop), by(0, Say), wait(30), by(0, Hold { seconds: 5 }), wait(30), by(1, Stop), lossy],
        // A queue that overflows.
        vec![cut(1), wait(25), by(0, Flood { member: 2 }), wait(30), by(1, Say), Op::Heal, wait(30)],
        // A return to a locked room on a draining server.
        vec![by(0, Lock(true)), by(1, Kill), wait(30), Op::Drain, Op::Start(expired), wait(5)],
        // A second copy takes the seat, and a kick voids the ticket.
        vec![
            comes(Way::Join, 1, Some(1)),
            wait(5),
            by(0, Kick { member: 2 }),
            wait(5),
            comes(Way::Return, 1, Some(1)),
        ],
        // A name is asked for by a stranger, by a second copy, and after a kill.
        vec![
            comes(Way::Create, 4, None),
            comes(Way::Create, 0, Some(0)),
            wait(12),
            by(0, Kill),
            by(1, Kill),
            by(2, Kill),
            comes(Way::Create, 0, Some(0)),
        ],
        // A name is asked for by a host that is closing.
        vec![
            Op::Fault { process: 0, is_downward: true, turns: u16::MAX, fault: Fault::Drop },
            by(0, SetState { len: 3000 }),
            by(0, Say),
            by(0, Close),
            comes(Way::Create, 0, Some(0)),
        ],
        // The host dies, and comes back as a guest.
        vec![
            by(0, SetState { len: 3000 }),
            Op::Start(guest),
            wait(3),
            by(0, Kill),
            wait(60),
            comes(Way::Return, 0, Some(0)),
        ],
        // The host hands over, and its successor starts afresh.
        vec![
            by(0, HandOver { member: Some(2) }),
            Op::Blink { ms: 30 },
            by(2, Say),
            wait(5),
            by(1, Kill),
            comes(Way::Return, 1, Some(1)),
        ],
        // An empty room is joined, left, and closed by a stop.
        vec![
            by(2, Close),
            by(1, Close),
            by(0, Close),
            wait(10),
            comes(Way::Join, 5, None),
            wait(5),
            by(3, Close),
            wait(5),
            Op::ShutDown,
        ],
    ]
}
