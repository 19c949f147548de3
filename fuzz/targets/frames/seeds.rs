//! One good example of each frame, and of each game's messages.

use std::time::Duration;

use nodestrike::fuzzing::{Control, Frame, Piece, SeatTerms, Ticks};
use nodestrike::games::ships::Chat;
use nodestrike::internal::classic::{Player, PlayerId, Upstream};
use nodestrike::link::Delivery::{self, ReliableOrdered, Unreliable};
use nodestrike::link::MemberId;
use nodestrike::world::ObjectId;
use nodestrike_fuzz::forgery::Say;
use nodestrike_fuzz::games::Game;
use nodestrike_fuzz::peer::CONTROL_CHANNEL;
use nodestrike_fuzz::script::Script;
use nodestrike_fuzz::wire::encode_frames;

use crate::{Op, Setup};

pub fn all() -> Vec<Script> {
    let at_server =
        |game, can_reconnect| Script::new(Setup { is_at_client: false, game, rate: 4000, can_reconnect });
    let mut seeds = Vec::from_iter(Game::ALL.map(|game| messages(at_server(game, game.is_world()), game)));
    for connection in [frames, bulk] {
        let released =
            [at_server(Game::Echo, false), at_server(Game::Relay, false), at_client(Game::Echo, None)];
        let held = [
            at_server(Game::PatientEcho, true),
            at_server(Game::Relay, true),
            at_client(Game::Echo, Some(false)),
        ];
        seeds.extend(released.into_iter().chain(held).map(connection));
    }
    seeds.extend(
        [
            at_server(Game::PatientEcho, true),
            at_server(Game::Relay, true),
            at_client(Game::Echo, Some(false)),
        ]
        .map(gap),
    );
    let joined = b"\0\0\0\0\x01\x05\0\0\0ada";
    let from = b"\x05\0\0\0hello";
    let left = b"\0\0\0\0\x02\x05\0\0\0\0";
    let lister = Setup { is_at_client: true, game: Game::Echo, rate: 1, can_reconnect: false };
    let rooms = b"\x04\x01\0\x01r\x02\0\0\0\x04open";
    seeds.extend([
        tell(at_client(Game::Relay, None), 254, &[from, joined, from, left]),
        tell(Script::new(lister), CONTROL_CHANNEL, &[rooms]),
        hand_over(at_server(Game::Relay, true)),
        change_of_host(at_client(Game::Relay, Some(false))),
        change_of_host(at_client(Game::Relay, Some(true))),
    ]);
    seeds
}

/// A client that has been welcomed. With `is_return`, its seat is held.
fn at_client(game: Game, is_return: Option<bool>) -> Script {
    let ticks = Ticks { origin: Duration::from_millis(3), hertz: 20 };
    let hold = Duration::from_secs(9);
    let seat = is_return.map(|is_return| SeatTerms { secret: [1; _], is_return, hold });
    let welcome =
        Control::Welcome { member: MemberId(2), room: "r".into(), clock: Duration::ZERO, ticks, seat };
    let script = Script::new(Setup { is_at_client: true, game, rate: 4000, can_reconnect: seat.is_some() });
    let controls = [Some(welcome), Some(Control::Ticks(ticks)), seat.map(|_| Control::Hold(2 * hold))];
    controls
        .into_iter()
        .flatten()
        .fold(script, |script, control| tell(script, CONTROL_CHANNEL, &[&control.encode()]))
}

/// The forger is silent until it is away, comes back, and says that it is leaving.
fn gap(script: Script) -> Script {
    let ping = encode_frames([Frame::Ping]);
    script
        .then(Op::Pause { ms: 2500 })
        .then(Op::Honest { channel: 0, delivery: 3, len: 3000 })
        .with(Op::Repeat(3, Say::Frames), &ping)
        .then(Op::Wait { ms: 250 })
        .with(Op::Repeat(3, Say::Frames), &ping)
        .with(Op::Say(Say::Frames), &encode_frames([Frame::Leaving]))
}

/// The first forger keeps a state and hands over to the second, and both say that they are ready.
fn hand_over(script: Script) -> Script {
    let state = b"\0\0\0\x80\x07score";
    let to_second = b"\0\0\0\x80\x08\x02\0\0\0";
    let to_any = b"\0\0\0\x80\x08";
    let ready = |script| {
        let answers = [0, 1, 2, 3].map(|request| [0, 0, 0, 0x80, 9, request, 0, 0, 0]);
        tell(script, 254, &answers.each_ref().map(|answer| &answer[..])).then(Op::Wait { ms: 20 })
    };
    let script = ready(tell(script, 254, &[state, to_second]).then(Op::Wait { ms: 20 }));
    tell(ready(script.then(Op::Switch)), 254, &[b"\0\0\0\0hello", to_any]).then(Op::Wait { ms: 20 })
}

/// Each notice of a room that holds seats. The client meets the host, sees it go away, and succeeds it.
fn change_of_host(script: Script) -> Script {
    let notices: [&[u8]; _] = [
        b"\0\0\0\0\x04\x07\0\0\0\x01\0\0\0\x01ada",
        b"\0\0\0\0\x05\x07\0\0\0",
        b"\0\0\0\0\x06\x07\0\0\0",
        b"\0\0\0\0\x07\x07\0\0\0",
        b"\0\0\0\0\x08\x01\0\0\0score",
        b"\0\0\0\0\x09\x01\x01\0\0\0\x08\0\0\0\x02\0\0\0\x03\0\0\0",
    ];
    tell(script, 254, &notices)
}

fn tell(script: Script, channel: u8, messages: &[&[u8]]) -> Script {
    let say = Say::message(channel, ReliableOrdered);
    messages.iter().fold(script, |script, message| script.with(Op::Say(say), message))
}

fn frames(script: Script) -> Script {
    let piece = |(sequence, delivery)| Frame::Piece(Piece::of(b"\0\0\0\0hi", 0, 3, delivery, sequence));
    let controls = [Frame::Ping, Frame::OlderAcks(&[0xff]), Frame::Window(3 << 20), Frame::Challenge([1; _])];
    script
        .with(
            Op::Say(Say::Frames),
            &encode_frames(
                [(0, 0), (0, 1), (1, 2), (0, 3)].map(|(at, kind)| piece((at, Delivery::ALL[kind]))),
            ),
        )
        .then(Op::Honest { channel: 0, delivery: 0, len: 2000 })
        .with(Op::Say(Say::Frames), &encode_frames(controls))
        .then(Op::Wait { ms: 200 })
        .with(Op::Say(Say::Frames), &encode_frames([Frame::Clock(Duration::from_secs(1)), Frame::Padding]))
        .then(Op::Move)
        .with(Op::Say(Say::message(0, Unreliable)), b"\0\0\0\0from elsewhere")
        .then(Op::Say(Say::Response))
        .with(Op::Say(Say::Frames), &encode_frames([Frame::Close { code: 6, text: "bye" }]))
}

fn bulk(script: Script) -> Script {
    script
        .then(Op::Honest { channel: 0, delivery: 3, len: 40_000 })
        .then(Op::Repeat(6, Say::Message { channel: 1, delivery: 3, padding: 60_000 }))
        .then(Op::Say(Say::Acks { back: 1, earlier: 0x5555_5555, delay_ms: Some(2) }))
        .then(Op::Say(Say::Skip { numbers: 40 }))
        .then(Op::Repeat(9, Say::Piece { channel: 2, delivery: 1, sequence: None, len: 3000, index: 1 }))
        .then(Op::Say(Say::Piece { channel: 2, delivery: 2, sequence: Some(4), len: 900_000, index: 7 }))
        .then(Op::Say(Say::Piece { channel: 2, delivery: 2, sequence: Some(4), len: 900_000, index: 700 }))
        .then(Op::Wait { ms: 200 })
        .then(Op::Pause { ms: 2000 })
}

fn messages(script: Script, game: Game) -> Script {
    let acts = match game {
        Game::Echo | Game::PatientEcho => return tell(script, 0, &[b"hello"]),
        Game::Relay | Game::CappedRelay => {
            let to_all = b"\0\0\0\0a";
            let to_one = b"\x03\0\0\0b";
            let except = b"\x02\0\0\x80c";
            let lock = b"\0\0\0\x80\x01\x01";
            let kick = b"\0\0\0\x80\x02\x02\0\0\0out";
            let list = b"\0\0\0\x80\x03open";
            return tell(script, 254, &[to_all, to_one, except, lock, list, kick]).then(Op::Wait { ms: 20 });
        }
        Game::Positions => {
            let state =
                Upstream::State { player: Player { id: PlayerId(1), ..Player::default() }, stamp_ms: 1 };
            return tell(script, 0, &[&[1], state.encode(&mut [0; _])]).then(Op::Wait { ms: 60 });
        }
        Game::Nodes => acts(4, 0),
        Game::ShipsByState | Game::ShipsByActions => acts(7, 3),
    };
    let chat = postcard::to_allocvec(&Chat { from: ObjectId::of(MemberId(1)), text: "hi".into() }).unwrap();
    let (ready, diverged) = (&[0], &[1]);
    let script = tell(script, 0, &[ready])
        .then(Op::Wait { ms: 130 })
        .with(Op::Say(Say::message(1, Unreliable)), &acts);
    tell(tell(script, 2, &[&chat]), 0, &[diverged]).then(Op::Wait { ms: 110 })
}

/// The first player presses every key in step 7. The bits are as `docs/worlds-protocol.md` sets them out, lowest first.
fn acts(keys: usize, axes: usize) -> Vec<u8> {
    let first = "1";
    let count = "010";
    let step = "00110011";
    let object = "010";
    let lag = "1";
    let bits = [first, count, step, object, &"1".repeat(keys), &"101010100".repeat(axes), lag].concat();
    let byte = |bits: &[u8]| bits.iter().rfold(0, |byte, &bit| byte << 1 | u8::from(bit == b'1'));
    bits.as_bytes().chunks(8).map(byte).collect()
}
