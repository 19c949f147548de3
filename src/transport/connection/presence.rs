//! Whether the other end is still there, and how long to wait for it.
//!
//! A silence first makes an end ping faster, so that mere loss is not taken for absence. After 2 s the other end is
//! *away*, and at the timeout the connection ends.
//!
//! A connection with a *hold* waits for longer, and keeps its reliable state meanwhile. While away it sends only pings,
//! and a server only in answer, so a held seat costs next to nothing. Unreliable messages are dropped both ways, since
//! they would be stale. It is back once something that it sent meanwhile has been acknowledged.

use std::time::{Duration, Instant};

use super::reliable_out::MOST_QUEUED;
use super::{Connection, Phase, Role, SECOND};
use crate::primitives::time::{Moment, Span};
use crate::transport::Reason;

const AWAY_AFTER: Span = Span::from_secs(2);

const ANXIOUS_PING_INTERVAL: Span = Span::from_millis(75);
const AWAY_PING_INTERVAL: Span = Span::from_millis(250);

/// A client that pings for this long has used under half of the packet numbers that may go unacknowledged.
pub const LONGEST_HOLD: Duration = Duration::from_secs(30 * 60);

/// How much more may be queued for a client once it is away.
const MOST_QUEUED_WHILE_AWAY: u64 = 2 << 20;

/// A silence that has gone on for long enough to count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Absence {
    since: Moment,
    timeout: Span,
}

impl Absence {
    /// When it would end a connection that has this hold.
    pub fn end(self, hold: Duration) -> Instant {
        self.last_moment(hold.into()).into()
    }

    fn last_moment(self, hold: Span) -> Moment {
        self.since + self.timeout.max(self.timeout.min(AWAY_AFTER) + hold)
    }
}

#[derive(Clone, Copy)]
enum Stage {
    Present,
    Anxious,
    Away {
        since: Moment,
        /// The first datagram that was sent since.
        first_number: u64,
        round_trip: Span,
        most_queued: u64,
    },
}

pub struct Presence {
    stage: Stage,
    /// Longer than the keep-alive, so that a quiet connection on a good path never gets here.
    anxious_after: Span,
    hold: Span,
    /// Stands in for the hold, while a silent client's browser shows that it is there.
    excused: Span,
    /// A process that was stopped finds old datagrams in its socket. They are over once a recent one is acknowledged.
    may_hear_stale: bool,
    is_stream_dropped: bool,
}

impl Presence {
    pub fn new(timeout: Span) -> Self {
        Self {
            stage: Stage::Present,
            anxious_after: timeout.min(AWAY_AFTER) * 5 / 8,
            hold: Span::ZERO,
            excused: Span::ZERO,
            may_hear_stale: false,
            is_stream_dropped: false,
        }
    }

    fn end_absence(&mut self) {
        (self.stage, self.excused) = (Stage::Present, Span::ZERO);
    }
}

impl Connection {
    pub fn set_hold(&mut self, hold: Duration) {
        self.presence.hold = hold.min(LONGEST_HOLD).into();
        self.presence.may_hear_stale &= self.has_hold();
    }

    pub fn has_hold(&self) -> bool {
        !self.presence.hold.is_zero() || !self.presence.excused.is_zero()
    }

    /// A hidden tab may run no code, while its browser answers the socket's own pings. Each answer holds its
    /// connection for one more timeout.
    pub fn excuse_silence(&mut self, now: Moment) {
        if self.is_admitted && self.is_open() && !matches!(self.presence.stage, Stage::Present) {
            self.presence.excused = (now - self.silent_since() + self.timeout).min(LONGEST_HOLD.into());
        }
    }

    pub fn is_away(&self) -> bool {
        matches!(self.presence.stage, Stage::Away { .. })
    }

    /// Whether it is away, and being waited for beyond the timeout.
    pub fn is_held(&self) -> bool {
        self.is_away() && self.has_hold()
    }

    /// The present silence, however short.
    pub fn absence(&self) -> Absence {
        Absence { since: self.silent_since(), timeout: self.timeout }
    }

    /// When the present silence would end the connection.
    pub fn give_up_time(&self) -> Moment {
        self.absence().last_moment(self.presence.hold.max(self.presence.excused))
    }

    /// Whether the other end has acknowledged anything that was sent from that time on.
    pub fn has_answered_since(&self, time: Moment) -> bool {
        self.history.newest_acknowledged_at >= time
    }

    /// Ends a held connection without a word, to free its queues. Its client can still come back afresh.
    pub fn drop_stream(&mut self) {
        self.go_away();
        self.presence.is_stream_dropped |= self.outcome().is_none();
        self.end(Reason::TimedOut);
    }

    pub fn is_stream_dropped(&self) -> bool {
        self.presence.is_stream_dropped
    }

    /// Whether a server would have to queue more than it will for a client that has fallen silent.
    pub(super) fn would_overflow_hold(&self, cost: u64) -> bool {
        let most = match self.presence.stage {
            Stage::Present => return false,
            Stage::Anxious => MOST_QUEUED,
            Stage::Away { most_queued, .. } => most_queued,
        };
        self.has_hold() && matches!(self.role, Role::Server(_)) && self.backlog() as u64 + cost > most
    }

    pub(super) fn may_hear_stale(&self) -> bool {
        self.presence.may_hear_stale
    }

    /// Whether there is nothing to do but wait: for a socket, or for a server to hear from its client.
    pub(super) fn is_dormant(&self, now: Moment) -> bool {
        let is_waiting_for_client = self.is_held()
            && matches!(self.role, Role::Server(_))
            && self.is_live()
            && self.last_heard + self.away_after() <= now;
        is_waiting_for_client || self.lacks_socket()
    }

    /// Whether a client is sending its CLOSE to a server that would otherwise hold its seat. It repeats that as
    /// often as it would ping, since the usual back-off leaves only two or three tries on a slow path.
    pub(super) fn is_giving_up_seat(&self) -> bool {
        matches!(self.phase, Phase::Closing { .. }) && matches!(self.role, Role::Client) && self.has_hold()
    }

    /// Often enough that a few lost in a row do not look like silence, and that a NAT keeps its mapping.
    pub(super) fn keep_alive(&self) -> Span {
        let usual = (self.timeout / 10).min(SECOND);
        match self.presence.stage {
            _ if self.is_giving_up_seat() => AWAY_PING_INTERVAL,
            Stage::Anxious => usual.min(ANXIOUS_PING_INTERVAL),
            Stage::Away { .. } if self.has_hold() => AWAY_PING_INTERVAL,
            _ => usual,
        }
    }

    /// When the silence, if it goes on, next changes anything.
    pub(super) fn presence_due(&self) -> Moment {
        match self.presence.stage {
            Stage::Present => self.silent_since() + self.presence.anxious_after,
            Stage::Anxious => self.silent_since() + self.away_after(),
            Stage::Away { .. } => self.give_up_time(),
        }
    }

    /// For a live connection, as time passes.
    pub(super) fn review_presence(&mut self, now: Moment) {
        while self.is_live() && self.presence_due() <= now {
            match self.presence.stage {
                Stage::Present => {
                    self.presence.stage = Stage::Anxious;
                    self.ping(now);
                }
                Stage::Anxious => self.go_away(),
                Stage::Away { .. } => self.time_out(now),
            }
        }
    }

    /// For when a datagram has come, before it is read. This end may have been stopped, and have run no timers.
    pub(super) fn notice_own_absence(&mut self, now: Moment) {
        if self.has_hold() && self.last_heard + self.away_after() <= now {
            self.go_away();
            self.ping(now);
        }
    }

    /// For when a datagram has been read.
    pub(super) fn notice_return(&mut self, now: Moment) {
        match self.presence.stage {
            Stage::Present => {}
            _ if !self.is_live() => {}
            Stage::Anxious if self.silent_since() + self.presence.anxious_after <= now => {}
            Stage::Away { first_number, round_trip, .. } if self.has_hold() => {
                if self.history.newest_acknowledged >= first_number {
                    self.presence.end_absence();
                    self.history.unanswered_since = self.history.unanswered_since.map(|_| now);
                    self.meet_path(now, round_trip);
                }
            }
            Stage::Anxious | Stage::Away { .. } => self.presence.end_absence(),
        }
        if self.presence.may_hear_stale && !self.is_away() {
            let recent = self.away_after() + self.history.round_trip.smoothed;
            self.presence.may_hear_stale = self.history.newest_acknowledged_at + recent <= now;
        }
    }

    fn go_away(&mut self) {
        if self.is_away() {
            return;
        }
        self.presence.stage = Stage::Away {
            since: self.silent_since(),
            first_number: self.history.next_number(),
            round_trip: self.history.round_trip.smoothed,
            most_queued: MOST_QUEUED.min(self.backlog() as u64 + MOST_QUEUED_WHILE_AWAY),
        };
        if self.has_hold() {
            self.presence.may_hear_stale = true;
            self.unreliable_out.abandon(&mut self.inbox);
            self.mtu = Default::default();
        }
    }

    fn away_after(&self) -> Span {
        self.timeout.min(AWAY_AFTER)
    }

    /// With a hold, an end that is heard but does not hear counts as silent too, and so is waited for.
    fn silent_since(&self) -> Moment {
        match (self.presence.stage, self.history.unanswered_since) {
            _ if !self.has_hold() => self.last_heard,
            (Stage::Away { since, .. }, _) => since,
            (_, unanswered) => unanswered.map_or(self.last_heard, |since| since.min(self.last_heard)),
        }
    }
}
