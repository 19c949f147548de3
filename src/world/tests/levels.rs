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
    type Message = ();
    type Command = ();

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
fn a_level_that_is_too_large_is_an_error_and_one_of_another_type_closes_its_client() {
    assert!(matches!(Level::new(&"x".repeat(16 << 20)), Err(LevelError::TooLarge(_))));

    let mut table = maze(Mode::State, Some(Level::new(&200u8).unwrap()));
    table.join(Conditions::default());
    table.run(1000);
    assert!(table.players[0].notices.iter().any(|it| matches!(it, Notice::Closed(Reason::WrongGameVersion))));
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
