//! A game's server-only code.

use super::*;
use crate::link::Reason;

/// Has a beacon at x = 0 and another at x = 1,000. A message moves everyone's camera to some x.
#[derive(Default)]
struct Lookout {
    settings: Settings,
    camera: Option<f64>,
    diary: Arc<Mutex<Vec<String>>>,
}

impl Lookout {
    fn note(&self, line: String) {
        self.diary.lock().unwrap().push(line);
    }
}

impl Game for Lookout {
    type Components = Parts;
    type Action = Key;
    type Event = String;
    type Message = f64;
    type Command = ();

    const NAME: &str = "lookout";
    const VERSION: &str = "1";

    fn settings(&self) -> Settings {
        self.settings.clone()
    }

    fn start(&mut self, world: &mut World<Self>) {
        for x in [0, 1000] {
            let place = Some(Vector::at(DVec3::X * f64::from(x)));
            world.spawn(ObjectId::numbered(x), None, Parts { place, ..Parts::default() });
        }
        world.emit("dawn".into());
    }

    fn join(world: &mut World<Self>, player: MemberId) {
        world.emit_to(player, "welcome".into());
    }

    fn leave(world: &mut World<Self>, player: MemberId) {
        world.emit_to(player, "farewell".into());
    }

    fn command(world: &mut World<Self>, (): &()) {
        world.emit("unpacked".into());
    }

    fn step(_: &mut World<Self>) {}

    fn viewpoint(&self, _: &World<Self>, _: MemberId) -> Option<DVec3> {
        self.camera.map(|x| DVec3::X * x)
    }

    fn admit(&mut self, host: &mut Host<Self>, player: MemberId, payload: &[u8]) -> Result<(), Reason> {
        self.note(format!("admit {player}"));
        if payload.is_empty() {
            return Ok(());
        }
        host.command(());
        Err(Reason::Kicked("no luggage".into()))
    }

    fn dismiss(&mut self, _: &mut Host<Self>, player: MemberId, _: &Reason) {
        self.note(format!("dismiss {player}"));
    }

    fn message(&mut self, host: &mut Host<Self>, from: MemberId, x: f64) {
        self.note(format!("message {x}"));
        self.camera = Some(x);
        host.send(from, &x).and(host.broadcast(&-x)).unwrap();
    }

    fn event(&mut self, _: &mut Host<Self>, event: &String) {
        self.note(format!("event {event}"));
    }

    fn after_step(&mut self, host: &mut Host<Self>) {
        if host.world().step_number() == 20 {
            self.note("step 20".into());
        }
    }
}

fn lookout(settings: Settings) -> (Table<Lookout>, Arc<Mutex<Vec<String>>>) {
    let diary = Arc::default();
    let shared = Arc::clone(&diary);
    let open = move |_| Lookout { settings: settings.clone(), camera: None, diary: Arc::clone(&shared) };
    let mut table = Table::new(1, open);
    table.join(Conditions::round_trip(100 * MS));
    table.run(1500);
    (table, diary)
}

#[test]
fn a_simulation_calls_the_hooks_that_a_room_does() {
    let (mut table, diary) = lookout(Settings::default());
    table.say(5.0);
    table.run(200);
    table.sim.client(table.players[0].id).close();
    table.run(500);

    let (mut simulation, player) = (Simulation::new(Lookout::default(), 1).unwrap(), MemberId::FIRST);
    simulation.join(player, &[]).unwrap();
    let events = Vec::from_iter((0..20).flat_map(|_| simulation.step().unwrap()));
    simulation.message(player, 5.0);
    simulation.leave(player, &Reason::RoomClosed);

    let story = ["admit 1", "event dawn", "event welcome", "step 20", "message 5", "dismiss 1"];
    assert_eq!(*diary.lock().unwrap(), story);
    assert_eq!(*simulation.game().diary.lock().unwrap(), story);
    assert_eq!(events, ["dawn", "welcome"]);
    assert_eq!(simulation.take_messages(), [(Some(player), 5.0), (None, -5.0)]);
    assert!(simulation.join(MemberId(2), b"trunk").is_err());
}

#[test]
fn the_events_of_the_start_and_of_its_own_join_reach_the_first_player_once() {
    for (mode, window) in BOTH.into_iter().flat_map(|mode| [(mode, 0), (mode, 300)]) {
        let (table, _) = lookout(settings(mode, |it| it.window = window * MS));
        let played = table.players[0].notices.iter().filter_map(|notice| match notice {
            Notice::Event(event) | Notice::Provisional(event) => Some(event),
            _ => None,
        });
        assert_eq!(Vec::from_iter(played), ["dawn", "welcome"], "{mode:?} {window}");
    }
}

#[test]
fn a_refusal_cancels_the_commands_of_its_admit() {
    let mut simulation = Simulation::new(Lookout::default(), 1).unwrap();
    assert!(simulation.join(MemberId::FIRST, b"trunk").is_err());
    assert_eq!(Vec::from_iter((0..20).flat_map(|_| simulation.step().unwrap())), ["dawn"]);
}

#[test]
fn a_leavers_id_is_kept_until_its_leaving_is_final_and_passes_on_no_private_event() {
    let (join, mut outcomes) = (Replica::<Lookout>::join("room").member_id(MemberId(9)), Vec::new());
    for pause in (100..=460).step_by(20) {
        let (mut table, _) = lookout(settings(Mode::State, |_| {}));
        let leaver = table.sim.connect(join.clone(), Conditions::default()).unwrap();
        table.run(1000);
        table.sim.client(leaver).close();
        table.run(pause);
        let id = table.sim.connect(join.clone(), Conditions::default()).unwrap();
        table.players.push(Player { id, replica: Replica::new(), notices: Vec::new() });
        table.run(1000);
        outcomes.extend(table.players[1].notices.iter().filter_map(|notice| match notice {
            Notice::Event(event) => Some(event.clone()),
            Notice::Closed(reason) => Some(format!("{reason:?}")),
            _ => None,
        }));
    }
    outcomes.dedup();
    assert_eq!(outcomes, ["IdTaken", "welcome"]);
}

#[test]
fn a_game_chooses_where_a_player_sees_from() {
    let (mut table, _) = lookout(settings(Mode::State, |it| it.view_distance = 100.0));
    for (camera, beacon) in [(950.0, 1000), (f64::NAN, 0)] {
        table.say(camera);
        table.run(500);
        assert_eq!(Vec::from_iter(table.view(0).objects().map(Object::id)), [ObjectId::numbered(beacon)]);
    }
}

#[test]
fn setting_a_control_of_anothers_object_is_an_error() {
    for mode in BOTH {
        let mut table = probe::<false>(settings(mode, |_| {}), 2);
        let replica = &mut table.players[0].replica;
        assert_eq!([ADA, BOB].map(|id| replica.set(id, Key::Tap, true)), [Ok(()), Err(Refusal::NotOwner)]);
        assert_eq!(replica.stats().refused, 1);
    }
}
