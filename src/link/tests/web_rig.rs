//! One shard and one web client, joined by a simulated TCP connection, which buffers without limit and can break.

use std::collections::VecDeque;
use std::time::Instant;

use super::*;
use crate::datagram::{Outbox, Protocol};
use crate::link::endpoint::{Endpoint, Shared};
use crate::rooms::Limits;
use crate::sim::server::SimulatedPlatform;
use crate::transport::server::routing::{Destination, route_socket};
use crate::transport::server::sockets::{Batch, SocketEvent, SocketOrder};

/// One direction of a socket.
#[derive(Default)]
struct Pipe(VecDeque<(Instant, Vec<u8>)>);

impl Pipe {
    fn push(&mut self, now: Instant, packet: &[u8], (delay, bits_per_second): (Duration, u32)) {
        let start = self.0.back().map_or(now + delay, |&(last, _)| last.max(now + delay));
        self.0.push_back((start + SECOND * (8 * packet.len() as u32) / bits_per_second, packet.into()));
    }

    fn pop(&mut self, now: Instant) -> Option<Vec<u8>> {
        self.0.pop_front_if(|(due, _)| *due <= now).map(|(_, packet)| packet)
    }
}

#[derive(Default)]
struct Socket {
    id: usize,
    up: Pipe,
    down: Pipe,
    is_routed: bool,
    is_closed_by_server: bool,
}

pub struct WebRig {
    pub now: Instant,
    pub client: ClientEnd,
    pub events: Vec<(Instant, Event)>,
    /// The delay one way, and the bits a second.
    pub path: (Duration, u32),
    /// While it is, no socket opens.
    pub is_offline: bool,
    /// While it is, the client does not run, and its browser answers pings.
    pub is_hidden: bool,
    pub shared: Arc<Shared>,
    log: Arc<Mutex<Log>>,
    endpoint: Endpoint,
    socket: Option<Socket>,
    sockets_opened: usize,
    news: Batch<SocketEvent>,
    next_pong: Instant,
}

impl WebRig {
    pub fn joined(seed: u64) -> Self {
        let mut rig = Self::new(seed, lobby());
        rig.run(100 * MS);
        assert!(matches!(rig.take_events()[..], [Event::Joined { .. }]));
        rig
    }

    pub fn new(seed: u64, join: Join) -> Self {
        let (now, mut random) = (Instant::now(), random::Random::seeded(seed));
        let log = Arc::<Mutex<Log>>::default();
        let rooms_log = log.clone();
        let settings = Settings::new(Games::new().with("puppet", "1", move |_| Puppet(rooms_log.clone())));
        let platform = Box::new(SimulatedPlatform { start: now });
        let (shared, mut endpoints) =
            Endpoint::group(now, settings, Limits::new(u32::MAX), platform, &[Arc::default()], &mut random);
        Self {
            now,
            client: ClientEnd::on_web_with_random(now, join, &mut random).unwrap(),
            events: Vec::new(),
            path: (10 * MS, 100_000_000),
            is_offline: false,
            is_hidden: false,
            shared,
            log,
            endpoint: endpoints.remove(0),
            socket: None,
            sockets_opened: 0,
            news: Batch::default(),
            next_pong: now,
        }
    }

    pub fn log(&self) -> std::sync::MutexGuard<'_, Log> {
        self.log.lock().unwrap()
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        self.events.drain(..).map(|(_, event)| event).collect()
    }

    /// For the room's next tick.
    pub fn order(&self, order: impl FnOnce(&mut Context) + Send + 'static) {
        self.log().orders.push(Box::new(order));
    }

    /// What was on its way is lost. Either end may be left to find out for itself.
    pub fn break_socket(&mut self, tells_client: bool, tells_server: bool) {
        let Some(socket) = self.socket.take() else { return };
        if tells_server && socket.is_routed {
            self.news.push(socket.id, SocketEvent::Broken, &[]);
        }
        if tells_client {
            self.client.socket_closed(self.now);
        }
    }

    /// As when a page is reloaded.
    pub fn restart_client(&mut self, join: Join) {
        self.break_socket(false, true);
        self.events.clear();
        self.client = ClientEnd::on_web_with_random(self.now, join, &mut random::Random::seeded(99)).unwrap();
    }

    pub fn forget_connections(&mut self) {
        self.endpoint.close(&mut Outbox::new());
    }

    pub fn run(&mut self, time: Duration) {
        let end = self.now + time;
        while self.now < end {
            self.now += 2 * MS;
            self.run_server();
            if !self.is_hidden {
                self.run_client();
            }
        }
    }

    pub fn assert_empty(&self) {
        self.endpoint.assert_empty(&self.shared);
        assert_eq!(self.shared.tallies()[0].web_members.get(), 0);
    }

    fn run_server(&mut self) {
        let now = self.now;
        if let Some(socket) = &mut self.socket {
            while let Some(packet) = socket.up.pop(now) {
                if std::mem::replace(&mut socket.is_routed, true) {
                    self.news.push(socket.id, SocketEvent::Packet, &packet);
                    continue;
                }
                match route_socket(self.shared.transport(), now, (([192, 0, 2, 1], 1).into(), now), &packet) {
                    Some(Destination::Shard(_, greeting)) => {
                        self.news.push(socket.id, SocketEvent::Opened(greeting), &[])
                    }
                    _ => panic!("that was no greeting for this server"),
                }
            }
            if self.is_hidden && self.next_pong <= now {
                self.next_pong = now + SECOND;
                self.news.push(socket.id, SocketEvent::Alive, &[]);
            }
        }
        self.endpoint.handle_sockets(now, &mut self.news);
        if self.endpoint.next_deadline().is_some_and(|due| due <= now) {
            let mut out = Outbox::new();
            self.endpoint.poll(now, &mut out);
            assert!(out.is_empty(), "a web client gets no datagram");
        }
        self.endpoint.socket_orders().drain(|id, order, packet| {
            match (self.socket.as_mut().filter(|socket| socket.id == id), order) {
                (Some(socket), SocketOrder::Send) => socket.down.push(now, packet, self.path),
                (Some(socket), SocketOrder::Close) => socket.is_closed_by_server = true,
                (None, _) => {}
            }
        });
    }

    fn run_client(&mut self) {
        let (now, mut buffer) = (self.now, [0; MAX_DATAGRAM]);
        while let Some(packet) = self.socket.as_mut().and_then(|socket| socket.down.pop(now)) {
            self.client.handle(now, &packet);
        }
        if self.socket.as_ref().is_some_and(|socket| socket.is_closed_by_server && socket.down.0.is_empty()) {
            self.break_socket(true, false);
        }
        self.events.extend(std::iter::from_fn(|| self.client.next_event()).map(|event| (now, event)));
        while let Some(packet) = self.client.transmit(now, &mut buffer) {
            self.socket.iter_mut().for_each(|socket| socket.up.push(now, packet, self.path));
        }
        if self.client.take_socket_request(now) {
            self.break_socket(false, true);
            if self.is_offline {
                return self.client.socket_closed(now);
            }
            self.sockets_opened += 1;
            let socket = self.socket.insert(Socket { id: self.sockets_opened, ..Socket::default() });
            socket.up.push(now, &self.client.socket_opened(now).unwrap(), self.path);
        }
    }
}
