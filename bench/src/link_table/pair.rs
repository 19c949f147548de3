//! A client and a server of either protocol, joined by simulated lines with the same seeds.

use std::cell::Cell;
use std::convert::Infallible;
use std::rc::Rc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use nodestrike::internal::Line;
use nodestrike::link::{self, Context, Delivery, Games, Join, MemberId, Message, Room};
use nodestrike::sim::{ClientId, Conditions, Sim};
use rusty_enet::{Event, EventNoRef, Host, HostSettings, MTU_MAX, Packet, PacketReceived, PeerID, Socket};

use crate::enet::open_throttle;

pub const STEP: Duration = Duration::from_millis(1);

/// Each pair idles for this long first, so that it knows its round trip.
const SETTLING: Duration = Duration::from_secs(10);

const CHANNELS: usize = 2;

#[derive(Clone, Copy)]
pub enum Kind {
    Link,
    Enet { is_throttle_open: bool },
}

/// The client sends, and the server receives.
pub trait Pair {
    /// In order if reliable. Says whether it was queued.
    fn send(&mut self, channel: u8, is_reliable: bool, bytes: &[u8]) -> bool;

    /// Lets a [`STEP`] pass, and gives the channel and length of each message that arrived.
    fn step(&mut self) -> Vec<(u8, usize)>;
}

pub fn connect(kind: Kind, seed: u64, conditions: Conditions) -> Result<Box<dyn Pair>> {
    let seeds = [2 * seed, 2 * seed + 1];
    Ok(match kind {
        Kind::Link => Box::new(LinkPair::new(seeds, conditions)?),
        Kind::Enet { is_throttle_open } => Box::new(EnetPair::new(seeds, conditions, is_throttle_open)?),
    })
}

struct LinkPair {
    sim: Sim,
    client: ClientId,
    arrived: Receiver<(u8, usize)>,
}

struct Sink(Sender<(u8, usize)>);

impl Room for Sink {
    fn message(&mut self, _: &mut Context, _: MemberId, message: &Message) {
        self.0.send((message.channel(), message.bytes().len())).expect("the pair outlives its room");
    }
}

impl LinkPair {
    fn new([up, down]: [u64; 2], conditions: Conditions) -> Result<Self> {
        let (sender, arrived) = mpsc::channel();
        let mut sim =
            Sim::new(up, link::Settings::new(Games::new().with("sink", "1", move |_| Sink(sender.clone()))));
        let client = sim.connect(Join::or_create("sink", "1", "sink"), conditions)?;
        sim.advance(SETTLING);
        ensure!(sim.client(client).member().is_some(), "Link did not connect");
        sim.set_seeds(client, up, down);
        Ok(Self { sim, client, arrived })
    }
}

impl Pair for LinkPair {
    fn send(&mut self, channel: u8, is_reliable: bool, bytes: &[u8]) -> bool {
        let delivery = if is_reliable { Delivery::ReliableOrdered } else { Delivery::Unreliable };
        self.sim.client(self.client).send(channel, delivery, bytes).is_ok()
    }

    fn step(&mut self) -> Vec<(u8, usize)> {
        self.sim.advance(STEP);
        self.arrived.try_iter().collect()
    }
}

struct EnetPair {
    now: Rc<Cell<Instant>>,
    client: Host<Ends>,
    server: Host<Ends>,
}

/// One host's ends of the two lines.
struct Ends {
    now: Rc<Cell<Instant>>,
    outgoing: Line,
    arrived: std::vec::IntoIter<Vec<u8>>,
}

impl EnetPair {
    fn new([up, down]: [u64; 2], conditions: Conditions, is_throttle_open: bool) -> Result<Self> {
        let start = Instant::now();
        let now = Rc::new(Cell::new(start));
        let host = |seed| {
            let ends =
                Ends { now: now.clone(), outgoing: Line::new(seed, conditions), arrived: Default::default() };
            let now = now.clone();
            let time = Box::new(move || now.get() - start);
            let settings = HostSettings { peer_limit: 1, time, seed: Some(1), ..HostSettings::default() };
            Host::new(ends, settings).map_err(|cause| anyhow!("{cause}"))
        };
        let mut pair = Self { client: host(!up)?, server: host(!down)?, now };
        pair.client.connect((), CHANNELS, 0)?;
        pair.idle(SETTLING);
        ensure!(pair.client.peer(PeerID(0)).connected(), "ENet did not connect");
        if is_throttle_open {
            open_throttle(pair.client.peer_mut(PeerID(0)));
            pair.idle(SETTLING);
        }
        pair.client.socket_mut().outgoing.reseed(up);
        pair.server.socket_mut().outgoing.reseed(down);
        Ok(pair)
    }

    fn idle(&mut self, time: Duration) {
        (0..time.div_duration_f64(STEP) as u32).for_each(|_| drop(self.step()));
    }
}

/// Hands a host what has reached it, and runs it until it has no more to say.
fn serve(host: &mut Host<Ends>, other: &mut Host<Ends>) -> Vec<(u8, usize)> {
    let Ends { now, outgoing, .. } = other.socket_mut();
    let datagrams: Vec<_> = std::iter::from_fn(|| Some(outgoing.receive(now.get())?.1)).collect();
    host.socket_mut().arrived = datagrams.into_iter();
    let mut messages = Vec::new();
    loop {
        let Ok(event) = host.service().map(|event| event.map(Event::no_ref));
        match event {
            Some(EventNoRef::Receive { channel_id, packet, .. }) => {
                messages.push((channel_id, packet.data().len()))
            }
            Some(_) => {}
            None if host.socket().arrived.len() == 0 => return messages,
            None => {}
        }
    }
}

impl Pair for EnetPair {
    fn send(&mut self, channel: u8, is_reliable: bool, bytes: &[u8]) -> bool {
        let packet = if is_reliable { Packet::reliable(bytes) } else { Packet::unreliable(bytes) };
        self.client.peer_mut(PeerID(0)).send(channel, &packet).is_ok()
    }

    fn step(&mut self) -> Vec<(u8, usize)> {
        serve(&mut self.client, &mut self.server);
        self.now.set(self.now.get() + STEP);
        serve(&mut self.server, &mut self.client)
    }
}

impl Socket for Ends {
    type Address = ();
    type Error = Infallible;

    fn send(&mut self, (): (), datagram: &[u8]) -> Result<usize, Infallible> {
        self.outgoing.send(self.now.get(), (), datagram);
        Ok(datagram.len())
    }

    fn receive(&mut self, buffer: &mut [u8; MTU_MAX]) -> Result<Option<((), PacketReceived)>, Infallible> {
        Ok(self.arrived.next().map(|datagram| {
            buffer[..datagram.len()].copy_from_slice(&datagram);
            ((), PacketReceived::Complete(datagram.len()))
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_protocols_meet_the_same_delay_and_lose_the_same_datagrams() {
        let arrivals = |kind| {
            let mut pair = connect(kind, 3, Conditions::round_trip(40 * STEP).loss(0.3)).unwrap();
            (1..=8).for_each(|number| assert!(pair.send(0, false, &vec![0; 1000 + number])));
            let steps: Vec<_> = (0..100).map(|_| pair.step()).collect();
            (steps.iter().position(|arrived| !arrived.is_empty()).unwrap() / 10, steps.concat())
        };
        let link = arrivals(Kind::Link);
        let enet = arrivals(Kind::Enet { is_throttle_open: true });
        assert_eq!(link.1, enet.1);
        assert!((1..8).contains(&link.1.len()) && [link.0, enet.0].iter().all(|tens| (1..=3).contains(tens)));
    }
}
