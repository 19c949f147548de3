//! One end of an established connection. The client and the server run the same code.

mod acks;
mod assembly;
mod congestion;
mod credit;
mod delay_backoff;
mod history;
mod inbox;
mod lanes;
mod loss_judge;
mod memory_use;
mod mtu;
mod presence;
mod receive;
mod reliable_in;
mod reliable_out;
mod round_trip;
mod stats;
mod stream;
mod timers;
mod transmit;
mod unreliable_in;
mod unreliable_out;
mod violation;
mod window;

#[cfg(test)]
mod tests;

use std::collections::VecDeque;

pub use self::inbox::Arrival;
pub use self::memory_use::MemoryUse;
#[cfg(test)]
pub use self::mtu::CLIENTS_NEVER_PROBE;
pub use self::presence::{Absence, LONGEST_HOLD};
pub use self::receive::Plain;
pub use self::stats::Stats;
pub use self::violation::{Blame, Violation};

use self::acks::Acks;
use self::congestion::Congestion;
use self::history::SentPackets;
use self::inbox::Arrivals;
use self::mtu::MtuWatch;
use self::presence::Presence;
use self::reliable_in::ReliableIn;
use self::reliable_out::ReliableOut;
use self::round_trip::RoundTrip;
use self::stats::Meter;
use self::stream::WebCarrier;
use self::unreliable_in::UnreliableIn;
use self::unreliable_out::UnreliableOut;
use super::cipher::Cipher;
use super::payload::Payload;
use super::wire::frame::Challenge;
use super::wire::packet::{ConnectionId, HandshakeTerms};
use super::{Delivery, Mark, Message, Reason, Receipt, SendError};
use crate::datagram::MAX_PAYLOAD;
use crate::primitives::cache::prefetch;
use crate::primitives::rate_limit::TokenBucket;
use crate::primitives::time::{Moment, Span};

/// The datagrams a second that either end takes: 4.8 MB/s.
pub const DATAGRAM_RATE: u16 = 4000;

/// A datagram counts once more toward that rate for each so many pieces in it.
const PIECES_PER_DATAGRAM: u32 = 16;

const SECOND: Span = Span::from_secs(1);

/// How long a closing end goes on delivering what it had been given.
const FLUSH_PATIENCE: Span = Span::from_secs(30);

/// How long it then repeats its CLOSE.
const CLOSE_PATIENCE: Span = Span::from_secs(3);

pub enum Role {
    Client,
    /// With the zero of the clock that it tells its clients.
    Server(Moment),
}

/// What takes a connection's packets to the other end.
enum Carrier {
    Datagrams(Cipher),
    /// A WebSocket, which encrypts them, and loses none unless it breaks.
    WebCarrier(WebCarrier),
}

enum Phase {
    Open,
    Flushing { reason: Reason, until: Moment },
    Closing { reason: Reason, until: Moment, is_due: bool },
    Ended(Reason),
}

/// How far a connection's marks and receipts have come. A seat's next connection goes on from there.
#[derive(Clone, Copy)]
pub struct StreamPosition {
    pub mark: Mark,
    receipts: u64,
}

pub struct Connection {
    role: Role,
    phase: Phase,
    /// Set if it has closed as `ProtocolViolation`.
    blame: Option<Blame>,
    is_admitted: bool,
    carrier: Carrier,
    remote: ConnectionId,
    timeout: Span,
    can_reconnect: bool,
    /// The other end has said that it will close once its messages have arrived.
    is_other_leaving: bool,
    /// This end has more to queue before it closes, and says already that it is leaving.
    has_announced_leaving: bool,
    presence: Presence,
    acks: Acks,
    history: SentPackets,
    reliable_out: ReliableOut,
    unreliable_out: UnreliableOut,
    reliable_in: ReliableIn,
    unreliable_in: UnreliableIn,
    inbox: Arrivals,
    mtu: MtuWatch,
    /// Reliable data goes first, unless it took the whole of the last datagram.
    is_unreliables_turn: bool,
    /// What has gone out while a piece of a split message waited.
    bytes_past_bulk: usize,
    response: Option<Challenge>,
    intake: TokenBucket,
    last_heard: Moment,
    ping_due: Moment,
    clock_due: Moment,
    chores_due: Moment,
    sent: Meter,
    received: Meter,
}

impl Connection {
    /// `terms` has the agreed timeout, and the other end's datagram rate.
    pub fn new(now: Moment, role: Role, cipher: Cipher, remote: ConnectionId, terms: HandshakeTerms) -> Self {
        Self::with_carrier(now, role, Carrier::Datagrams(cipher), remote, terms)
    }

    fn with_carrier(
        now: Moment,
        role: Role,
        carrier: Carrier,
        remote: ConnectionId,
        terms: HandshakeTerms,
    ) -> Self {
        let congestion = Congestion::new(now, SECOND / terms.datagram_rate.min(DATAGRAM_RATE).into());
        let mut connection = Self {
            is_admitted: matches!(role, Role::Client),
            role,
            phase: Phase::Open,
            blame: None,
            carrier,
            remote,
            timeout: terms.timeout.into(),
            can_reconnect: terms.features & HandshakeTerms::RECONNECT != 0,
            is_other_leaving: false,
            has_announced_leaving: false,
            presence: Presence::new(terms.timeout.into()),
            acks: Acks::new(now),
            history: SentPackets::new(now, RoundTrip::guess(now, SECOND), congestion),
            reliable_out: ReliableOut::new(),
            unreliable_out: UnreliableOut::default(),
            reliable_in: ReliableIn::default(),
            unreliable_in: UnreliableIn::default(),
            inbox: Arrivals::default(),
            mtu: MtuWatch::default(),
            is_unreliables_turn: false,
            bytes_past_bulk: 0,
            response: None,
            intake: TokenBucket::new(now),
            last_heard: now,
            ping_due: now,
            clock_due: now,
            chores_due: now + SECOND,
            sent: Meter::new(now),
            received: Meter::new(now),
        };
        connection.ping_due += connection.keep_alive();
        connection
    }

    /// Starts afresh on a path whose round trip may be `guess`, which a repeated datagram can overstate.
    pub fn meet_path(&mut self, now: Moment, guess: Span) {
        self.history.round_trip = RoundTrip::guess(now, guess.min(Span::from_millis(300)));
        self.history.congestion.restart(now);
        (self.mtu, self.history.large) = Default::default();
    }

    /// The caller has checked the channel and the length.
    pub fn send(&mut self, channel: u8, delivery: Delivery, payload: &Payload) -> Result<(), SendError> {
        match self.phase {
            Phase::Open if !delivery.is_reliable() && self.is_held() => self.unreliable_out.stale += 1,
            Phase::Open if !delivery.is_reliable() => self.unreliable_out.push(channel, delivery, payload)?,
            Phase::Open if self.would_overflow_hold(window::cost(payload.len())) => self.drop_stream(),
            Phase::Open => self.reliable_out.push(channel, delivery, payload)?,
            _ if self.is_stream_dropped() => {}
            _ => return Err(SendError::Closed),
        }
        Ok(())
    }

    pub fn send_with_receipt(
        &mut self,
        channel: u8,
        delivery: Delivery,
        payload: &Payload,
    ) -> Result<Receipt, SendError> {
        if delivery.is_reliable() {
            return Err(SendError::NotUnreliable);
        }
        if self.is_held() {
            return Err(SendError::Away);
        }
        self.send(channel, delivery, payload)?;
        Ok(self.unreliable_out.track_last())
    }

    /// Asks for the parts of the connection that queuing an unreliable message reads.
    pub fn prefetch_for_send(&self) {
        prefetch(&self.phase);
        prefetch(&self.presence);
        prefetch(&self.unreliable_out);
    }

    /// Asks for where that message will go, once those parts are in the cache.
    pub fn prefetch_queue(&self) {
        self.unreliable_out.prefetch();
    }

    pub fn take_control(&mut self) -> Option<Message> {
        self.inbox.take_control()
    }

    /// While paused, reliable messages stay behind, and hold their part of the window.
    pub fn take(&mut self, is_paused: bool) -> Option<Arrival> {
        self.inbox.take(is_paused)
    }

    /// Closes once what is queued has been delivered.
    pub fn close(&mut self, now: Moment, reason: Reason) {
        if matches!(self.phase, Phase::Open) {
            self.phase = Phase::Flushing { reason, until: now + FLUSH_PATIENCE };
        }
    }

    pub fn announce_leaving(&mut self) {
        self.has_announced_leaving = true;
    }

    /// Closes at once, and drops what is queued.
    pub fn abort(&mut self, now: Moment, reason: Reason) {
        if self.outcome().is_none() {
            self.enter(Phase::Closing { reason, until: now + CLOSE_PATIENCE, is_due: true });
        }
    }

    /// Aborts, since the other end has broken the protocol.
    pub fn accuse(&mut self, now: Moment, violation: Violation) {
        if self.outcome().is_none() {
            self.blame = Some(Blame::OtherEnd(violation));
            self.abort(now, Reason::ProtocolViolation);
        }
    }

    pub fn blame(&self) -> Option<Blame> {
        self.blame
    }

    /// Makes the next datagram a CLOSE, for an end that cannot stay. A close under way keeps its reason.
    pub fn hang_up(&mut self, now: Moment, reason: Reason) {
        match &mut self.phase {
            Phase::Open => self.abort(now, reason),
            Phase::Flushing { reason, .. } => {
                let reason = reason.clone();
                self.abort(now, reason);
            }
            Phase::Closing { is_due, .. } => *is_due = true,
            Phase::Ended(_) => {}
        }
    }

    pub fn allow_close_longer(&mut self, time: Span) {
        if let Phase::Flushing { until, .. } | Phase::Closing { until, .. } = &mut self.phase {
            *until += time;
        }
    }

    /// Ends without a word, since the other end is gone.
    pub fn end(&mut self, reason: Reason) {
        self.enter(Phase::Ended(self.outcome().cloned().unwrap_or(reason)));
    }

    fn enter(&mut self, phase: Phase) {
        self.phase = phase;
        self.mtu = MtuWatch::default();
        self.unreliable_out.abandon(&mut self.inbox);
        self.reliable_out.abandon();
        (self.reliable_in, self.unreliable_in) = Default::default();
        self.inbox.abandon_unfinished();
    }

    pub fn is_open(&self) -> bool {
        matches!(self.phase, Phase::Open)
    }

    /// Why it ended, once no more messages will pass either way.
    pub fn outcome(&self) -> Option<&Reason> {
        match &self.phase {
            Phase::Open | Phase::Flushing { .. } => None,
            Phase::Closing { reason, .. } | Phase::Ended(reason) => Some(reason),
        }
    }

    /// Whether both ends know of tickets and holds.
    pub fn can_reconnect(&self) -> bool {
        self.can_reconnect
    }

    /// Whether the other end has closed, or is about to.
    pub fn is_other_leaving(&self) -> bool {
        self.is_other_leaving || (self.outcome().is_some() && !self.is_stream_dropped())
    }

    /// The other end's id for itself.
    pub fn remote_id(&self) -> ConnectionId {
        self.remote
    }

    pub fn position(&self) -> StreamPosition {
        StreamPosition { mark: self.mark(), receipts: self.unreliable_out.receipts_issued }
    }

    pub fn continue_from(&mut self, position: StreamPosition) {
        self.reliable_out.continue_after(position.mark);
        self.unreliable_out.receipts_issued = position.receipts;
    }

    pub fn mark(&self) -> Mark {
        self.reliable_out.mark()
    }

    pub fn has_reached(&self, mark: Mark) -> bool {
        self.reliable_out.has_reached(mark)
    }

    /// Reliable messages not yet acknowledged, at their length and 64 bytes each.
    pub fn backlog(&self) -> usize {
        self.reliable_out.queued()
    }

    /// What could be sent now and not wait for an acknowledgement.
    pub fn send_budget(&self) -> usize {
        let in_flight = self.history.in_flight();
        let claimed = in_flight.max(self.reliable_out.queued()) + self.unreliable_out.queued();
        self.history.congestion.window().saturating_sub(claimed)
    }

    #[cfg(test)]
    pub fn skip_reliable_message(&mut self, channel: u8) {
        self.reliable_out.skip_to(channel, 1);
    }

    pub fn has_arrivals(&self, is_paused: bool) -> bool {
        self.inbox.has_arrivals(is_paused)
    }

    /// Drops the older unreliable messages that wait to be taken, and returns how many.
    pub fn shed_unreliable(&mut self) -> usize {
        self.inbox.shed_unreliable()
    }

    /// Whether messages are waiting for a pause to end.
    pub fn has_deferred(&self) -> bool {
        self.inbox.has_deferred()
    }

    /// Lets a client use the application's channels.
    pub fn admit(&mut self) {
        self.is_admitted = true;
    }

    pub fn is_admitted(&self) -> bool {
        self.is_admitted
    }

    pub fn round_trip(&self) -> Span {
        self.history.round_trip.smoothed
    }

    pub fn jitter(&self) -> Span {
        self.history.round_trip.jitter
    }

    pub fn least_round_trip(&self) -> Span {
        self.history.round_trip.base()
    }

    pub fn stats(&self) -> Stats {
        let SentPackets { round_trip, congestion, loss, lost, .. } = &self.history;
        let most = f64::from(DATAGRAM_RATE) * MAX_PAYLOAD as f64;
        // On UDP the handshake has timed the path.
        let is_unknown = self.is_on_web() && round_trip.is_guess();
        Stats {
            round_trip: if is_unknown { Span::ZERO } else { round_trip.smoothed }.into(),
            jitter: round_trip.jitter.into(),
            loss: *loss,
            send_rate: self.sent.rate,
            receive_rate: self.received.rate,
            bandwidth: (congestion.window() as f64 / round_trip.smoothed.as_secs_f64()).min(most),
            datagrams_sent: self.history.next_number() - 1,
            datagrams_lost: *lost,
            bytes_sent: self.sent.total,
            bytes_received: self.received.total,
            resent: self.reliable_out.resent,
            stale: self.unreliable_out.stale,
        }
    }
}

/// Gives back what a burst left behind, so that an idle connection stays small.
fn trim<T>(queue: &mut VecDeque<T>) {
    const KEPT_BYTES: usize = 1024;
    queue.shrink_to((4 * queue.len()).max(KEPT_BYTES / size_of::<T>()));
}
