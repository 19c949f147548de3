//! Link's handshake at both ends, up to the client's first message and its token.

#![no_main]

mod client;
mod seeds;
mod tickets;
mod tokens;

use std::num::NonZeroU32;
use std::time::Instant;

use nodestrike::fuzzing::{Control, Enter, Intent, Limits, Packet, RoomHash, RoomKey};
use nodestrike::link::{Delivery, Reason, Settings};
use nodestrike_fuzz::games::{Game, VERSION};
use nodestrike_fuzz::peer::{self, CONTROL_CHANNEL, Peer, TERMS, terms};
use nodestrike_fuzz::script::{Record, Script, Target};
use nodestrike_fuzz::server::{FIRST_DATE, Server};
use nodestrike_fuzz::{MS, address, pick, wire};
use serde::{Deserialize, Serialize};

use self::client::{Client, Pin, ToClient};
use self::tokens::Signing;

nodestrike_fuzz::target!(Handshake);

/// As much as fits a datagram, after a handshake message's own fields.
const LONGEST_PAYLOAD: usize = 1090;

struct Handshake;

#[derive(Debug, Serialize, Deserialize)]
struct Setup {
    needs_tokens: bool,
    has_tight_caps: bool,
    pin: Pin,
}

#[derive(Debug, Serialize, Deserialize)]
enum Op {
    /// The free bytes, as they are.
    Datagram {
        from: u8,
    },
    /// A Hello with a good cookie, and the free bytes for its Noise message.
    Noise {
        from: u8,
    },
    /// A good Hello, with the free bytes for its terms.
    Offer {
        from: u8,
    },
    /// The last of those again.
    Repeat {
        from: u8,
    },
    /// A whole handshake, and the free bytes for the first message.
    Enter {
        from: u8,
        keeps_promise: bool,
    },
    /// The same, with a token made of the free bytes.
    Token {
        from: u8,
        signing: Signing,
        intent: u8,
    },
    Client(ToClient),
    Wait {
        ms: u16,
    },
    Drain,
    /// The free bytes, as a ticket's text or as what that encodes.
    Ticket {
        is_text: bool,
    },
}

impl Target for Handshake {
    type Setup = Setup;
    type Op = Op;

    fn run<'a>(setup: Setup, ops: impl Iterator<Item = Record<'a, Op>>) {
        let mut server = start(&setup);
        let mut client = Client::new(&mut server, &setup);
        let mut last_hello = Vec::new();
        for (op, bytes) in ops {
            let payload = &bytes[..bytes.len().min(LONGEST_PAYLOAD)];
            match op {
                Op::Datagram { from } => {
                    wire::check_packet(bytes);
                    server.receive(address(from.into()), bytes);
                }
                Op::Noise { from } => {
                    let from = address(from.into());
                    let (request, shard, cookie) = peer::ask(&mut server, from, RoomHash::ANYWHERE);
                    last_hello = wire::datagram(Packet::Hello { shard, request, cookie, noise: payload });
                    server.receive(from, &last_hello);
                }
                Op::Offer { from } => {
                    (_, last_hello) =
                        Peer::connect(&mut server, address(from.into()), RoomHash([1; _]), payload);
                }
                Op::Repeat { from } => server.receive(address(from.into()), &last_hello),
                Op::Enter { from, keeps_promise } => {
                    wire::check_control(bytes);
                    enter(&mut server, &setup, from, bytes, keeps_promise);
                }
                Op::Token { from, signing, intent } => {
                    let intent = pick(
                        &[
                            Intent::JoinOrCreate,
                            Intent::Join,
                            Intent::Create,
                            Intent::List,
                            Intent::Return,
                            Intent::QuickPlay,
                        ],
                        intent,
                    );
                    let message = Control::Enter(Enter { intent, ..lobby(signing.token(bytes)) }).encode();
                    enter(&mut server, &setup, from, &message, true);
                }
                Op::Client(op) => client.apply(&mut server, op, payload),
                Op::Wait { ms } => {
                    server.now += MS * ms.into();
                    server.poll();
                }
                Op::Drain => server.drain(),
                Op::Ticket { is_text } => tickets::check(server.now, bytes, is_text),
            }
            server.sent.clear();
        }
        client.outlast(server.now);
        server.outlast_everyone();
    }

    fn seeds() -> Vec<Script> {
        seeds::all()
    }
}

fn start(setup: &Setup) -> Server {
    let mut settings = Settings::new(Game::Relay.offer(<_>::default()));
    let mut limits = Limits::new(100);
    settings.token_key = setup.needs_tokens.then(|| tokens::SECRET.parse().unwrap());
    if setup.has_tight_caps {
        (limits.max_clients, limits.newcomers) = (3, 2);
        settings.connections_per_address = NonZeroU32::new(2);
        settings.new_rooms_per_address = NonZeroU32::new(1);
    }
    Server::new(Instant::now(), 0, settings, limits)
}

fn lobby(token: String) -> Enter {
    Enter { token, ..Enter::new(Intent::JoinOrCreate, Game::Relay.name(), VERSION, "lobby") }
}

/// Checks that whoever gets past the token had a right to.
fn enter(server: &mut Server, setup: &Setup, from: u8, message: &[u8], keeps_promise: bool) {
    let (from, enter) = match Control::decode(message) {
        Some(Control::Enter(enter)) => (address(from.into()), Some(enter)),
        _ => (address(from.into()), None),
    };
    let room =
        enter.as_ref().filter(|_| keeps_promise).map(|it| RoomKey::new(&it.game, &it.version, &it.room));
    let room = room.map_or(RoomHash([2; _]), |room| room.hash());
    // Half of the addresses have released clients.
    let offer = terms(from.port().is_multiple_of(2), TERMS.datagram_rate).offer();
    let (Some(mut peer), _) = Peer::connect(server, from, room, &offer) else { return };
    let refused_early = |server: &Server| {
        let reasons = [
            Reason::BadToken(String::new()),
            Reason::ProtocolViolation,
            Reason::ShuttingDown,
            Reason::SeatLost,
        ];
        reasons.iter().map(|reason| server.count(|it| it.refusals(reason))).sum::<u64>()
    };
    let before = refused_early(server);
    for datagram in peer.message(CONTROL_CHANNEL, Delivery::ReliableOrdered, message) {
        server.receive(from, &datagram);
    }
    if refused_early(server) == before {
        let enter = enter.filter(|_| keeps_promise).expect("nonsense was let in");
        let date = FIRST_DATE + (server.now - server.shared.transport().epoch());
        assert!(!setup.needs_tokens || tokens::permits(&enter, date).is_some(), "{enter:?} was let in");
    }
    server.poll();
}
