//! What each game's clients saw over some whole seconds.

use nodestrike::load::Sample;

use super::Game;

#[derive(Clone, Default)]
pub struct Period(pub Vec<(Game, Sample)>);

impl Period {
    pub fn append(&mut self, next: &Self) {
        if self.0.is_empty() {
            self.0.clone_from(&next.0);
        } else {
            self.0.iter_mut().zip(&next.0).for_each(|((_, sample), (_, next))| sample.append(next));
        }
    }

    pub fn seconds(&self) -> u32 {
        self.total().seconds.round() as u32
    }

    pub fn total(&self) -> Sample {
        self.of(|_| true)
    }

    pub fn of(&self, is_wanted: impl Fn(Game) -> bool) -> Sample {
        let mut total = Sample::default();
        self.0.iter().filter(|(game, _)| is_wanted(*game)).for_each(|(_, sample)| total.merge(sample));
        total
    }

    /// Every client is getting valid updates, and each game that share of those due.
    pub fn is_well(&self, least_delivered: f64) -> bool {
        self.0.iter().all(|(_, sample)| {
            sample.responding == sample.clients
                && sample.invalid == 0
                && sample.delivered() >= least_delivered
        })
    }

    /// The share of its updates that the worst-served game got.
    pub fn least_delivered(&self) -> f64 {
        self.0.iter().map(|(_, sample)| sample.delivered()).reduce(f64::min).unwrap_or(0.0)
    }

    pub fn without(&self, left_out: Game) -> Self {
        Self(self.0.iter().filter(|(game, _)| *game != left_out).cloned().collect())
    }

    pub fn describe(&self) -> String {
        let describe = |(game, sample): &(Game, Sample)| {
            let share = 100.0 * sample.delivered();
            let absent = sample.clients - sample.responding;
            let troubles = [(absent, "silent"), (sample.invalid, "invalid")].into_iter();
            let troubles = troubles.filter(|(count, _)| *count > 0).map(|(n, what)| format!(" ({n} {what})"));
            format!("{game} {share:.0}%{}", troubles.collect::<String>())
        };
        self.0.iter().map(describe).collect::<Vec<_>>().join(", ")
    }
}
