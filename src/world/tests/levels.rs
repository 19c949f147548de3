//! Constant data for a room, and what `admit` passes to `join`.

use std::sync::LazyLock;

use super::*;
use crate::link::{Continuity, Reason};

type Walls = Vec<[f64; 4]>;

/// More than Link queues for one client.
const WALLS: usize = 150_000;
const BYTES: u64 = 32 * WALLS as u64;

static LARGE: LazyLock<Level> = LazyLock::new(|| walls(WALLS));

fn walls(count: usize) -> Level {
    Level::new(&Walls::from_iter((0..count).map(|it| [it as f64; 4]))).unwrap()
}

components! {
    struct Visitor {
        shared { name: String, last_wall: f64 }
    }
}

/// A tap reads the last wall. The payload is a name and a password.
struct Maze(Settings, History<Self>);

impl Game for Maze {
    type Components = Visitor;
    type Action = Key;
    type Event = String;
    /// Each gives its sender a new name.
    type Message = String;
    type Command = (MemberId, String);

    const NAME: &str = "maze";
    const VERSION: &str = "1";

    fn settings(&self) -> Settings {
        self.0.clone()
    }

    fn start(&mut self, world: &mut World<Self>) {
        world.emit("opened".into());
    }

    fn admit(&mut self, host: &mut Host<Self>, _: MemberId, payload: &[u8]) -> Result<(), Reason> {
        let Some((name, password)) = str::from_utf8(payload).unwrap().split_once(':') else { return Ok(()) };
        host.pass_to_join(&name.to_uppercase())?;
        if password == "right" { Ok(()) } else { Err(Reason::Refused("wrong password".into())) }
    }

    fn join(world: &mut World<Self>, player: MemberId) {
        let name = world.admitted();
        world.spawn(ObjectId::of(player), Some(player), Visitor { name, last_wall: None });
    }

    fn message(&mut self, host: &mut Host<Self>, from: MemberId, name: String) {
        assert!(host.pass_to_join(&name).is_err());
        host.command((from, name));
    }

    fn command(world: &mut World<Self>, (player, name): &Self::Command) {
        world.get_mut(ObjectId::of(*player)).expect("it has joined").name = Some(name.clone());
        world.emit(name.clone());
    }

    fn step(world: &mut World<Self>) {
        assert_eq!(world.admitted::<String>(), None);
        let last_wall = world.level::<Walls>().map(|walls| walls[walls.len() - 1][0]);
        for player in world.objects_mut().filter(|it| it.actions().is_some_and(|it| it.is_held(Key::Tap))) {
            player.last_wall = last_wall;
        }
    }

    fn after_step(&mut self, host: &mut Host<Self>) {
        assert!(host.pass_to_join(&0).is_err());
        self.1.lock().unwrap().push((host.world().clone(), host.final_world().clone()));
    }
}

fn maze(mode: Mode, level: Option<Level>) -> Table<Maze> {
    let settings = settings(mode, |it| (it.level, it.seat_hold) = (level, 30_000 * MS));
    Table::new(1, move |history| Maze(settings.clone(), history))
}

#[test]
fn a_level_of_megabytes_is_sent_once_and_steps_read_it_on_both_ends_without_a_copy() {
    for mode in BOTH {
        let mut table = maze(mode, Some(LARGE.clone()));
        table.join(Conditions::round_trip(40 * MS).loss(0.01));
        let mut progress = Vec::new();
        while table.players[0].replica.world().is_none() {
            table.run(10);
            progress.extend(table.players[0].replica.level_progress());
            assert!(table.sim.server_time().as_secs() < 60, "{:?}", table.players[0].notices);
        }
        assert!(progress.len() > 10 && progress.is_sorted() && progress[progress.len() - 1] > 0.9);
        table.run(500);
        table.set_uplink(0, Conditions::partition());
        table.tap(0, Key::Tap);
        table.run(60);
        assert_eq!(table.view(0).get(ADA).unwrap().last_wall, Some(WALLS as f64 - 1.0));
        table.set_uplink(0, Conditions::round_trip(40 * MS));
        table.run(2000);

        let truth = table.truth();
        assert_eq!(truth.get(ADA).unwrap().last_wall, Some(WALLS as f64 - 1.0));
        assert!(table.count(|it| &it.rewinds) > 0 && table.count(|it| &it.resyncs) == 0);
        assert!(std::ptr::eq(truth.level::<Walls>().unwrap(), LARGE.get().unwrap()));
        assert!((BYTES..BYTES + 10_000).contains(&table.count(|it| &it.bytes_sent)));
        assert!(
            table.players[0].notices.iter().any(|it| matches!(it, Notice::Event(text) if text == "opened"))
        );
    }
}

#[test]
fn a_client_that_has_the_level_is_not_sent_it_and_one_that_has_another_is() {
    for (has, is_sent) in [(1000, false), (999, true)] {
        let mut table = maze(Mode::State, Some(walls(1000)));
        table.join(Conditions::round_trip(40 * MS));
        table.players[0].replica = Replica::new().with_level(walls(has));
        table.run(1500);
        assert_eq!(table.view(0).level::<Walls>().unwrap().len(), 1000);
        assert_eq!(table.count(|it| &it.bytes_sent) > 32_000, is_sent);
    }
}

#[test]
fn a_fresh_start_does_not_send_the_level_again() {
    let mut table = maze(Mode::Actions, Some(walls(1000)));
    let id = table.join(Conditions::round_trip(40 * MS));
    table.run(1500);
    let (ticket, sent) = (table.sim.client(id).ticket().unwrap().clone(), table.count(|it| &it.bytes_sent));
    table.sim.set_stopped(id, true);
    table.players[0].id =
        table.sim.connect(Replica::<Maze>::join("room").ticket(ticket), Conditions::default()).unwrap();
    let Player { id, replica, .. } = &mut table.players[0];
    replica.handle(table.sim.client(*id), link::Event::Back(Continuity::FreshStart));
    table.run(1500);
    table.tap(0, Key::Tap);
    table.run(1000);
    assert_eq!(table.truth().get(ADA).unwrap().last_wall, Some(999.0));
    assert!(table.count(|it| &it.bytes_sent) < sent + 5000);
}

#[test]
fn a_level_that_is_too_large_is_an_error() {
    assert!(matches!(Level::new(&"x".repeat(16 << 20)), Err(LevelError::TooLarge(_))));
}

#[test]
#[should_panic = "a level is used both as `u8` and as `i8`"]
fn asking_for_a_level_as_another_type_names_both() {
    Level::new(&1u8).unwrap().get::<i8>();
}

#[test]
fn a_client_closes_if_its_server_has_a_level_of_another_type() {
    let level = Level::new(&200u8).unwrap();
    let settings = settings(Mode::State, |it| it.level = Some(level));
    let server =
        add_game(Games::new(), move || Probe::<false>(settings.clone(), History::default())).unwrap();
    let sim = Sim::new(1, link::Settings::new(server));
    let mut table = Table::<Probe> { sim, players: Vec::new(), history: History::default() };
    table.join(Conditions::default());
    table.run(1000);
    assert_eq!(table.view(0).level::<Walls>(), None);
    table.run(10);
    assert!(matches!(table.players[0].notices.last(), Some(Notice::Closed(Reason::WrongGameVersion))));
}

/// Ada is in the room, and Bob is a second into a download that takes several.
fn bob_is_loading(mode: Mode) -> Table<Maze> {
    let level = walls(20_000);
    let mut table = maze(mode, Some(level.clone()));
    table.join(Conditions::round_trip(40 * MS));
    table.players[0].replica = Replica::new().with_level(level);
    table.run(500);
    table.join(Conditions::round_trip(400 * MS));
    table.run(1500);
    assert!(table.players[1].replica.level_progress().is_some());
    table
}

impl Table<Maze> {
    fn rename(&mut self, player: usize, name: &str) {
        let Player { id, replica, .. } = &mut self.players[player];
        replica.send(self.sim.client(*id), &name.into()).unwrap();
    }

    fn has_heard(&self, player: usize, name: &str) -> bool {
        self.players[player].notices.iter().any(|it| matches!(it, Notice::Event(text) if text == name))
    }

    fn finish_loading(&mut self, player: usize) {
        while self.players[player].replica.world().is_none() {
            assert!(self.sim.server_time().as_secs() < 60, "{:?}", self.players[player].notices.last());
            self.run(100);
        }
    }
}

#[test]
fn a_player_joins_once_it_has_the_level_and_what_its_messages_command_follows() {
    for mode in BOTH {
        let mut table = bob_is_loading(mode);
        table.rename(1, "Robert");
        while table.players[1].replica.level_progress().is_some() {
            assert!(table.history.lock().unwrap().last().unwrap().0.get(BOB).is_none());
            table.run(10);
        }
        table.finish_loading(1);
        table.run(1500);
        for world in [&table.truth(), table.view(0), table.view(1)] {
            assert_eq!(world.get(BOB).unwrap().name.as_deref(), Some("Robert"));
        }
        assert_eq!(table.count(|it| &it.resyncs), 0);
    }
}

#[test]
fn a_player_that_leaves_while_loading_loses_no_command_and_is_never_seen() {
    let mut table = bob_is_loading(Mode::State);
    table.rename(1, "Robert");
    table.run(300);
    let bob = table.players.remove(1).id;
    table.sim.client(bob).hang_up();
    table.run(2000);
    assert!(table.has_heard(0, "Robert"));
    assert!(table.history.lock().unwrap().iter().all(|(world, _)| world.get(BOB).is_none()));
}

#[test]
fn a_client_that_never_loads_cannot_pile_up_commands() {
    let mut table = bob_is_loading(Mode::State);
    let Player { id, mut replica, .. } = table.players.remove(1);
    (0..1000).for_each(|_| replica.send(table.sim.client(id), &"Robert".into()).unwrap());
    table.run(3000);
    assert!(table.truth().get(BOB).is_some());
}

#[test]
fn an_event_too_long_for_one_message_reaches_a_client_that_is_loading() {
    let (mut table, name) = (bob_is_loading(Mode::Actions), "x".repeat(wire::PIECE));
    table.rename(0, &name);
    table.finish_loading(1);
    assert!(table.has_heard(1, &name));
}

#[test]
fn join_sees_what_admit_accepted_for_that_player_alone() {
    for mode in BOTH {
        let mut table = maze(mode, None);
        for payload in ["ada:right", "eve:wrong", ""] {
            table.join_with(Replica::<Maze>::join("room").payload(payload), Conditions::round_trip(40 * MS));
            table.run(200);
        }
        table.run(2000);
        for world in [&table.truth(), table.view(0), table.view(2)] {
            assert_eq!(Vec::from_iter(world.objects().map(|it| it.name.as_deref())), [Some("ADA"), None]);
        }
        assert_eq!(table.count(|it| &it.resyncs), 0);
    }
}
