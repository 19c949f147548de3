//! A world's stream as a client reads it, in either mode.

#![no_main]

mod seeds;
mod toy;

use std::time::{Duration, Instant};

use nodestrike::fuzzing::{Control, Frame, Ticks};
use nodestrike::games::nodes::Nodes;
use nodestrike::games::ships::Ships;
use nodestrike::link::{Continuity, Delivery, Event, MemberId};
use nodestrike::world::{self, Notice, Object, Replica};
use nodestrike_fuzz::games::Game;
use nodestrike_fuzz::peer::{CONTROL_CHANNEL, Peer, TERMS};
use nodestrike_fuzz::player::{Player, act};
use nodestrike_fuzz::script::{Record, Script, Target};
use nodestrike_fuzz::wire::encode_frames;
use nodestrike_fuzz::{MS, SECOND};
use serde::{Deserialize, Serialize};

use self::toy::Toy;

nodestrike_fuzz::target!(Replication);

/// Bounds a run's time.
const MOST_STEPS: u64 = 1000;

struct Replication;

#[derive(Debug, Serialize, Deserialize)]
struct Setup {
    rules: Rules,
    member: u8,
    wants_early_events: bool,
    wants_checksums: bool,
    wants_world: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Rules {
    Toy,
    Nodes,
    Ships,
}

#[derive(Debug, Serialize, Deserialize)]
enum Op {
    /// The free bytes, from the server.
    Message {
        channel: u8,
    },
    /// Time passes, and the client updates and draws.
    Frame {
        ms: u16,
    },
    Act {
        control: u8,
        value: i8,
    },
    ViewDelay {
        ms: u16,
    },
    /// The server's clock, as Link tells it.
    Clock {
        micros: u64,
    },
    /// Link says that it is back.
    Back {
        is_fresh_start: bool,
    },
}

impl Target for Replication {
    type Setup = Setup;
    type Op = Op;

    fn run<'a>(setup: Setup, ops: impl Iterator<Item = Record<'a, Op>>) {
        match setup.rules {
            Rules::Toy => Viewer::<Toy>::new(&setup).play(ops),
            Rules::Nodes => Viewer::<Nodes>::new(&setup).play(ops),
            Rules::Ships => Viewer::<Ships>::new(&setup).play(ops),
        }
    }

    fn seeds() -> Vec<Script> {
        seeds::all()
    }
}

struct Viewer<G: world::Game> {
    now: Instant,
    server: Peer,
    client: Player,
    replica: Replica<G>,
    /// Early events that have been neither confirmed nor cancelled.
    provisional: Vec<G::Event>,
}

impl<G: world::Game> Viewer<G> {
    fn new(setup: &Setup) -> Self {
        let (now, mut replica) = (Instant::now(), Replica::new());
        replica = if setup.wants_early_events { replica.with_early_events() } else { replica };
        replica = if setup.wants_checksums { replica.with_checksums() } else { replica };
        replica = if setup.wants_world { replica } else { replica.without_world() };
        let mut client = Player::new(now, Game::Echo, Replica::<G>::join("r"), 1);
        let server = Peer::serve(now, &mut client, TERMS);
        let mut viewer = Self { now, server, client, replica, provisional: Vec::new() };
        let (member, room, clock, ticks) =
            (MemberId(setup.member.into()), "r".into(), Duration::ZERO, Ticks::default());
        viewer.tell(CONTROL_CHANNEL, &Control::Welcome { member, room, clock, ticks, seat: None }.encode());
        viewer
    }

    fn play<'a>(mut self, ops: impl Iterator<Item = Record<'a, Op>>) {
        let mut steps_asked = 0;
        for (op, bytes) in ops {
            match op {
                Op::Message { channel } => self.tell(channel % 4, bytes),
                Op::Frame { ms } => {
                    let time = (MS * ms.into()).min(3 * SECOND);
                    let hertz = self.replica.settings().map_or(0, |settings| settings.step_hz);
                    steps_asked += (time * hertz).as_secs();
                    self.frame(time);
                }
                Op::Act { control, value } => {
                    act(&mut self.replica, self.client.link.member().unwrap(), control, value)
                }
                Op::Back { is_fresh_start } => self.come_back(is_fresh_start),
                Op::ViewDelay { ms } => self.replica.set_view_delay(MS * ms.into()),
                Op::Clock { micros } => {
                    let clock = Frame::Clock(Duration::from_micros(micros % (1 << 56)));
                    self.client.link.handle(self.now, &self.server.seal(&encode_frames([clock])));
                }
            }
            let is_over = self.client.link.close_reason().is_some();
            if is_over || steps_asked + self.replica.stats().replayed_steps > MOST_STEPS {
                return;
            }
        }
        self.frame(MS);
    }

    fn come_back(&mut self, is_fresh_start: bool) {
        self.frame(Duration::ZERO);
        let continuity = if is_fresh_start { Continuity::FreshStart } else { Continuity::Unbroken };
        self.replica.handle(&mut self.client.link, Event::Back(continuity));
    }

    fn tell(&mut self, channel: u8, bytes: &[u8]) {
        for datagram in self.server.message(channel, Delivery::ReliableOrdered, bytes) {
            self.client.link.handle(self.now, &datagram);
        }
    }

    fn frame(&mut self, time: Duration) {
        self.now += time;
        self.replica.update(self.now, &mut self.client.link);
        self.client.transmit(self.now).iter().for_each(|datagram| self.server.hear(datagram));
        self.client.link.handle(self.now, &self.server.seal(&[]));

        let in_order = |a: &Object<G>, b: &Object<G>| a.id() < b.id();
        assert!(self.replica.sample(self.now + MS).is_sorted_by(in_order), "a sample is out of order");
        if let Some((world, confirmed)) = self.replica.world().zip(self.replica.confirmed()) {
            assert!(world.objects().as_slice().is_sorted_by(in_order), "a world is out of order");
            // The longest window, tick and margin, and the longest prediction past them.
            let ahead =
                world.step_number().checked_sub(confirmed.step_number()).expect("it predicts the past");
            assert!(ahead <= 5 * u64::from(world.settings().step_hz) + 1, "it holds {ahead} worlds");
        }
        while let Some(notice) = self.replica.next_notice() {
            match notice {
                Notice::Provisional(event) => self.provisional.push(event),
                Notice::Confirmed(event) | Notice::Cancelled(event) => {
                    let place = self.provisional.iter().position(|early| *early == event);
                    self.provisional.swap_remove(place.expect("it was never provisional"));
                }
                Notice::Back(Continuity::FreshStart) => {
                    assert_eq!(self.provisional, [], "nothing can confirm these")
                }
                _ => {}
            }
        }
    }
}
