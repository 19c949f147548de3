//! A slow line with a queue of any depth, as a TCP proxy for one connection.
//!
//! It takes whatever is written at once, so TCP never slows the sender. Only the sender's own restraint keeps the queue short.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

/// What one Ethernet frame carries of TCP's stream, and what IPv4 and TCP add to that.
const SEGMENT_LEN: usize = 1448;
const HEADERS_LEN: usize = 52;

#[derive(Clone, Copy)]
pub struct Line {
    /// Each way.
    pub bits_a_second: u32,
    pub round_trip: Duration,
}

impl Line {
    /// Gives the address that leads to `server`. Its threads end with the connection.
    pub fn open_to(self, server: SocketAddr) -> io::Result<SocketAddr> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let address = listener.local_addr()?;
        thread::spawn(move || {
            let near = listener.accept()?.0;
            let far = TcpStream::connect(server)?;
            self.carry(near.try_clone()?, far.try_clone()?)?;
            self.carry(far, near)
        });
        Ok(address)
    }

    fn carry(self, mut from: TcpStream, mut to: TcpStream) -> io::Result<()> {
        to.set_nodelay(true)?;
        let (queue, queued) = mpsc::channel::<(Instant, Vec<u8>)>();
        thread::spawn(move || {
            let mut buffer = [0; SEGMENT_LEN];
            let mut free_at = Instant::now();
            while let Ok(len @ 1..) = from.read(&mut buffer) {
                let time_on_line = Duration::from_secs(8 * (len + HEADERS_LEN) as u64) / self.bits_a_second;
                free_at = free_at.max(Instant::now()) + time_on_line;
                if queue.send((free_at + self.round_trip / 2, buffer[..len].into())).is_err() {
                    break;
                }
            }
        });
        thread::spawn(move || {
            for (arrival, segment) in queued {
                thread::sleep(arrival - Instant::now());
                to.write_all(&segment)?;
            }
            to.shutdown(Shutdown::Write)
        });
        Ok(())
    }
}
