//! A datagram's way in: decrypt it, take its frames, then its acknowledgements.

use crate::primitives::time::{Moment, Span};
use std::time::Duration;

use super::acks::{LAZY_DELAY, PROMPT_DELAY};
use super::history::SentItem;
use super::mtu::Seen;
use super::{Blame, Carrier, Connection, DATAGRAM_RATE, PIECES_PER_DATAGRAM, Phase, Role, Violation};
use crate::datagram::DropReason;
use crate::primitives::rate_limit::Rate;
use crate::transport::cipher::TAG_LEN;
use crate::transport::message::CONTROL_CHANNEL;
use crate::transport::payload::Pool;
use crate::transport::wire::Reader;
use crate::transport::wire::enter::MAX_ENTER;
use crate::transport::wire::frame::{Challenge, Frame, MAX_FRAMES, Piece};
use crate::transport::wire::packet::Header;
use crate::transport::wire::web::WebHeader;
use crate::transport::{Delivery, Fate, Reason};

/// The announced rate, as much again for bare acknowledgements, and two seconds that a path may bunch.
const INTAKE: Rate = Rate::per_second(2 * DATAGRAM_RATE as u32, 4 * DATAGRAM_RATE as u32);

/// Room to decrypt into.
pub type Plain = [u8; MAX_FRAMES];

/// A datagram that the other end really sent, though perhaps not just now.
pub struct Authentic<'a> {
    pub number: u64,
    acknowledgement: Acknowledgement,
    frames: &'a [u8],
}

enum Acknowledgement {
    InHeader(Header),
    /// A stream's, of every packet up to that one.
    UpTo {
        newest: u64,
        delay: Option<Duration>,
    },
}

impl<'a> Authentic<'a> {
    pub(super) fn from_stream(number: u64, newest: u64, delay: Option<Duration>, frames: &'a [u8]) -> Self {
        Self { number, acknowledgement: Acknowledgement::UpTo { newest, delay }, frames }
    }

    fn len(&self) -> usize {
        match self.acknowledgement {
            Acknowledgement::InHeader(_) => Header::LEN + self.frames.len() + TAG_LEN,
            Acknowledgement::UpTo { .. } => WebHeader::LEN + self.frames.len(),
        }
    }
}

/// What a datagram said that is not the connection's own business.
#[derive(Default)]
pub struct Heard {
    pub is_newest: bool,
    pub response: Option<Challenge>,
    pub clock: Option<Duration>,
}

impl Connection {
    /// Asks for what the connection points to, and a datagram will need. The connection itself should be in the cache.
    pub fn prefetch_for_receive(&self) {
        if let Carrier::Datagrams(cipher) = &self.carrier {
            cipher.prefetch_for_opening();
        }
        self.history.prefetch();
        self.unreliable_in.prefetch();
        self.inbox.prefetch();
    }

    pub fn is_replay(&self, header: &Header) -> bool {
        self.acks.is_replay(self.acks.number(header))
    }

    pub fn decrypt<'a>(
        &self,
        header: Header,
        sealed: &[u8],
        plain: &'a mut Plain,
    ) -> Result<Authentic<'a>, DropReason> {
        let Carrier::Datagrams(cipher) = &self.carrier else { return Err(DropReason::NotAuthentic) };
        let number = self.acks.number(&header);
        let frames = cipher.open(number, &header.encode(), sealed, plain).ok_or(DropReason::NotAuthentic)?;
        Ok(Authentic { number, acknowledgement: Acknowledgement::InHeader(header), frames })
    }

    /// Takes a datagram that is not a replay. If it breaks the rules, the connection closes.
    pub fn receive(&mut self, now: Moment, datagram: &Authentic, pool: &mut Pool) -> Heard {
        self.notice_own_absence(now);
        self.last_heard = now;
        let len = datagram.len();
        self.received.total += len as u64;
        let seen =
            Seen { len: len as u16, follows_gap: self.acks.follows_gap(datagram.number), ..Seen::default() };
        let mut heard = Heard { is_newest: self.acks.see(datagram.number), ..Heard::default() };
        if !self.intake.take(now, INTAKE) {
            self.abort(now, Reason::TooFast);
        } else if let Err(violation) = self.read_frames(now, datagram, pool, &mut heard, seen) {
            self.accuse(now, violation);
        }
        self.notice_return(now);
        heard
    }

    fn read_frames(
        &mut self,
        now: Moment,
        datagram: &Authentic,
        pool: &mut Pool,
        heard: &mut Heard,
        mut seen: Seen,
    ) -> Result<(), Violation> {
        let (mut frames, mut older_acks) = (Reader(datagram.frames), &[][..]);
        let (mut ack_within, mut may_acknowledge, mut farewell) = (None, true, None);
        let mut pieces = 0;
        while !frames.0.is_empty() {
            let frame = Frame::read(&mut frames).ok_or(Violation::BadFrame)?;
            ack_within = ack_within.into_iter().chain(ack_delay(&frame)).min();
            match frame {
                Frame::Padding | Frame::OlderAcks(_) | Frame::Challenge(_) | Frame::Response(_)
                    if self.is_on_web() =>
                {
                    return Err(Violation::BadFrame);
                }
                Frame::Padding => seen.padding += 1,
                Frame::Ping => {}
                Frame::OlderAcks(bits) => older_acks = bits,
                Frame::Window(limit) => self.reliable_out.grant(limit),
                Frame::Clock(time) => heard.clock = Some(time),
                Frame::Challenge(challenge) => self.response = Some(challenge),
                Frame::Response(response) => heard.response = Some(response),
                Frame::Leaving if self.can_reconnect => self.is_other_leaving = true,
                Frame::Leaving => return Err(Violation::LeavingNotAgreed),
                Frame::Close { code, text } => {
                    farewell = Some((self.believable(Reason::from_code(code, text)), text))
                }
                Frame::Piece(piece) => {
                    pieces += 1;
                    if pieces % PIECES_PER_DATAGRAM == 0 && !self.intake.take(now, INTAKE) {
                        self.abort(now, Reason::TooFast);
                        return Ok(());
                    }
                    let is_kept = self.take_piece(now, datagram.number, &piece, pool)?;
                    may_acknowledge &= is_kept || !(piece.wants_receipt || piece.delivery.is_reliable());
                }
            }
        }
        // Once ended it answers only a CLOSE, so that an end which missed ours times out.
        if self.may_acknowledge(now, may_acknowledge)
            && (farewell.is_some() || !matches!(self.phase, Phase::Ended(_)))
        {
            self.acks.acknowledge(now, datagram.number, ack_within);
        }
        // An older datagram's acknowledgements are stale, and their low bits could be misread.
        if heard.is_newest {
            self.take_acknowledgements(now, &datagram.acknowledgement, older_acks);
        }
        if let Some((reason, text)) = farewell {
            if reason == Reason::ProtocolViolation && self.outcome().is_none() {
                self.blame = Some(Blame::ThisEnd(Violation::from_text(text)));
            }
            self.end(reason);
        }
        (seen.is_newest, seen.asks_for_acknowledgement) = (heard.is_newest, ack_within.is_some());
        if let Acknowledgement::InHeader(header) = &datagram.acknowledgement {
            self.watch_mtu(now, seen, header, older_acks);
        }
        Ok(())
    }

    /// Returns whether the application will be given the message, if the rest of it comes.
    fn take_piece(
        &mut self,
        now: Moment,
        number: u64,
        piece: &Piece,
        pool: &mut Pool,
    ) -> Result<bool, Violation> {
        match piece.delivery {
            _ if !self.is_permitted(piece) => Err(match piece.channel {
                CONTROL_CHANNEL => Violation::BadControlPiece,
                _ => Violation::MessageBeforeWelcome,
            }),
            _ if self.outcome().is_some() => Ok(false),
            // Its member has left the room, so to acknowledge the message would be to lose it.
            _ if matches!(self.role, Role::Server(_)) && !self.is_open() => Ok(false),
            delivery if delivery.is_reliable() => {
                self.reliable_in.receive(piece, pool, &mut self.inbox).map(|()| true)
            }
            // A stream cannot leave one packet unacknowledged, so there a message with a receipt is always kept.
            _ if (!self.is_open() || self.may_hear_stale()) && !(piece.wants_receipt && self.is_on_web()) => {
                Ok(false)
            }
            _ => self.unreliable_in.receive(now, number, piece, pool, &mut self.inbox),
        }
    }

    /// A client could otherwise tell a room, and the metrics, that it was kicked or replaced.
    fn believable(&self, reason: Reason) -> Reason {
        use Reason::{Left, PathMtu, ProtocolViolation, TimedOut, TooFast, TooSlow};
        match (&self.role, &reason) {
            (Role::Client, _) | (_, TimedOut | TooSlow | TooFast | ProtocolViolation | PathMtu(_)) => reason,
            (Role::Server(_), _) => Left,
        }
    }

    /// A client has one control message, and until it is admitted, nothing else. So a stranger holds little.
    fn is_permitted(&self, piece: &Piece) -> bool {
        let is_enter = piece.sequence == 0 && piece.message_len <= MAX_ENTER && !self.is_on_web();
        match piece.channel {
            CONTROL_CHANNEL => {
                piece.delivery == Delivery::ReliableOrdered && (is_enter || matches!(self.role, Role::Client))
            }
            _ => self.is_admitted,
        }
    }

    pub(super) fn take_stream_acknowledgement(&mut self, now: Moment, newest: u64) {
        self.take_acknowledgements(now, &Acknowledgement::UpTo { newest, delay: None }, &[]);
    }

    fn take_acknowledgements(&mut self, now: Moment, acknowledgement: &Acknowledgement, older: &[u8]) {
        let mut is_close_acknowledged = false;
        let arrived = |items| match items {
            SentItem::Piece { channel, sequence, index } => {
                self.reliable_out.acknowledged(channel, sequence, index)
            }
            SentItem::Receipt(receipt) => {
                self.unreliable_out.settle(receipt, Fate::Acknowledged, &mut self.inbox)
            }
            SentItem::Window => {}
            SentItem::Close => is_close_acknowledged = true,
        };
        match *acknowledgement {
            Acknowledgement::InHeader(ref header) => self.history.acknowledge(now, header, older, arrived),
            Acknowledgement::UpTo { newest, delay } => {
                self.history.acknowledge_up_to(now, newest, delay, arrived)
            }
        }
        if is_close_acknowledged && let Phase::Closing { reason, .. } = &self.phase {
            self.end(reason.clone());
        }
    }
}

/// How soon a datagram with this frame is acknowledged, if the frame asks for that.
fn ack_delay(frame: &Frame) -> Option<Span> {
    match frame {
        Frame::Padding
        | Frame::OlderAcks(_)
        | Frame::Clock(_)
        | Frame::Challenge(_)
        | Frame::Response(_)
        | Frame::Leaving => None,
        Frame::Close { .. } => Some(Span::ZERO),
        Frame::Window(_) => Some(PROMPT_DELAY),
        Frame::Piece(piece) if piece.delivery.is_reliable() => Some(PROMPT_DELAY),
        Frame::Piece(_) | Frame::Ping => Some(LAZY_DELAY),
    }
}
