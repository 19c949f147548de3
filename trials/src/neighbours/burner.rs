//! A custom room that burns 10 ms in every hook, and members that keep all its hooks busy.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::Result;
use nodestrike::games::nodes::Nodes;
use nodestrike::games::relay::{self, Relay};
use nodestrike::games::ships::Ships;
use nodestrike::internal::positions::{self, Positions};
use nodestrike::link::{
    ClientEnd, Context, Delivery, Fate, Games, Join, MemberId, Message, Reason, Receipt, Room,
};
use nodestrike::world::{Mode, add_game};

use super::blame::{OVER_SHARE, Told};
use super::{LOOPBACK, Testbed};
use crate::lab;
use crate::lab::clients::{Clients, Listener, Player, Role};

const GAME: &str = "burner";
const ROOM: &str = "greedy";
const HOOKS: [&str; 6] = ["join", "message", "tick", "wake", "receipt", "leave"];

const BURN: Duration = Duration::from_millis(10);
const INTERVAL: Duration = Duration::from_millis(50);

/// Their messages alone ask for 80% of a core, and their receipts for as much again.
const MEMBERS: usize = 4;

/// How often a member leaves, and those that are missing come back.
const TURNOVER: Duration = Duration::from_millis(500);

/// What this program serves: the witnesses' games, and the burner.
pub fn games_with_burner() -> Games {
    let games = Games::new()
        .with(positions::NAME, positions::VERSION, |_| Positions::default())
        .with_any_version(relay::NAME, Relay::open)
        .with_any_version(GAME, |_| Burner);
    add_game(games, || Nodes)
        .and_then(|games| add_game(games, || Ships::new(Mode::State)))
        .expect("their settings are valid")
}

struct Burner;

/// Says when each hook first runs, so that the trial can tell that all did.
fn burn(hook: &'static str) {
    static HAVE_RUN: Mutex<Vec<&str>> = Mutex::new(Vec::new());
    let end = Instant::now() + BURN;
    let mut have_run = HAVE_RUN.lock().expect("nothing panics with it");
    if !have_run.contains(&hook) {
        have_run.push(hook);
        eprintln!("burning in {hook}");
    }
    while Instant::now() < end {
        std::hint::spin_loop();
    }
}

impl Room for Burner {
    fn join(&mut self, room: &mut Context, _: MemberId, _: &[u8]) -> Result<(), Reason> {
        burn("join");
        room.wake_at(room.now());
        Ok(())
    }

    fn message(&mut self, room: &mut Context, from: MemberId, _: &Message) {
        burn("message");
        let _ = room.send_with_receipt(from, 0, Delivery::Unreliable, b"heard");
    }

    fn tick(&mut self, _: &mut Context) {
        burn("tick");
    }

    fn wake(&mut self, room: &mut Context) {
        burn("wake");
        room.wake_at(room.now() + INTERVAL);
    }

    fn receipt(&mut self, _: &mut Context, _: MemberId, _: Receipt, _: Fate) {
        burn("receipt");
    }

    fn leave(&mut self, _: &mut Context, _: MemberId, _: &Reason) {
        burn("leave");
    }
}

/// Sends 20 messages a second, of which every other one is reliable.
struct Sender {
    listener: Listener,
    next_turn: Instant,
    is_reliable: bool,
}

impl Role for Sender {
    fn play(&mut self, now: Instant, client: &mut ClientEnd) -> Option<Instant> {
        self.listener.play(now, client);
        if self.next_turn <= now {
            (self.next_turn, self.is_reliable) = (now + INTERVAL, !self.is_reliable);
            let delivery = if self.is_reliable { Delivery::ReliableOrdered } else { Delivery::Unreliable };
            let _ = client.send(0, delivery, b"hello");
        }
        Some(self.next_turn)
    }
}

pub fn play(testbed: &mut Testbed) -> Result<()> {
    let told = testbed.abuse(
        &testbed.internet.server,
        |signals| {
            let mut senders = Clients::new()?;
            let mut visitor = Clients::new()?;
            let join = || Join::or_create(GAME, "1", ROOM);
            let told = |senders: &Clients<Player<Sender>>| Told {
                of_room_throttle: senders.all().any(|sender| sender.role.listener.is_throttled),
                of_relay_cap: false,
                endings: senders.endings(),
            };
            signals.keep_up(|| {
                for _ in senders.seated() + senders.connecting()..MEMBERS {
                    let sender = Sender {
                        listener: Listener::default(),
                        next_turn: Instant::now(),
                        is_reliable: false,
                    };
                    senders.add(LOOPBACK, Player::new(join(), Box::new(sender))?)?;
                }
                if visitor.connecting() == 0 {
                    visitor = Clients::new()?;
                    visitor.add(LOOPBACK, Player::listening(join())?)?;
                }
                let end = Instant::now() + TURNOVER;
                while Instant::now() < end {
                    senders.pass()?;
                    visitor.pass()?;
                }
                Ok(told(&senders).is_anything())
            })?;
            Ok(told(&senders))
        },
        |_| Ok(()),
    )?;
    let mut have_run = Vec::new();
    let have_all_run = lab::eventually(|| {
        let log = testbed.server.log.read()?;
        have_run = HOOKS.into_iter().filter(|hook| log.contains(&format!("burning in {hook}"))).collect();
        Ok(have_run == HOOKS)
    })?;
    testbed.verdict.check("it happened: every hook has burnt", have_all_run, have_run.join(", "));
    told.judge(testbed, &[OVER_SHARE], &[ROOM])
}
