//! A stop, on one shard whose tasks run when the test says.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Instant, SystemTime};

use super::*;
use crate::datagram::{MAX_PAYLOAD, Outbox, Path, Protocol};
use crate::games::relay::{self, Relay, Session, To};
use crate::internal::Line;
use crate::link::endpoint::Endpoint;
use crate::primitives::random::Random;
use crate::rooms::Job;
use crate::rooms::{Limits, Platform};

const STOP_TIMEOUT: Duration = Duration::from_secs(8);

#[derive(Clone, Default)]
struct Jobs(Arc<Mutex<Vec<Job>>>);

impl Platform for Jobs {
    fn date(&self, _: Instant) -> SystemTime {
        SystemTime::UNIX_EPOCH
    }

    fn stopwatch(&self, then: Instant) -> Instant {
        then
    }

    fn run(&self, job: Job) {
        self.0.lock().unwrap().push(job);
    }
}

struct Player {
    end: ClientEnd,
    session: Session,
    up: Line,
    down: Line,
    /// The number of each relayed message.
    received: Vec<u32>,
}

struct Shard {
    now: Instant,
    random: Random,
    endpoint: Endpoint,
    is_running: bool,
    jobs: Jobs,
    players: Vec<Player>,
    out: Outbox,
}

impl Shard {
    fn new(seed: u64, games: Games) -> Self {
        let (now, mut random, jobs) = (Instant::now(), Random::seeded(seed), Jobs::default());
        let (settings, limits, host) = (Settings::new(games), Limits::new(100), Box::new(jobs.clone()));
        let endpoint =
            Endpoint::group(now, settings, limits, host, &[Arc::default()], &mut random).1.remove(0);
        Self { now, random, endpoint, is_running: true, jobs, players: Vec::new(), out: Outbox::new() }
    }

    /// A host and its guests, who have settled down.
    fn relay(seed: u64, players: usize) -> Self {
        let mut shard = Self::new(seed, Games::new().with_any_version(relay::NAME, Relay::open));
        (0..players).for_each(|_| shard.join(relay::NAME, "attic"));
        shard.advance(SECOND);
        shard
    }

    fn join(&mut self, game: &str, room: &str) {
        let end =
            ClientEnd::with_random(self.now, Join::or_create(game, "1", room), &mut self.random).unwrap();
        let [up, down] = [(); 2].map(|()| Line::new(self.random.number(), lan()));
        self.players.push(Player { end, session: Session::new(), up, down, received: Vec::new() });
        self.run_until(|shard| shard.players.last().unwrap().end.member().is_some());
    }

    fn set_conditions(&mut self, player: usize, conditions: Conditions) {
        let Player { up, down, .. } = &mut self.players[player];
        (up.conditions, down.conditions) = (conditions, conditions);
    }

    fn send(&mut self, player: usize, number: u32, len: usize) -> Mark {
        let Player { end, session, .. } = &mut self.players[player];
        session.send(end, To::All, 0, Delivery::ReliableOrdered, &numbered(number, len)).unwrap();
        end.mark()
    }

    /// The first player sends, until the server has acknowledged it all.
    fn post(&mut self, count: u32, len: usize) {
        let mark = (0..count).map(|number| self.send(0, number, len)).last().unwrap();
        self.run_until(|shard| shard.players[0].end.has_reached(mark));
    }

    fn step(&mut self) {
        self.now += MS;
        for index in 0..self.players.len() {
            let Player { end, session, up, down, received } = &mut self.players[index];
            while let Some(((), datagram)) = down.receive(self.now) {
                end.handle(self.now, &datagram);
            }
            while let Some(event) = session.next_event(end) {
                if let relay::Event::Message(message) = event {
                    received.push(number_of(message.bytes()));
                }
            }
            while let Some(datagram) = end.transmit(self.now, &mut [0; MAX_PAYLOAD]) {
                up.send(self.now, (), datagram);
            }
            let from = Path { remote: SocketAddr::from(([127, 0, 0, 1], index as u16)), local: None };
            while self.is_running
                && let Some(((), datagram)) = self.players[index].up.receive(self.now)
            {
                let _ = self.endpoint.handle(self.now, from, &datagram, &mut self.out);
                self.flush();
            }
        }
        if self.is_running {
            self.endpoint.poll(self.now, &mut self.out);
            self.flush();
        }
    }

    fn flush(&mut self) {
        for (to, datagram) in self.out.iter() {
            self.players[usize::from(to.remote.port())].down.send(self.now, (), datagram);
        }
        self.out.clear();
    }

    fn advance(&mut self, time: Duration) {
        (0..time.as_millis()).for_each(|_| self.step());
    }

    fn run_until(&mut self, is_done: impl Fn(&Self) -> bool) {
        let end = self.now + 9 * SECOND;
        while !is_done(self) {
            assert!(self.now < end, "it never came about");
            self.step();
        }
    }

    /// Returns how long the stop took. `meanwhile` is called each millisecond with the time so far.
    fn stop(&mut self, mut meanwhile: impl FnMut(&mut Self, Duration)) -> Duration {
        let start = self.now;
        while !self.endpoint.finish_work(self.now, start + STOP_TIMEOUT) {
            meanwhile(self, self.now - start);
            self.step();
        }
        let took = self.now - start;
        self.endpoint.close(&mut self.out);
        self.flush();
        self.is_running = false;
        self.advance(SECOND);
        took
    }

    #[track_caller]
    fn assert_got_all_and_was_told(&self, player: usize, count: u32) {
        let Player { end, received, .. } = &self.players[player];
        assert_eq!(*received, Vec::from_iter(0..count));
        assert_eq!(end.close_reason(), Some(&Reason::ShuttingDown));
    }
}

#[test]
fn with_nothing_owed_a_stop_takes_no_time_even_if_a_client_has_vanished() {
    let mut shard = Shard::relay(1, 2);
    shard.set_conditions(1, Conditions::partition());
    // This one vanishes before it has acknowledged its Welcome.
    shard.join(relay::NAME, "cellar");
    shard.set_conditions(2, Conditions::partition());
    assert_eq!(shard.stop(|_, _| {}), Duration::ZERO);
    shard.assert_got_all_and_was_told(0, 0);
}

#[test]
fn acknowledged_messages_are_resent_under_loss_and_only_then_comes_shutting_down() {
    for seed in 0..8 {
        let mut shard = Shard::relay(seed, 2);
        shard.set_conditions(1, Conditions::partition());
        shard.post(30, 1000);
        shard.set_conditions(1, Conditions::round_trip(40 * MS).loss(0.2));
        assert!(shard.stop(|_, _| {}) < STOP_TIMEOUT, "seed {seed}");
        shard.assert_got_all_and_was_told(1, 30);
    }
}

#[test]
fn what_a_paused_sender_left_waiting_is_forwarded_first() {
    let mut shard = Shard::relay(1, 2);
    shard.set_conditions(1, Conditions::partition());
    shard.post(60, 10_000);
    shard.set_conditions(1, lan());
    assert!(shard.stop(|_, _| {}) < STOP_TIMEOUT / 2);
    shard.assert_got_all_and_was_told(1, 60);
}

#[test]
fn a_vanished_guest_that_keeps_the_sender_paused_costs_the_others_nothing() {
    let mut shard = Shard::relay(1, 3);
    // The relay waits at once only for a guest whose path has carried large datagrams.
    shard.post(1, 10_000);
    shard.advance(SECOND / 10);
    shard.set_conditions(2, Conditions::partition());
    let mark = (1..60).map(|number| shard.send(0, number, 10_000)).last().unwrap();
    shard.run_until(|shard| shard.players[0].end.has_reached(mark));
    shard.advance(SECOND / 2);
    assert!(shard.players[1].received.len() < 60, "the rest wait at the server");
    assert_eq!(shard.stop(|_, _| {}), STOP_TIMEOUT);
    shard.assert_got_all_and_was_told(1, 60);
}

#[test]
fn a_client_that_is_owed_messages_is_waited_for_through_an_outage_and_newcomers_are_refused() {
    let mut shard = Shard::relay(1, 2);
    shard.set_conditions(1, Conditions::partition());
    shard.post(3, 100);
    let join = Join::or_create(relay::NAME, "1", "cellar");
    let end = ClientEnd::with_random(shard.now, join, &mut shard.random).unwrap();
    let (up, down) = (Line::new(1, lan()), Line::new(2, lan()));
    shard.players.push(Player { end, session: Session::new(), up, down, received: Vec::new() });
    shard.stop(|shard, time| {
        if time == 5 * SECOND {
            shard.assert_got_all_and_was_told(0, 0);
            shard.assert_got_all_and_was_told(2, 0);
            shard.set_conditions(1, lan());
        }
    });
    shard.assert_got_all_and_was_told(1, 3);
}

#[test]
fn nothing_is_acknowledged_once_its_room_has_closed() {
    let mut shard = Shard::relay(1, 2);
    shard.set_conditions(1, Conditions::partition());
    shard.post(100, 2000);
    shard.set_conditions(1, Conditions::round_trip(60 * MS));
    let mut marks = Vec::new();
    let took = shard.stop(|shard, _| {
        if shard.players[1].end.close_reason().is_none() {
            marks.push(shard.send(1, marks.len() as u32, 10));
        }
    });
    let acknowledged = marks.iter().filter(|&&mark| shard.players[1].end.has_reached(mark)).count();
    assert!(marks.len() > 100 && acknowledged <= shard.players[0].received.len(), "{acknowledged}");
    assert!(took < STOP_TIMEOUT / 2, "{took:?}");
    shard.assert_got_all_and_was_told(1, 100);
}

/// Pauses its members for good, and counts their messages.
struct Staller(Arc<AtomicUsize>);

impl Room for Staller {
    fn join(&mut self, room: &mut Context, member: MemberId, _: &[u8]) -> Result<(), Reason> {
        room.set_paused(member, true);
        Ok(())
    }

    fn message(&mut self, _: &mut Context, _: MemberId, _: &Message) {
        self.0.fetch_add(1, Relaxed);
    }
}

#[test]
fn a_rooms_pause_holds_for_a_quarter_of_the_time_and_then_its_messages_come() {
    let heard = Arc::<AtomicUsize>::default();
    let shared = heard.clone();
    let mut shard = Shard::new(1, Games::new().with("staller", "1", move |_| Staller(shared.clone())));
    shard.join("staller", "attic");
    shard.post(5, 100);
    assert_eq!(shard.stop(|_, _| assert_eq!(heard.load(Relaxed), 0)), STOP_TIMEOUT / 4);
    assert_eq!(heard.load(Relaxed), 5);
}

/// Spawns so many saves as each member leaves.
struct Saver {
    saves: usize,
    saved: Arc<AtomicUsize>,
}

impl Room for Saver {
    fn message(&mut self, _: &mut Context, _: MemberId, _: &Message) {}

    fn leave(&mut self, room: &mut Context, _: MemberId, _: &Reason) {
        for saved in vec![self.saved.clone(); self.saves] {
            room.spawn(move || saved.fetch_add(1, Relaxed)).unwrap();
        }
    }
}

fn savers(rooms: usize, saves: usize) -> (Shard, Arc<AtomicUsize>) {
    let saved = Arc::<AtomicUsize>::default();
    let shared = saved.clone();
    let mut shard =
        Shard::new(1, Games::new().with("saver", "1", move |_| Saver { saves, saved: shared.clone() }));
    (0..rooms).for_each(|room| shard.join("saver", &format!("room {room}")));
    (shard, saved)
}

#[test]
fn work_that_leave_spawns_is_waited_for_even_beyond_the_shards_cap() {
    let (mut shard, saved) = savers(3, 600);
    let took = shard.stop(|shard, time| {
        if time == 3 * SECOND {
            (0..3).for_each(|player| shard.assert_got_all_and_was_told(player, 0));
            shard.jobs.0.lock().unwrap().drain(..).for_each(|job| job());
        }
    });
    assert!((3 * SECOND..3 * SECOND + 10 * MS).contains(&took), "{took:?}");
    assert_eq!(saved.load(Relaxed), 1800);
}

#[test]
fn work_that_never_ends_is_given_up_at_the_deadline() {
    assert_eq!(savers(1, 1).0.stop(|_, _| {}), STOP_TIMEOUT);
}
