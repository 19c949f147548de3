//! Link as a whole, in the simulator.

mod absence;
mod congestion;
mod connecting;
mod ending;
mod guessing;
mod held;
mod lobbies;
mod many_neighbours;
mod memory;
mod messages;
mod moving;
mod names;
mod narrow_paths;
mod neighbours;
mod overload;
mod oversight;
mod returning;
mod room_life;
mod rooms;
mod scene;
mod shares;
mod stopping;
mod tokens;
pub(crate) mod vectors;
mod web;
mod web_rig;
mod yielding;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::*;
use crate::primitives::random;
use crate::sim::{ClientId, Conditions, Sim};
use crate::transport::name;

pub(crate) const MS: Duration = Duration::from_millis(1);
pub(crate) const SECOND: Duration = Duration::from_secs(1);

pub(crate) fn lan() -> Conditions {
    Conditions::round_trip(10 * MS)
}

/// All that a bad network does, with up to 30% loss, as a seed picks it.
pub(crate) fn bad_network(random: &mut random::Random) -> Conditions {
    let conditions = Conditions::round_trip(MS * (2 + random.below(300) as u32))
        .jitter(MS * random.below(40) as u32)
        .loss([0.0, 0.02, 0.1, 0.2, 0.3][random.below(5)])
        .duplication(0.1 * random.fraction())
        .reordering(0.2 * random.fraction())
        .corruption(0.03 * random.fraction());
    match random.below(3) {
        0 => conditions
            .throttle(500_000 + random.below(5_000_000) as u32, MS * (20 + random.below(300) as u32)),
        _ => conditions,
    }
}

/// `len` bytes that start with `number`, if they can hold it, and could be no other message's.
pub(crate) fn numbered(number: u32, len: usize) -> Vec<u8> {
    let filler = (4..len).map(|index| (index as u32).wrapping_mul(number | 1).to_le_bytes()[1]);
    number.to_le_bytes().into_iter().chain(filler).collect()
}

pub(crate) fn number_of(bytes: &[u8]) -> u32 {
    u32::from_le_bytes(*bytes.first_chunk().unwrap())
}

type Order = Box<dyn FnOnce(&mut Context) + Send>;

/// What the test's room has been told.
#[derive(Default)]
struct Log {
    joins: Vec<(MemberId, Vec<u8>)>,
    messages: Vec<Message>,
    fates: Vec<(Receipt, Fate)>,
    leaves: Vec<(MemberId, Reason)>,
    ticks: Vec<Duration>,
    wakes: usize,
    orders: Vec<Order>,
    pauses_everyone: bool,
}

/// A room that notes everything, and carries out the test's orders on its next tick.
struct Puppet(Arc<Mutex<Log>>);

impl Room for Puppet {
    fn join(&mut self, room: &mut Context, member: MemberId, payload: &[u8]) -> Result<(), Reason> {
        match payload {
            b"panic" => std::panic::resume_unwind(Box::new(())),
            [b'w', b'r', b'o', b'n', b'g', ..] => Err(Reason::WrongPassword),
            b"refuse" => {
                room.send(member, 0, Delivery::Unreliable, b"secret").unwrap();
                Err(Reason::Refused("not you".into()))
            }
            _ => {
                self.0.lock().unwrap().joins.push((member, payload.into()));
                Ok(())
            }
        }
    }

    fn message(&mut self, _: &mut Context, _: MemberId, message: &Message) {
        self.0.lock().unwrap().messages.push(message.clone());
    }

    fn tick(&mut self, room: &mut Context) {
        self.0.lock().unwrap().ticks.push(room.server_time());
        if self.0.lock().unwrap().pauses_everyone {
            room.members().collect::<Vec<_>>().into_iter().for_each(|member| room.set_paused(member, true));
        }
        let orders = std::mem::take(&mut self.0.lock().unwrap().orders);
        orders.into_iter().for_each(|order| order(room));
    }

    fn wake(&mut self, _: &mut Context) {
        self.0.lock().unwrap().wakes += 1;
    }

    fn receipt(&mut self, _: &mut Context, _: MemberId, receipt: Receipt, fate: Fate) {
        self.0.lock().unwrap().fates.push((receipt, fate));
    }

    fn leave(&mut self, _: &mut Context, member: MemberId, reason: &Reason) {
        self.0.lock().unwrap().leaves.push((member, reason.clone()));
    }
}

struct Rig {
    sim: Sim,
    log: Arc<Mutex<Log>>,
}

fn lobby() -> Join {
    Join::or_create("puppet", "1", "lobby")
}

impl Rig {
    fn new(seed: u64) -> Self {
        Self::with(seed, |_| {})
    }

    fn with(seed: u64, change: impl FnOnce(&mut Settings)) -> Self {
        let log = Arc::<Mutex<Log>>::default();
        let shared = log.clone();
        let mut settings = Settings::new(Games::new().with("puppet", "1", move |_| Puppet(shared.clone())));
        change(&mut settings);
        Self { sim: Sim::new(seed, settings), log }
    }

    fn log(&self) -> std::sync::MutexGuard<'_, Log> {
        self.log.lock().unwrap()
    }

    /// Connects, and gives the first event.
    fn attempt(&mut self, join: Join, conditions: Conditions) -> (ClientId, Event) {
        let client = self.sim.connect(join, conditions).unwrap();
        (client, self.next_event(client))
    }

    /// Connects from a port of its own at this address, and gives the reason if it is refused.
    fn refusal_from(&mut self, address: &str, join: Join) -> Option<Reason> {
        let client = self.sim.connect(join, Conditions::round_trip(MS)).unwrap();
        let port = match self.sim.address(client).ip() {
            std::net::IpAddr::V4(issued) => issued.to_bits() as u16,
            other => panic!("{other}"),
        };
        self.sim.set_address(client, (address.parse::<std::net::IpAddr>().unwrap(), port).into());
        self.next_event(client);
        self.sim.client(client).close_reason().cloned()
    }

    fn join(&mut self, conditions: Conditions) -> ClientId {
        let (client, event) = self.attempt(lobby(), conditions);
        assert!(matches!(event, Event::Joined { .. }), "{event:?}");
        client
    }

    fn next_event(&mut self, client: ClientId) -> Event {
        let mut event = None;
        let is_told = |sim: &mut Sim| {
            event = sim.client(client).next_event();
            event.is_some()
        };
        assert!(self.sim.run_until(400 * SECOND, is_told), "nothing happened");
        event.unwrap()
    }

    fn events(&mut self, client: ClientId) -> Vec<Event> {
        std::iter::from_fn(|| self.sim.client(client).next_event()).collect()
    }

    fn messages(&mut self, client: ClientId) -> Vec<Message> {
        let as_message = |event| match event {
            Event::Message(message) => message,
            other => panic!("{other:?}"),
        };
        self.events(client).into_iter().map(as_message).collect()
    }

    /// Runs `order` in a room's next tick, and waits for its answer.
    fn in_room<T: Send + 'static>(&mut self, order: impl FnOnce(&mut Context) -> T + Send + 'static) -> T {
        let (answer, answers) = std::sync::mpsc::channel();
        self.log().orders.push(Box::new(move |room| answer.send(order(room)).unwrap()));
        let log = self.log.clone();
        assert!(self.sim.run_until(SECOND, |_| log.lock().unwrap().orders.is_empty()));
        answers.try_recv().unwrap()
    }

    /// Lets time pass until the room has had so many messages in all.
    fn await_messages(&mut self, count: usize, patience: Duration) {
        let log = self.log.clone();
        let has_all = self.sim.run_until(patience, |_| log.lock().unwrap().messages.len() >= count);
        assert!(has_all, "the room has {} of {count}", self.log().messages.len());
    }
}
