//! The reference case: 500 ships that the server flies, all in one client's view.

use std::sync::{Arc, Mutex};

use nodestrike::games::ships::{Control, Parts, SPACE, Ships};
use nodestrike::internal::ships;
use nodestrike::link::Stats;
use nodestrike::world::{Body, Game, Host, MemberId, Mode, ObjectId, Random, Settings, Step, World};

pub const OBJECTS: u32 = 500;

/// The server's side of one step: its bodies, and what it had sent the client.
pub type Record = (Vec<Body>, Stats);

pub struct ManyShips {
    pub mode: Mode,
    /// The steps from one change of an object's inputs to the next.
    pub interval: Option<Step>,
    pub random: Random,
    /// One for each step from 1.
    pub records: Arc<Mutex<Vec<Record>>>,
}

impl Game for ManyShips {
    type Components = Parts;
    type Action = Control;
    type Event = ();
    type Message = ();
    type Command = ();

    const NAME: &str = "swarm";
    const VERSION: &str = "1";

    fn settings(&self) -> Settings {
        let mut settings = Ships::new(self.mode).settings();
        settings.view_distance = f64::INFINITY;
        settings.budget = None;
        settings
    }

    fn start(&mut self, world: &mut World<Self>) {
        for number in 0..OBJECTS {
            world.spawn(ObjectId::numbered(number), None, ships::new_ship(self.random.point(SPACE)));
        }
    }

    fn step(world: &mut World<Self>) {
        ships::fly(world);
    }

    fn after_step(&mut self, host: &mut Host<Self>) {
        let stats =
            host.room().and_then(|room| Some(room.member(MemberId::FIRST)?.stats())).unwrap_or_default();
        self.records.lock().expect("nothing panics with it").push((bodies(host.world()), stats));
        let step = host.world().step_number();
        for number in 0..OBJECTS {
            if self.interval.is_some_and(|interval| (step + u64::from(number)).is_multiple_of(interval)) {
                host.act(ObjectId::numbered(number), ships::random_controls(&mut self.random));
            }
        }
    }
}

pub fn bodies(world: &World<ManyShips>) -> Vec<Body> {
    world.objects().filter_map(|object| object.body).collect()
}
