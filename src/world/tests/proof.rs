//! `ships` on a bad network.

use std::f64::consts::PI;

use super::*;
use crate::games::ships::{self, Control, Ships, flight};

/// `ships` without the shots that make a ship start again elsewhere, which no bound can allow for.
pub struct Flight(History<Self>);

impl Game for Flight {
    type Components = ships::Parts;
    type Action = Control;
    type Event = ();
    type Message = ();
    type Command = ();

    const NAME: &str = "flight";
    const VERSION: &str = "1";

    fn settings(&self) -> Settings {
        Ships::new(Mode::State).settings()
    }

    fn join(world: &mut World<Self>, player: MemberId) {
        let ship = flight::new_ship(world.random().point(100.0));
        world.spawn(ObjectId::of(player), Some(player), ship);
    }

    fn step(world: &mut World<Self>) {
        flight::fly(world);
    }

    fn after_step(&mut self, host: &mut Host<Self>) {
        self.0.lock().unwrap().push((host.world().clone(), host.final_world().clone()));
    }
}

/// Set `SEEDS` to try more.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("SEEDS").map_or(usual, |seeds| seeds.parse().expect("SEEDS is a number"))
}

/// Four clients with drifting clocks join two seconds apart, and play for fourteen seconds in all.
fn play<G: Game<Action = Control>>(
    table: &mut Table<G>,
    seed: u64,
    loss: f64,
    mut each_frame: impl FnMut(&Table<G>),
) {
    let mut random = Random::new(seed);
    for frame in 0..700 {
        if let Some(&drift) = [300, -300, 1000, -50].get(frame / 100).filter(|_| frame % 100 == 0) {
            let id = table.join(Conditions::round_trip(150 * MS).jitter(20 * MS).loss(loss));
            table.sim.set_drift(id, drift);
        }
        for player in 0..table.players.len() {
            if random.below(10) == 0 {
                let controls = flight::random_controls(&mut random);
                Control::DIGITAL
                    .iter()
                    .chain(Control::ANALOG)
                    .for_each(|&it| table.set(player, it, controls.value(it)));
                table.set(player, Control::Fire, random.below(3) == 0);
            }
        }
        table.frame(20 * MS);
        each_frame(table);
    }
}

pub fn checksums<G: Game>(player: &Player<G>) -> Vec<(Step, u64)> {
    let pair = |notice: &Notice<G>| match *notice {
        Notice::Checksum { step, checksum } => Some((step, checksum)),
        _ => None,
    };
    player.notices.iter().filter_map(pair).collect()
}

#[test]
fn in_action_mode_every_client_matches_the_server_at_every_final_step_of_ships_with_no_resync() {
    let mut hits = 0;
    for seed in seeds(2) {
        let mut table = Table::new(seed, |_| Ships::new(Mode::Actions).with_drones(8));
        server::watch::take();
        play(&mut table, seed, 0.1, |_| {});
        let truth = server::watch::take();
        for sums in table.players.iter().map(checksums) {
            assert!(sums.len() > 100 && sums.windows(2).all(|pair| pair[1].0 == pair[0].0 + 1));
            assert!(sums.iter().all(|(step, checksum)| truth[step] == *checksum));
        }
        assert!(table.count(|it| &it.rewinds) > 0 && table.view(0).objects().any(|it| it.shot.is_some()));
        assert_eq!(table.count(|it| &it.resyncs) + table.count(|it| &it.actions_refused), 0);
        hits += table.players[0].notices.iter().filter(|it| matches!(it, Notice::Confirmed(_))).count();
    }
    assert!(hits > 0);
}

#[test]
fn the_whole_of_ships_plays_in_state_mode_with_no_refusal() {
    let mut table = Table::new(1, |_| Ships::new(Mode::State).with_drones(3));
    play(&mut table, 1, 0.1, |_| {});
    assert_eq!(table.count(|it| &it.actions_refused), 0);
    for player in 0..4 {
        assert_eq!(table.view(player).objects().filter(|it| it.ship.is_some()).count(), 7);
        assert!(table.view(player).get(ADA).unwrap().ship.unwrap().fired > 0);
    }
}

/// How far a ship is from another, in metres and in radians.
fn gaps(a: &Object<Flight>, b: &Object<Flight>) -> [f64; 2] {
    let (a, b) = (a.body.unwrap(), b.body.unwrap());
    let turn = a.orientation.value * b.orientation.value.conjugate();
    [a.position.value.distance(b.position.value), 2.0 * turn.xyz().length().min(1.0).asin()]
}

/// The bound of `docs/worlds-reference.md`, for a ship whose news is so many steps old.
fn bounds(steps: Step, settings: &Settings) -> [f64; 2] {
    let seconds = steps as f64 * settings.step_seconds();
    [(settings.vectors, 20.0), (settings.orientations, PI)].map(|(precision, each_axis)| {
        let largest = each_axis * 3f64.sqrt();
        precision.error + precision.rate * seconds + largest * seconds * seconds
    })
}

/// Each frame's confirmed and predicted worlds, of every client.
fn samples(table: &mut Table<Flight>, seed: u64, loss: f64) -> Vec<[World<Flight>; 2]> {
    let mut samples = Vec::new();
    play(table, seed, loss, |table| {
        let worlds =
            |it: &Player<Flight>| Some([it.replica.confirmed()?.clone(), it.replica.world()?.clone()]);
        samples.extend(table.players.iter().filter_map(worlds));
    });
    table.run(1500);
    assert!(samples.len() > 1000);
    samples
}

#[test]
fn in_state_mode_without_loss_every_object_is_within_its_precision_at_every_tick() {
    let mut table = Table::new(1, Flight);
    for [seen, _] in samples(&mut table, 1, 0.0) {
        let (truth, _) = &table.history.lock().unwrap()[seen.step_number() as usize - 1];
        for [distance, angle] in seen.objects().map(|it| gaps(it, truth.get(it.id()).unwrap())) {
            assert!(distance <= 0.01 && angle <= 0.5f64.to_radians());
        }
    }
}

#[test]
fn in_state_mode_with_loss_every_sample_is_within_the_bound_that_the_age_of_its_news_gives() {
    let mut closest = 0.0f64;
    for seed in seeds(2) {
        let mut table = Table::new(seed, Flight);
        let (samples, history) = (samples(&mut table, seed, 0.1), table.history.lock().unwrap());
        let settings = history[0].0.settings();
        let as_sent = |step: Step, id| history[step as usize - 1].0.get(id).unwrap();
        let in_the_end =
            |step: Step, id| history[(step + settings.window_steps()) as usize - 1].1.get(id).unwrap();
        for (step, seen) in
            samples.iter().flatten().flat_map(|it| it.objects().map(|seen| (it.step_number(), seen)))
        {
            let (id, reported) = (seen.id(), seen.reported_at().unwrap());
            let mut check = |truth, steps| {
                for (gap, bound) in gaps(seen, truth).into_iter().zip(bounds(steps, settings)) {
                    assert!(gap <= bound, "{id:?} at {step}, reported at {reported}: {gap} > {bound}");
                    closest = closest.max(if steps > 0 { gap / bound } else { 0.0 });
                }
            };
            if step == reported {
                check(as_sent(step, id), 0);
            }
            let was_rewritten = as_sent(reported, id).body != in_the_end(reported, id).body;
            check(
                in_the_end(step, id),
                step - reported + if was_rewritten { settings.window_steps() } else { 0 },
            );
        }
    }
    assert!(closest > 0.5, "the bound is far looser than it need be: {closest}");
}
