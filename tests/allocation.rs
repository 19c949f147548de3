//! A running server allocates nothing for a packet or a tick, on any of its threads, and nor does a Link client.
#![cfg(target_os = "linux")]
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::net::UdpSocket;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use nodestrike::client::Client;
use nodestrike::games::relay::{self, Relay, Session, To};
use nodestrike::link::{self, Context, Delivery, Games, Join, MemberId, Message, Room};
use nodestrike::server::{Io, Server, Settings};

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

/// The count is the whole process's, so tests take turns.
static TURN: Mutex<()> = Mutex::new(());

thread_local!(static IS_EXEMPT: Cell<bool> = const { Cell::new(false) });

struct Counting;

// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(usize::from(!IS_EXEMPT.get()), Relaxed);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn settings(io: Io, shards: u32) -> Settings {
    let mut settings = Settings::default();
    settings.listen = "127.0.0.1:0".parse().unwrap();
    settings.metrics_listen = Some(settings.listen);
    (settings.io, settings.shards, settings.room_size) = (io, Some(shards), 8);
    // Without the wait for a batch, a round does not take a wait for each client.
    settings.batch_wait = Duration::from_micros(200);
    settings
}

/// Buffers grow to fit during the first ticks, and once more if a thread is ever held up, so ask for a
/// clean stretch. An allocation for each packet or tick would leave none.
fn has_a_clean_stretch(tries: usize, mut play_a_round: impl FnMut()) -> bool {
    (0..tries).any(|_| {
        let before = ALLOCATIONS.load(Relaxed);
        (0..20).for_each(|_| play_a_round());
        ALLOCATIONS.load(Relaxed) == before
    })
}

/// Every client sends each kind of message, good and bad, and waits for a TICK.
fn play_a_round(clients: &[(UdpSocket, u8)], stranger: &UdpSocket) {
    for (socket, id) in clients {
        for message in
            [&[1][..], &[2, *id, 1, 0, 2, 0, 0, 0, 0, 0, 3, 0, 4, 0], &[3, *id], &[3, 0], &[9], &[]]
        {
            socket.send(message).unwrap();
        }
        let mut reply = [0; 2];
        while reply[0] != 1 {
            socket.recv(&mut reply).unwrap();
        }
    }
    stranger.send(&[3, 1]).unwrap();
    for (socket, _) in clients {
        let mut reply = [0; 2];
        socket.recv(&mut reply).unwrap();
        assert_eq!(reply[0], 2);
    }
}

#[test]
fn no_packet_and_no_tick_allocates() {
    let _turn = TURN.lock();
    IS_EXEMPT.set(true);
    for (io, shards) in [(Io::Uring, 1), (Io::Uring, 4), (Io::Mmsg, 1), (Io::Mmsg, 4), (Io::Portable, 1)] {
        let before_start = ALLOCATIONS.load(Relaxed);
        let server = Server::start(settings(io, shards)).unwrap();
        let connect = || {
            let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
            socket.connect(server.address()).unwrap();
            socket.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
            socket
        };
        let join = |_| {
            let (socket, mut ack) = (connect(), [0; 2]);
            socket.send(&[1]).unwrap();
            socket.recv(&mut ack).unwrap();
            (socket, ack[1])
        };
        let (clients, stranger): (Vec<_>, _) = ((0..40).map(join).collect(), connect());

        let is_clean = has_a_clean_stretch(10, || play_a_round(&clients, &stranger));
        assert!(is_clean, "{io} with {shards} shards keeps allocating");
        assert!(ALLOCATIONS.load(Relaxed) > before_start, "the server's threads are counted");
    }
}

/// Repeats each message to everyone, and broadcasts one byte each tick.
struct Chorus;

impl Room for Chorus {
    fn message(&mut self, room: &mut Context, _: MemberId, message: &Message) {
        room.broadcast(message.channel(), message.delivery(), message.bytes()).unwrap();
    }

    fn tick(&mut self, room: &mut Context) {
        room.broadcast(0, Delivery::ReliableOrdered, &[0]).unwrap();
    }
}

/// Messages that share a datagram, that fill one, and that are split.
const LENGTHS: [usize; 3] = [10, 1000, 2500];

struct Member {
    client: Client,
    /// For the relay.
    session: Option<Session>,
    reliable: usize,
    unreliable: usize,
    ticks: usize,
}

impl Member {
    fn join(server: &Server, game: &str) -> Self {
        let client = Client::connect(&server.address().to_string(), Join::or_create(game, "1", "a")).unwrap();
        Self {
            client,
            session: (game == relay::NAME).then(Session::new),
            reliable: 0,
            unreliable: 0,
            ticks: 0,
        }
    }

    fn send_each_kind(&mut self) {
        for (delivery, len) in
            Delivery::ALL.into_iter().flat_map(|delivery| LENGTHS.map(|len| (delivery, len)))
        {
            let bytes = &[0; 2500][..len];
            match &mut self.session {
                Some(session) => session.send(&mut self.client, To::All, 1, delivery, bytes).unwrap(),
                None => self.client.send(1, delivery, bytes).unwrap(),
            }
        }
    }

    /// The channel and delivery of the next message.
    fn next_message(&mut self) -> Option<(u8, Delivery)> {
        loop {
            if let Some(session) = &mut self.session {
                if let relay::Event::Message(message) = session.next_event(&mut self.client)? {
                    return Some((message.channel(), message.delivery()));
                }
            } else if let link::Event::Message(message) = self.client.next_event()? {
                return Some((message.channel(), message.delivery()));
            }
        }
    }

    fn listen(&mut self) {
        self.client.poll();
        while let Some(message) = self.next_message() {
            match message {
                (0, _) => self.ticks += 1,
                (_, delivery) if delivery.is_reliable() => self.reliable += 1,
                _ => self.unreliable += 1,
            }
        }
    }
}

fn listen_until(members: &mut [Member], is_done: impl Fn(&Member) -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !members.iter().all(&is_done) {
        assert!(Instant::now() < deadline, "the members stopped hearing each other");
        members.iter_mut().for_each(Member::listen);
        std::thread::sleep(Duration::from_micros(200));
    }
}

#[test]
fn no_link_datagram_allocates_in_the_server_or_in_a_client() {
    let _turn = TURN.lock();
    for (io, game, speakers_heard) in [(Io::Uring, "chorus", 3), (Io::Mmsg, relay::NAME, 2)] {
        let mut settings = settings(io, 2);
        settings.tick_hz = 100;
        settings.link.games =
            Games::new().with("chorus", "1", |_| Chorus).with(relay::NAME, "1", Relay::open);
        let server = Server::start(settings).unwrap();
        let mut members = [(); 3].map(|()| Member::join(&server, game));
        listen_until(&mut members, |member| match &member.session {
            Some(session) => session.others().len() == 2,
            None => member.client.member().is_some(),
        });

        let mut rounds = 0;
        let is_clean = has_a_clean_stretch(50, || {
            rounds += 1;
            members.iter_mut().for_each(Member::send_each_kind);
            let ticks_due = if game == relay::NAME { 0 } else { members[0].ticks + 1 };
            let reliable_due = rounds * speakers_heard * 2 * LENGTHS.len();
            listen_until(&mut members, |member| member.reliable == reliable_due && member.ticks >= ticks_due);
        });
        assert!(is_clean, "{game} keeps allocating");
        assert!(members.iter().all(|member| member.unreliable >= rounds), "unreliable messages arrived too");
    }
}
