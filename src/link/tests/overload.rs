//! An endpoint that has more to send, or more for its rooms to do, than it is ever let do.

use super::scene::{Scene, WORKED, rooms_of_one};
use super::*;
use crate::datagram::Protocol;
use crate::primitives::TURN;

/// Passes every message to everyone.
struct Megaphone;

impl Room for Megaphone {
    fn message(&mut self, room: &mut Context, _: MemberId, message: &Message) {
        room.broadcast(0, Delivery::Unreliable, message.bytes()).unwrap();
    }
}

/// Tells everyone the time, at length, in each tick.
struct Crier;

impl Room for Crier {
    fn message(&mut self, _: &mut Context, _: MemberId, _: &Message) {}

    fn tick(&mut self, room: &mut Context) {
        let news = numbered(room.server_time().as_millis() as u32, 1000);
        room.broadcast(0, Delivery::Unreliable, &news).unwrap();
    }
}

/// Works for a millisecond in each tick, and as long again when the task that it started is done.
struct Toiler;

impl Room for Toiler {
    fn message(&mut self, _: &mut Context, _: MemberId, _: &Message) {}

    fn tick(&mut self, room: &mut Context) {
        WORKED.set(WORKED.get() + MS);
        room.broadcast(0, Delivery::Unreliable, b"done").unwrap();
        room.spawn(|| ()).unwrap();
    }

    fn wake(&mut self, _: &mut Context) {
        WORKED.set(WORKED.get() + MS);
    }
}

/// Like a world: each tick makes up as many as five steps of 100 µs, and tells how many.
#[derive(Default)]
struct Stepper {
    last_step: Option<u128>,
}

impl Room for Stepper {
    fn message(&mut self, _: &mut Context, _: MemberId, _: &Message) {}

    fn tick(&mut self, room: &mut Context) {
        room.set_tick_rate(50);
        let step = room.server_time().as_millis() / 20;
        let steps = self.last_step.replace(step).map_or(1, |last| (step - last).min(5)) as u32;
        WORKED.set(WORKED.get() + steps * MS / 10);
        room.broadcast(0, Delivery::Unreliable, &numbered(steps, 4)).unwrap();
    }
}

/// Always has a task, and works for two milliseconds when it is done.
struct Fidget;

impl Room for Fidget {
    fn join(&mut self, room: &mut Context, _: MemberId, _: &[u8]) -> Result<(), Reason> {
        room.spawn(|| ()).unwrap();
        Ok(())
    }

    fn message(&mut self, _: &mut Context, _: MemberId, _: &Message) {}

    fn wake(&mut self, room: &mut Context) {
        WORKED.set(WORKED.get() + 2 * MS);
        room.spawn(|| ()).unwrap();
    }
}

#[test]
fn rooms_still_tick_and_newcomers_still_get_keys() {
    let mut scene = Scene::new(Games::new().with("puppet", "1", |_| Megaphone), (0..400).map(|_| lobby()));
    let mut full_polls = 0;
    for _ in 0..400 {
        let _ = scene.clients[0].send(0, Delivery::Unreliable, b"hear ye");
        full_polls += usize::from(scene.turn(5 * MS));
        assert!(scene.now - scene.endpoint.ticked_until(scene.now) < 20 * MS);
    }
    let tally = &scene.shared.tallies()[0];
    assert!(scene.endpoint.is_forwarding());
    assert!(full_polls > 200, "it was not overloaded");
    assert_eq!(tally.handshakes.get(), 400);
    assert!(tally.room_ticks.get() >= 38);
}

#[test]
fn rooms_skip_ticks_alike_rather_than_queue_them() {
    let joins = (0..512).map(|client| Join::or_create("crier", "1", &format!("room {}", client % 16)));
    let mut scene = Scene::new(Games::new().with("crier", "1", |_| Crier), joins);
    assert!((0..1000).any(|_| {
        scene.turn(5 * MS);
        scene.shared.tallies()[0].members.get() == 512
    }));
    // 256 datagrams in each tick is half of what the rooms would send.
    let (mut heard, mut oldest) = ([0; 512], 0);
    for turn in 0..60 {
        scene.turn(50 * MS);
        let clock = (scene.now - scene.shared.transport().epoch()).as_millis() as u32;
        for (client, heard) in scene.clients.iter_mut().zip(&mut heard) {
            while let Some(event) = client.next_event() {
                if let (Event::Message(message), 10..) = (event, turn) {
                    (*heard, oldest) = (*heard + 1, oldest.max(clock - number_of(message.bytes())));
                }
            }
        }
    }
    assert!(oldest <= 150, "news was {oldest} ms old");
    assert!(heard.iter().all(|heard| (20..=26).contains(heard)), "{heard:?}");
    assert!(scene.shared.tallies()[0].room_ticks_missed.get() > 16 * 20);
}

#[test]
fn rooms_that_work_hard_leave_time_for_reading_and_share_the_rest() {
    // At 20 Hz, this is four times what a shard can do.
    let mut scene = Scene::new(Games::new().with("toiler", "1", |_| Toiler), rooms_of_one("toiler", 100));
    let mut heard = [0; 100];
    for turn in 0..2000 {
        scene.turn(MS);
        assert!(WORKED.get() <= TURN + MS, "reading waited for {:?}", WORKED.get());
        for (client, heard) in scene.clients.iter_mut().zip(&mut heard) {
            while let Some(event) = client.next_event() {
                *heard += u32::from(turn >= 1000 && matches!(event, Event::Message(_)));
            }
        }
    }
    // 1,000 turns of 4 ms, at 2 ms for each tick and its task.
    assert!(heard.iter().all(|heard| (17..=24).contains(heard)), "{heard:?}");
    assert!(scene.shared.tallies()[0].room_ticks_missed.get() > 100 * 50);
}

#[test]
fn a_cheap_room_keeps_its_ticks_among_costly_ones() {
    for hertz in [20, 128] {
        let games = Games::new().with("toiler", "1", |_| Toiler).with("crier", "1", move |room| {
            room.set_tick_rate(hertz);
            Crier
        });
        let mut scene = Scene::new(games, rooms_of_one("crier", 1).chain(rooms_of_one("toiler", 100)));
        let heard = scene.weigh_messages(|_| 1)[0];
        assert!(scene.shared.tallies()[0].room_ticks_missed.get() > 100 * 50, "it was not overloaded");
        assert!(heard.abs_diff(4 * hertz) <= 1, "{heard} ticks in 4 s, at {hertz} Hz");
    }
}

#[test]
fn worlds_that_open_in_an_overload_get_no_more_than_the_older_ones() {
    let games = Games::new().with("stepper", "1", |_| Stepper::default());
    let mut scene = Scene::new(games, rooms_of_one("stepper", 250));
    scene.weigh_messages(|_| 0);
    let random = &mut random::Random::seeded(2);
    for join in rooms_of_one("stepper", 300).skip(250) {
        scene.clients.push(ClientEnd::with_random(scene.now, join, random).unwrap());
    }
    // Of 200 steps each, the shard has time for half.
    let steps = scene.weigh_messages(|message| number_of(message.bytes()));
    assert!(steps.iter().all(|steps| (90..=115).contains(steps)), "{steps:?}");
}

#[test]
fn finished_tasks_leave_time_for_ticks() {
    let games = Games::new().with("fidget", "1", |_| Fidget).with("crier", "1", |_| Crier);
    let mut scene = Scene::new(games, rooms_of_one("fidget", 4).chain(rooms_of_one("crier", 100)));
    let heard = scene.weigh_messages(|_| 1);
    assert!(heard[4..].iter().all(|heard| (79..=81).contains(heard)), "{heard:?}");
}
