//! The classic bot, with its messages carried by Link.

use std::time::Instant;

use super::{Bot, Context};
use crate::classic::Upstream;
use crate::games::positions;
use crate::link::{Delivery, Event, Join};
use crate::load::swarm_state::{RepeatedJoin, ServerBehaviour};
use crate::load::{Walker, classic};

/// Plays `positions` just as a classic bot plays: the same walk, messages, checks and pings.
pub struct PositionsBot {
    bot: classic::Bot,
    server_behaviour: ServerBehaviour,
}

impl PositionsBot {
    /// The seed and the player's number decide its walk.
    pub fn new(seed: u32, player: u32) -> Self {
        let server_behaviour = ServerBehaviour::default();
        server_behaviour.learn(RepeatedJoin::KeepsId);
        Self { bot: classic::Bot::new(Instant::now(), Walker::new(seed, player)), server_behaviour }
    }
}

impl Bot for PositionsBot {
    fn join(&self, room: &str) -> Join {
        Join::or_create(positions::NAME, positions::VERSION, room)
    }

    fn turn(&mut self, context: &mut Context) {
        send(self.bot.turn(context.now), context);
    }

    fn receive(&mut self, context: &mut Context) {
        while let Some(event) = context.client.next_event() {
            if let Event::Message(message) = event {
                self.bot.handle(context.now, message.bytes(), context.sample, &self.server_behaviour);
            }
        }
    }

    fn prefetch(&self) {
        self.bot.prefetch();
    }

    fn ping(&mut self, context: &mut Context) {
        send(self.bot.ping(context.now, &self.server_behaviour), context);
    }
}

fn send(message: Option<Upstream>, context: &mut Context) {
    let Some(message) = message else { return };
    let delivery = if message == Upstream::Join { Delivery::Unreliable } else { Delivery::NewestOnly };
    // A message that finds the queue full is lost like any other, and shows as state age.
    let _ = context.send(positions::CHANNEL, delivery, message.encode(&mut [0; Upstream::MAX_LEN]));
}
