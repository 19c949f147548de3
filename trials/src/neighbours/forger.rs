//! A client that sends ordered messages, but never the first. The library's client would send that one again, so
//! this is written from `docs/link-protocol.md`. It has one datagram in flight, and lives for under 65,536.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use nodestrike::link::{MAX_DATAGRAM, Reason};
use ring::aead::{AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use ring::digest::{SHA256, digest};
use snow::resolvers::{DefaultResolver, FallbackResolver, RingResolver};
use snow::{Builder, HandshakeState};

use crate::lab::clients::Client;

const REQUEST: u8 = 0x80;
const RETRY: u8 = 0x81;
const HELLO: u8 = 0x82;
const ACCEPT: u8 = 0x83;
const REFUSAL: u8 = 0x84;
const DATA: u8 = 0x86;

const CLOSE: u8 = 0x07;
const ORDERED_MESSAGE: u8 = 0x13;
const CONTROL_CHANNEL: u8 = 255;
const WELCOME: u8 = 2;

const REPEAT_INTERVAL: Duration = Duration::from_millis(250);

/// Empty messages of six bytes each.
const MESSAGES_A_DATAGRAM: u32 = 190;

pub struct Forger {
    /// The version, the client id and the room hash.
    request: Vec<u8>,
    noise: HandshakeState,
    first_message: Vec<u8>,
    /// The shard and the cookie.
    ticket: Option<Vec<u8>>,
    keys: Option<Keys>,
    /// The frames that have yet to be acknowledged, and each datagram that has carried them.
    pending: Option<(Vec<u8>, Vec<u16>)>,
    repeat_at: Instant,
    last_sent: u16,
    heard: Acks,
    owes_ack: bool,
    has_joined: bool,
    ending: Option<Reason>,
    /// How many messages it is to send. Its owner may raise that.
    quota: Rc<Cell<u32>>,
    messages_sent: u32,
}

struct Keys {
    server_id: Vec<u8>,
    sending: LessSafeKey,
    receiving: LessSafeKey,
}

/// A header's acknowledgements.
#[derive(Clone, Copy, Default)]
struct Acks {
    newest: u16,
    earlier: u32,
}

impl Acks {
    fn add(&mut self, number: u16) {
        if number > self.newest {
            let with_newest = u64::from(self.earlier) << 1 | u64::from(self.newest > 0);
            let shifted = with_newest.checked_shl(u32::from(number - self.newest - 1)).unwrap_or(0);
            *self = Self { newest: number, earlier: shifted as u32 };
        }
    }

    fn has(self, number: u16) -> bool {
        match self.newest.checked_sub(number) {
            Some(0) => true,
            Some(age @ 1..=32) => self.earlier >> (age - 1) & 1 == 1,
            _ => false,
        }
    }
}

impl Forger {
    /// With a window of 2 MiB, at 64 bytes a message, no more are allowed.
    pub const MOST_MESSAGES: u32 = 32_000;

    /// Joins or creates a room. The names and the payload must together be under 100 bytes.
    pub fn new(game: &str, version: &str, room: &str, payload: &[u8], quota: Rc<Cell<u32>>) -> Result<Self> {
        let names = |room: &str| [game, version, room].map(|name| with_length(name.as_bytes())).concat();
        let hash = digest(&SHA256, &names(&room.to_ascii_uppercase()));
        let request = [&[1], &fastrand::u64(..).to_le_bytes()[..5], &hash.as_ref()[..8]].concat();

        let resolver = Box::new(FallbackResolver::new(Box::new(RingResolver), Box::new(DefaultResolver)));
        let prologue = [b"NodeStrike Link", &request[..]].concat();
        let builder = Builder::with_resolver("Noise_NX_25519_AESGCM_SHA256".parse()?, resolver);
        let mut noise = builder.prologue(&prologue)?.build_initiator()?;
        // No features, the server's timeout, 4,000 datagrams a second, and padding.
        let mut offer = [0; 88];
        let mut first_message = vec![0; MAX_DATAGRAM];
        offer[8..10].copy_from_slice(&4000u16.to_le_bytes());
        let len = noise.write_message(&offer, &mut first_message)?;
        first_message.truncate(len);

        // Enter, to join or create, with any member id and no token.
        let enter = [&[1, 2], &names(room)[..], &[0; 5], &with_length(payload)].concat();
        Ok(Self {
            request,
            noise,
            first_message,
            ticket: None,
            keys: None,
            pending: Some((ordered_message(CONTROL_CHANNEL, 0, &enter), Vec::new())),
            repeat_at: Instant::now(),
            last_sent: 0,
            heard: Acks::default(),
            owes_ack: false,
            has_joined: false,
            ending: None,
            quota,
            messages_sent: 0,
        })
    }

    /// Whether the server has acknowledged its whole quota, or has closed it.
    pub fn is_done(&self) -> bool {
        self.ending.is_some() || (self.pending.is_none() && self.messages_sent == self.quota.get())
    }

    fn accept(&mut self, message: &[u8]) -> Option<()> {
        let mut terms = [0; MAX_DATAGRAM];
        self.noise.read_message(message, &mut terms).ok()?;
        let (sending, receiving) = self.noise.dangerously_get_raw_split();
        let key = |bytes: [u8; 32]| UnboundKey::new(&AES_256_GCM, &bytes).ok().map(LessSafeKey::new);
        self.keys = Some(Keys {
            server_id: terms[10..15].into(),
            sending: key(sending)?,
            receiving: key(receiving)?,
        });
        Some(())
    }

    fn open(&mut self, datagram: &[u8]) -> Option<()> {
        let (header, sealed) = datagram.split_first_chunk::<16>()?;
        let number = u16::from_le_bytes([header[6], header[7]]);
        let mut sealed = sealed.to_vec();
        let key = &self.keys.as_ref()?.receiving;
        let mut frames: &[u8] = key.open_in_place(nonce(number), Aad::from(header), &mut sealed).ok()?;
        self.heard.add(number);
        let acks = Acks {
            newest: u16::from_le_bytes([header[8], header[9]]),
            earlier: u32::from_le_bytes([header[10], header[11], header[12], header[13]]),
        };
        self.pending.take_if(|(_, carriers)| carriers.iter().any(|&carrier| acks.has(carrier)));
        while !frames.is_empty() {
            self.owes_ack = true;
            self.read_frame(&mut frames)?;
        }
        Some(())
    }

    fn read_frame(&mut self, frames: &mut &[u8]) -> Option<()> {
        match *frames.split_off_first()? {
            // PADDING and PING; OLDER_ACKS; WINDOW and CLOCK.
            0x00 | 0x01 => {}
            0x02 => _ = read_bytes(frames)?,
            0x03 | 0x04 => _ = read_varint(frames)?,
            CLOSE => {
                let code = *frames.split_off_first()?;
                self.ending = Some(Reason::from_code(code, str::from_utf8(read_bytes(frames)?).ok()?));
            }
            ORDERED_MESSAGE => {
                let channel = frames.split_off(..4)?[0];
                let kind = read_bytes(frames)?.first();
                self.has_joined |= channel == CONTROL_CHANNEL && kind == Some(&WELCOME);
            }
            // A relay with no traffic sends nothing else.
            _ => return None,
        }
        Some(())
    }

    fn seal(&mut self, frames: &[u8]) -> Vec<u8> {
        let keys = self.keys.as_ref().expect("the handshake is over");
        self.last_sent += 1;
        let numbers = [self.last_sent, self.heard.newest].map(u16::to_le_bytes).concat();
        let header =
            [&[DATA], &keys.server_id[..], &numbers, &self.heard.earlier.to_le_bytes(), &[0; 2]].concat();
        let mut sealed = frames.to_vec();
        sealed.resize(frames.len().max(9), 0);
        let outcome =
            keys.sending.seal_in_place_append_tag(nonce(self.last_sent), Aad::from(&header), &mut sealed);
        outcome.expect("it is short");
        self.owes_ack = false;
        [header, sealed].concat()
    }

    /// Messages are numbered from 0, and these from 1.
    fn next_messages(&mut self) -> Option<Vec<u8>> {
        let last = self.quota.get().min(self.messages_sent + MESSAGES_A_DATAGRAM);
        let numbers = std::mem::replace(&mut self.messages_sent, last) + 1..=last;
        (!numbers.is_empty()).then(|| numbers.flat_map(|number| ordered_message(0, number, &[])).collect())
    }

    /// The datagram that is repeated until it is answered.
    fn unanswered(&mut self) -> Option<Vec<u8>> {
        match (&self.keys, &self.ticket) {
            (None, None) => Some([&[REQUEST], &self.request[..], &[0; 17]].concat()),
            (None, Some(ticket)) => {
                Some([&[HELLO, ticket[0]], &self.request[..], &ticket[1..], &self.first_message].concat())
            }
            (Some(_), _) => {
                let (frames, mut carriers) = self.pending.take()?;
                let datagram = self.seal(&frames);
                carriers.push(self.last_sent);
                // The abuse is of memory. Repeating at a fixed rate would flood a slow server as well.
                self.repeat_at += REPEAT_INTERVAL * (1 << carriers.len().min(4));
                self.pending = Some((frames, carriers));
                Some(datagram)
            }
        }
    }
}

impl Client for Forger {
    fn handle(&mut self, now: Instant, datagram: &[u8]) {
        match *datagram {
            [DATA, ..] => _ = self.open(datagram),
            _ if self.keys.is_some() => {}
            [RETRY, _, _, _, _, _, ref ticket @ ..] => {
                (self.ticket, self.repeat_at) = (Some(ticket.into()), now)
            }
            [ACCEPT, _, _, _, _, _, ref message @ ..] if self.accept(message).is_some() => {
                self.repeat_at = now
            }
            [REFUSAL, _, _, _, _, _, code, ..] => self.ending = Some(Reason::from_code(code, "")),
            _ => {}
        }
    }

    fn act(&mut self, now: Instant, send: &mut dyn FnMut(&[u8])) -> Option<Instant> {
        if self.has_joined && self.pending.is_none() && self.ending.is_none() {
            self.pending = self.next_messages().map(|frames| (frames, Vec::new()));
            self.repeat_at = now;
        }
        if self.repeat_at <= now {
            self.repeat_at = now + REPEAT_INTERVAL;
            self.unanswered().inspect(|datagram| send(datagram));
        }
        if self.owes_ack {
            send(&self.seal(&[]));
        }
        Some(self.repeat_at)
    }

    fn has_joined(&self) -> bool {
        self.has_joined
    }

    fn ending(&self) -> Option<&Reason> {
        self.ending.as_ref()
    }

    fn hang_up(&mut self) {
        self.pending = Some((vec![CLOSE, Reason::Left.code(), 0], Vec::new()));
        self.repeat_at = Instant::now();
    }
}

fn nonce(number: u16) -> Nonce {
    let mut bytes = [0; 12];
    bytes[10..].copy_from_slice(&number.to_be_bytes());
    Nonce::assume_unique_for_key(bytes)
}

/// For under 128 bytes, whose length is one byte both as a `u8` and as a `varint`.
fn with_length(bytes: &[u8]) -> Vec<u8> {
    assert!(bytes.len() < 128);
    [&[bytes.len() as u8], bytes].concat()
}

fn ordered_message(channel: u8, sequence: u32, bytes: &[u8]) -> Vec<u8> {
    [&[ORDERED_MESSAGE, channel], &sequence.to_le_bytes()[..3], &with_length(bytes)].concat()
}

fn read_varint(from: &mut &[u8]) -> Option<u64> {
    let last = from.iter().position(|byte| byte & 0x80 == 0)?;
    Some(from.split_off(..=last)?.iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)))
}

fn read_bytes<'a>(from: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = read_varint(from)?;
    from.split_off(..len as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn acknowledgements_hold_what_was_heard_and_nothing_else() {
        let mut acks = Acks::default();
        [1, 2, 5, 34].into_iter().for_each(|number| acks.add(number));
        assert_eq!((0..99).filter(|&number| acks.has(number)).collect::<Vec<_>>(), [2, 5, 34]);
    }
}
