//! More than one message can carry.

use super::*;
use crate::world::wire::{MOST_EVENTS, MOST_HELD};

/// A message asks for so many commands of so many bytes, each of which comes back as an event.
struct Echo(Mode);

impl Game for Echo {
    type Components = Parts;
    type Action = Key;
    type Event = String;
    type Message = (usize, usize);
    type Command = String;

    const NAME: &str = "echo";
    const VERSION: &str = "1";

    fn settings(&self) -> Settings {
        settings(self.0, |_| {})
    }

    fn command(world: &mut World<Self>, text: &String) {
        world.emit(text.clone());
    }

    fn step(_: &mut World<Self>) {}

    fn message(&mut self, host: &mut Host<Self>, _: MemberId, (count, bytes): Self::Message) {
        (0..count).for_each(|_| host.command("x".repeat(bytes)));
    }
}

fn echo(mode: Mode, count: usize, bytes: usize) -> Vec<Notice<Echo>> {
    let mut table = Table::new(1, move |_| Echo(mode));
    table.join(Conditions::round_trip(10 * MS));
    table.players[0].replica = Replica::new();
    table.run(200);
    table.say((count, bytes));
    table.run(3000);
    table.players.remove(0).notices.split_off(1)
}

#[test]
fn a_tick_of_over_a_mebibyte_of_inputs_or_events_or_of_very_many_arrives_whole() {
    for mode in BOTH {
        for (count, bytes) in [(1, 1_100_000), (MOST_EVENTS + 1, 0)] {
            let notices = echo(mode, count, bytes);
            assert_eq!(notices.len(), count, "{mode:?}");
            assert!(notices.iter().all(|it| matches!(it, Notice::Event(text) if text.len() == bytes)));
        }
    }
}

#[test]
fn more_than_link_queues_closes_the_client_and_not_the_room() {
    assert!(matches!(echo(Mode::State, 1, 5 << 20)[..], [Notice::Closed(link::Reason::TooSlow)]));
}

#[test]
fn a_client_is_sent_no_more_objects_than_it_will_hold() {
    use super::karts::{Order, karts};

    let (mut table, _) = karts(1, settings(Mode::State, |it| it.budget = None));
    table.players.pop();
    table.say(Order::Litter { numbers: 1..MOST_HELD as u32 + 10, is_busy: false });
    table.sim.advance(1500 * MS);
    table.run(10);
    assert_eq!(table.view(0).objects().len(), MOST_HELD);
    assert!(!table.players[0].notices.iter().any(|it| matches!(it, Notice::Closed(_))));
}

#[test]
fn a_client_whose_path_drops_the_large_updates_of_state_mode_is_told_so() {
    use super::karts::{Order, karts};

    let (mut table, _) = karts(1, settings(Mode::State, |it| it.budget = None));
    table.say(Order::Litter { numbers: 1..400, is_busy: true });
    table.run(1000);
    let narrow = Conditions::round_trip(100 * MS).mtu(1100);
    table.sim.set_conditions(table.players[1].id, narrow, narrow);
    table.run(5000);
    let reasons = [0, 1].map(|player| table.sim.client(table.players[player].id).close_reason().cloned());
    assert!(matches!(reasons, [None, Some(link::Reason::PathMtu(_))]), "{reasons:?}");
}

#[test]
fn over_100_000_commands_from_a_hook_or_events_in_a_step_are_a_fault() {
    let fault = |messages: &[usize]| {
        let mut simulation = Simulation::new(Echo(Mode::State), 1).unwrap();
        messages.iter().for_each(|&count| simulation.message(MemberId::FIRST, (count, 0)));
        simulation.step().err()
    };
    assert_eq!(fault(&[100_000]), None);
    assert_eq!(fault(&[100_001]), Some(Fault::TooManyCommands { step: 1 }));
    assert_eq!(fault(&[100_000, 1]), Some(Fault::TooManyEvents { step: 1 }));
}

#[test]
fn a_flood_of_messages_that_command_is_slowed_and_none_is_lost() {
    let mut table = Table::new(1, |_| Echo(Mode::Actions));
    table.join(Conditions::round_trip(10 * MS));
    table.players[0].replica = Replica::new();
    table.run(200);
    (0..300).for_each(|_| table.say((10, 0)));
    let mut events_after = |millis| {
        table.run(millis);
        table.players[0].notices.iter().filter(|it| matches!(it, Notice::Event(_))).count()
    };
    // A second's worth goes at once, and an event is told a window after its command.
    let early = events_after(1000);
    assert!((1500..=1700).contains(&early), "{early}");
    assert_eq!(events_after(2000), 3000);
}
