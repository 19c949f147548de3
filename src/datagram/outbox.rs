//! Datagrams waiting for the next batched send.

use std::ops::Range;
use std::sync::Arc;

use super::{MAX_PAYLOAD, Path, Train};

/// How a datagram may leave, on a server that can bypass its socket.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Egress {
    Fastest,
    Socket,
    /// It tests the bypass, and so goes that way or not at all.
    Bypass,
}

/// A bounded batch of datagrams. It allocates only when it is made.
pub struct Outbox {
    datagrams: Vec<(Path, Location, Egress)>,
    /// It keeps its length when the outbox is cleared, so that it need not be zeroed again.
    written: Vec<u8>,
    written_len: usize,
    shared: Vec<Arc<dyn AsRef<[u8]> + Send + Sync>>,
}

enum Location {
    Written(Range<usize>),
    Shared(usize, Range<usize>),
}

impl Outbox {
    /// Sending this many takes about a millisecond, which is how long a reply may wait behind them.
    pub const CAPACITY: usize = 256;

    pub fn new() -> Self {
        Self {
            datagrams: Vec::with_capacity(Self::CAPACITY),
            written: Vec::with_capacity(Self::CAPACITY * MAX_PAYLOAD),
            written_len: 0,
            shared: Vec::with_capacity(Self::CAPACITY),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.datagrams.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.datagrams.len() == Self::CAPACITY
    }

    /// Queues a copy of `bytes`. Panics if the outbox is full.
    pub fn push(&mut self, to: Path, bytes: &[u8]) {
        self.push_by(Egress::Fastest, to, bytes);
    }

    pub fn push_by(&mut self, egress: Egress, to: Path, bytes: &[u8]) {
        self.spare(bytes.len()).copy_from_slice(bytes);
        self.push_written(egress, to, bytes.len());
    }

    /// Where to write a datagram in place, for [`push_written`](Self::push_written). It holds old bytes.
    pub fn next_buffer(&mut self) -> &mut [u8; MAX_PAYLOAD] {
        self.spare(MAX_PAYLOAD).try_into().expect("it has that length")
    }

    /// Queues the start of [`next_buffer`](Self::next_buffer). Panics if the outbox is full.
    pub fn push_written(&mut self, egress: Egress, to: Path, len: usize) {
        let start = self.written_len;
        self.written_len += len;
        self.queue(to, Location::Written(start..self.written_len), egress);
    }

    fn spare(&mut self, len: usize) -> &mut [u8] {
        self.written.resize(self.written.len().max(self.written_len + len), 0);
        &mut self.written[self.written_len..][..len]
    }

    /// Queues a part of `block` without copying it. Panics if the outbox is full.
    pub fn push_shared<B>(&mut self, to: Path, block: &Arc<B>, part: Range<usize>)
    where
        B: AsRef<[u8]> + Send + Sync + 'static,
    {
        let is_held = |held: &Arc<_>| std::ptr::addr_eq(Arc::as_ptr(held), Arc::as_ptr(block));
        if !self.shared.last().is_some_and(is_held) {
            self.shared.push(block.clone());
        }
        self.queue(to, Location::Shared(self.shared.len() - 1, part), Egress::Fastest);
    }

    fn queue(&mut self, to: Path, location: Location, egress: Egress) {
        assert!(!self.is_full(), "a datagram was pushed into a full outbox");
        self.datagrams.push((to, location, egress));
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Path, &[u8])> {
        self.iter_with_egress().map(|(to, bytes, _)| (to, bytes))
    }

    pub fn iter_with_egress(&self) -> impl ExactSizeIterator<Item = (&Path, &[u8], Egress)> {
        self.datagrams.iter().map(|(to, location, egress)| (to, self.bytes(location), *egress))
    }

    /// The same datagrams, with up to `longest` neighbours joined where they can be.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    pub fn trains(&self, longest: usize) -> impl Iterator<Item = Train<'_>> {
        let mut rest = self.datagrams.iter().peekable();
        std::iter::from_fn(move || {
            let (to, location, _) = rest.next()?;
            let Location::Written(first) = location else {
                return Some(Train::single(to, self.bytes(location)));
            };
            let mut last = first;
            for _ in 1..longest {
                match rest.peek() {
                    Some((next_to, Location::Written(next), _))
                        if next_to == to
                            && last.len() == first.len()
                            && (1..=first.len()).contains(&next.len()) =>
                    {
                        last = next;
                        rest.next();
                    }
                    _ => break,
                }
            }
            let segment_len = (last != first).then_some(first.len() as u16);
            Some(Train { to, bytes: &self.written[first.start..last.end], segment_len })
        })
    }

    fn bytes(&self, location: &Location) -> &[u8] {
        match location {
            Location::Written(part) => &self.written[part.clone()],
            Location::Shared(block, part) => &(*self.shared[*block]).as_ref()[part.clone()],
        }
    }

    pub fn clear(&mut self) {
        self.datagrams.clear();
        self.written_len = 0;
        self.shared.clear();
    }
}

impl Default for Outbox {
    fn default() -> Self {
        Self::new()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn written_and_shared_datagrams_keep_their_order_and_a_block_is_held_once() {
        let to = Path { remote: "127.0.0.1:1".parse().unwrap(), local: None };
        let block = Arc::new(*b"abcdef");
        let mut out = Outbox::new();
        out.push_shared(to, &block, 0..2);
        out.push(to, b"xy");
        out.push_shared(to, &block, 2..6);
        out.next_buffer()[..4].copy_from_slice(b"1234");
        out.push_written(Egress::Fastest, to, 3);

        let payloads: Vec<&[u8]> = out.iter().map(|(_, bytes)| bytes).collect();
        assert_eq!(payloads, [&b"ab"[..], b"xy", b"cdef", b"123"]);
        assert_eq!(Arc::strong_count(&block), 2);
        out.clear();
        assert_eq!(Arc::strong_count(&block), 1);
    }

    #[test]
    fn a_train_ends_at_another_path_a_longer_datagram_a_shorter_one_or_its_limit() {
        let [a, b] = [1, 2].map(|port| Path { remote: ([127, 0, 0, 1], port).into(), local: None });
        let mut out = Outbox::new();
        let queued = [(a, 3), (b, 3), (b, 4), (b, 4), (b, 2), (b, 2), (b, 2), (b, 2), (b, 2), (b, 0), (b, 0)];
        queued.iter().zip(0..).for_each(|(&(to, len), fill)| out.push(to, &vec![fill; len]));

        let counts: Vec<_> = out.trains(3).map(|train| train.datagrams().count()).collect();
        assert_eq!(counts, [1, 1, 3, 3, 1, 1, 1]);
        for longest in 1..5 {
            let cut =
                out.trains(longest).flat_map(|train| train.datagrams().map(move |bytes| (train.to, bytes)));
            assert!(cut.eq(out.iter()));
        }
    }
}
