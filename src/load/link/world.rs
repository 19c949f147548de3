//! A bot for any authoritative world.

use std::time::{Duration, Instant};

use super::{Bot, Context};
use crate::link::Join;
use crate::world::{Action, Game, Notice, ObjectId, Random, Refusal, Replica};

/// So many players run the whole client. The rest only send and acknowledge.
const FULL_CLIENTS: u32 = 10;

const FRAME: Duration = Duration::from_millis(50);
const FRAMES_A_CHANGE: u64 = 4;
const FRAMES_A_SHOT: u64 = 20;

/// Plays a [`Game`] whose players own [`ObjectId::of`] themselves. It changes one control five times a second.
///
/// It counts ticks at the game's own rate, and records no state age. Give it to
/// [`Swarm::start_link`](crate::load::Swarm::start_link), as [`Bot`] shows.
pub struct WorldBot<G: Game> {
    replica: Replica<G>,
    random: Random,
    trigger: Option<G::Action>,
    /// The digital controls that it holds.
    held: u32,
    frame: u64,
    next_frame: Option<Instant>,
    payload: Vec<u8>,
}

impl<G: Game> WorldBot<G> {
    /// It taps `trigger` once a second, and otherwise leaves that control alone.
    pub fn new(seed: u32, player: u32, trigger: Option<G::Action>) -> Self {
        let mut random = Random::new(u64::from(seed) << 32 | u64::from(player));
        let replica = if player < FULL_CLIENTS { Replica::new() } else { Replica::new().without_world() };
        Self {
            replica,
            frame: random.below(FRAMES_A_SHOT),
            random,
            trigger,
            held: 0,
            next_frame: None,
            payload: Vec::new(),
        }
    }

    /// Sends this as it joins, such as a name or a team, for the game to admit it by.
    pub fn with_payload(mut self, payload: impl Into<Vec<u8>>) -> Self {
        self.payload = payload.into();
        self
    }

    /// What it knows of the world. Only the first ten players keep one.
    pub fn replica(&self) -> &Replica<G> {
        &self.replica
    }

    fn change(&mut self) -> Option<(G::Action, f64)> {
        let all = G::Action::DIGITAL.iter().chain(G::Action::ANALOG).filter(|&&it| Some(it) != self.trigger);
        let action = *all.clone().nth(self.random.below(all.count() as u64) as usize)?;
        if action.index() >= G::Action::DIGITAL.len() {
            return Some((action, self.random.between(-1.0, 1.0)));
        }
        self.held ^= 1 << action.index();
        Some((action, f64::from(self.held >> action.index() & 1)))
    }
}

impl<G: Game> Bot for WorldBot<G> {
    fn join(&self, room: &str) -> Join {
        Replica::<G>::join(room).payload(self.payload.clone())
    }

    fn turn(&mut self, context: &mut Context) {
        let (now, Some(me)) = (context.now(), context.client().member()) else { return };
        // Out of step with the others, as people are.
        let phase = || now + FRAME.mul_f64(self.random.between(0.0, 1.0));
        let next = self.next_frame.map(|last| last + FRAME).filter(|&next| next > now).unwrap_or_else(phase);
        context.next_turn_at(*self.next_frame.insert(next));
        self.frame += 1;
        let shot = self.trigger.map(|trigger| (trigger, f64::from(self.frame.is_multiple_of(FRAMES_A_SHOT))));
        let change = self.frame.is_multiple_of(FRAMES_A_CHANGE).then(|| self.change()).flatten();
        for (action, value) in shot.into_iter().chain(change) {
            if self.replica.set(ObjectId::of(me), action, value).is_err() {
                context.count_invalid();
            }
        }
        self.replica.update(now, context.client());
    }

    fn receive(&mut self, context: &mut Context) {
        let before = self.replica.stats();
        while let Some(event) = context.client().next_event() {
            self.replica.handle(context.client(), event);
        }
        let after = self.replica.stats();
        let objects = self.replica.world().map_or(0, |it| it.objects().len());
        (before.ticks..after.ticks).for_each(|_| context.count_update(objects));
        (before.resyncs..after.resyncs).for_each(|_| context.count_invalid());
        while let Some(notice) = self.replica.next_notice() {
            // What it did while away is refused through no fault of the server's.
            if matches!(notice, Notice::Refused { reason, .. } if reason != Refusal::WhileAway) {
                context.count_invalid();
            }
        }
    }

    fn tick_hz(&self) -> Option<u32> {
        self.replica.settings().map(|settings| settings.tick_hz)
    }
}
