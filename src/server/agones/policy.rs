//! What to ask of Agones, given its record of us and who is playing. It does no I/O.
//!
//! The hard part is going back from Allocated to Ready. That request is unconditional, so it would undo
//! an allocation made just before it lands. Allocations therefore select on our `accepting` label: we
//! take it down, and ask for Ready only on seeing a record with the label down and no new allocation.

#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use super::api::{CLIENTS, Counter, GameServer, ROOMS, Request, State};
use crate::server::census::Headcount;

/// Before a request that has had no effect is made again, and between updates of one counter. Each
/// is a write to the cluster's API server.
const REPEAT_AFTER: Duration = Duration::from_secs(2);

pub struct Policy {
    hold: Duration,
    capacity: Headcount,
    /// When there last were players, or a new allocation.
    last_wanted: Instant,
    last_allocated: Option<String>,
    /// Whether we have asked to go from Allocated to Ready, and not yet seen it happen.
    is_releasing: bool,
    state: Throttle,
    label: Throttle,
    counters: [Throttle; 2],
}

impl Policy {
    pub fn new(now: Instant, hold: Duration, capacity: Headcount) -> Self {
        Self {
            hold,
            capacity,
            last_wanted: now,
            last_allocated: None,
            is_releasing: false,
            state: Throttle::default(),
            label: Throttle::default(),
            counters: Default::default(),
        }
    }

    /// The most urgent request comes first.
    pub fn decide(
        &mut self,
        now: Instant,
        record: &GameServer,
        present: Headcount,
        is_draining: bool,
    ) -> Vec<Request> {
        let (state, has_players) = (record.state(), present.clients > 0);
        if has_players || state != State::Allocated || record.last_allocated() != self.last_allocated.as_ref()
        {
            (self.last_wanted, self.last_allocated) = (now, record.last_allocated().cloned());
        }
        let is_idle = now - self.last_wanted >= self.hold;
        // A request may still be queued in the sidecar, where only a later one can displace it.
        let may_be_accepting =
            record.is_accepting() || self.label.last() == Some(Request::SetAccepting(true));
        self.is_releasing &= state == State::Allocated && self.state.last() == Some(Request::Ready);
        let change = match state {
            _ if record.is_being_deleted() => None,
            State::Ready | State::Reserved if has_players => Some(Request::Allocate),
            State::Allocated if self.is_releasing && !is_idle => Some(Request::Allocate),
            _ if is_draining => None,
            // Even with players, since it is on the way to Ready that Agones makes sure of our address.
            State::Starting => Some(Request::Ready),
            State::Allocated if is_idle && !may_be_accepting => {
                self.is_releasing = true;
                Some(Request::Ready)
            }
            _ => None,
        };
        let label = if is_draining
            || is_idle
            || !matches!(state, State::Ready | State::Reserved | State::Allocated)
        {
            may_be_accepting.then_some(Request::SetAccepting(false))
        } else {
            (!record.is_accepting()).then_some(Request::SetAccepting(true))
        };

        let mut requests = Vec::new();
        requests.extend(change.filter(|&request| self.state.allows(now, request)));
        requests.extend(label.filter(|&request| self.label.allows(now, request)));
        let counts =
            [(CLIENTS, present.clients, self.capacity.clients), (ROOMS, present.rooms, self.capacity.rooms)];
        for ((name, count, capacity), throttle) in counts.into_iter().zip(&mut self.counters) {
            // A draining server has no room to offer, and Agones refuses a count above the capacity.
            let counter = Counter { count, capacity: if is_draining { count } else { capacity.max(count) } };
            let request = Request::SetCounter(name, counter);
            let differs = record.counter(name).is_some_and(|recorded| recorded != counter);
            if differs && throttle.has_rested(now) && throttle.allows(now, request) {
                requests.push(request);
            }
        }
        requests
    }
}

/// The last request on one subject, and when it was made.
#[derive(Default)]
struct Throttle(Option<(Request, Instant)>);

impl Throttle {
    fn last(&self) -> Option<Request> {
        self.0.map(|(request, _)| request)
    }

    fn has_rested(&self, now: Instant) -> bool {
        self.0.is_none_or(|(_, at)| now - at >= REPEAT_AFTER)
    }

    /// Refuses a request only if the same one was made a moment ago. One that it allows is noted as made.
    fn allows(&mut self, now: Instant, request: Request) -> bool {
        let is_allowed = self.has_rested(now) || self.last() != Some(request);
        if is_allowed {
            self.0 = Some((request, now));
        }
        is_allowed
    }
}
