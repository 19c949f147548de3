//! What a world adds to the server's metrics.

use std::time::Duration;

use crate::link::Context;

/// Something to add to the `nodestrike_world_*` metrics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    /// A step took this long, with any rollback before it.
    Step(Duration),
    /// The simulation went back.
    Rollback {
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

impl Metric {
    pub fn record(self, room: &Context) {
        let world = &room.tally().shard.world;
        match self {
            Self::Step(time) => world.step_time.record(time),
            Self::Rollback { steps } => {
                world.rewinds.add(1);
                world.replayed_steps.add(steps);
            }
            Self::Resync => world.resyncs.add(1),
            Self::ActionMoved => world.actions_moved.add(1),
            Self::ActionRefused => world.actions_refused.add(1),
            Self::Sent { bytes } => world.bytes_sent.add(bytes as u64),
            Self::ClientTime(time) => world.client_micros.add(time.as_micros() as u64),
        }
    }
}
