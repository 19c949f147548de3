//! Classic datagrams from many addresses, against the whole engine.

#![no_main]

mod server;
mod witness;

use nodestrike::internal::classic::{Downstream, Player, PlayerId, Upstream};
use nodestrike_fuzz::script::{Record, Script, Target};
use nodestrike_fuzz::{MS, SECOND, address};
use serde::{Deserialize, Serialize};

use self::server::{Server, Setup};

nodestrike_fuzz::target!(Classic);

const JOIN: [u8; 1] = [1];

/// Bounds a run's time.
const MOST_CROWDS: usize = 2;

struct Classic;

#[derive(Debug, Serialize, Deserialize)]
enum Op {
    /// The free bytes, as they are.
    Datagram {
        from: u8,
    },
    /// The same, with the id that the sender was given.
    Identified {
        from: u8,
    },
    Join {
        from: u8,
    },
    /// Enough to fill an outbox.
    Crowd {
        size: u8,
        confirms: bool,
    },
    Wait {
        ms: u8,
    },
    /// The whole process stops.
    Pause {
        ms: u16,
    },
    /// These shards stop, and the rest go on. The highest bit is the merge.
    Stall {
        threads: u8,
    },
    Drain,
    /// So many turns of the loop, in which the outbox has room for only `room` more than one.
    Squeeze {
        turns: u8,
        room: u8,
    },
}

impl Target for Classic {
    type Setup = Setup;
    type Op = Op;

    fn run<'a>(setup: Setup, ops: impl Iterator<Item = Record<'a, Op>>) {
        let mut server = Server::new(&setup);
        let mut crowds = 0..MOST_CROWDS;
        for (op, bytes) in ops {
            match op {
                Op::Datagram { from } => {
                    check_round_trips(bytes);
                    server.receive(address(from.into()), bytes);
                }
                Op::Identified { from } => {
                    let from = address(from.into());
                    let mut bytes = bytes.to_vec();
                    bytes.iter_mut().skip(1).take(1).for_each(|id| *id = server.witness.id_of(from).0);
                    server.receive(from, &bytes);
                }
                Op::Join { from } => server.receive(address(from.into()), &JOIN),
                Op::Crowd { size, confirms } if crowds.next().is_some() => {
                    for from in (0..u16::from(size) * 3 / 2).map(address) {
                        server.receive(from, &JOIN);
                        if confirms {
                            let heartbeat = Upstream::Heartbeat(server.witness.id_of(from));
                            server.receive(from, heartbeat.encode(&mut [0; _]));
                        }
                    }
                }
                Op::Crowd { .. } => {}
                Op::Wait { ms } => server.run(MS * ms.into(), usize::MAX, 0),
                Op::Pause { ms } => server.now += MS * ms.into(),
                Op::Stall { threads } => server.stalled = threads,
                Op::Squeeze { turns, room } => server.run(SECOND, turns.into(), u8::MAX - room),
                Op::Drain => server.drain(),
            }
        }
        if setup.shuts_down { server.shut_down() } else { server.outlast_everyone() }
    }

    fn seeds() -> Vec<Script> {
        let player = Player { id: PlayerId(1), ..Player::decode([7; _]) };
        let messages = [
            Upstream::State { player, stamp_ms: 2000 },
            Upstream::State { player, stamp_ms: 1500 },
            Upstream::Heartbeat(player.id),
            Upstream::Disconnect(player.id),
        ];
        let seed = |number: u8| {
            let [shards, room_size, seats, rate] = [number; _];
            let setup = Setup {
                shards,
                room_size,
                seats,
                rate,
                has_allow_list: number == 3,
                shuts_down: number == 2,
            };
            let mut script = Script::new(setup).then(Op::Crowd { size: 4, confirms: number == 1 });
            for message in messages {
                script = script.with(Op::Identified { from: 1 }, message.encode(&mut [0; _]));
                script = script.with(Op::Datagram { from: 9 }, message.encode(&mut [0; _]));
                script = script.then(Op::Wait { ms: 60 }).then(Op::Join { from: 8 });
            }
            script = script.then(Op::Squeeze { turns: 3, room: 0 }).then(Op::Join { from: 0 });
            script.then(Op::Pause { ms: 1100 }).then(Op::Join { from: 10 })
        };
        (0..5).map(seed).collect()
    }
}

fn check_round_trips(bytes: &[u8]) {
    if let Ok(message) = Upstream::decode(bytes) {
        assert_eq!(message.encode(&mut [0xaa; _]), bytes);
    }
    match Downstream::decode(bytes) {
        Ok(Downstream::Ack(id)) => assert_eq!(Downstream::ack(id), bytes),
        Ok(Downstream::Evict(id)) => assert_eq!(Downstream::evict(id), bytes),
        Ok(Downstream::Tick(entries)) => {
            let players = entries.iter().flat_map(|&entry| Player::decode(entry).encode());
            let header = Downstream::tick_header(entries.len() as u8);
            assert_eq!(Vec::from_iter(header.into_iter().chain(players)), bytes);
        }
        Err(_) => {}
    }
}
