//! Honest clients that stay for a whole trial, and what they see each second.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nodestrike::load::Swarm;

use super::{BotGroup, Game, Namespace, PATIENCE, Period};

/// Longer than any trial.
const STAY: Duration = Duration::from_secs(48 * 3600);

/// One good second could be a queue emptying.
const WELL_SECONDS: u32 = 2;

/// What counts as being well, and how long it may take.
#[derive(Clone, Copy)]
pub struct ServiceLevel {
    /// Of the updates due.
    pub delivered: f64,
    pub patience: Duration,
}

impl ServiceLevel {
    /// A world sends ten updates a second, and one may fall just outside it.
    /// A recovery that waited for Link's timeout fails.
    pub const PROMPT: Self = Self { delivered: 0.9, patience: Duration::from_secs(5) };
    /// For a machine that is busy with other things.
    pub const EVENTUAL: Self = Self { delivered: 0.5, patience: PATIENCE };
}

pub struct HonestBots {
    swarms: Vec<(Game, Swarm)>,
    /// The end of the last second that was read.
    read_until: Instant,
}

impl HonestBots {
    /// Nobody yet. Its seconds count from `start`.
    pub fn new(start: Instant) -> Self {
        Self { swarms: Vec::new(), read_until: start }
    }

    /// Returns once all have joined.
    pub fn gather(namespace: &Namespace, groups: &[BotGroup]) -> Result<Self> {
        let swarms = groups.iter().map(|group| Ok((group.game, group.start(namespace)?)));
        let swarms = swarms.collect::<Result<Vec<_>>>()?;
        for (group, (_, swarm)) in groups.iter().zip(&swarms) {
            group.await_joins(swarm)?;
        }
        let start = Instant::now();
        swarms.iter().for_each(|(_, swarm)| swarm.measure(start, STAY));
        Ok(Self { swarms, read_until: start })
    }

    /// Adds bots that have joined, and skips to the first second that they see whole.
    pub fn admit(&mut self, swarms: Vec<(Game, Swarm)>) -> Result<()> {
        let skipped = self.read_until.elapsed().as_secs() + 1;
        let start = self.read_until + Duration::from_secs(skipped);
        swarms.iter().for_each(|(_, swarm)| swarm.measure(start, STAY));
        (0..skipped).try_for_each(|_| self.next_second().map(drop))?;
        self.swarms.extend(swarms);
        Ok(())
    }

    /// Sends all the later swarms away, together.
    pub fn keep_first(&mut self, swarms: usize) {
        self.swarms[swarms..].iter().for_each(|(_, swarm)| swarm.stopper().stop());
        self.swarms.truncate(swarms);
    }

    /// Blocks until the next unread second is over.
    pub fn next_second(&mut self) -> Result<Period> {
        self.read_until += Duration::from_secs(1);
        let mut second = Period::default();
        for (game, swarm) in &self.swarms {
            let sample = swarm.next_sample().context("a thread of bots has ended")?;
            match second.0.iter_mut().find(|(known, _)| known == game) {
                Some((_, others)) => others.merge(&sample),
                None => second.0.push((*game, sample)),
            }
        }
        Ok(second)
    }

    /// Whether a whole second has gone by unread.
    pub fn is_behind(&self) -> bool {
        self.read_until.elapsed() >= Duration::from_secs(1)
    }

    /// Discards the seconds that have gone by unread.
    pub fn skip_to_now(&mut self) -> Result<()> {
        while self.is_behind() {
            self.next_second()?;
        }
        Ok(())
    }

    /// Reads on until everyone is well. Gives the seconds before that, and the good ones, if they came.
    pub fn await_wellness(&mut self, service_level: ServiceLevel) -> Result<(Period, Option<Period>)> {
        let mut unwell = Period::default();
        let mut well = Period::default();
        while well.seconds() < WELL_SECONDS {
            if u64::from(unwell.seconds()) > service_level.patience.as_secs() {
                return Ok((unwell, None));
            }
            let second = self.next_second()?;
            well.append(&second);
            if !second.is_well(service_level.delivered) {
                unwell.append(&std::mem::take(&mut well));
            }
        }
        Ok((unwell, Some(well)))
    }

    /// Why Link clients have lost their connections, such as `timed_out 3`.
    pub fn closes(&self) -> Vec<String> {
        let of = |(game, swarm): &(Game, Swarm)| {
            let closes = swarm.closes().into_iter();
            closes.map(|(reason, count)| format!("{game} {} {count}", reason.label())).collect::<Vec<_>>()
        };
        self.swarms.iter().flat_map(of).collect()
    }
}
