//! Notices when nobody is playing in a world. It then gets less of the shard's time, and can lose its permit.

use std::time::{Duration, Instant};

use tracing::warn;

use super::quota::{Activity, Permit};
use crate::link::{Context, Reason};
use crate::rooms::warnings::Warning;

/// A lone player is idle if it does nothing for the first of these after it arrives, or for the second after it acts.
const IDLE_IF_UNUSED: Duration = Duration::from_secs(2);
const IDLE_AFTER_PLAY: Duration = Duration::from_secs(30);

pub struct IdleWatch {
    permit: Permit,
    idle_from: Instant,
}

impl IdleWatch {
    pub fn new(now: Instant, permit: Permit) -> Self {
        Self { permit, idle_from: now + IDLE_IF_UNUSED }
    }

    pub fn note_play(&mut self, room: &mut Context) {
        self.idle_from = room.now() + IDLE_AFTER_PLAY;
        self.set_activity(room, Activity::Played);
    }

    /// A player has joined or is back, and now so many are present.
    pub fn note_arrival(&mut self, room: &mut Context, present: usize) {
        self.idle_from = self.idle_from.max(room.now() + IDLE_IF_UNUSED);
        self.assess(room, present);
    }

    /// Fails if the world must close, with the reason for its players.
    pub fn check(&mut self, room: &mut Context, present: usize) -> Result<(), Reason> {
        if self.permit.is_revoked() {
            if room.is_warning_due(Warning::IdleWorld) {
                let address = room.owner();
                warn!(room = room.name(), %address, "an idle world is closed, since another needs its share");
            }
            return Err(Reason::OverShare("this world was idle, and another needed its place".into()));
        }
        self.assess(room, present);
        Ok(())
    }

    fn assess(&mut self, room: &mut Context, present: usize) {
        match present {
            0 => self.set_activity(room, Activity::Vacant),
            1 if self.idle_from <= room.now() => self.set_activity(room, Activity::Idle),
            1 => self.set_activity(room, Activity::Played),
            // Two players are play in themselves.
            _ => self.note_play(room),
        }
    }

    fn set_activity(&mut self, room: &mut Context, activity: Activity) {
        self.permit.set_activity(activity);
        room.set_idle(activity != Activity::Played);
    }
}
