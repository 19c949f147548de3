//! The shard loop: receive, do what is due, wait. It knows neither its back end nor its protocol.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tracing::warn;

use super::vitals::{Pulse, Vitals};
use crate::datagram::{DropReason, Outbox, Protocol};
use crate::net::{Backend, NapTimer, Socket, Waker};
use crate::primitives::TURN;
use crate::tally::ShardTally;

/// With the time that it takes to notice the order to stop, this stays under a second.
const FAREWELL_PATIENCE: Duration = Duration::from_millis(550);

pub struct Shard<P> {
    pub protocol: P,
    pub socket: Socket,
    pub nap_timer: NapTimer,
    pub waker: Arc<Waker>,
    pub out: Outbox,
    pub tally: Arc<ShardTally>,
    pub pulse: Arc<Pulse>,
    pub vitals: Arc<Vitals>,
}

impl<P: Protocol> Shard<P> {
    pub fn run(mut self, mut backend: impl Backend) -> io::Result<()> {
        let mut last_sending = Duration::ZERO;
        while !self.is_done() {
            let woke = Instant::now();
            if self.vitals.is_draining() {
                self.protocol.stop_admitting();
            }
            self.protocol.set_linger_end(woke, self.vitals.linger_end());
            let end = end_of_reading(woke, self.protocol.next_deadline(), last_sending);
            let is_behind = self.receive(&mut backend, woke, end)?;
            let read_until = Instant::now();
            let now = self.send_what_is_due(&mut backend, read_until)?;
            last_sending = now - read_until;
            self.tally.busy.add_time(now - woke);
            self.nap_timer.record_work(now - woke);
            self.pulse.beat(self.protocol.ticked_until(now));
            self.pulse.set_unfinished_work(self.protocol.has_unfinished_work());

            let latest = now + self.vitals.longest_sleep();
            let deadline = self.protocol.next_deadline().map_or(latest, |due| due.min(latest));
            self.nap_timer.is_in_haste = self.protocol.is_forwarding();
            match self.nap_timer.nap(deadline - woke) {
                _ if is_behind || deadline <= now => {}
                // A nap is short enough that what other threads bring can wait for its end.
                Some(nap) => std::thread::sleep(woke + nap - now),
                None => self.waker.wait(&mut backend, deadline - now)?,
            }
        }
        self.say_farewell(&mut backend)
    }

    fn is_done(&mut self) -> bool {
        self.vitals.is_stopping() && {
            let now = Instant::now();
            self.protocol.finish_work(now, self.vitals.stop_deadline(now).unwrap_or(now))
        }
    }

    /// No later datagram will replace these, so unlike TICKs they wait for room on a slow link.
    fn say_farewell(&mut self, backend: &mut impl Backend) -> io::Result<()> {
        backend.stop_bypassing();
        let deadline = Instant::now() + FAREWELL_PATIENCE;
        let dropped_before = self.tally.dropped(DropReason::SendBufferFull).get();
        loop {
            self.protocol.close(&mut self.out);
            if self.out.is_empty() {
                break;
            }
            self.socket.wait_for_room(deadline - Instant::now())?;
            self.flush(backend)?;
        }
        let unsent = self.tally.dropped(DropReason::SendBufferFull).get() - dropped_before;
        if unsent > 0 {
            warn!(unsent, "the link was too slow to tell every client that the server is stopping");
        }
        Ok(())
    }

    /// Returns whether datagrams may still be waiting.
    fn receive(&mut self, backend: &mut impl Backend, mut now: Instant, end: Instant) -> io::Result<bool> {
        loop {
            let (mut packets, mut bytes) = (0, 0);
            let has_more = backend.receive(|datagram| {
                (packets, bytes) = (packets + 1, bytes + datagram.len);
                self.protocol.expect(datagram.next);
                let outcome = if datagram.is_truncated() {
                    Err(DropReason::BadLength)
                } else if !datagram.is_unicast {
                    Err(DropReason::NotUnicast)
                } else {
                    self.protocol.handle(now, datagram.path, datagram.bytes, &mut self.out)
                };
                if let Err(reason) = outcome {
                    self.tally.dropped(reason).add(1);
                }
            })?;
            self.tally.packets_received.add(packets as u64);
            self.tally.bytes_received.add(bytes as u64);
            self.nap_timer.record_arrivals(now, packets);
            self.flush(backend)?;
            if !has_more {
                self.protocol.has_read_everything();
                return Ok(false);
            }
            now = Instant::now();
            if now >= end {
                return Ok(true);
            }
        }
    }

    /// Returns the time at which it finished.
    fn send_what_is_due(&mut self, backend: &mut impl Backend, mut now: Instant) -> io::Result<Instant> {
        let end = now + TURN;
        loop {
            self.protocol.poll(now, &mut self.out);
            let is_unfinished = self.out.is_full();
            self.flush(backend)?;
            now = Instant::now();
            if !is_unfinished || now >= end {
                return Ok(now);
            }
        }
    }

    fn flush(&mut self, backend: &mut impl Backend) -> io::Result<()> {
        if self.out.is_empty() {
            return Ok(());
        }
        backend.send(&self.out, |sent| match sent {
            Ok(len) => {
                self.tally.packets_sent.add(1);
                self.tally.bytes_sent.add(len as u64);
            }
            Err(reason) => self.tally.dropped(reason).add(1),
        })?;
        self.out.clear();
        Ok(())
    }
}

/// However a shard ends, the stop no longer waits for it.
impl<P> Drop for Shard<P> {
    fn drop(&mut self) {
        self.pulse.retire();
    }
}

/// Reading stops for a deadline, so that a flood makes no tick late, but only once it has had as long as sending did.
fn end_of_reading(now: Instant, deadline: Option<Instant>, last_sending: Duration) -> Instant {
    deadline.map_or(now + TURN, |due| due.max(now + last_sending).min(now + TURN))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_gets_until_the_deadline_or_as_long_as_sending_had_and_never_more_than_a_turn() {
        let (now, third) = (Instant::now() + TURN, TURN / 3);
        let time = |deadline, last_sending| end_of_reading(now, deadline, last_sending) - now;
        assert_eq!(time(Some(now + third), Duration::ZERO), third);
        assert_eq!(time(Some(now + third), 2 * third), 2 * third);
        assert_eq!(time(Some(now - third), 9 * third), TURN);
        assert_eq!([None, Some(now + 2 * TURN)].map(|deadline| time(deadline, third)), [TURN; 2]);
    }
}
