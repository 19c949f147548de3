//! A running server allocates nothing for a packet or a tick, on any of its threads.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::net::UdpSocket;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use nodestrike::server::{Io, Server, Settings};

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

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

/// One test, since the count is the whole process's.
#[test]
fn no_packet_and_no_tick_allocates() {
    IS_EXEMPT.set(true);
    for (io, shards) in [(Io::Uring, 1), (Io::Uring, 4), (Io::Mmsg, 1), (Io::Mmsg, 4)] {
        let mut settings = Settings::default();
        settings.listen = "127.0.0.1:0".parse().unwrap();
        settings.metrics_listen = Some(settings.listen);
        (settings.io, settings.shards, settings.room_size) = (io, Some(shards), 8);
        // Without the wait for a batch, a round does not take a wait for each client.
        settings.batch_wait = Duration::from_micros(200);
        let before_start = ALLOCATIONS.load(Relaxed);
        let server = Server::start(settings).unwrap();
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

        // Buffers grow to fit during the first ticks, and once more if a thread is ever held up, so
        // ask for a clean stretch. An allocation for each packet or tick would leave none.
        let is_clean = |_| {
            let before = ALLOCATIONS.load(Relaxed);
            (0..20).for_each(|_| play_a_round(&clients, &stranger));
            ALLOCATIONS.load(Relaxed) == before
        };
        assert!((0..10).any(is_clean), "{io} with {shards} shards keeps allocating");
        assert!(ALLOCATIONS.load(Relaxed) > before_start, "the server's threads are counted");
    }
}
