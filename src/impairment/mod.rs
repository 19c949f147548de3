//! Bad networks, for `sim` and for real clients alike. It does no I/O.

mod line;

use std::time::Instant;

pub use self::line::{Conditions, Line};

use crate::link::{ClientEnd, MAX_DATAGRAM};

/// A bad network between a client and a real socket. It passes everything straight through until it is given conditions.
#[derive(Default)]
pub struct Impairment(Option<Box<Lines>>);

struct Lines {
    up: Line,
    down: Line,
}

impl Impairment {
    /// Only the first seed counts.
    pub fn set(&mut self, seed: u64, conditions: Conditions) {
        let line = |seed| Line::new(seed, conditions);
        let lines = self.0.get_or_insert_with(|| Box::new(Lines { up: line(seed), down: line(!seed) }));
        lines.up.conditions = conditions;
        lines.down.conditions = conditions;
    }

    pub fn next_arrival(&self) -> Option<Instant> {
        let lines = self.0.as_ref()?;
        lines.up.next_arrival().into_iter().chain(lines.down.next_arrival()).min()
    }

    /// Takes a datagram from the socket, and gives it back if the client should have it now.
    pub fn receive<'a>(&mut self, now: Instant, datagram: &'a [u8]) -> Option<&'a [u8]> {
        let Some(lines) = &mut self.0 else { return Some(datagram) };
        lines.down.send(now, (), datagram);
        None
    }

    /// A datagram for the client whose delay is over.
    pub fn receive_delayed(&mut self, now: Instant) -> Option<Vec<u8>> {
        self.0.as_mut()?.down.receive(now).map(|((), datagram)| datagram)
    }

    /// Takes all that the client has to send, and sends what is due.
    pub fn transmit(
        &mut self,
        now: Instant,
        client: &mut ClientEnd,
        buffer: &mut [u8; MAX_DATAGRAM],
        mut send: impl FnMut(&[u8]),
    ) {
        while let Some(datagram) = client.transmit(now, buffer) {
            match &mut self.0 {
                Some(lines) => lines.up.send(now, (), datagram),
                None => send(datagram),
            }
        }
        while let Some(((), datagram)) = self.0.as_mut().and_then(|lines| lines.up.receive(now)) {
            send(&datagram);
        }
    }

    /// Ends it, and sends what is still being delayed, since nobody will be here later.
    pub fn release(&mut self, mut send: impl FnMut(&[u8])) {
        let Some(mut lines) = self.0.take() else { return };
        while let Some(((), datagram)) = lines.up.next_arrival().and_then(|then| lines.up.receive(then)) {
            send(&datagram);
        }
    }
}
