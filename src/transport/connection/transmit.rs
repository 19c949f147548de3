//! A datagram's way out: what goes in it, and in which order.

use super::acks::{LAZY_DELAY, PROMPT_DELAY};
use super::history::SentItem;
use super::{Blame, Carrier, Connection, Phase, Role, SECOND};
use crate::primitives::time::{Moment, Span};
use crate::transport::cipher::TAG_LEN;
use crate::transport::wire::Cursor;
use crate::transport::wire::frame::{Challenge, Frame, MAX_FRAMES};
use crate::transport::wire::packet::{Datagram, Header};

/// A client pads its frames to this, so that any datagram from a new address pays for a challenge.
const CHALLENGE_FRAME_LEN: usize = 1 + size_of::<Challenge>();

impl Connection {
    pub fn prefetch_for_transmit(&self) {
        if let Carrier::Datagrams(cipher) = &self.carrier {
            cipher.prefetch_for_sealing();
        }
        self.history.prefetch();
        self.unreliable_out.prefetch();
    }

    /// Writes the next datagram that is due, and returns its length.
    pub fn transmit(&mut self, now: Moment, datagram: &mut Datagram) -> Option<usize> {
        self.unreliable_out.drop_stale(now, &mut self.inbox);
        self.finish_flushing(now);
        if self.is_dormant(now) {
            return None;
        }
        if self.mtu.due().is_some_and(|due| due <= now) {
            return self.write_probe(now, datagram);
        }
        let data_due = self.data_due(now);
        let has_data = data_due.is_some_and(|due| due <= now);
        if !has_data {
            self.history.congestion.is_held_by_pace = data_due.is_some();
        }
        if !has_data && self.control_due(now).is_none_or(|due| due > now) {
            return None;
        }
        let mut out = room_for_frames(datagram, MAX_FRAMES);
        let mut ack_within = self.write_control(now, &mut out);
        if has_data {
            ack_within = ack_within.into_iter().chain(self.write_data(now, &mut out)).min();
        }
        if ack_within.is_none() && self.is_live() && self.ping_due <= now && Frame::Ping.write(&mut out) {
            ack_within = Some(LAZY_DELAY);
        }
        let is_leaving = self.has_announced_leaving || matches!(self.phase, Phase::Flushing { .. });
        if is_leaving && matches!(self.role, Role::Client) && self.can_reconnect {
            Frame::Leaving.write(&mut out);
        }
        while matches!(self.role, Role::Client) && !self.is_on_web() && out.len() < CHALLENGE_FRAME_LEN {
            Frame::Padding.write(&mut out);
        }
        if ack_within.is_some() {
            self.ping_due = now + self.keep_alive();
        }
        let len = self.seal(now, out.len(), ack_within, datagram);
        self.acks.sent();
        Some(len)
    }

    /// Writes a datagram for an address that has yet to prove itself.
    pub fn challenge(&mut self, now: Moment, challenge: Challenge, datagram: &mut Datagram) -> usize {
        let mut out = room_for_frames(datagram, CHALLENGE_FRAME_LEN);
        Frame::Challenge(challenge).write(&mut out);
        self.seal(now, out.len(), None, datagram)
    }

    /// Writes a ping to try another way to the same address. Its loss means nothing to congestion control.
    pub fn write_trial(&mut self, now: Moment, datagram: &mut Datagram) -> usize {
        let mut out = room_for_frames(datagram, MAX_FRAMES);
        Frame::Ping.write(&mut out);
        self.history.watch(Some(self.history.next_number()));
        self.seal(now, out.len(), None, datagram)
    }

    pub fn forget_trial(&mut self) {
        self.history.watch(None);
    }

    /// Whether the last of those has been acknowledged, since this was last asked.
    pub fn take_trial_success(&mut self) -> bool {
        self.history.take_watched_arrival()
    }

    /// Whether more has gone unacknowledged than chance would explain.
    pub fn is_unanswered(&self) -> bool {
        self.history.silences() >= 2
    }

    pub const CHALLENGE_LEN: usize = Header::LEN + CHALLENGE_FRAME_LEN + TAG_LEN;

    /// Has the next datagram ask for an answer.
    pub fn ping(&mut self, now: Moment) {
        self.ping_due = self.ping_due.min(now);
    }

    pub(super) fn data_due(&self, now: Moment) -> Option<Moment> {
        if self.is_held() {
            return None;
        }
        let is_bulk = !self.unreliable_out.is_ready() && !self.reliable_out.is_ready(false);
        (!is_bulk || self.reliable_out.is_ready(true)).then(|| self.history.allows_data_at(now, is_bulk))?
    }

    /// When a datagram must go, whatever the state of the path.
    pub(super) fn control_due(&self, now: Moment) -> Option<Moment> {
        let is_urgent = match self.phase {
            Phase::Open | Phase::Flushing { .. } => self.response.is_some() || self.inbox.grant.is_due(),
            Phase::Closing { is_due, .. } => is_due,
            Phase::Ended(_) => false,
        };
        let ping_due = (self.is_live() || self.is_giving_up_seat()).then_some(self.ping_due);
        if is_urgent { Some(now) } else { self.acks.due().into_iter().chain(ping_due).min() }
    }

    /// These always fit. Returns how soon they ask to be acknowledged.
    fn write_control(&mut self, now: Moment, out: &mut Cursor) -> Option<Span> {
        if !self.is_on_web()
            && let Some(bits) = self.acks.older(&mut [0; _])
        {
            Frame::OlderAcks(bits).write(out);
        }
        match &mut self.phase {
            Phase::Open | Phase::Flushing { .. } => {}
            Phase::Closing { reason, is_due, .. } => {
                *is_due = false;
                let text = match self.blame {
                    Some(Blame::OtherEnd(violation)) => violation.text(),
                    _ => reason.text(),
                };
                Frame::Close { code: reason.code(), text }.write(out);
                self.history.load(SentItem::Close);
                return Some(PROMPT_DELAY);
            }
            Phase::Ended(_) => return None,
        }
        if let Some(challenge) = self.response.take() {
            Frame::Response(challenge).write(out);
        }
        if let Role::Server(epoch) = self.role
            && self.clock_due <= now
        {
            self.clock_due = now + SECOND;
            Frame::Clock((now - epoch).into()).write(out);
        }
        self.inbox.grant.is_due().then(|| {
            Frame::Window(self.inbox.grant.announce()).write(out);
            self.history.load(SentItem::Window);
            PROMPT_DELAY
        })
    }

    fn write_data(&mut self, now: Moment, out: &mut Cursor) -> Option<Span> {
        // Other messages pass a split one, but take no more than half of a path that they would fill.
        let has_bulk = self.reliable_out.has_bulk();
        let with_bulk = has_bulk
            && (self.bytes_past_bulk >= MAX_FRAMES || self.history.allows_data_at(now, true) == Some(now));
        let mut has_unreliable =
            self.is_unreliables_turn && self.unreliable_out.write(out, &mut self.history);
        let has_reliable = self.reliable_out.write(out, with_bulk, &mut self.history);
        has_unreliable |= self.unreliable_out.write(out, &mut self.history);
        self.bytes_past_bulk = match with_bulk && has_reliable {
            false if has_bulk => self.bytes_past_bulk + out.len(),
            _ => 0,
        };
        self.is_unreliables_turn = !has_unreliable && self.unreliable_out.is_ready();
        has_reliable.then_some(PROMPT_DELAY).or(has_unreliable.then_some(LAZY_DELAY))
    }

    /// Adds the header to the frames that have been written, and encrypts them where they are.
    pub(super) fn seal(
        &mut self,
        now: Moment,
        frames_len: usize,
        ack_within: Option<Span>,
        datagram: &mut Datagram,
    ) -> usize {
        let len = match &self.carrier {
            Carrier::Datagrams(cipher) => {
                let (number, len) = (self.history.next_number(), Header::LEN + frames_len + TAG_LEN);
                let (header, body) = datagram[..len].split_at_mut(Header::LEN);
                header.copy_from_slice(&self.acks.header(now, self.remote, number).encode());
                cipher.seal(number, header, body);
                len
            }
            Carrier::WebCarrier(_) => self.finish_stream_packet(now, frames_len, datagram),
        };
        self.history.record(now, len, ack_within);
        self.sent.total += len as u64;
        len
    }
}

pub(super) fn room_for_frames(datagram: &mut Datagram, len: usize) -> Cursor<'_> {
    Cursor::new(&mut datagram[Header::LEN..][..len])
}
