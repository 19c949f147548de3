//! A small game that uses everything, and a table of clients to play any game at.

mod away;
mod decoding;
mod dials;
mod events;
mod formats;
mod hooks;
mod ids;
mod integration;
mod judging;
mod karts;
mod levels;
mod life;
mod limits;
mod nonsense;
mod pacing;
mod places;
mod proof;
mod range;
mod recordings;
mod resync;
mod returns;
mod stage;
mod state;
mod time;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::*;
use crate::link::{self, Games};
use crate::sim::{ClientId, Conditions, Sim};
use crate::tally::Count;
use crate::tally::WorldTally;

const MS: Duration = Duration::from_millis(1);
const BOTH: [Mode; 2] = [Mode::State, Mode::Actions];
const ADA: ObjectId = ObjectId(1);
const BOB: ObjectId = ObjectId(2);

components! {
    struct Parts {
        integrable { place: Vector, fuel: Scalar }
        shared { taps: Vec<Step>, aimed_at: DVec3 }
    }
}

actions! {
    enum Key {
        digital { Tap, Shout }
        analog(bits = 8) { Push }
    }
}

/// The server's world after each step: the present, and the last final one.
type History<G> = Arc<Mutex<Vec<(World<G>, World<G>)>>>;

/// Each player pushes a point along x, and its taps are noted. Messages are commands: to spawn an object that
/// drifts along y from some x, or to remove it. Objects below x = −50 are hidden, if `HIDES`.
struct Probe<const HIDES: bool = false>(Settings, History<Self>);

impl<const HIDES: bool> Game for Probe<HIDES> {
    type Components = Parts;
    type Action = Key;
    type Event = (ObjectId, usize);
    type Message = (u32, Option<f64>);
    type Command = (u32, Option<f64>);

    const NAME: &str = "probe";
    const VERSION: &str = "1";
    const HIDE: Option<Hide<Self>> =
        if HIDES { Some(|_, _, it| it.position().unwrap().x < -50.0) } else { None };

    fn settings(&self) -> Settings {
        self.0.clone()
    }

    fn join(world: &mut World<Self>, player: MemberId) {
        let fuel = Some(Scalar { value: 100.0, rate: -1.0, acceleration: 0.0 });
        let parts = Parts { place: Some(Vector::default()), fuel, taps: Some(Vec::new()), aimed_at: None };
        world.spawn(ObjectId::of(player), Some(player), parts);
    }

    fn command(world: &mut World<Self>, &(number, x): &Self::Command) {
        let place = x.map(|x| Vector { rate: DVec3::Y, ..Vector::at(DVec3::X * x) });
        match place {
            Some(_) => world.spawn(ObjectId::numbered(number), None, Parts { place, ..Parts::default() }),
            None => _ = world.remove(ObjectId::numbered(number)),
        }
    }

    fn step(world: &mut World<Self>) {
        let step = world.step_number();
        for (id, keys) in Vec::from_iter(world.objects().filter_map(|it| Some((it.id(), it.actions()?)))) {
            let seen = world.seen_by(id, ObjectId::numbered(0));
            let is_alone = world.get(BOB).is_none_or(|bob| bob.taps.as_ref().unwrap().is_empty());
            let player = world.get_mut(id).unwrap();
            player.place.as_mut().unwrap().acceleration.x = 20.0 * keys.value(Key::Push);
            let count = player.taps.as_ref().unwrap().len();
            if keys.was_pressed(Key::Tap) {
                player.taps.as_mut().unwrap().push(step);
                player.aimed_at = seen;
            }
            // A shout is heard only until Bob has tapped.
            if keys.was_pressed(Key::Shout) && is_alone {
                world.emit((id, count));
            }
        }
    }

    fn message(&mut self, host: &mut Host<Self>, from: MemberId, message: Self::Message) {
        host.command(message);
        host.send(from, &message).unwrap();
    }

    fn after_step(&mut self, host: &mut Host<Self>) {
        self.1.lock().unwrap().push((host.world().clone(), host.final_world().clone()));
    }
}

struct Player<G: Game> {
    id: ClientId,
    replica: Replica<G>,
    notices: Vec<Notice<G>>,
}

struct Table<G: Game> {
    sim: Sim,
    players: Vec<Player<G>>,
    history: History<G>,
}

fn settings(mode: Mode, change: impl FnOnce(&mut Settings)) -> Settings {
    let mut settings = Settings { mode, ..Settings::default() };
    change(&mut settings);
    settings
}

/// A probe with so many players, 100 ms from the server, once they have settled.
fn probe<const HIDES: bool>(settings: Settings, players: usize) -> Table<Probe<HIDES>> {
    let mut table = Table::new(1, move |history| Probe(settings.clone(), history));
    for _ in 0..players {
        table.join(Conditions::round_trip(100 * MS));
        table.run(1000);
    }
    table
}

impl<G: Game> Table<G> {
    fn new(seed: u64, open: impl Fn(History<G>) -> G + Send + Sync + 'static) -> Self {
        let history = History::default();
        let shared = history.clone();
        let games = add_game(Games::new(), move || open(shared.clone())).unwrap();
        Self { sim: Sim::new(seed, link::Settings::new(games)), players: Vec::new(), history }
    }

    fn join(&mut self, conditions: Conditions) -> ClientId {
        self.join_with(Replica::<G>::join("room"), conditions)
    }

    fn join_with(&mut self, join: link::Join, conditions: Conditions) -> ClientId {
        let id = self.sim.connect(join, conditions).unwrap();
        let replica = Replica::new().with_early_events().with_checksums();
        self.players.push(Player { id, replica, notices: Vec::new() });
        id
    }

    fn frame(&mut self, length: Duration) {
        self.sim.advance(length);
        for Player { id, replica, notices } in &mut self.players {
            replica.update(self.sim.client_now(*id), self.sim.client(*id));
            notices.extend(std::iter::from_fn(|| replica.next_notice()));
        }
    }

    fn run(&mut self, millis: u32) {
        (0..millis / 10).for_each(|_| self.frame(10 * MS));
    }

    fn set(&mut self, player: usize, action: G::Action, value: impl Into<f64>) {
        let Player { id, replica, .. } = &mut self.players[player];
        let Some(me) = self.sim.client(*id).member() else { return };
        replica.set(ObjectId::of(me), action, value).unwrap();
    }

    /// Presses and releases between two steps, and lets two pass.
    fn tap(&mut self, player: usize, action: G::Action) {
        self.set(player, action, true);
        self.set(player, action, false);
        self.run(40);
    }

    fn say(&mut self, message: G::Message) {
        let Player { id, replica, .. } = &mut self.players[0];
        replica.send(self.sim.client(*id), &message).unwrap();
    }

    fn set_uplink(&mut self, player: usize, up: Conditions) {
        self.sim.set_conditions(self.players[player].id, up, Conditions::round_trip(100 * MS));
    }

    fn truth(&self) -> World<G> {
        self.history.lock().unwrap().last().unwrap().1.clone()
    }

    fn view(&self, player: usize) -> &World<G> {
        self.players[player].replica.world().unwrap()
    }

    fn refusals(&self, player: usize) -> Vec<Refusal> {
        let refusal = |notice: &Notice<G>| {
            if let Notice::Refused { reason, .. } = *notice { Some(reason) } else { None }
        };
        self.players[player].notices.iter().filter_map(refusal).collect()
    }

    fn count(&self, field: fn(&WorldTally) -> &Count) -> u64 {
        self.sim.count(|tally| field(&tally.shard.world))
    }
}

fn taps<G: Game<Components = Parts>>(world: &World<G>, id: ObjectId) -> Vec<Step> {
    world.get(id).unwrap().taps.clone().unwrap()
}
