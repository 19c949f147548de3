//! Acts whose fate only their own step can decide.

use super::karts::{Button, KART, Karts, Order, any_karts, karts};
use super::*;
use crate::link::Delivery;
use crate::world::input::Act;

#[test]
fn an_action_whose_object_changes_hands_before_its_step_has_no_effect_and_is_counted_and_told() {
    for mode in BOTH {
        let (mut table, _) = karts(1, settings(mode, |it| it.margin = 400 * MS));
        table.players[0].replica.set(KART, Button::Honk, true).unwrap();
        table.run(100);
        table.say(Order::Give(MemberId(2)));
        table.run(3000);
        assert_eq!((table.honks(), table.count(|it| &it.resyncs)), (0, 0));
        assert_eq!((table.count(|it| &it.actions_refused), table.refusals(0)), (1, vec![Refusal::NotOwner]));
        assert!(table.players[0].notices.iter().any(|it| matches!(it, Notice::Refused { object: KART, .. })));

        // The key could not be released meanwhile, so it must not still be down.
        table.say(Order::Give(MemberId(1)));
        table.run(2000);
        assert_eq!(table.honks(), 0);
    }
}

#[test]
fn a_tap_for_a_predicted_spawn_is_taken_in_a_game_that_hides_things() {
    let (mut table, _) = any_karts::<true>(1, settings(Mode::State, |it| it.margin = 100 * MS));
    table.press(Button::Launch);
    table.run(40);
    for down in [true, false] {
        table.players[0].replica.set(KART.child(0), Button::Shield, down).unwrap();
    }
    table.run(1000);
    let is_shielded =
        |world: &World<Karts<true>>| Some(world.get(KART.child(0))?.actions()?.is_held(Button::Shield));
    let history = table.history.lock().unwrap();
    assert_eq!(history.iter().filter(|(_, it)| is_shielded(it) == Some(true)).count(), 1);
    assert_eq!(table.count(|it| &it.actions_refused), 0);
}

#[test]
fn neither_a_verdict_nor_its_time_tells_a_hidden_object_from_none() {
    for (ahead, is_prompt) in [(0, true), (20, false)] {
        let [hidden, absent] = [1, 2].map(|number| {
            let (mut table, _) = any_karts::<true>(1, Settings::default());
            table.say(Order::Litter { numbers: 1..2, is_busy: false });
            table.run(1000);
            let act = Act {
                object: ObjectId::numbered(number),
                author: None,
                actions: Actions::<Button>::default(),
                lag: 0,
            };
            let acts = wire::inputs::write_acts(0, &[(table.truth().step_number() + 10 + ahead, act)]);
            table.sim.client(table.players[0].id).send(wire::STREAM, Delivery::Unreliable, &acts).unwrap();
            let frames = (0..200).find(|_| {
                table.run(10);
                !table.refusals(0).is_empty()
            });
            (frames.unwrap(), table.refusals(0))
        });
        assert_eq!(hidden, absent);
        assert_eq!((hidden.0 < 25, hidden.1), (is_prompt, vec![Refusal::NotOwner]));
    }
}
