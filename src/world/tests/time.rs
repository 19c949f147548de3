//! Prediction, rewinding, and the judging of actions.

use super::*;
use crate::link::Delivery;
use crate::world::input::Act;

fn tap_held() -> Actions<Key> {
    let mut actions = Actions::default();
    actions.set(Key::Tap, true).unwrap();
    actions
}

#[test]
fn an_action_in_each_of_the_five_steps_between_ticks_is_predicted_at_once_and_takes_effect_at_its_own() {
    for mode in BOTH {
        let mut table = probe::<false>(settings(mode, |_| {}), 2);
        (0..5).for_each(|_| table.tap(0, Key::Tap));
        let predicted = taps(table.view(0), ADA);
        assert_eq!(std::collections::BTreeSet::from_iter(predicted.iter().map(|step| step % 5)).len(), 5);
        table.run(1000);
        assert_eq!([taps(&table.truth(), ADA), taps(table.view(1), ADA)], [predicted.clone(), predicted]);
        assert_eq!(table.count(|it| &it.rewinds), 0, "the client runs far enough ahead");
    }
}

#[test]
fn lost_actions_are_repeated_and_the_server_rewinds_once_for_the_batch() {
    for mode in BOTH {
        let mut table = probe::<false>(settings(mode, |_| {}), 1);
        table.set_uplink(0, Conditions::partition());
        (0..3).for_each(|_| table.tap(0, Key::Tap));
        let predicted = taps(table.view(0), ADA);
        table.set_uplink(0, Conditions::round_trip(100 * MS));
        for _ in 0..100 {
            table.run(10);
            assert_eq!(taps(table.view(0), ADA), predicted);
        }
        assert_eq!((taps(&table.truth(), ADA), table.count(|it| &it.rewinds)), (predicted, 1));
    }
}

#[test]
fn actions_older_than_the_window_go_to_its_edge_in_order_and_their_author_is_told() {
    for (mode, window) in [(Mode::State, 300), (Mode::Actions, 300), (Mode::State, 0), (Mode::Actions, 0)] {
        let mut table = probe::<false>(settings(mode, |it| it.window = window * MS), 1);
        table.set_uplink(0, Conditions::partition());
        (0..3).for_each(|_| table.tap(0, Key::Tap));
        table.run(600);
        table.set_uplink(0, Conditions::round_trip(100 * MS));
        table.run(2500);
        let steps = taps(&table.truth(), ADA);
        assert_eq!(steps, [steps[0], steps[0] + 2, steps[0] + 4]);
        assert_eq!(taps(table.view(0), ADA), steps);
        assert!(
            table.players[0]
                .notices
                .iter()
                .any(|it| matches!(it, Notice::Moved { object: ADA, to, .. } if *to == steps[0]))
        );
        assert_eq!(table.count(|it| &it.resyncs), 0);
    }
}

#[test]
fn within_the_window_late_actions_give_the_same_bits_as_timely_ones() {
    let run = |delay: Step| {
        let mut simulation =
            Simulation::new(Probe::<false>(Settings::default(), History::default()), 1).unwrap();
        simulation.join(MemberId(1), &[]).unwrap();
        for now in 1..100 {
            if let Some(step) = Step::checked_sub(now, delay).filter(|step| (5..60).contains(step)) {
                let mut actions = Actions::default();
                actions.set(Key::Push, Random::new(step).between(-1.0, 1.0)).unwrap();
                simulation.act_at(step, ADA, actions);
            }
            simulation.step().unwrap();
        }
        simulation.world().checksum()
    };
    assert_eq!([run(1), run(15)], [run(0); 2]);
    assert_ne!(run(16), run(0));
}

#[test]
fn actions_for_anothers_object_from_the_far_future_out_of_range_or_too_frequent_are_refused_and_counted() {
    let mut table = probe::<false>(settings(Mode::Actions, |it| it.actions_per_second = 3), 2);
    let (now, fair) =
        (table.view(0).step_number(), Act { object: ADA, author: None, actions: tap_held(), lag: 0 });
    let mut wild = fair;
    wild.actions.analog[0] = -128;
    let acts = [
        (now + 5, Act { object: BOB, ..fair }),
        (Step::MAX, fair),
        (now, wild),
        (now, fair),
        (now + 1, fair),
        (now + 2, fair),
    ];
    let link = table.sim.client(table.players[0].id);
    link.send(wire::STREAM, Delivery::Unreliable, &wire::inputs::write_acts(0, &acts)).unwrap();
    link.send(wire::STREAM, Delivery::Unreliable, &[0; 9]).unwrap();
    table.run(1000);
    let told = [Refusal::FarFuture, Refusal::OutOfRange, Refusal::TooFrequent, Refusal::NotOwner];
    assert_eq!(table.refusals(0), told);
    assert_eq!((table.count(|it| &it.actions_refused), table.sim.count(|it| &it.messages_refused)), (4, 1));
    assert_eq!((taps(&table.truth(), ADA), taps(&table.truth(), BOB)), (vec![now], vec![]));
}

#[test]
fn analog_values_are_quantised_when_set_and_nan_never_leaves_the_client() {
    let (mut actions, mut replica) = (Actions::default(), Replica::<Probe>::new());
    actions.set(Key::Push, 0.3).unwrap();
    assert_eq!(actions.value(Key::Push), 38.0 / 127.0);
    assert_eq!(replica.set(ADA, Key::Push, f64::NAN), Err(Refusal::NotANumber));
    assert_eq!(replica.set(ADA, Key::Push, 1.1), Err(Refusal::OutOfRange));
    assert_eq!(replica.stats().refused, 2);
}

#[test]
fn a_shot_is_judged_against_the_step_that_its_shooter_viewed_clamped_to_the_window() {
    for (delay, clamped) in [(0, 0), (100, 100), (900, 560)] {
        let mut table = probe::<false>(settings(Mode::Actions, |it| it.lag_compensation = true), 1);
        table.say((0, Some(1.0)));
        table.players[0].replica.set_view_delay(delay * MS);
        table.run(1000);
        let Player { id, replica, .. } = &table.players[0];
        assert_eq!(replica.view_delay(), clamped * MS);
        let drawn = replica.sample(table.sim.client_now(*id))[1].position().unwrap().y;
        table.tap(0, Key::Tap);
        table.run(1000);
        // It drifts 0.02 a step, and is judged at the nearest one.
        let judged = table.truth().get(ADA).unwrap().aimed_at.unwrap().y;
        assert!(drawn > 0.2 && (judged - drawn).abs() < 0.01 + 1e-9, "{delay}: {judged} {drawn}");
    }
}

#[test]
fn a_delayed_view_draws_no_object_before_it_was_born() {
    for mode in BOTH {
        let mut table = probe::<false>(settings(mode, |_| {}), 1);
        table.players[0].replica.set_view_delay(280 * MS);
        table.say((0, Some(1.0)));
        // It starts at y = 0, and drifts 0.02 a step.
        let path = Vec::from_iter((0..100).filter_map(|_| {
            table.run(10);
            let Player { id, replica, .. } = &table.players[0];
            let drawn = replica.sample(table.sim.client_now(*id));
            Some(drawn.iter().find(|it| it.id() == ObjectId::numbered(0))?.position()?.y)
        }));
        assert!(path.len() > 30 && path.iter().all(|&y| y > -0.015), "{mode:?} {path:?}");
    }
}

#[test]
fn motion_is_smooth_at_144_hz_and_a_correction_causes_no_jump() {
    for (mode, easing) in [(Mode::State, 100), (Mode::Actions, 100), (Mode::Actions, 0)] {
        let mut table = probe::<false>(settings(mode, |it| it.easing = easing * MS), 2);
        table.players[0].replica.set_view_delay(Duration::ZERO);
        table.set(1, Key::Push, 1.0);
        let path = Vec::from_iter((0..144).map(|_| {
            table.frame(1000 * MS / 144);
            let Player { id, replica, .. } = &table.players[0];
            replica.sample(table.sim.client_now(*id))[1].position().unwrap().x
        }));
        let jolt = path.windows(3).map(|x| (x[2] - 2.0 * x[1] + x[0]).abs()).fold(0.0, f64::max);
        assert!(path[143] > 9.0);
        assert_eq!(jolt < 0.1, easing > 0, "{jolt}");
    }
}

#[test]
fn a_client_makes_up_a_long_stall_over_several_frames() {
    let mut table = probe::<false>(settings(Mode::Actions, |_| {}), 1);
    let before = table.view(0).step_number();
    table.frame(8000 * MS);
    assert_eq!(table.view(0).step_number(), before + 100);
    table.run(100);
    assert!(table.view(0).step_number() > before + 400);
}

#[test]
fn a_large_room_spreads_its_sends_across_the_tick() {
    let mut table = probe::<false>(settings(Mode::Actions, |_| {}), 0);
    (0..70).for_each(|_| _ = table.join(Conditions::default()));
    table.players.clear();
    table.sim.advance(500 * MS);
    let sending = (0..10).filter(|_| {
        let before = table.count(|it| &it.bytes_sent);
        table.sim.advance(10 * MS);
        table.count(|it| &it.bytes_sent) > before
    });
    assert_eq!(sending.count(), 3);
}
