//! The simulated clients, each with its own clock and its two lines to the server.

use std::collections::{BTreeSet, HashMap};
use std::net::{Ipv4Addr, SocketAddr};
use std::time::{Duration, Instant};

use crate::impairment::Line;
use crate::link::{ClientEnd, MAX_DATAGRAM};

pub struct SimClient {
    pub end: ClientEnd,
    pub address: SocketAddr,
    /// Tagged with the sender's address.
    pub up: Line<SocketAddr>,
    pub down: Line,
    pub clock: Clock,
    pub due: Option<Instant>,
    pub is_stopped: bool,
    /// What has arrived while it was stopped.
    pub socket: Vec<Vec<u8>>,
}

/// The datagrams that a socket holds by default on Linux, if they are small.
const SOCKET_CAPACITY: usize = 256;

/// A client's clock, which runs `speed` times as fast as the server's from the moment that both read `since`.
#[derive(Clone, Copy)]
pub struct Clock {
    pub since: (Instant, Instant),
    pub speed: f64,
}

impl Clock {
    pub fn local(self, time: Instant) -> Instant {
        self.since.1 + scale(time - self.since.0, self.speed)
    }

    /// Rounded up, so that a client that is woken for a deadline finds that it has come.
    fn global(self, local: Instant) -> Instant {
        let slack = Duration::from_nanos(if self.speed == 1.0 { 0 } else { 10 });
        self.since.0 + scale(local - self.since.1, 1.0 / self.speed) + slack
    }
}

fn scale(time: Duration, factor: f64) -> Duration {
    if factor == 1.0 { time } else { time.mul_f64(factor) }
}

/// A datagram as it was sent, for our own tests.
#[cfg(test)]
#[derive(Clone, Debug)]
pub struct Tapped {
    pub client: SocketAddr,
    pub is_from_server: bool,
    pub bytes: Vec<u8>,
}

#[derive(Default)]
pub struct Network {
    pub clients: Vec<SimClient>,
    pub by_address: HashMap<SocketAddr, usize>,
    due_times: BTreeSet<(Instant, usize)>,
    addresses_issued: u32,
    #[cfg(test)]
    pub tap: Option<Vec<Tapped>>,
}

impl Network {
    pub fn issue_address(&mut self) -> SocketAddr {
        self.addresses_issued += 1;
        (Ipv4Addr::from_bits(0x0a00_0000 + self.addresses_issued), 50_000).into()
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.due_times.first().map(|&(due, _)| due)
    }

    pub fn pop_due(&mut self, now: Instant) -> Option<usize> {
        self.next_due().filter(|&due| due <= now)?;
        let (_, index) = self.due_times.pop_first()?;
        self.clients[index].due = None;
        Some(index)
    }

    pub fn wake_by(&mut self, index: usize, time: Instant) {
        let due = &mut self.clients[index].due;
        if due.is_none_or(|due| time < due) {
            if let Some(later) = due.replace(time) {
                self.due_times.remove(&(later, index));
            }
            self.due_times.insert((time, index));
        }
    }

    /// Lets a client receive and send.
    pub fn run_client(&mut self, now: Instant, index: usize) {
        let SimClient { end, address, up, down, clock, is_stopped, socket, .. } = &mut self.clients[index];
        if *is_stopped {
            socket.extend(std::iter::from_fn(|| down.receive(now)).map(|((), datagram)| datagram));
            return socket.truncate(SOCKET_CAPACITY);
        }
        let (local, mut buffer) = (clock.local(now), [0; MAX_DATAGRAM]);
        socket.drain(..).for_each(|datagram| end.handle(local, &datagram));
        while let Some(((), datagram)) = down.receive(now) {
            end.handle(local, &datagram);
        }
        while let Some(datagram) = end.transmit(local, &mut buffer) {
            #[cfg(test)]
            if let Some(tap) = &mut self.tap {
                tap.push(Tapped { client: *address, is_from_server: false, bytes: datagram.into() });
            }
            up.send(now, *address, datagram);
        }
    }

    pub fn reschedule(&mut self, index: usize) {
        let SimClient { end, up, down, clock, is_stopped, .. } = &self.clients[index];
        let times = [
            end.deadline().filter(|_| !is_stopped).map(|due| clock.global(due)),
            up.next_arrival(),
            down.next_arrival(),
        ];
        if let Some(due) = times.into_iter().flatten().min() {
            self.wake_by(index, due);
        }
    }

    pub fn send_down(&mut self, now: Instant, to: SocketAddr, datagram: &[u8]) {
        #[cfg(test)]
        if let Some(tap) = &mut self.tap {
            tap.push(Tapped { client: to, is_from_server: true, bytes: datagram.into() });
        }
        let Some(&index) = self.by_address.get(&to) else { return };
        self.clients[index].down.send(now, (), datagram);
        if let Some(arrival) = self.clients[index].down.next_arrival() {
            self.wake_by(index, arrival);
        }
    }
}
