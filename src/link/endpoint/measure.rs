//! What a room that runs a simulation adds to the server's metrics.

use std::time::{Duration, Instant};

use super::context::Context;
use crate::tally::{Count, Timings};

/// Something for [`Context::measure`] to add to the `nodestrike_world_*` metrics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// A step took this long, with any replay before it.
    Step(Duration),
    /// The simulation went back.
    Rewind {
        /// How many steps it took again.
        steps: u64,
    },
    /// A client that had diverged was sent a snapshot.
    Resync,
    /// An action came too late for its own step.
    ActionMoved,
    /// An action was not taken.
    ActionRefused,
    /// Clients were sent news of the world.
    Sent {
        /// Its length, once for each of them.
        bytes: usize,
    },
    /// Clients have spent this long in the room, all together.
    ClientTime(Duration),
}

#[derive(Debug, Default)]
pub struct WorldTally {
    pub step_time: Timings,
    pub rewinds: Count,
    pub replayed_steps: Count,
    pub resyncs: Count,
    pub actions_moved: Count,
    pub actions_refused: Count,
    pub bytes_sent: Count,
    /// In microseconds, since thousands of clients would overflow nanoseconds within weeks.
    pub client_micros: Count,
}

impl Context<'_> {
    /// Adds to the server's metrics.
    pub(crate) fn measure(&mut self, measure: Measure) {
        let world = &self.tally.world;
        match measure {
            Measure::Step(time) => world.step_time.record(time),
            Measure::Rewind { steps } => {
                world.rewinds.add(1);
                world.replayed_steps.add(steps);
            }
            Measure::Resync => world.resyncs.add(1),
            Measure::ActionMoved => world.actions_moved.add(1),
            Measure::ActionRefused => world.actions_refused.add(1),
            Measure::Sent { bytes } => world.bytes_sent.add(bytes as u64),
            Measure::ClientTime(time) => world.client_micros.add(time.as_micros() as u64),
        }
    }

    /// A clock for timing code. Unlike [`now`](Self::now) it runs during a hook, except in [`sim`](crate::sim).
    pub(crate) fn stopwatch(&self) -> Instant {
        self.commons.host.stopwatch(self.now)
    }

    /// A random number that no player can predict, to seed a game or shuffle a deck with.
    /// In [`sim`](crate::sim) it follows from the simulation's seed.
    pub fn draw_seed(&mut self) -> u64 {
        self.random.number()
    }
}
