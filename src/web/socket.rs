//! One WebSocket that has been given to a pump.

use std::io::{ErrorKind, Read};
use std::time::{Duration, Instant};

use mio::net::TcpStream;

use super::codec::{Codec, End, Incoming};
use super::tally::{Dismissal, WebTally};

/// A client that runs speaks at least every second. One that does not may be a hidden tab, whose browser answers pings.
const PING_AFTER: Duration = Duration::from_millis(1500);
const PING_INTERVAL: Duration = Duration::from_secs(1);

/// The shard limits packets. This limits the bytes between two sweeps that hold none, such as pings and empty frames.
const MOST_WASTE: usize = 64 << 10;

/// What TLS and WebSocket may add to a packet without its counting as waste.
const PACKET_OVERHEAD: usize = 64;

/// After its last packet, a socket is left for the client to close. Godot throws away the packets that it finds
/// together with a close.
pub const CLOSE_PATIENCE: Duration = Duration::from_secs(1);

/// The socket is of no more use. If it was at fault, that has been counted.
pub struct Gone;

pub struct Socket {
    stream: TcpStream,
    codec: Codec,
    next_ping: Instant,
    /// So that a flood of pongs never reaches the shard.
    awaits_pong: bool,
    waste: usize,
}

impl Socket {
    /// The stream must not block.
    pub fn new(stream: std::net::TcpStream, codec: Codec) -> Self {
        let next_ping = Instant::now() + PING_AFTER;
        Self { stream: TcpStream::from_std(stream), codec, next_ping, awaits_pong: false, waste: 0 }
    }

    pub fn stream(&mut self) -> &mut TcpStream {
        &mut self.stream
    }

    pub fn codec(&mut self) -> &mut Codec {
        &mut self.codec
    }

    /// Reads once, and returns how many bytes there were.
    pub fn read(
        &mut self,
        now: Instant,
        buffer: &mut [u8],
        tally: &WebTally,
        mut take: impl FnMut(Incoming),
    ) -> Result<usize, Gone> {
        let len = match self.stream.read(buffer) {
            Ok(len @ 1..) => len,
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(0),
            _ => return Err(Gone),
        };
        tally.bytes_received.add(len as u64);
        self.waste += len;
        let outcome = self.codec.receive(&buffer[..len], |incoming| match incoming {
            Incoming::Packet(packet) => {
                self.waste = self.waste.saturating_sub(packet.len() + PACKET_OVERHEAD);
                self.next_ping = now + PING_AFTER;
                take(incoming);
            }
            Incoming::Pong if std::mem::take(&mut self.awaits_pong) => take(incoming),
            Incoming::Pong => {}
        });
        if outcome == Err(End::Closed) {
            // The answer to its close.
            let _ = self.flush(tally);
        }
        outcome.map_err(|end| count(end, tally))?;
        if self.waste > MOST_WASTE {
            tally.dismissed(Dismissal::TooFast).add(1);
            return Err(Gone);
        }
        Ok(len)
    }

    pub fn flush(&mut self, tally: &WebTally) -> Result<(), Gone> {
        let sent = self.codec.flush(&mut self.stream).map_err(|end| count(end, tally))?;
        tally.bytes_sent.add(sent as u64);
        Ok(())
    }

    pub fn sweep(&mut self, now: Instant) {
        self.waste = 0;
        self.codec.trim();
        if self.next_ping <= now {
            (self.next_ping, self.awaits_pong) = (now + PING_INTERVAL, true);
            self.codec.ping();
        }
    }

    pub fn say_goodbye(&mut self, tally: &WebTally) {
        self.codec.close();
        let _ = self.flush(tally);
    }
}

fn count(end: End, tally: &WebTally) -> Gone {
    match end {
        End::Closed => {}
        End::BadRecord => tally.dismissed(Dismissal::Tls).add(1),
        End::BadFrame => tally.dismissed(Dismissal::BadFrame).add(1),
        End::Overflowed => tally.dismissed(Dismissal::TooSlow).add(1),
    }
    Gone
}
