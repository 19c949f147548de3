//! A client's place in the world's time, in steps and parts of one.

use std::time::{Duration, Instant};

use crate::link::ClientEnd;
use crate::world::Settings;

/// The clock closes on its target by running at most this much fast or slow, which nobody sees.
const SLEW: f64 = 0.05;

/// Further off than this many seconds, it jumps forward, or runs at half speed.
const FAR: f64 = 0.1;

/// Further ahead than this, as after the server has stalled, it jumps back: waiting would take too long.
const TOO_FAR_AHEAD: f64 = 0.5;

pub struct Clock {
    /// When step 0 was, on the server's clock.
    pub origin: Duration,
    reading: Option<(Instant, f64)>,
}

impl Clock {
    pub fn new(origin: Duration) -> Self {
        Self { origin, reading: None }
    }

    pub fn at(&self, now: Instant, settings: &Settings) -> f64 {
        let hertz = f64::from(settings.step_hz);
        self.reading.map_or(0.0, |(then, steps)| steps + (now - then).as_secs_f64() * hertz)
    }

    /// Aims to be ahead of the server by half a round trip and the margin.
    pub fn advance(&mut self, now: Instant, link: &ClientEnd, settings: &Settings) -> Option<f64> {
        let (stats, hertz) = (link.stats(), f64::from(settings.step_hz));
        let lead = stats.round_trip / 2 + 2 * stats.jitter + settings.margin;
        let target = (link.server_time(now)? + lead).saturating_sub(self.origin).as_secs_f64() * hertz;
        let steps = self.reading.map_or(target, |(_, before)| {
            let free = self.at(now, settings);
            match (target - free, free - before) {
                (error, _) if error > FAR * hertz || error < -TOO_FAR_AHEAD * hertz => target,
                (error, passed) if error < -FAR * hertz => before + passed / 2.0,
                (error, passed) => free + error.clamp(-SLEW * passed, SLEW * passed),
            }
        });
        self.reading = Some((now, steps));
        Some(steps)
    }
}
