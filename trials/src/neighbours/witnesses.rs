//! The honest rooms that play through a whole case, and the server's memory meanwhile.

use anyhow::{Context, Result};
use nodestrike::load::{Latencies, Sample};

use crate::lab::{BotGroup, Game, HonestBots, Namespace, PATIENCE, Period, Server, ServiceLevel, Size};
use crate::verdict::Verdict;

/// Their rooms are this and a number.
pub const ROOMS: &str = "witness";

const LEAST_DELIVERED: f64 = 0.99;
const MOST_ADDED_MS: f64 = 20.0;

const SECONDS_BEFORE: u32 = 5;

/// With fewer, one update at the edge of the time would be 1% of a world's.
const SECONDS_AT_HEIGHT: u32 = 21;

/// From the peak so far to the peak in the last third of the abuse. The megabytes allow for the heap's trimming.
const MOST_GROWTH: f64 = 0.1;
const MEGABYTES_OF_NOISE: f64 = 4.0;

/// Each game's bots have a thread of their own, and play in pairs. The small size has no world, which is dear in a
/// debug build.
pub fn groups(size: Size) -> Vec<BotGroup<'static>> {
    let full = vec![(Game::Positions, 16), (Game::Relay, 2), (Game::Ships, 2)];
    let games = size.pick(full, vec![(Game::Positions, 2), (Game::Relay, 2)]);
    games.into_iter().map(|(game, clients)| BotGroup { game, clients, rooms: ROOMS, room_size: 2 }).collect()
}

pub struct Witnesses {
    honest_bots: HonestBots,
    before: Period,
    /// From the first abuser's arrival.
    throughout: Period,
    /// From the last one's.
    at_height: Period,
    /// The resident memory in each of those seconds.
    megabytes: Vec<f64>,
    is_always_healthy: bool,
}

impl Witnesses {
    pub fn gather(namespace: &Namespace, server: &mut Server, size: Size) -> Result<Self> {
        let mut honest_bots = HonestBots::gather(namespace, &groups(size))?;
        let (unwell, well) =
            honest_bots.await_wellness(ServiceLevel { patience: PATIENCE, ..size.service_level() })?;
        let mut before =
            well.with_context(|| format!("witnesses fare badly alone: {}", unwell.describe()))?;
        while size == Size::Full && before.seconds() < SECONDS_BEFORE {
            before.append(&honest_bots.next_second()?);
        }
        Ok(Self {
            honest_bots,
            before,
            throughout: Period::default(),
            at_height: Period::default(),
            megabytes: Vec::new(),
            is_always_healthy: server.is_healthy()?,
        })
    }

    pub fn take_second(&mut self, server: &mut Server) -> Result<()> {
        let second = self.honest_bots.next_second();
        // If the server has died, this says so.
        self.megabytes.push(server.metrics()?.get("process_resident_memory_bytes")? / 1e6);
        self.is_always_healthy &= server.is_healthy()?;
        let second = second?;
        self.throughout.append(&second);
        self.at_height.append(&second);
        Ok(())
    }

    pub fn catch_up(&mut self, server: &mut Server) -> Result<()> {
        while self.honest_bots.is_behind() {
            self.take_second(server)?;
        }
        Ok(())
    }

    /// The abusers have all arrived. A slow arrival must not thin out what follows.
    pub fn mark_height(&mut self, server: &mut Server) -> Result<()> {
        self.catch_up(server)?;
        self.at_height = Period::default();
        self.megabytes.clear();
        Ok(())
    }

    pub fn have_seen_enough(&self) -> bool {
        self.at_height.seconds() >= SECONDS_AT_HEIGHT
    }

    pub fn judge(self, size: Size, verdict: &mut Verdict) {
        let closes = self.honest_bots.closes();
        verdict.check("no witness is closed", closes.is_empty(), closes.join(", "));

        for (when, period) in [("in all", &self.throughout), ("at its height", &self.at_height)] {
            let seconds = period.seconds();
            let percent = 100.0 * LEAST_DELIVERED;
            let share = |group: &BotGroup| {
                format!("{} {:.1}%", group.game, 100.0 * period.of(|game| game == group.game).delivered())
            };
            let shares: Vec<String> = groups(size).iter().map(share).collect();
            verdict.check_if_full(
                size,
                format!("{when} ({seconds} s), witnesses get {percent:.0}% of their updates"),
                period.least_delivered() >= LEAST_DELIVERED && period.total().invalid == 0,
                format!("{}; {} invalid", shares.join(", "), period.total().invalid),
            );
            let delays = DELAYS.map(|delay| (delay.name, delay.p95(&self.before), delay.p95(period)));
            verdict.check_if_full(
                size,
                format!("{when}, at most {MOST_ADDED_MS} ms is added at p95"),
                delays.iter().all(|(_, before, during)| during - before <= MOST_ADDED_MS),
                delays
                    .map(|(name, before, during)| format!("{name} {before:.1} to {during:.1} ms"))
                    .join(", "),
            );
        }
        let peaks = peaks_by_thirds(&self.megabytes);
        let seen = peaks.map(|peak| format!("{peak:.0}")).join(", ") + " MB at the most, by thirds";
        verdict.check_if_full(size, "memory levels off", is_level(peaks), seen);
        verdict.check_if_full(size, "/healthz never fails", self.is_always_healthy, "");
        let all = self.throughout.total();
        verdict.note("the witnesses' own late turns", format!("{} of {}", all.late_turns, all.turns));
    }
}

struct Delay {
    name: &'static str,
    game: Game,
    read: fn(&Sample) -> &Latencies,
}

/// A position that misses a tick grows 50 ms older at once, while the other two grow smoothly.
const DELAYS: [Delay; 3] = [
    Delay { name: "state age", game: Game::Positions, read: |sample| &sample.state_age },
    Delay { name: "round trip", game: Game::Positions, read: |sample| &sample.round_trip },
    Delay { name: "relayed", game: Game::Relay, read: |sample| &sample.state_age },
];

impl Delay {
    /// With nothing measured it is NaN, which fails.
    fn p95(&self, period: &Period) -> f64 {
        (self.read)(&period.of(|game| game == self.game)).percentiles().map_or(f64::NAN, |delays| delays.p95)
    }
}

fn peaks_by_thirds(series: &[f64]) -> [f64; 3] {
    let third = |number: usize| &series[series.len() * number / 3..series.len() * (number + 1) / 3];
    [0, 1, 2].map(|number| third(number).iter().copied().fold(f64::NAN, f64::max))
}

fn is_level([first, second, last]: [f64; 3]) -> bool {
    last <= first.max(second) * (1.0 + MOST_GROWTH) + MEGABYTES_OF_NOISE
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plateau_and_a_sawtooth_are_level_and_steady_growth_is_not() {
        let is_level = |at: fn(f64) -> f64| {
            is_level(peaks_by_thirds(&(0..SECONDS_AT_HEIGHT).map(f64::from).map(at).collect::<Vec<_>>()))
        };
        assert!(is_level(|second| 50.0 * second.min(9.0)));
        assert!(is_level(|second| 50.0 * (second % 6.0)));
        assert!(!is_level(|second| 100.0 + 5.0 * second));
        assert!(!super::is_level(peaks_by_thirds(&[])));
    }
}
