//! Tells loss from congestion, which slowing down cures, from random loss, which it does not.
//!
//! When loss rises above the usual, the sender is cut to under the rate that got through, and then to half
//! of that. Loss that survives both cuts is random: it becomes the usual, and the cuts are undone.

use crate::primitives::time::Moment;

/// The fewest datagrams that a verdict rests on.
const BATCH: f64 = 40.0;

/// Until a path has shown otherwise, this much of what is sent is expected to arrive.
const FIRST_SURVIVAL: f64 = 0.95;

/// Loss beyond this is never put down to chance.
const LEAST_SURVIVAL: f64 = 0.55;

/// The share of the delivered rate that each cut allows.
const CUTS: [f64; 2] = [0.8, 0.5];

/// One datagram's fate.
pub struct Settled {
    pub number: u64,
    pub sent: Moment,
    pub len: usize,
    /// Whether the window was in use when it was sent.
    pub was_pressing: bool,
    pub has_arrived: bool,
}

pub enum Diagnosis {
    Fine,
    /// Unless the loss is grave, a sender that is slow already need not cut, and its trial would take long.
    CutTo {
        bytes_per_second: f64,
        is_grave: bool,
    },
    /// The cuts cured it.
    Congested,
    Random,
}

pub struct LossJudge {
    usual_survival: f64,
    /// The survival that brought on each cut so far.
    on_trial: [Option<f64>; CUTS.len()],
    batch: Batch,
}

/// The datagrams from number `first` on, which were all sent after the last verdict.
#[derive(Default)]
struct Batch {
    first: u64,
    settled: f64,
    pressing: f64,
    arrived: f64,
    bytes_arrived: f64,
    span: Option<(Moment, Moment)>,
}

impl LossJudge {
    pub fn new() -> Self {
        Self { usual_survival: FIRST_SURVIVAL, on_trial: [None; _], batch: Batch::default() }
    }

    pub fn start_over(&mut self, next: u64) {
        self.batch = Batch { first: next, ..Batch::default() };
    }

    pub fn hear(&mut self, datagram: Settled, next: u64, window_datagrams: f64) -> Option<Diagnosis> {
        let Settled { number, sent, len, was_pressing, has_arrived } = datagram;
        let batch = &mut self.batch;
        if number < batch.first {
            return None;
        }
        batch.settled += 1.0;
        batch.pressing += f64::from(was_pressing);
        batch.arrived += f64::from(has_arrived);
        batch.bytes_arrived += f64::from(has_arrived) * len as f64;
        batch.span = Some(batch.span.map_or((sent, sent), |(first, last)| (first.min(sent), last.max(sent))));
        // Losses are known a little later than arrivals, so a batch must be long beside that lag.
        (batch.settled >= BATCH.max(window_datagrams)).then(|| {
            let batch = std::mem::replace(&mut self.batch, Batch { first: next, ..Batch::default() });
            self.judge(&batch)
        })
    }

    fn judge(&mut self, batch: &Batch) -> Diagnosis {
        let (survival, usual) = (batch.arrived / batch.settled, self.usual_survival);
        let cuts_made = self.on_trial.iter().flatten().count();
        let is_idle = cuts_made == 0 && batch.pressing < 0.75 * batch.settled;
        if survival >= if is_idle { LEAST_SURVIVAL - 0.1 } else { least_by_chance(usual, batch.settled) } {
            let diagnosis = match std::mem::take(&mut self.on_trial)[0] {
                None => Diagnosis::Fine,
                Some(before) if before >= least_by_chance(survival.min(usual), batch.settled) => {
                    Diagnosis::Random
                }
                Some(_) => Diagnosis::Congested,
            };
            // Bad news is believed only when we cannot have been its cause.
            let news = survival.clamp(LEAST_SURVIVAL, FIRST_SURVIVAL) - usual;
            let is_blameless = is_idle || matches!(diagnosis, Diagnosis::Random);
            self.usual_survival += if is_blameless { news } else { news.max(0.0) } / 4.0;
            return diagnosis;
        }
        if cuts_made == CUTS.len() && survival >= LEAST_SURVIVAL {
            let after_first_cut = self.on_trial[1].unwrap_or(survival);
            self.usual_survival =
                ((survival + after_first_cut) / 2.0).max(survival - 0.05).max(LEAST_SURVIVAL);
            self.on_trial = [None; _];
            return Diagnosis::Random;
        }
        let cut = cuts_made.min(CUTS.len() - 1);
        self.on_trial[cut] = Some(survival);
        let span = batch.span.map_or(0.0, |(first, last)| (last - first).as_secs_f64()).max(1e-6);
        Diagnosis::CutTo {
            bytes_per_second: CUTS[cut] * batch.bytes_arrived / span / usual,
            is_grave: survival < LEAST_SURVIVAL - 0.1,
        }
    }
}

/// The lowest survival that so many datagrams may show by bad luck alone.
fn least_by_chance(usual: f64, datagrams: f64) -> f64 {
    usual - 0.04 - 2.0 * (usual * (1.0 - usual) / datagrams).sqrt()
}
