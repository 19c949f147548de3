//! `ships`: 3D ships, asteroids and shots, in either mode. Units are metres, and axes are Godot's: a ship
//! faces −z, with y up.

mod combat;
pub(crate) mod flight;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::flight::{fly, new_ship};
use crate::link::Reason;
use crate::primitives::rate_limit::{Rate, TokenBucket};
use crate::world::{
    Body, Game, Host, MemberId, Mode, Object, ObjectId, Orientation, Precision, Random, Settings, Step,
    Vector, World, actions, components,
};

/// Space is a cube that reaches this far from its middle. What leaves one side enters the other.
pub const SPACE: f64 = 10_000.0;
/// A ship's radius.
pub const SHIP_RADIUS: f64 = 8.0;

/// Ships and asteroids start this near the middle.
const ARENA: f64 = 600.0;
const ASTEROIDS: u32 = 64;
const MAX_CHAT: usize = 256;

/// A player may say five lines at once, and one a second after that, since each goes to everyone.
const CHAT_RATE: Rate = Rate::per_second(1, 5);

components! {
    /// Everything has a body, and one of the others.
    #[non_exhaustive]
    pub struct Parts {
        integrable {
            /// Position, orientation, and their first and second rates.
            body: Body,
        }
        shared {
            /// It is a ship.
            ship: Ship,
            /// It is a shot.
            shot: Shot,
            /// It is an asteroid of this radius.
            asteroid: f32,
        }
    }
}

actions! {
    /// Thrust along the ship's own axes, turning about them by the right-hand rule, and the gun.
    #[non_exhaustive]
    pub enum Control {
        digital { Forward, Back, Left, Right, Up, Down, Fire }
        analog(bits = 8) { Yaw, Pitch, Roll }
    }
}

/// A ship's state, apart from its motion.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ship {
    /// Hits taken since it was last destroyed. The third destroys it.
    pub damage: u8,
    /// Ships that it has destroyed.
    pub score: u32,
    /// Shots fired, which numbers the next.
    pub fired: u32,
    /// The first step in which it can fire again.
    pub loaded_at: Step,
}

/// A shot in flight.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Shot {
    /// The ship that fired it.
    pub shooter: ObjectId,
}

/// A shot has struck a ship or an asteroid.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hit {
    /// The shot, which is gone.
    pub shot: ObjectId,
    /// The ship that fired it.
    pub shooter: ObjectId,
    /// What it struck.
    pub target: ObjectId,
}

/// A line of chat, of up to 256 bytes. The server passes it to everyone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chat {
    /// The speaker's ship. The server sets it.
    pub from: ObjectId,
    /// What was said.
    pub text: String,
}

/// The game.
pub struct Ships {
    mode: Mode,
    drones: u32,
    recordings: Option<PathBuf>,
    /// It steers the drones. Only the server has it, and clients see their controls.
    drone_random: Random,
    chat_limits: BTreeMap<MemberId, TokenBucket>,
}

impl Ships {
    /// With no drones.
    pub fn new(mode: Mode) -> Self {
        Self { mode, drones: 0, recordings: None, drone_random: Random::new(0), chat_limits: BTreeMap::new() }
    }

    /// Adds so many ships that the server flies.
    pub fn with_drones(self, drones: u32) -> Self {
        Self { drones, ..self }
    }

    /// Records each match in this folder.
    pub fn with_recordings(self, folder: impl Into<PathBuf>) -> Self {
        Self { recordings: Some(folder.into()), ..self }
    }
}

impl Game for Ships {
    type Components = Parts;
    type Action = Control;
    type Event = Hit;
    type Message = Chat;
    type Command = ();

    const NAME: &str = "ships";
    const VERSION: &str = "1";

    fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.mode = self.mode;
        // Things wrap in the step after they cross the edge.
        settings.bounds = SPACE + 100.0;
        // Thrust is all or nothing, so coarse accelerations lose nothing.
        settings.vectors = Precision { error: 0.01, rate: 0.02, acceleration: flight::THRUST };
        settings.view_distance = 4000.0;
        settings.budget = Some(16 << 10);
        // In state mode, so many take most of a core.
        settings.max_players = Some(500);
        settings.seat_hold = Duration::from_secs(30);
        settings.record_to.clone_from(&self.recordings);
        settings
    }

    fn start(&mut self, world: &mut World<Self>) {
        for number in 0..ASTEROIDS {
            let random = world.random();
            let position = Vector::at(random.point(ARENA));
            let orientation = Orientation { rate: random.point(0.3), ..Orientation::default() };
            let body = Some(Body { position, orientation, ..Body::default() });
            let asteroid = Some(random.between(10.0, combat::LARGEST_RADIUS) as f32);
            world.spawn(ObjectId::numbered(number), None, Parts { body, asteroid, ..Parts::default() });
        }
        for number in 0..self.drones {
            let ship = new_ship(world.random().point(ARENA));
            world.spawn(drone(number), None, ship);
        }
    }

    fn join(world: &mut World<Self>, player: MemberId) {
        let ship = new_ship(world.random().point(ARENA));
        world.spawn(ObjectId::of(player), Some(player), ship);
    }

    fn step(world: &mut World<Self>) {
        fly(world);
        combat::fire(world);
        combat::strike(world);
    }

    fn importance(object: &Object<Self>) -> f32 {
        if object.shot.is_some() { 2.0 } else { 1.0 }
    }

    fn message(&mut self, host: &mut Host<Self>, from: MemberId, chat: Chat) {
        let chat = Chat { from: ObjectId::of(from), ..chat };
        // A `Simulation` has no room, and nobody to flood.
        let mut is_within_rate =
            |now| self.chat_limits.entry(from).or_insert(TokenBucket::new(now)).take(now, CHAT_RATE);
        let is_allowed =
            chat.text.len() <= MAX_CHAT && host.room().is_none_or(|room| is_within_rate(room.now()));
        if !is_allowed || host.broadcast(&chat).is_err() {
            host.count_refusal();
        }
    }

    fn dismiss(&mut self, _: &mut Host<Self>, player: MemberId, _: &Reason) {
        self.chat_limits.remove(&player);
    }

    fn after_step(&mut self, host: &mut Host<Self>) {
        let (step, each_second) = (host.world().step_number(), u64::from(host.world().settings().step_hz));
        for number in
            (0..self.drones).filter(|&number| (step + u64::from(number)).is_multiple_of(each_second))
        {
            if let Some(body) = host.world().get(drone(number)).and_then(|drone| drone.body) {
                host.act(drone(number), flight::patrol(&body, ARENA, &mut self.drone_random));
            }
        }
    }
}

fn drone(number: u32) -> ObjectId {
    ObjectId::numbered(ASTEROIDS + number)
}
