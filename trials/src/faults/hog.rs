//! One client that has been let in, and sends all that it can.

use std::net::UdpSocket;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use nodestrike::internal::classic::{Downstream, Player, PlayerId, Upstream};
use nodestrike::internal::positions;
use nodestrike::link::{ClientEnd, Delivery, Join, MAX_DATAGRAM};

use super::flood::{self, Pacer};
use super::testbed::ROOMS;
use super::{Size, Testbed};
use crate::lab::{self, Game, Metrics, Period};

/// More than one thread can send across a router.
const MOST_A_SECOND: u32 = 500_000;

/// As much as all the honest clients together.
const LEAST_A_SECOND: u32 = 20_000;

/// A client's pace follows its clock, so one whose clock runs fast breaks the limit.
const CHEATS_CLOCK: u32 = 10;

fn state(id: PlayerId, stamp_ms: u32) -> Upstream {
    Upstream::State { player: Player { id, ..Player::default() }, stamp_ms }
}

pub fn classic(testbed: &mut Testbed) -> Result<()> {
    let pacer = Pacer::scaled(MOST_A_SECOND, testbed.size);
    let sent = testbed.watch_strangers(|| {
        let (socket, mut answer) = (flood::connect()?, [0; 2]);
        flood::send(&socket, Upstream::Join)?;
        socket.recv(&mut answer)?;
        let Ok(Downstream::Ack(id)) = Downstream::decode(&answer) else { bail!("the hog got no seat") };
        pacer.send_all(|number| flood::send(&socket, state(id, number)))
    })?;
    flood::check_strength(testbed, sent, LEAST_A_SECOND, "STATEs");
    let applied =
        |page: &Metrics| Ok(page.get("packets_received_total")? - page.get("packets_dropped_total")?);
    testbed.check_strangers_rise("its datagrams applied", sent / 2, applied, |seen| seen.total().packets_sent)
}

pub fn link(testbed: &mut Testbed) -> Result<()> {
    let sent = send_over_link(testbed, 1)?;
    check_heard(testbed, sent)?;
    let closed = testbed.rise(too_fast)?;
    testbed.verdict.equal("closed as too_fast = 0", closed, 0.0);
    Ok(())
}

pub fn cheat(testbed: &mut Testbed) -> Result<()> {
    let sent = send_over_link(testbed, CHEATS_CLOCK)?;
    match testbed.size {
        Size::Full => testbed.check_rise("closed as too_fast", 1, too_fast),
        // On a busy machine it may never be fast enough.
        Size::Small => check_heard(testbed, sent),
    }
}

fn check_heard(testbed: &mut Testbed, sent: u32) -> Result<()> {
    // On a busy machine its room is throttled, and those that wait too long are shed.
    let reached = |page: &Metrics| {
        Ok(page.get("link_messages_received_total")? + page.get("link_messages_shed_total")?)
    };
    // World bots count no messages, but each of theirs has a datagram.
    let honest = |seen: &Period| {
        seen.of(|game| matches!(game, Game::Positions | Game::Relay | Game::Web)).messages_sent
            + seen.of(Game::is_world).packets_sent
    };
    testbed.check_strangers_rise("its messages that reached the room", sent / 2, reached, honest)
}

fn too_fast(page: &Metrics) -> Result<f64> {
    page.by_reason("link_leaves_total", "too_fast")
}

/// Gives how many messages were queued. A hog that is thrown out comes back.
fn send_over_link(testbed: &mut Testbed, clock_rate: u32) -> Result<u32> {
    let pacer = Pacer::scaled(MOST_A_SECOND, testbed.size);
    let sent = testbed.watch_strangers(|| {
        let (mut hog, mut sent) = (Hog::join(clock_rate)?, 0);
        pacer.send_all(|number| {
            if hog.client.close_reason().is_some() {
                hog = Hog::join(clock_rate)?;
            }
            sent += u32::from(hog.send(number));
            if number % 16 == 0 { hog.exchange() } else { Ok(()) }
        })?;
        hog.client.hang_up();
        hog.exchange().map(|()| sent)
    })?;
    flood::check_strength(testbed, sent, LEAST_A_SECOND, "messages");
    Ok(sent)
}

/// A member of the honest clients' `positions` room.
struct Hog {
    socket: UdpSocket,
    client: ClientEnd,
    id: PlayerId,
    born: Instant,
    clock_rate: u32,
}

impl Hog {
    fn join(clock_rate: u32) -> Result<Self> {
        let (socket, born) = (flood::connect()?, Instant::now());
        socket.set_nonblocking(true)?;
        let join = Join::or_create(positions::NAME, positions::VERSION, &format!("{ROOMS}-0"));
        let client = ClientEnd::new(born, join.connect_timeout(lab::PATIENCE * clock_rate))?;
        let mut hog = Self { socket, client, id: PlayerId::NONE, born, clock_rate };
        while hog.id == PlayerId::NONE {
            if let Some(reason) = hog.client.close_reason() {
                bail!("the hog got no seat: {reason}");
            }
            hog.queue(Upstream::Join);
            hog.exchange()?;
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(hog)
    }

    /// Keeps the queue from running dry, and from growing stale.
    fn send(&mut self, number: u32) -> bool {
        self.client.send_budget() > 0 && self.queue(state(self.id, number))
    }

    fn queue(&mut self, message: Upstream) -> bool {
        let mut buffer = [0; Upstream::MAX_LEN];
        self.client.send(positions::CHANNEL, Delivery::Unreliable, message.encode(&mut buffer)).is_ok()
    }

    fn exchange(&mut self) -> Result<()> {
        let now = self.born + self.born.elapsed() * self.clock_rate;
        let mut buffer = [0; MAX_DATAGRAM];
        while let Ok(len) = self.socket.recv(&mut buffer) {
            self.client.handle(now, &buffer[..len]);
        }
        while let Some(event) = self.client.next_event() {
            if let nodestrike::link::Event::Message(message) = event
                && let Ok(Downstream::Ack(id)) = Downstream::decode(message.bytes())
            {
                self.id = id;
            }
        }
        while let Some(datagram) = self.client.transmit(now, &mut buffer) {
            self.socket.send(datagram)?;
        }
        Ok(())
    }
}
