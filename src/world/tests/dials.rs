//! A game with nothing that moves and no buttons, whose players bring their names.

use super::*;
use crate::link::Reason;

components! {
    struct Desk {
        shared { name: String, level: f64 }
    }
}

actions! {
    enum Knob {
        analog(bits = 4) { Level }
    }
}

struct Dials(Mode);

impl Game for Dials {
    type Components = Desk;
    type Action = Knob;
    type Event = ();
    type Message = String;
    type Command = (ObjectId, String);

    const NAME: &str = "dials";
    const VERSION: &str = "1";

    fn settings(&self) -> Settings {
        settings(self.0, |it| it.view_distance = 1.0)
    }

    fn admit(&mut self, host: &mut Host<Self>, player: MemberId, payload: &[u8]) -> Result<(), Reason> {
        host.command((ObjectId::of(player), format!("{} bytes", payload.len())));
        host.send(player, &"welcome".into()).unwrap();
        Ok(())
    }

    fn join(world: &mut World<Self>, player: MemberId) {
        world.spawn(ObjectId::of(player), Some(player), Desk::default());
    }

    fn command(world: &mut World<Self>, (desk, name): &Self::Command) {
        world.get_mut(*desk).into_iter().for_each(|desk| desk.name = Some(name.clone()));
    }

    fn step(world: &mut World<Self>) {
        world.objects_mut().for_each(|desk| desk.level = desk.actions().map(|it| it.value(Knob::Level)));
    }
}

#[test]
fn a_command_from_admit_finds_what_the_join_has_spawned() {
    let mut simulation = Simulation::new(Dials(Mode::State), 1).unwrap().checking_rewinds();
    simulation.join(MemberId::FIRST, b"Ada").unwrap();
    simulation.step().unwrap();
    assert_eq!(simulation.world().get(ADA).unwrap().name.as_deref(), Some("3 bytes"));
}

#[test]
fn it_plays_in_both_modes_and_its_notices_can_be_printed() {
    for mode in BOTH {
        let mut table = Table::new(1, move |_| Dials(mode));
        for player in 0..2 {
            table.join(Conditions::round_trip(100 * MS));
            table.run(1000);
            table.set(player, Knob::Level, -1.0);
        }
        table.run(1000);
        let bob = table.players[0].replica.confirmed().unwrap().get(ObjectId::from_bits(BOB.to_bits()));
        assert_eq!(bob.unwrap().components, Desk { name: Some("0 bytes".into()), level: Some(-1.0) });
        assert!(format!("{:?}", table.players[1].notices).contains(r#"Message("welcome")"#));
    }
}
