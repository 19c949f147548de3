//! WebSocket's packets from a client that keeps no rules, beside an honest one whose sockets break.

#![no_main]

mod honest;
mod port;

use std::time::{Duration, Instant};

use nodestrike::fuzzing::{ConnectionId, Control, Enter, Intent, Limits, SessionKey, WebHeader, WebPacket};
use nodestrike::link::Settings;
use nodestrike_fuzz::games::{Game, VERSION};
use nodestrike_fuzz::script::{Record, Script, Target};
use nodestrike_fuzz::server::Server;
use nodestrike_fuzz::{MS, SECOND, pick};
use serde::{Deserialize, Serialize};

use self::honest::Honest;
use self::port::Port;

nodestrike_fuzz::target!(Web);

/// These bound a run's time.
const MOST_STEPS: usize = 200;
const STRIDE: Duration = Duration::from_millis(25);

struct Web;

#[derive(Debug, Serialize, Deserialize)]
struct Setup {
    holds_seats: bool,
}

#[derive(Debug, Serialize, Deserialize)]
enum Op {
    /// On a new socket. The bytes are the room's name, as typed.
    Hello {
        client: u8,
        intent: u8,
    },
    /// On a new socket, the bytes as a Hello's Enter.
    HelloWith {
        client: u8,
    },
    /// On a new socket, having had all but so many of the server's packets.
    Resume {
        missed: i8,
    },
    /// The bytes as frames, after skipping numbers, and acknowledging all but so many packets.
    Data {
        skipped: u8,
        missed: i8,
        delay: u16,
    },
    Raw {
        is_on_new_socket: bool,
    },
    Pong,
    Break,
    Wait {
        strides: u8,
    },
    Honest {
        len: u16,
    },
    BreakHonest {
        tells_server: bool,
    },
    /// The bytes as a packet for the honest client.
    Deceive,
}

/// What the forger knows of its latest connection.
#[derive(Default)]
struct Forger {
    socket: usize,
    session: Option<SessionKey>,
    number: u32,
    newest: u32,
}

impl Forger {
    fn read(&mut self, port: &mut Port) {
        for packet in port.sockets[self.socket].received.drain(..) {
            match WebPacket::decode(&packet) {
                Some(WebPacket::Accept { session, .. }) => {
                    *self = Self { socket: self.socket, session: Some(session), number: 0, newest: 0 }
                }
                Some(WebPacket::Data { header, .. }) => self.newest = header.number,
                _ => {}
            }
        }
    }

    fn greet(&mut self, port: &mut Port, packet: &[u8]) {
        self.socket = port.open();
        port.send(self.socket, packet);
    }

    fn say_hello(&mut self, port: &mut Port, client: u8, enter: &[u8]) {
        let client = ConnectionId([client; 5]);
        let timeout = Duration::ZERO;
        self.greet(port, &WebPacket::Hello { client, timeout, enter }.encode());
    }

    fn all_but(&self, missed: i8) -> u32 {
        self.newest.wrapping_add_signed(-i32::from(missed))
    }
}

impl Target for Web {
    type Setup = Setup;
    type Op = Op;

    fn run<'a>(setup: Setup, ops: impl Iterator<Item = Record<'a, Op>>) {
        let game = if setup.holds_seats { Game::PatientEcho } else { Game::Echo };
        let server =
            Server::new(Instant::now(), 1, Settings::new(game.offer(Default::default())), Limits::new(1000));
        let mut port = Port { server, sockets: Vec::new() };
        let mut forger = Forger { socket: port.open(), ..Forger::default() };
        let mut honest = Honest::new(&port);
        let pass = |strides: u32, port: &mut Port, honest: &mut Honest| {
            for _ in 0..strides {
                port.server.now += STRIDE;
                port.poll();
                honest.poll(port);
            }
        };
        pass(3, &mut port, &mut honest);
        let mut last_break = port.server.now;
        for (op, bytes) in ops.take(MOST_STEPS) {
            forger.read(&mut port);
            match op {
                Op::Hello { client, intent } => {
                    let intents = [
                        Intent::JoinOrCreate,
                        Intent::Create,
                        Intent::List,
                        Intent::Return,
                        Intent::QuickPlay,
                    ];
                    let enter =
                        Enter::new(pick(&intents, intent), "echo", VERSION, &String::from_utf8_lossy(bytes));
                    forger.say_hello(&mut port, client, &Control::Enter(enter).encode());
                }
                Op::HelloWith { client } => forger.say_hello(&mut port, client, bytes),
                Op::Resume { missed } => {
                    let Some(session) = forger.session else { continue };
                    forger.greet(
                        &mut port,
                        &WebPacket::Resume { session, newest: forger.all_but(missed) }.encode(),
                    );
                }
                Op::Data { skipped, missed, delay } => {
                    forger.number += u32::from(skipped.wrapping_add(1));
                    let newest = forger.all_but(missed);
                    let delay = Some(MS * delay.into());
                    let header = WebHeader { number: forger.number, newest, delay };
                    port.send(forger.socket, &WebPacket::Data { header, frames: bytes }.encode());
                }
                Op::Raw { is_on_new_socket: true } => forger.greet(&mut port, bytes),
                Op::Raw { is_on_new_socket: false } => port.send(forger.socket, bytes),
                Op::Pong => port.answer_ping(forger.socket),
                Op::Break => port.break_socket(forger.socket),
                Op::Wait { strides } => pass((strides % 100).into(), &mut port, &mut honest),
                Op::Honest { len } => honest.send(len),
                // A client whose every socket breaks unanswered is right to time out.
                Op::BreakHonest { tells_server } if last_break + 2 * STRIDE <= port.server.now => {
                    last_break = port.server.now;
                    honest.lose_socket(&mut port, tells_server);
                }
                Op::BreakHonest { .. } => {}
                Op::Deceive => honest.deceive(&port, bytes),
            }
        }
        for _ in 0..1200 {
            if !honest.is_owed_nothing() {
                pass(1, &mut port, &mut honest);
            }
        }
        assert!(honest.is_owed_nothing());
        for _ in 0..3 {
            port.server.now += 2000 * SECOND;
            port.poll();
        }
        assert!(port.are_all_closed());
        port.server.outlast_everyone();
    }

    fn seeds() -> Vec<Script> {
        let data = || Op::Data { skipped: 0, missed: 0, delay: 1 };
        let split = [&b"\x17\x00\x01\0\0\x00\x10\0\0\0"[..], &[7; 1152]].concat();
        let play = |holds_seats| {
            Script::new(Setup { holds_seats })
                .with(Op::Hello { client: 1, intent: 0 }, " École".as_bytes())
                .with(data(), b"\x13\x00\0\0\0\x04four\x18\x01\x04lost\x01")
                .with(data(), &split)
                .then(Op::Honest { len: 5000 })
                .then(Op::Wait { strides: 2 })
                .then(Op::BreakHonest { tells_server: false })
                .then(Op::Break)
                .then(Op::Resume { missed: 1 })
                .then(Op::Wait { strides: 70 })
                .then(Op::Pong)
                .with(data(), b"\x03\x80\x80\x90\x01\x08\x07\x00\x00")
        };
        let raw = Script::new(Setup { holds_seats: true })
            .with(Op::HelloWith { client: 2 }, b"\x01\x01\x04echo\x011\0\0\0\0\0\0\0")
            .with(Op::Raw { is_on_new_socket: true }, &[[0x93, 1].as_slice(), &[0; 25]].concat())
            .with(Op::Deceive, b"\x92\x09\0\0\0\0\0\0\0\0\0\x13\xff\x01\0\0\x02\x06\x00")
            .then(Op::Wait { strides: 9 });
        vec![play(false), play(true), raw]
    }
}
