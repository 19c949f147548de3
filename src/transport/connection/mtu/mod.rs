//! Finding a path that silently drops large datagrams, as a tunnel with a small MTU does.
//!
//! Link cannot send smaller pieces, so such a path would stall a connection for minutes. It is closed with the
//! sizes instead. The end whose datagrams are dropped proves it with a [`Trial`]. Not every peer runs one, so
//! [`Inbound`] also watches for signs of it in what arrives. Probes are only PING and PADDING, which any peer
//! acknowledges.

mod inbound;
mod trial;

pub use self::inbound::Seen;

use self::inbound::Inbound;
use self::trial::{Outcome, Trial};
use super::transmit::room_for_frames;
use super::{Connection, Role, acks};
use crate::datagram::MAX_PAYLOAD;
use crate::primitives::time::{Moment, Span};
use crate::transport::Reason;
use crate::transport::cipher::TAG_LEN;
use crate::transport::wire::frame::Frame;
use crate::transport::wire::packet::{Datagram, Header};

/// Every IP path carries a UDP payload of this length.
const ALWAYS_CARRIED: u16 = 508;

/// The shortest datagram with a whole piece of a split message.
const FULL_LEN: u16 = 1194;

/// The time between two bursts of probes that have led nowhere.
const SLOW_INTERVAL: Span = Span::from_secs(1);

/// A peer's rate must allow this many datagrams in the time between two bursts of probes.
const RATE_FOR_A_BURST: u32 = 12;

/// A peer that has been silent for longer than its keep-alive may simply be gone.
const LONGEST_SILENCE: Span = Span::from_millis(1200);

/// A peer that delivers half of the least rate of congestion control may have had no turn for a missing piece.
const BUSY_BYTES_PER_SECOND: f64 = 12_000.0;

/// A longer queue may be a full one, with room only for small datagrams.
const LONGEST_QUEUE: Span = Span::from_millis(10);

/// What has become of the datagrams that a path could be too narrow for.
#[derive(Clone, Copy, Default)]
pub struct LargeDatagrams {
    /// The longest that has been lost with none as long acknowledged since, or 0.
    missing_len: u16,
    /// The longest that has been acknowledged in this second, and in the one before.
    carried_len: [u16; 2],
}

impl LargeDatagrams {
    pub fn lost(&mut self, len: u16) {
        if len > ALWAYS_CARRIED {
            self.missing_len = self.missing_len.max(len);
        }
    }

    pub fn acknowledged(&mut self, len: u16) {
        self.carried_len[0] = self.carried_len[0].max(len);
        if self.is_cleared_by(len) {
            self.missing_len = 0;
        }
    }

    fn is_cleared_by(&self, len: u16) -> bool {
        len >= self.missing_len.min(FULL_LEN)
    }
}

#[derive(Default)]
pub struct MtuWatch {
    trial: Option<Box<Trial>>,
    inbound: Inbound,
}

#[cfg(test)]
thread_local! {
    /// Makes this thread's clients like those of release 0.1, which never probe.
    pub static CLIENTS_NEVER_PROBE: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

impl MtuWatch {
    /// When the next probe is to go.
    pub fn due(&self) -> Option<Moment> {
        self.trial.as_ref().map(|trial| trial.due()).into_iter().chain(self.inbound.due()).min()
    }
}

impl Connection {
    /// Whether the path has dropped a large datagram while it carried as many bytes in small ones, and has
    /// carried no large one since.
    pub fn is_path_suspect(&self) -> bool {
        self.mtu.trial.as_ref().is_some_and(|trial| trial.has_evidence())
    }

    /// Whether a large datagram has lately been acknowledged, and nothing since has put that length in doubt.
    pub fn is_path_wide(&self) -> bool {
        let large = &self.history.large;
        let carried = large.carried_len[0].max(large.carried_len[1]);
        let is_probing = self.mtu.trial.as_ref().is_some_and(|trial| trial.has_begun());
        self.is_on_web() || (carried > ALWAYS_CARRIED && large.is_cleared_by(carried) && !is_probing)
    }

    /// Starts a trial when a size comes into doubt, and ends it when that size no longer is.
    pub(super) fn review_mtu(&mut self, now: Moment) {
        let len =
            if self.mtu.inbound.is_starved { MAX_PAYLOAD as u16 } else { self.history.large.missing_len };
        self.mtu.trial.take_if(|trial| trial.len() > len);
        if len > 0 && self.mtu.trial.is_none() && self.may_probe() {
            self.mtu.trial = Some(Box::new(Trial::new(now, len, self.history.round_trip.smoothed)));
        }
    }

    /// Follows each datagram that is not a replay, once its acknowledgements have been taken.
    pub(super) fn watch_mtu(&mut self, now: Moment, seen: Seen, header: &Header, older: &[u8]) {
        self.mtu.inbound.note(seen);
        if self.mtu.inbound.is_stalled() {
            self.judge_stall(now);
        }
        if self.mtu.trial.is_some() {
            self.review_mtu(now);
            if seen.is_newest {
                self.judge_trial(now, header, older);
            }
        }
    }

    /// `stalled_seconds` is how long a reliable message has been awaited.
    pub(super) fn do_mtu_chores(&mut self, now: Moment, stalled_seconds: u32) {
        self.history.large.carried_len = [0, self.history.large.carried_len[0]];
        if self.may_probe() {
            // Only a server acts on missing keep-alives. A client that sends much would probe at each chance loss.
            let expects_pings =
                matches!(self.role, Role::Server(_)) && now < self.last_heard + LONGEST_SILENCE;
            self.mtu.inbound.count_second(now, stalled_seconds, expects_pings, self.is_uncongested());
        }
    }

    /// Writes a probe, if one is due. Probes stay out of congestion control and the figures for loss.
    pub(super) fn write_probe(&mut self, now: Moment, datagram: &mut Datagram) -> Option<usize> {
        let number = self.history.next_number();
        let least_gap = RATE_FOR_A_BURST * self.history.congestion.least_gap();
        let len = match self.mtu.trial.as_mut().filter(|trial| trial.due() <= now) {
            Some(trial) => trial.next_probe(now, number, self.history.round_trip.smoothed, least_gap).into(),
            None => self.mtu.inbound.take_ping(now, least_gap).then_some(Self::CHALLENGE_LEN)?,
        };
        let mut out = room_for_frames(datagram, len - Header::LEN - TAG_LEN);
        Frame::Ping.write(&mut out);
        while Frame::Padding.write(&mut out) {}
        Some(self.seal(now, out.len(), None, datagram))
    }

    fn may_probe(&self) -> bool {
        #[cfg(test)]
        if CLIENTS_NEVER_PROBE.get() && matches!(self.role, Role::Client) {
            return false;
        }
        self.is_live() && !self.is_held() && !self.is_on_web()
    }

    fn judge_trial(&mut self, now: Moment, header: &Header, older: &[u8]) {
        let (Some(trial), Some(newest)) = (&mut self.mtu.trial, self.history.newest_in(header)) else {
            return;
        };
        let is_acknowledged =
            |number| newest.checked_sub(number).is_some_and(|distance| acks::covers(header, older, distance));
        match trial.acknowledge(is_acknowledged) {
            Outcome::Undecided => {}
            // The peer is answering, so a short timeout must not take it for deaf before the trial is over.
            Outcome::Evidence => self.history.unanswered_since = self.history.unanswered_since.map(|_| now),
            Outcome::Carried => {
                self.history.large.acknowledged(trial.len());
                self.mtu.inbound.is_starved = false;
                self.mtu.trial = None;
            }
            Outcome::Dropped { carried } => {
                let dropped = format!("those of {}", trial.len());
                self.close_for_mtu(now, matches!(self.role, Role::Client), carried, &dropped);
            }
        }
    }

    /// Whether the peer has had the room to send a missing piece again.
    fn is_uncongested(&self) -> bool {
        self.received.rate < BUSY_BYTES_PER_SECOND && self.history.round_trip.queue() < LONGEST_QUEUE
    }

    fn judge_stall(&mut self, now: Moment) {
        let (acknowledged, next) = (self.history.newest_acknowledged, self.history.next_number());
        self.mtu.inbound.count_round_trip(acknowledged, next, self.is_uncongested());
        if let Some(carried) = self.mtu.inbound.diagnosis(|| self.reliable_in.stalled_seconds()) {
            self.close_for_mtu(now, !matches!(self.role, Role::Client), carried, "the largest");
        }
    }

    /// The text stands alone, since an older client shows nothing else.
    fn close_for_mtu(&mut self, now: Moment, is_upstream: bool, carried: u16, dropped: &str) {
        let end = if is_upstream { "server" } else { "client" };
        let text = format!(
            "the path to the {end} carries UDP datagrams of {carried} bytes but drops {dropped}, and its MTU must \
             fit {MAX_PAYLOAD}; try another network, or turn off any VPN or tunnel"
        );
        self.abort(now, Reason::PathMtu(text));
    }
}
