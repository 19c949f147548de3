//! Two connections joined in memory, for what a whole client would never do, or would take days to reach.

use super::*;
use crate::link::tests::{number_of, numbered};
use crate::primitives::random::Random;
use crate::transport::cipher::TAG_LEN;
use crate::transport::name::RoomHash;
use crate::transport::noise::{self, Ephemeral, Initiator};
use crate::transport::payload::Pool;
use crate::transport::wire::frame::{Frame, MAX_FRAMES, Piece, piece_count};
use crate::transport::wire::packet::{Header, Packet, Request};
use crate::transport::wire::{Cursor, VERSION};
use crate::transport::{Fate, SecretKey};

const MS: Span = Span::from_millis(1);

struct Pair {
    now: Moment,
    /// The sender, and the end under test.
    ends: [Connection; 2],
    pool: Pool,
}

impl Pair {
    fn new() -> Self {
        let (now, id, random) =
            (Moment::from(std::time::Instant::now()), ConnectionId([1; 5]), &mut Random::seeded(1));
        let request = Request { version: VERSION, client: id, room: RoomHash::ANYWHERE };
        let (mut initiator, hello) = Initiator::start(&request, &[], Ephemeral(random.bytes()));
        let (cipher, accept) =
            noise::respond(&request, &SecretKey::draw(random), &hello, Ephemeral(random.bytes()), |_| {
                Some(vec![])
            })
            .unwrap();
        initiator.read(&accept).unwrap();
        let terms =
            HandshakeTerms { features: 0, timeout: (10 * SECOND).into(), datagram_rate: DATAGRAM_RATE };
        let mut ends =
            [initiator.finish(), cipher].map(|cipher| Connection::new(now, Role::Client, cipher, id, terms));
        ends.iter_mut().for_each(|end| end.meet_path(now, MS));
        Self { now, ends, pool: Pool::default() }
    }

    fn send(&mut self, delivery: Delivery, bytes: &[u8]) {
        self.ends[0].send(0, delivery, &self.pool.copy(bytes)).unwrap();
    }

    fn transmit(&mut self, from: usize) -> Vec<Vec<u8>> {
        let mut buffer = [0; MAX_PAYLOAD];
        self.ends[from].run_timers(self.now);
        std::iter::from_fn(|| {
            self.ends[from].transmit(self.now, &mut buffer).map(|len| buffer[..len].to_vec())
        })
        .collect()
    }

    fn deliver(&mut self, to: usize, datagram: &[u8]) {
        let Ok(Packet::Data { header, sealed }) = Packet::decode(datagram) else { panic!() };
        let (end, mut plain) = (&mut self.ends[to], [0; _]);
        if !end.is_replay(&header) {
            let datagram = end.decrypt(header, sealed, &mut plain).unwrap();
            end.receive(self.now, &datagram, &mut self.pool);
        }
    }

    /// Lets time pass in steps, and carries the datagrams that `passes`.
    fn run(&mut self, steps: u32, step: Span, mut passes: impl FnMut(&[u8]) -> bool) {
        for _ in 0..steps {
            self.now += step;
            for from in [0, 1] {
                self.transmit(from)
                    .iter()
                    .filter(|datagram| passes(datagram))
                    .for_each(|datagram| self.deliver(1 - from, datagram));
            }
        }
    }

    /// Delivers any frames, under the sender's keys, with its acknowledgements or none.
    fn forge(&mut self, frames: &[u8], is_acknowledging: bool) {
        self.forge_with(frames, |honest| {
            if is_acknowledging { honest } else { Header { newest: 0, earlier: 0, ..honest } }
        });
    }

    fn forge_with(&mut self, frames: &[u8], alter: impl FnOnce(Header) -> Header) {
        let sender = &mut self.ends[0];
        let number = sender.history.next_number();
        let header = alter(sender.acks.header(self.now, sender.remote, number)).encode();
        let mut datagram = [&header, frames, &[0; TAG_LEN]].concat();
        let Carrier::Datagrams(cipher) = &sender.carrier else { unreachable!() };
        cipher.seal(number, &header, &mut datagram[Header::LEN..]);
        sender.history.record(self.now, datagram.len(), None);
        self.deliver(1, &datagram);
    }

    fn forge_piece(&mut self, piece: Piece) {
        let mut frames = [0; MAX_FRAMES];
        let mut out = Cursor::new(&mut frames);
        assert!(Frame::Piece(piece).write(&mut out));
        self.forge(out.written(), true);
    }

    fn take(&mut self, end: usize) -> (Vec<u32>, Vec<Fate>) {
        let (mut numbers, mut fates) = (Vec::new(), Vec::new());
        while let Some(arrival) = self.ends[end].take(false) {
            match arrival {
                Arrival::Message(message) => numbers.push(number_of(message.bytes())),
                Arrival::Fate(_, fate) => fates.push(fate),
            }
        }
        (numbers, fates)
    }
}

#[test]
fn sequence_numbers_and_split_ids_cross_their_wraps_under_loss() {
    for wrap in [1 << 24, 1 << 32] {
        let (mut pair, mut random) = (Pair::new(), Random::seeded(wrap));
        pair.ends[0].reliable_out.skip_to(0, wrap - 20);
        pair.ends[1].reliable_in.skip_to(0, wrap - 20);
        (0..40).for_each(|number| {
            pair.send(Delivery::ReliableOrdered, &numbered(number, 700 * (number as usize % 4) + 4))
        });
        pair.run(3000, MS, |_| random.below(5) > 0);
        assert_eq!(pair.take(1).0, Vec::from_iter(0..40));

        pair.ends[0].unreliable_out.skip_to(wrap - 3);
        pair.ends[1].unreliable_in.skip_to(wrap - 4);
        for number in 0..6 {
            pair.send(Delivery::NewestOnly, &numbered(number, 3000));
            pair.run(200, MS, |_| true);
        }
        assert_eq!(pair.take(1).0, Vec::from_iter(0..6));
    }
}

#[test]
fn a_burst_of_more_than_33_datagrams_between_two_acknowledgements_is_acknowledged_whole() {
    let (mut pair, mut burst) = (Pair::new(), Vec::new());
    for number in 0..150 {
        pair.ends[0]
            .send_with_receipt(0, Delivery::Unreliable, &pair.pool.copy(&numbered(number, 4)))
            .unwrap();
        pair.now += MS / 4;
        burst.extend(pair.transmit(0));
    }
    assert_eq!(burst.len(), 150);
    burst.remove(10);
    burst.iter().for_each(|datagram| pair.deliver(1, datagram));
    let acknowledgements = pair.transmit(1);
    assert_eq!(acknowledgements.len(), 1);
    pair.deliver(0, &acknowledgements[0]);
    assert_eq!(pair.take(0).1, [Fate::Acknowledged; 149]);
    pair.run(1, SECOND, |_| false);
    assert_eq!(pair.take(0).1, [Fate::Lost]);
}

#[test]
fn a_newest_only_message_that_came_too_late_is_not_acknowledged() {
    let mut pair = Pair::new();
    let datagrams = [1, 2].map(|number| {
        pair.ends[0]
            .send_with_receipt(0, Delivery::NewestOnly, &pair.pool.copy(&numbered(number, 4)))
            .unwrap();
        pair.transmit(0).remove(0)
    });
    datagrams.iter().rev().for_each(|datagram| pair.deliver(1, datagram));
    pair.run(500, MS, |_| true);
    assert_eq!((pair.take(1).0, pair.take(0).1), (vec![2], vec![Fate::Acknowledged, Fate::Lost]));
}

#[test]
fn a_peer_that_never_acknowledges_is_closed_as_too_slow() {
    let mut pair = Pair::new();
    pair.ends[1].send(0, Delivery::ReliableOrdered, &pair.pool.copy(&[0; 500_000])).unwrap();
    let mut sent = 0;
    for _ in 0..125 {
        pair.now += 100 * MS;
        sent += pair.transmit(1).len();
        pair.forge(&[1], false);
    }
    assert_eq!((pair.ends[1].outcome(), pair.ends[1].backlog()), (Some(&Reason::TooSlow), 0));
    assert!(sent < 300, "{sent} datagrams went to a peer that acknowledged none");
}

#[test]
fn a_peer_that_never_finishes_a_message_holds_only_what_it_sent_and_is_closed() {
    let (mut pair, promised) = (Pair::new(), vec![0; 1 << 20]);
    pair.forge_piece(Piece::of(&promised, 5, 0, Delivery::ReliableOrdered, 0));
    assert!(pair.pool.live_bytes() < 2000);
    pair.run(1750, 100 * MS, |_| true);
    assert_eq!(pair.ends[1].outcome(), None);
    pair.run(100, 100 * MS, |_| true);
    assert_eq!(pair.ends[1].outcome(), Some(&Reason::TooSlow));
}

#[test]
fn unfinished_unreliable_messages_are_capped() {
    let (mut pair, promised) = (Pair::new(), vec![0; 16 << 10]);
    (0..1000).for_each(|id| pair.forge_piece(Piece::of(&promised, 0, 0, Delivery::Unreliable, id)));
    assert!(pair.pool.live_bytes() < 50_000 && pair.ends[1].is_open(), "{}", pair.pool.live_bytes());
}

#[test]
fn both_ends_learn_what_broke_the_protocol() {
    let mut pair = Pair::new();
    pair.forge(&[0xff], true);
    for datagram in pair.transmit(1) {
        pair.deliver(0, &datagram);
    }
    let blames = [Blame::ThisEnd(Violation::BadFrame), Blame::OtherEnd(Violation::BadFrame)];
    assert_eq!(pair.ends.each_ref().map(Connection::blame), blames.map(Some));
    assert_eq!(pair.ends[0].outcome(), Some(&Reason::ProtocolViolation));
}

#[test]
fn a_peer_that_oversteps_its_window_is_closed() {
    let (mut pair, promised) = (Pair::new(), vec![0; 1 << 20]);
    for (sequence, outcome) in [(0, None), (1, Some(&Reason::ProtocolViolation))] {
        pair.forge_piece(Piece::of(&promised, 0, 0, Delivery::ReliableOrdered, sequence));
        assert_eq!(pair.ends[1].outcome(), outcome);
    }
}

#[test]
fn a_peer_that_sends_too_fast_is_closed_and_one_at_the_limit_is_not() {
    for (gap, outcome) in [(MS / 8, None), (MS / 100, Some(&Reason::TooFast))] {
        let mut pair = Pair::new();
        for _ in 0..20_000 {
            pair.now += gap;
            pair.forge(&[], true);
        }
        assert_eq!(pair.ends[1].outcome(), outcome);
    }
}

#[test]
fn a_lost_grant_is_announced_again() {
    let mut pair = Pair::new();
    pair.send(Delivery::ReliableOrdered, &numbered(1, 1 << 20));
    pair.send(Delivery::ReliableOrdered, &numbered(2, 1 << 20));
    pair.run(1000, MS, |_| true);
    assert_eq!(pair.take(1).0, [1]);
    pair.run(5, MS, |_| false);
    pair.run(2000, MS, |_| true);
    assert_eq!(pair.take(1).0, [2]);
}

#[test]
fn a_flood_of_empty_messages_counts_toward_the_rate_and_toward_memory() {
    let mut pair = Pair::new();
    (1..=10_000)
        .for_each(|sequence| pair.forge_piece(Piece::of(&[], 0, 0, Delivery::ReliableUnordered, sequence)));
    while pair.ends[1].take(false).is_some() {}
    assert!(pair.ends[1].bookkeeping_bytes() > 900_000);

    let (mut pair, frames) = (Pair::new(), [0x10, 0, 0].repeat(389));
    (0..700).for_each(|_| pair.forge(&frames, true));
    assert_eq!(pair.ends[1].outcome(), Some(&Reason::TooFast));
}

#[test]
fn a_server_takes_one_short_control_message_from_a_stranger_and_nothing_else() {
    let long = [0; 4097];
    for (len, channel, delivery, sequence, is_allowed) in [
        (4096, 255, Delivery::ReliableOrdered, 0, true),
        (4097, 255, Delivery::ReliableOrdered, 0, false),
        (1, 255, Delivery::ReliableOrdered, 1, false),
        (1, 255, Delivery::ReliableUnordered, 0, false),
        (1, 0, Delivery::ReliableOrdered, 0, false),
        (1, 0, Delivery::Unreliable, 0, false),
    ] {
        let mut pair = Pair::new();
        (pair.ends[1].role, pair.ends[1].is_admitted) = (Role::Server(pair.now), false);
        pair.forge_piece(Piece::of(&long[..len], 0, channel, delivery, sequence));
        assert_eq!(pair.ends[1].is_open(), is_allowed, "{len} bytes on {channel}");
    }
}

#[test]
fn a_client_cannot_claim_a_reason_that_is_the_servers_to_give() {
    for (claimed, believed) in [(Reason::Replaced, Reason::Left), (Reason::TooSlow, Reason::TooSlow)] {
        let mut pair = Pair::new();
        pair.ends[1].role = Role::Server(pair.now);
        pair.forge(&[7, claimed.code(), 0], true);
        assert_eq!(pair.ends[1].outcome(), Some(&believed));
    }
}

#[test]
fn well_formed_nonsense_under_the_right_keys_never_panics_or_holds_more_than_the_window() {
    let (mut random, bytes, mut delivered) = (Random::seeded(1), vec![0; 1 << 20], 0);
    for _ in 0..100 {
        let mut pair = Pair::new();
        pair.ends[1].send(0, Delivery::ReliableOrdered, &pair.pool.copy(&bytes[..50_000])).unwrap();
        for _ in 0..300 {
            let (channel, sequence) = (random.below(3), random.below(12));
            let delivery = Delivery::ALL[(sequence + usize::from(random.below(1000) == 0)) % 4];
            let len = [0, 1160, 1161, 4000, 16 << 10][sequence % 5];
            let index = random.below(piece_count(len).into()) as u16;
            let mut frames = [0; MAX_FRAMES];
            let mut out = Cursor::new(&mut frames);
            Frame::Piece(Piece::of(&bytes[..len], index, channel as u8, delivery, sequence as u64))
                .write(&mut out);
            Frame::Window(random.number() >> (8 + random.below(56))).write(&mut out);
            Frame::OlderAcks(&random.bytes::<200>()[..random.below(200)]).write(&mut out);
            let (newest, earlier) = (random.below(80) as u16, random.number() as u32);
            pair.forge_with(out.written(), |header| Header { newest, earlier, ..header });
            pair.now += MS * random.below(30) as u32;
            pair.transmit(1);
            delivered += std::iter::from_fn(|| pair.ends[1].take(random.below(2) == 0)).count();
            assert!(pair.ends[1].memory_use().bytes < 3 << 20);
        }
    }
    assert!(delivered > 500, "only {delivered} messages got as far as the application");
}
