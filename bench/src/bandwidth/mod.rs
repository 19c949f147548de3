//! `bandwidth`: what a world of 500 ships costs one client, on a simulated network, and what a rewind costs.

mod many_ships;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use nodestrike::games::ships::SPACE;
use nodestrike::internal::ships::random_controls;
use nodestrike::link::{Games, Settings};
use nodestrike::sim::{Conditions, Sim};
use nodestrike::world::{Body, Mode, ObjectId, Random, Replica, Simulation, Step, add_game};

use self::many_ships::{ManyShips, OBJECTS, Record, bodies};
use crate::plan::HEADERS_LEN;

const STEP: Duration = Duration::from_millis(20);
const WARM_UP: usize = 250;
const MEASURED: usize = 500;

/// A name, the mode, the steps between changes, the naive bytes an object a tick, and the target in KiB/s.
const ROWS: [(&str, Mode, Option<Step>, u32, f64); 4] = [
    ("State, new inputs every tick", Mode::State, Some(5), 139, 110.0),
    ("State, new inputs every second", Mode::State, Some(50), 139, 35.0),
    ("Actions, new inputs every tick", Mode::Actions, Some(5), 65, 40.0),
    ("Actions, idle", Mode::Actions, None, 33, 1.0),
];

struct Outcome {
    kib_a_second: f64,
    at_updates: Errors,
    predicted: Errors,
}

/// In centimetres and in degrees, each in rising order.
struct Errors([Vec<f64>; 2]);

impl Errors {
    fn new(seen: &BTreeMap<Step, Vec<Body>>, truth: &[Record]) -> Self {
        let steps =
            seen.iter().filter_map(|(&step, seen)| Some(seen.iter().zip(&truth.get(step as usize - 1)?.0)));
        let errors = steps.flatten().map(|(seen, truth)| {
            let angle = seen.orientation.value.angle_between(truth.orientation.value);
            // Space wraps, so a ship that has just left one side is next to the other.
            let gap = (seen.position.value - truth.position.value).abs();
            (100.0 * gap.min((gap - 2.0 * SPACE).abs()).length(), angle.to_degrees())
        });
        let mut errors = <[Vec<f64>; 2]>::from(errors.unzip());
        errors.iter_mut().for_each(|errors| errors.sort_by(f64::total_cmp));
        Self(errors)
    }

    fn at(&self, share: f64) -> [f64; 2] {
        self.0.each_ref().map(|errors| errors[((errors.len() - 1) as f64 * share) as usize])
    }

    fn show(&self, share: f64) -> String {
        let [distance, angle] = self.at(share);
        format!("{distance:.2} cm, {angle:.2}°")
    }
}

/// Prints the table, and fails if a row without loss misses its target.
pub fn run(print: impl Fn(&str)) -> Result<()> {
    print(
        "| Benchmark | Loss | Naive KiB/s | Target | Measured | Worst error at updates | Predicted, median | Predicted, 99% |",
    );
    print("| --- | --- | --- | --- | --- | --- | --- | --- |");
    let mut missed = Vec::new();
    for loss in [0, 10] {
        for (name, mode, interval, naive, target) in ROWS {
            let Outcome { kib_a_second, at_updates, predicted } =
                measure(mode, interval, f64::from(loss) / 100.0)?;
            let naive = f64::from(naive * OBJECTS * 10) / 1024.0;
            let errors = [at_updates.show(1.0), predicted.show(0.5), predicted.show(0.99)].join(" | ");
            print(&format!("| {name} | {loss}% | {naive:.0} | {target} | {kib_a_second:.1} | {errors} |"));
            let [distance, angle] = at_updates.at(1.0);
            missed.extend(
                (loss == 0 && (kib_a_second > target || distance > 1.0 || angle > 0.5)).then_some(name),
            );
        }
    }
    print(&format!(
        "\nRewinding and replaying 15 steps of {OBJECTS} objects: {:.2?} (target: 2 ms).",
        time_rewind()?
    ));
    ensure!(missed.is_empty(), "over the target: {}", missed.join("; "));
    Ok(())
}

fn measure(mode: Mode, interval: Option<Step>, loss: f64) -> Result<Outcome> {
    let records = Arc::default();
    let shared = Arc::clone(&records);
    let open = move || ManyShips { mode, interval, random: Random::new(1), records: Arc::clone(&shared) };
    let mut sim = Sim::new(1, Settings::new(add_game(Games::new(), open)?));
    let conditions = Conditions::round_trip(Duration::from_millis(150)).loss(loss);
    let client = sim.connect(Replica::<ManyShips>::join("bench"), conditions)?;
    let mut replica = Replica::<ManyShips>::new();
    let mut confirmed = BTreeMap::new();
    let mut predicted = BTreeMap::new();
    for frame in 0..WARM_UP + MEASURED {
        sim.advance(STEP);
        replica.update(sim.client_now(client), sim.client(client));
        for (seen, world) in [(&mut confirmed, replica.confirmed()), (&mut predicted, replica.world())] {
            if let Some(world) = world.filter(|_| frame >= WARM_UP) {
                ensure!(
                    world.objects().len() == OBJECTS as usize,
                    "the client lacks objects after the warm-up"
                );
                seen.insert(world.step_number(), bodies(world));
            }
        }
    }
    // The last tick may have arrived only in part.
    ensure!(confirmed.pop_last().is_some() && replica.stats().resyncs == 0, "the client did not keep up");
    let truth = records.lock().expect("nothing panics with it");
    let sent = |(_, stats): &Record| stats.bytes_sent + HEADERS_LEN * stats.datagrams_sent;
    let bytes = sent(&truth[truth.len() - 1]) - sent(&truth[truth.len() - 1 - MEASURED]);
    Ok(Outcome {
        kib_a_second: bytes as f64 / 1024.0 / (STEP * MEASURED as u32).as_secs_f64(),
        at_updates: Errors::new(&confirmed, &truth),
        predicted: Errors::new(&predicted, &truth),
    })
}

/// The median of 200 rewinds, while every ship thrusts and turns.
fn time_rewind() -> Result<Duration> {
    let game =
        ManyShips { mode: Mode::Actions, interval: None, random: Random::new(1), records: Arc::default() };
    let mut simulation = Simulation::new(game, 1)?;
    let mut random = Random::new(2);
    let mut times = Vec::new();
    for step in 0..215 {
        for number in (step % 5..OBJECTS).step_by(5) {
            simulation.act(ObjectId::numbered(number), random_controls(&mut random));
        }
        simulation.step()?;
        simulation.act_at(0, ObjectId::numbered(0), random_controls(&mut random));
        let started = Instant::now();
        times.extend((simulation.replay() == 15).then(|| started.elapsed()));
    }
    times.sort();
    Ok(times[times.len() / 2])
}
