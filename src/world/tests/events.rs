//! Events, messages and faults.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::*;
use crate::link::Reason;

fn story(player: &Player<Probe>) -> Vec<&'static str> {
    let word = |notice: &Notice<Probe>| match notice {
        Notice::Event(_) => Some("final"),
        Notice::Provisional(_) => Some("provisional"),
        Notice::Confirmed(_) => Some("confirmed"),
        Notice::Cancelled(_) => Some("cancelled"),
        Notice::Message(_) => Some("message"),
        _ => None,
    };
    player.notices.iter().filter_map(word).collect()
}

#[test]
fn an_event_is_told_once_when_final_or_early_and_then_confirmed_or_cancelled() {
    for mode in BOTH {
        let mut table = probe::<false>(settings(mode, |_| {}), 2);
        table.join(Conditions::round_trip(100 * MS));
        table.players[2].replica = Replica::new();
        table.run(1000);
        table.tap(0, Key::Shout);
        assert_eq!(story(&table.players[0]), ["provisional"]);
        table.run(1000);
        table.tap(1, Key::Tap);
        table.tap(0, Key::Shout);
        table.run(1500);
        assert_eq!(story(&table.players[0]), ["provisional", "confirmed", "provisional", "cancelled"]);
        assert_eq!(story(&table.players[2]), ["final"]);
    }
}

#[test]
fn messages_commands_and_leaves_reach_every_client() {
    for mode in BOTH {
        let mut table = probe::<false>(settings(mode, |_| {}), 2);
        table.say((7, Some(3.0)));
        table.sim.client(table.players[1].id).close();
        table.run(1000);
        assert_eq!(Vec::from_iter(table.view(0).objects().map(Object::id)), [ADA, ObjectId::numbered(7)]);
        assert_eq!(story(&table.players[0]), ["message"]);
    }
}

#[test]
fn leaving_the_bounds_is_an_error_that_closes_the_room() {
    let mut simulation = Simulation::new(Probe::<false>(Settings::default(), History::default()), 1).unwrap();
    simulation.command((0, Some(10_001.0)));
    assert!(matches!(simulation.step(), Err(Fault::OutOfBounds { step: 1, .. })));

    let mut table = probe::<false>(Settings::default(), 1);
    table.say((0, Some(f64::NAN)));
    table.run(1000);
    assert!(matches!(table.players[0].notices.last(), Some(Notice::Closed(Reason::RoomFailed))));
}

#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
struct Forgetful {
    #[serde(skip)]
    lost: u32,
}

components! {
    struct Secrets {
        integrable {}
        shared { count: u32, forgetful: Forgetful }
        server { secret: u32 }
    }
}

/// Counts with a static, or else with a field that snapshots lose.
struct Careless<const USES_STATIC: bool>(Mode);

impl<const USES_STATIC: bool> Game for Careless<USES_STATIC> {
    type Components = Secrets;
    type Action = Key;
    type Event = ();
    type Message = ();
    type Command = ();

    const NAME: &str = "careless";
    const VERSION: &str = "1";

    fn settings(&self) -> Settings {
        settings(self.0, |_| {})
    }

    fn start(&mut self, world: &mut World<Self>) {
        world.spawn(
            ADA,
            None,
            Secrets { count: None, forgetful: Some(Forgetful { lost: 5 }), secret: Some(9) },
        );
    }

    fn step(world: &mut World<Self>) {
        static CALLS: AtomicU32 = AtomicU32::new(0);
        let it = world.get_mut(ADA).unwrap();
        it.count = if USES_STATIC {
            Some(CALLS.fetch_add(1, Relaxed))
        } else {
            it.forgetful.as_ref().map(|it| it.lost)
        };
    }
}

#[test]
fn the_test_mode_finds_hidden_state_and_what_a_snapshot_loses() {
    let outside = Simulation::new(Careless::<true>(Mode::State), 1).unwrap().checking_rewinds().step();
    let skipped = Simulation::new(Careless::<false>(Mode::State), 1).unwrap().checking_rewinds().step();
    assert_eq!(
        [outside, skipped],
        [Err(Fault::NotRepeatable { step: 1 }), Err(Fault::NotRestorable { step: 1 })]
    );
}

#[test]
fn server_components_never_reach_a_client_and_secrets_in_action_mode_are_an_error_at_start_up() {
    let mut table = Table::new(1, |_| Careless::<false>(Mode::State));
    table.join(Conditions::default());
    table.run(500);
    let seen = table.players[0].replica.confirmed().unwrap().get(ADA).unwrap();
    assert_eq!((seen.count, seen.secret), (Some(5), None));

    let hiding =
        add_game(Games::new(), || Probe::<true>(settings(Mode::Actions, |_| {}), History::default()));
    for outcome in [hiding, add_game(Games::new(), || Careless::<false>(Mode::Actions))] {
        assert!(outcome.unwrap_err().to_string().contains("every client knows everything"));
    }
}

#[test]
fn one_player_cannot_flood_the_others_with_the_chat_of_ships() {
    use crate::games::ships::{Chat, Ships};

    let mut table = Table::new(1, |_| Ships::new(Mode::State));
    table.join(Conditions::default());
    table.run(200);
    for _ in 0..2 {
        (0..20).for_each(|_| table.say(Chat { from: ADA, text: "Hello".into() }));
        table.run(1100);
    }
    let heard = table.players[0].notices.iter().filter(|it| matches!(it, Notice::Message(_)));
    assert_eq!((heard.count(), table.sim.count(|it| &it.messages_refused)), (6, 34));
}

#[test]
fn in_nodes_a_player_scores_once_for_reaching_an_objective_and_another_takes_its_place() {
    use crate::games::nodes::{Collected, Move, Nodes};

    let mut simulation = Simulation::new(Nodes, 1).unwrap().checking_rewinds();
    simulation.join(MemberId::FIRST, &[]).unwrap();
    simulation.step().unwrap();
    let way = |world: &World<Nodes>, id| Some(world.get(id)?.position()? - world.get(ADA)?.position()?);
    let objectives = simulation.world().objects().filter(|it| it.worth.is_some()).map(Object::id);
    let objective =
        objectives.min_by_key(|&id| way(simulation.world(), id).unwrap().length() as u32).unwrap();
    let event = (0..500).find_map(|_| {
        let (way, mut keys) = (way(simulation.world(), objective).unwrap_or_default(), Actions::default());
        for (key, gap) in
            [(Move::Left, -way.x), (Move::Right, way.x), (Move::Up, -way.y), (Move::Down, way.y)]
        {
            keys.set(key, gap > 1.0).unwrap();
        }
        simulation.act(ADA, keys);
        simulation.step().unwrap().pop()
    });
    assert_eq!(event, Some(Collected { player: ADA, objective }));
    assert_eq!(simulation.world().get(ADA).unwrap().score, Some(1));
    assert!(simulation.world().get(objective.child(0)).is_some());
}
