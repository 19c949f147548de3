//! What happens to a connection as time passes.

use super::history::SentItem;
use super::inbox::Arrivals;
use super::reliable_out::ReliableOut;
use super::unreliable_out::UnreliableOut;
use super::{Connection, Phase, Role, SECOND};
use crate::primitives::time::{Moment, Span};
use crate::transport::{Fate, Reason};

/// How long one reliable message may stay unfinished. It outlasts a stop of two minutes in a debugger.
const STALL_PATIENCE_SECONDS: u32 = 180;

/// Chores wait this long for the connection to be served anyway.
const CHORES_SLACK: Span = Span::from_millis(120);

impl Connection {
    /// Does what is due, short of sending.
    pub fn run_timers(&mut self, now: Moment) {
        if self.loss_deadline().is_some_and(|deadline| deadline <= now) {
            let Self { history, reliable_out, unreliable_out, inbox, phase, .. } = self;
            history
                .detect_losses(now, |items| make_up_for(items, reliable_out, unreliable_out, inbox, phase));
        }
        if self.chores_due <= now {
            self.do_chores(now);
        }
        self.review_presence(now);
        self.review_mtu(now);
        match &self.phase {
            Phase::Closing { until, reason, .. } if *until <= now => self.end(reason.clone()),
            Phase::Closing { .. } | Phase::Ended(_) => {}
            Phase::Flushing { until, .. } if *until <= now && self.is_held() => self.time_out(now),
            Phase::Flushing { until, .. } if *until <= now => self.abort(now, Reason::TooSlow),
            _ if self.history.is_overgrown() => self.abort(now, Reason::TooSlow),
            _ => {}
        }
    }

    /// When `run_timers` or `transmit` next has work. `None` once the connection can be forgotten.
    pub fn deadline(&self, now: Moment) -> Option<Moment> {
        let limit = match self.phase {
            Phase::Open => self.presence_due(),
            Phase::Flushing { .. } if self.is_flushed() => now,
            Phase::Flushing { until, .. } => until.min(self.presence_due()),
            Phase::Closing { until, .. } => until,
            Phase::Ended(_) => return self.acks.due(),
        };
        if self.is_dormant(now) {
            return Some(limit);
        }
        let timers = [self.loss_deadline(), self.control_due(now), self.data_due(now), self.mtu.due()];
        Some(timers.into_iter().flatten().fold(limit.min(self.chores_due + CHORES_SLACK), Moment::min))
    }

    /// A hidden tab's socket still works, so it can be told why it was being closed.
    pub(super) fn time_out(&mut self, now: Moment) {
        let is_reachable = self.is_on_web() && !self.lacks_socket() && matches!(self.role, Role::Server(_));
        if is_reachable { self.hang_up(now, Reason::TimedOut) } else { self.abort(now, Reason::TimedOut) }
    }

    fn loss_deadline(&self) -> Option<Moment> {
        self.history.loss_deadline().filter(|_| !self.is_on_web())
    }

    pub(super) fn lose_all_in_flight(&mut self) {
        let Self { history, reliable_out, unreliable_out, inbox, phase, .. } = self;
        history.lose_all_in_flight(|items| make_up_for(items, reliable_out, unreliable_out, inbox, phase));
    }

    pub(super) fn is_live(&self) -> bool {
        self.outcome().is_none()
    }

    pub(super) fn finish_flushing(&mut self, now: Moment) {
        if let Phase::Flushing { reason, .. } = &self.phase
            && self.is_flushed()
        {
            self.abort(now, reason.clone());
        }
    }

    fn is_flushed(&self) -> bool {
        self.reliable_out.queued() == 0 && !self.unreliable_out.is_ready()
    }

    fn do_chores(&mut self, now: Moment) {
        self.chores_due = (self.chores_due + SECOND).max(now + SECOND / 2);
        self.sent.read(now);
        self.received.read(now);
        // On a stream the rest is only late, and its first pieces have been acknowledged.
        if !self.is_on_web() {
            self.unreliable_in.expire(now);
        }
        self.history.do_chores();
        self.inbox.trim();
        self.unreliable_out.trim();

        if self.is_held() {
            return;
        }
        let stalled_in = self.reliable_in.count_stalled_second();
        self.do_mtu_chores(now, stalled_in);
        let stalled = stalled_in.max(self.reliable_out.count_stalled_second());
        // It is still heard from, long after it should have acknowledged something.
        let is_deaf =
            self.history.unanswered_since.is_some_and(|since| since + self.timeout < self.last_heard);
        if stalled > STALL_PATIENCE_SECONDS || (is_deaf && !self.has_hold()) {
            self.abort(now, Reason::TooSlow);
        }
    }
}

/// Deals with what a lost packet carried.
fn make_up_for(
    items: SentItem,
    reliable: &mut ReliableOut,
    unreliable: &mut UnreliableOut,
    inbox: &mut Arrivals,
    phase: &mut Phase,
) {
    match (items, phase) {
        (SentItem::Piece { channel, sequence, index }, _) => reliable.lost(channel, sequence, index),
        (SentItem::Receipt(receipt), _) => unreliable.settle(receipt, Fate::Lost, inbox),
        (SentItem::Window, _) => inbox.grant.lost(),
        (SentItem::Close, Phase::Closing { is_due, .. }) => *is_due = true,
        (SentItem::Close, _) => {}
    }
}
