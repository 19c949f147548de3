use super::*;
use crate::world::{Actions, DVec3, Simulation};

/// Twelve players fly and fire at random. Gives the number of hits.
fn play(simulation: &mut Simulation<Ships>, steps: u32) -> usize {
    let mut random = Random::new(2);
    (1..=12).for_each(|player| simulation.join(MemberId(player), &[]).unwrap());
    let step = |_| {
        let ship = ObjectId::of(MemberId(1 + random.below(12) as u32));
        if let Some(body) = simulation.world().get(ship).and_then(|ship| ship.body) {
            simulation.act(ship, flight::patrol(&body, ARENA, &mut random));
        }
        simulation.step().unwrap().len()
    };
    (0..steps).map(step).sum()
}

/// `.ci/determinism` also runs this in release, and on aarch64. If it changes, so must the game's version.
#[test]
fn ten_thousand_steps_give_the_same_bits_on_every_platform() {
    let mut simulation = Simulation::new(Ships::new(Mode::Actions), 1).unwrap();
    assert!(play(&mut simulation, 10_000) > 50);
    assert_eq!(simulation.world().checksum(), 4_752_825_252_603_417_072);
}

#[test]
fn ships_survives_a_rewind_on_every_step() {
    play(&mut Simulation::new(Ships::new(Mode::Actions), 1).unwrap().checking_rewinds(), 100);
}

#[test]
fn a_shot_keeps_its_id_when_its_step_moves() {
    let (ship, mut firing) = (ObjectId::of(MemberId(1)), Actions::default());
    firing.set(Control::Fire, true).unwrap();
    for step in [2, 4] {
        let mut simulation = Simulation::new(Ships::new(Mode::Actions), 1).unwrap();
        simulation.join(MemberId(1), &[]).unwrap();
        (0..5).for_each(|_| _ = simulation.step().unwrap());
        simulation.act_at(step, ship, firing);
        simulation.step().unwrap();
        let shot = simulation.world().get(ship.child(0)).unwrap();
        assert_eq!(shot.born(), step);
        assert!(shot.body.unwrap().position.rate.distance(DVec3::NEG_Z * 400.0) < 1e-9);
    }
}
