//! Following a client to a new address, and not following a copy of its datagram.

use crate::datagram::Path;
use crate::primitives::random::Random;
use crate::primitives::time::{Moment, Span};
use crate::transport::wire::frame::Challenge;

const CHALLENGE_INTERVAL: Span = Span::from_millis(100);

/// An address that the client may have moved to.
pub struct Probe {
    path: Path,
    challenge: Challenge,
    /// The number of the first datagram from it.
    since: u64,
    next_challenge: Moment,
}

/// Where a connection's datagrams go.
pub struct Route {
    pub path: Path,
    probe: Option<Box<Probe>>,
}

/// One authentic datagram.
pub struct ReceivedDatagram {
    pub from: Path,
    pub number: u64,
    pub is_newest: bool,
    pub response: Option<Challenge>,
}

pub enum RouteChange {
    Stay,
    Challenge(Challenge),
    Moved { from: Path },
}

impl Route {
    pub fn new(path: Path) -> Self {
        Self { path, probe: None }
    }

    /// Whether even a repeated datagram from there could settle something.
    pub fn awaits_word_from(&self, from: Path) -> bool {
        self.probe.is_some() && from == self.path
    }

    pub fn observe(&mut self, now: Moment, seen: ReceivedDatagram, random: &mut Random) -> RouteChange {
        if seen.from == self.path {
            // The client was still here when it sent what came from elsewhere, so that was a copy.
            self.probe.take_if(|probe| seen.number >= probe.since);
            return RouteChange::Stay;
        }
        if self
            .probe
            .take_if(|probe| probe.path == seen.from && seen.response == Some(probe.challenge))
            .is_some()
        {
            return RouteChange::Moved { from: std::mem::replace(&mut self.path, seen.from) };
        }
        if !seen.is_newest {
            return RouteChange::Stay;
        }
        self.probe.take_if(|probe| probe.path != seen.from);
        let probe = self.probe.get_or_insert_with(|| {
            Box::new(Probe {
                path: seen.from,
                challenge: random.bytes(),
                since: seen.number,
                next_challenge: now,
            })
        });
        if now < probe.next_challenge {
            return RouteChange::Stay;
        }
        probe.next_challenge = now + CHALLENGE_INTERVAL;
        RouteChange::Challenge(probe.challenge)
    }
}
