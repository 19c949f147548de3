//! Proving that the path drops this end's datagrams of some length because of that length.
//!
//! Loss, outages and full queues drop large datagrams too. So each round sends one large probe, and straight
//! after it the same number of bytes in three small ones. A round is evidence only if all three arrive, which they
//! could not in an outage, nor through a queue that had no room for the large one. Any large one that arrives
//! ends the trial. At any rate of random loss, a round gives evidence before that with a chance under 0.13.

use std::collections::VecDeque;

use super::SLOW_INTERVAL;
use crate::primitives::time::{Moment, Span};
use crate::transport::connection::acks::LAZY_DELAY;

/// The rounds of evidence that make a proof. By chance they come once in 10¹⁴ trials.
const PROOF: u32 = 16;

/// On a lossy path that is otherwise healthy, the game's own traffic usually clears a size within this time and
/// a round trip.
const FIRST_WAIT: Span = Span::from_millis(200);

/// The first rounds are only the large probe, and wait for its answer, so that random loss costs little.
const LONE_ROUNDS: u32 = 2;

/// The full rounds take 24 kB/s, which is the least that congestion control allows.
const ROUND_INTERVAL: Span = Span::from_millis(100);

/// After so many rounds without evidence the path is down or full, so rounds slow down.
const MOST_FRUITLESS: u32 = 16;

/// From this much evidence on, each round has one more probe, which searches for the longest that passes.
const EVIDENCE_FOR_SEARCH: u32 = 2;

const MOST_ROUNDS_KEPT: usize = 32;

/// The places of a round's probes, in the order that they go.
const LARGE: usize = 0;
const SMALL: [usize; 3] = [1, 2, 3];
const SEARCH: usize = 4;

pub enum Outcome {
    Undecided,
    Evidence,
    Carried,
    /// With the longest probe that arrived.
    Dropped {
        carried: u16,
    },
}

#[derive(Clone, Copy)]
struct Probe {
    number: u64,
    len: u16,
    has_arrived: bool,
}

type Round = [Option<Probe>; SEARCH + 1];

pub struct Trial {
    len: u16,
    due: Moment,
    rounds: VecDeque<Round>,
    rounds_begun: u32,
    /// The place of the next probe in its round.
    place: usize,
    fruitless_rounds: u32,
    evidence: u32,
    /// The longest probe that has arrived, and the shortest above it that seems not to.
    carried: u16,
    ceiling: u16,
}

impl Trial {
    pub fn new(now: Moment, len: u16, round_trip: Span) -> Self {
        Self {
            len,
            due: now + FIRST_WAIT + round_trip.min(FIRST_WAIT),
            rounds: VecDeque::new(),
            rounds_begun: 0,
            place: LARGE,
            fruitless_rounds: 0,
            evidence: 0,
            carried: 0,
            ceiling: len,
        }
    }

    pub fn len(&self) -> u16 {
        self.len
    }

    pub fn due(&self) -> Moment {
        self.due
    }

    pub fn has_begun(&self) -> bool {
        self.rounds_begun > 0
    }

    pub fn has_evidence(&self) -> bool {
        self.evidence > 0
    }

    /// Gives the length of the probe that is due, which goes with this packet number.
    pub fn next_probe(&mut self, now: Moment, number: u64, round_trip: Span, least_gap: Span) -> u16 {
        if self.place == LARGE {
            if self.rounds.len() == MOST_ROUNDS_KEPT {
                self.rounds.pop_front();
            }
            self.rounds.push_back(Round::default());
            self.rounds_begun += 1;
        }
        let len = match self.place {
            LARGE => self.len,
            SEARCH => self.carried.midpoint(self.ceiling).max(self.carried + 1),
            _ => self.len.div_ceil(SMALL.len() as u16),
        };
        let round = self.rounds.back_mut().expect("a round has begun");
        round[self.place] = Some(Probe { number, len, has_arrived: false });
        self.place += 1;

        let probes = if self.evidence >= EVIDENCE_FOR_SEARCH { SEARCH + 1 } else { SEARCH };
        if self.rounds_begun <= LONE_ROUNDS {
            self.end_round(now + (round_trip + LAZY_DELAY + round_trip / 8).max(least_gap));
        } else if self.place == probes {
            self.fruitless_rounds += 1;
            let interval =
                if self.fruitless_rounds < MOST_FRUITLESS { ROUND_INTERVAL } else { SLOW_INTERVAL };
            self.end_round(now + interval.max(least_gap));
        }
        len
    }

    fn end_round(&mut self, next_due: Moment) {
        (self.place, self.due) = (LARGE, next_due);
    }

    pub fn acknowledge(&mut self, is_acknowledged: impl Fn(u64) -> bool) -> Outcome {
        let evidence_before = self.evidence;
        for round in &mut self.rounds {
            let was_evidence = is_evidence(round);
            for probe in round.iter_mut().flatten().filter(|it| !it.has_arrived && is_acknowledged(it.number))
            {
                probe.has_arrived = true;
                self.carried = self.carried.max(probe.len);
            }
            if is_evidence(round) && !was_evidence {
                (self.evidence, self.fruitless_rounds) = (self.evidence + 1, 0);
            }
        }
        if self.carried >= self.len {
            return Outcome::Carried;
        }
        self.lower_ceiling();
        match self.evidence {
            PROOF.. => Outcome::Dropped { carried: self.carried },
            evidence if evidence > evidence_before => Outcome::Evidence,
            _ => Outcome::Undecided,
        }
    }

    /// A search probe counts as dropped once a later round has given evidence. If it was only unlucky, the
    /// search reaches it again, and the length that is reported has arrived in any case.
    fn lower_ceiling(&mut self) {
        let settled = self.rounds.iter().rposition(is_evidence).unwrap_or(0);
        let searches = self.rounds.range(..settled).filter_map(|round| round[SEARCH]);
        let dropped = searches.map(|probe| probe.len).filter(|&len| len > self.carried);
        self.ceiling = dropped.min().unwrap_or(self.len);
    }
}

fn is_evidence(round: &Round) -> bool {
    SMALL.iter().all(|&place| round[place].is_some_and(|probe| probe.has_arrived))
}
