//! What a shard offers all its rooms: the time, counters, the log, randomness and other threads.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::shared::SharedRooms;
use super::tasks::Tasks;
use super::warnings::{Warning, Warnings};
use crate::primitives::random::Random;
use crate::primitives::time::Moment;
use crate::transport::tally::LinkTally;

pub struct Services {
    now: Instant,
    moment: Moment,
    shard: u8,
    linger_end: Option<Instant>,
    shared: Arc<SharedRooms>,
    tally: Arc<LinkTally>,
    tasks: Tasks,
    random: Random,
    warnings: Warnings,
}

impl Services {
    pub fn new(
        now: Instant,
        shard: u8,
        shared: Arc<SharedRooms>,
        tally: Arc<LinkTally>,
        random: Random,
    ) -> Self {
        let tasks = Tasks::new(shard, shared.clone());
        Self {
            now,
            moment: now.into(),
            shard,
            linger_end: None,
            shared,
            tally,
            tasks,
            random,
            warnings: Warnings::new(now),
        }
    }

    /// The last time that the shard was told.
    pub fn now(&self) -> Instant {
        self.now
    }

    /// The same time, as the transport has it.
    pub fn moment(&self) -> Moment {
        self.moment
    }

    pub fn set_time(&mut self, now: Instant) {
        (self.now, self.moment) = (now, now.into());
    }

    pub fn server_time(&self) -> Duration {
        self.now - self.shared.epoch()
    }

    /// A clock for timing code. Unlike [`now`](Self::now) it runs during a hook, except in a simulation.
    pub fn stopwatch(&self) -> Instant {
        self.shared.platform().stopwatch(self.now)
    }

    /// When the rooms must end, if a new build has taken over.
    pub fn linger_end(&self) -> Option<Instant> {
        self.linger_end
    }

    pub fn set_linger_end(&mut self, end: Option<Instant>) {
        self.linger_end = end;
    }

    pub fn time_left(&self) -> Option<Duration> {
        self.linger_end.map(|end| end - self.now)
    }

    pub fn shard(&self) -> u8 {
        self.shard
    }

    pub fn shared(&self) -> &SharedRooms {
        &self.shared
    }

    pub fn tally(&self) -> &LinkTally {
        &self.tally
    }

    pub fn tasks(&self) -> &Tasks {
        &self.tasks
    }

    pub fn tasks_mut(&mut self) -> &mut Tasks {
        &mut self.tasks
    }

    pub fn random(&mut self) -> &mut Random {
        &mut self.random
    }

    pub fn is_warning_due(&mut self, kind: Warning) -> bool {
        self.warnings.is_due(self.now, kind)
    }
}
