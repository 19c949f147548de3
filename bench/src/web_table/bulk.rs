//! What a large message on a slow line adds to the delay of small ones on another channel.

use std::collections::VecDeque;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use nodestrike::client::Client;
use nodestrike::games::relay::{self, Event, Options, Session, To};
use nodestrike::link::{Delivery, Join};

use super::rig::{PATIENCE, Port, Rig};
use super::throttle::Line;
use crate::testbed::{Finding, Spread};

const BULK: u8 = 0;
const OTHER: u8 = 1;

/// What the relay's header takes of the longest message.
const RELAY_HEADER_LEN: usize = 4;

const ROUND_TRIPS_MS: [u64; 2] = [20, 200];
const SMALL_MESSAGE_INTERVAL: Duration = Duration::from_millis(20);
const IDLE_MESSAGES: usize = 15;
const NAP: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, PartialEq)]
enum Way {
    /// From the guest, which is behind the slow line, to the host.
    Up,
    Down,
}

/// The relay pauses whoever sends reliably to a member that is far behind, but for the host of a host-only room.
/// So the two kinds of room are measured apart.
pub fn measure(rig: &Rig, message_kib: u32, is_host_only: bool) -> Result<Finding> {
    // The relay's cap would hold back the member that is on the fast path.
    let (_server, port) = rig.serve(100, "--relay-bandwidth=off")?;
    let message = vec![0; 1024 * message_kib as usize - RELAY_HEADER_LEN];
    let (options, room) = match is_host_only {
        true => (Options::new().host_only(), "a host-only room"),
        false => (Options::new(), "a room of equals"),
    };
    let (mut figures, mut most_added) = (Vec::new(), 0.0_f64);
    for (name, way) in [("up", Way::Up), ("down", Way::Down)] {
        let mut lines = Vec::new();
        for round_trip in ROUND_TRIPS_MS {
            let line = Line { bits_a_second: 1_000_000, round_trip: Duration::from_millis(round_trip) };
            let join = Join::or_create(relay::NAME, "bulk", &format!("{name}-{round_trip}"))
                .payload(options.clone());
            let mut pair = Pair::join(&port, line, way, join)?;
            let idle = pair.time_small_messages(|_, sent| sent >= IDLE_MESSAGES)?.median;
            let start = Instant::now();
            pair.sender.send(BULK, &message)?;
            let busy = pair.time_small_messages(|pair, _| pair.bulk_arrival.is_some())?;
            let seconds = (pair.bulk_arrival.context("it has arrived")? - start).as_secs_f64();
            let most = busy.most - idle;
            let median = busy.median - idle;
            most_added = most_added.max(most);
            lines.push(format!(
                "{most:.0} ms at most, and {median:.0} at the median, at a round trip of {round_trip} ms; \
                 it took {seconds:.1} s"
            ));
        }
        figures.push((name, lines.join("\n")));
    }
    Ok(Finding {
        title: format!(
            "What {message_kib} KiB behind 1 Mbit/s adds to another channel, over WebSocket, in {room}"
        ),
        figures,
        target: "under 250 ms, each way and at every round trip",
        is_met: most_added < 250.0,
    })
}

struct Member {
    client: Client,
    session: Session,
}

impl Member {
    /// One that cannot join is closed in the end, which is an error.
    fn join(port: &Port, join: Join) -> Result<Self> {
        let route = port.trust.clone().route(port.url("/"));
        let mut member = Self { client: Client::connect_on_web(route, join)?, session: Session::new() };
        while member.session.member().is_none() {
            thread::sleep(NAP);
            member.poll()?;
        }
        Ok(member)
    }

    fn send(&mut self, channel: u8, bytes: &[u8]) -> Result<()> {
        Ok(self.session.send(&mut self.client, To::All, channel, Delivery::ReliableOrdered, bytes)?)
    }

    /// Gives the channel of each message that has arrived.
    fn poll(&mut self) -> Result<Vec<u8>> {
        self.client.poll();
        let mut channels = Vec::new();
        while let Some(event) = self.session.next_event(&mut self.client) {
            match event {
                Event::Message(message) => channels.push(message.channel()),
                Event::Closed(reason) => bail!("a member was closed: {reason}"),
                _ => {}
            }
        }
        Ok(channels)
    }
}

/// A relay room's host, and its guest.
struct Pair {
    sender: Member,
    receiver: Member,
    bulk_arrival: Option<Instant>,
}

impl Pair {
    fn join(port: &Port, line: Line, way: Way, join: Join) -> Result<Self> {
        let slow_port = Port { address: line.open_to(port.address)?, ..port.clone() };
        let host = Member::join(port, join.clone())?;
        let guest = Member::join(&slow_port, join)?;
        let (sender, receiver) = if way == Way::Up { (guest, host) } else { (host, guest) };
        Ok(Self { sender, receiver, bulk_arrival: None })
    }

    /// Sends them until `is_enough`, which is given their count, and waits for each. Gives their delays in ms.
    fn time_small_messages(&mut self, is_enough: impl Fn(&Self, usize) -> bool) -> Result<Spread> {
        let mut under_way = VecDeque::new();
        let mut delays = Vec::new();
        let mut next_send = Instant::now();
        let deadline = Instant::now() + 2 * PATIENCE;
        loop {
            let now = Instant::now();
            ensure!(now < deadline, "a message did not arrive within {:?}", 2 * PATIENCE);
            let is_sending = !is_enough(self, under_way.len() + delays.len());
            if !is_sending && under_way.is_empty() {
                return Ok(Spread::of(delays));
            }
            if is_sending && now >= next_send {
                self.sender.send(OTHER, &[0; 20])?;
                under_way.push_back(now);
                next_send = now + SMALL_MESSAGE_INTERVAL;
            }
            self.sender.poll()?;
            for channel in self.receiver.poll()? {
                match channel {
                    BULK => self.bulk_arrival = Some(Instant::now()),
                    _ => delays.push(
                        1e3 * under_way.pop_front().context("a message came twice")?.elapsed().as_secs_f64(),
                    ),
                }
            }
            thread::sleep(NAP);
        }
    }
}
