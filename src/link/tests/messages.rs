//! Each delivery's promise, on good networks and bad.

use std::collections::{BTreeMap, BTreeSet};

use super::*;
use crate::primitives::random::Random;

const FIRST: MemberId = MemberId::FIRST;

/// One message as it was sent. Its number is its index.
type Letter = (u8, Delivery, usize);

fn draw_letters(random: &mut Random, count: usize) -> Vec<Letter> {
    let draw = |_| {
        let delivery = Delivery::ALL[random.below(4)];
        let len = match random.below(40) {
            0 => 4 + random.below(delivery.max_len().min(40_000) - 4),
            1..4 => 1150 + random.below(20),
            _ => 4 + random.below(100),
        };
        ([0, 1, 7, 254][random.below(4)], delivery, len)
    };
    (0..count).map(draw).collect()
}

fn reliable_count(letters: &[Letter]) -> usize {
    letters.iter().filter(|(_, delivery, _)| delivery.is_reliable()).count()
}

/// Holds what arrived to every promise, and gives the numbers.
fn check_promises(sent: &[Letter], arrived: &[Message]) -> BTreeSet<u32> {
    let (mut seen, mut newest) = (BTreeSet::new(), BTreeMap::new());
    for message in arrived {
        let number = number_of(message.bytes());
        let (channel, delivery, len) = sent[number as usize];
        assert_eq!((message.channel(), message.delivery()), (channel, delivery));
        assert!(message.bytes() == numbered(number, len), "{number} was changed");
        match delivery {
            Delivery::NewestOnly => {
                assert!(newest.insert(channel, number) < Some(number), "{number} is stale")
            }
            Delivery::ReliableOrdered => {
                let mut earlier = (0..number)
                    .filter(|&n| sent[n as usize].0 == channel && sent[n as usize].1.is_reliable());
                assert!(earlier.all(|earlier| seen.contains(&earlier)), "{number} came early");
            }
            _ => {}
        }
        assert!(seen.insert(number), "{number} came twice");
    }
    let is_missing = |&number: &u32| sent[number as usize].1.is_reliable() && !seen.contains(&number);
    assert_eq!((0..sent.len() as u32).find(is_missing), None);
    seen
}

fn check_receipts(issued: &[(Receipt, u32)], fates: &[(Receipt, Fate)], arrived: &BTreeSet<u32>) {
    assert_eq!(fates.len(), issued.len(), "each receipt has one fate");
    for (receipt, number) in issued {
        let (_, fate) = fates.iter().find(|(told, _)| told == receipt).unwrap();
        assert!(*fate == Fate::Lost || arrived.contains(number), "{number} was acknowledged and never given");
    }
}

fn exchange_on_a_bad_network(seed: u64) {
    const ROUNDS: usize = 10;
    const EACH: usize = 12;
    // At 30% loss each way, a wait for one round trip has a long tail.
    let mut rig = Rig::with(seed, |settings| settings.timeout = 30 * SECOND);
    let mut random = Random::seeded(seed);
    let conditions = bad_network(&mut random);
    let (client, event) = rig.attempt(lobby().connect_timeout(30 * SECOND), conditions);
    assert!(matches!(event, Event::Joined { .. }), "{event:?}");
    let (up, down) = (draw_letters(&mut random, ROUNDS * EACH), draw_letters(&mut random, ROUNDS * EACH));
    let (mut up_receipts, mut down_receipts) = (Vec::new(), Vec::new());

    for round in 0..ROUNDS {
        let numbers = (round * EACH) as u32..((round + 1) * EACH) as u32;
        for number in numbers.clone() {
            let ((channel, delivery, len), client) = (up[number as usize], rig.sim.client(client));
            match client.send_with_receipt(channel, delivery, &numbered(number, len)) {
                Err(SendError::NotUnreliable) => {
                    client.send(channel, delivery, &numbered(number, len)).unwrap()
                }
                receipt => up_receipts.push((receipt.unwrap(), number)),
            }
        }
        let down = down.clone();
        down_receipts.extend(rig.in_room(move |room| {
            let send = |number: u32| {
                let (channel, delivery, len) = down[number as usize];
                match room.send_with_receipt(FIRST, channel, delivery, &numbered(number, len)) {
                    Err(SendError::NotUnreliable) => {
                        room.broadcast(channel, delivery, &numbered(number, len)).map(|()| None)
                    }
                    receipt => receipt.map(|receipt| Some((receipt, number))),
                }
            };
            numbers.map(send).filter_map(Result::unwrap).collect::<Vec<_>>()
        }));
        match random.below(12) {
            0 => {
                rig.sim.set_conditions(client, Conditions::partition(), Conditions::partition());
                rig.sim.advance(MS * random.below(2000) as u32);
                rig.sim.set_conditions(client, conditions, conditions);
            }
            1 => rig.sim.move_client(client),
            _ => rig.sim.advance(MS * random.below(200) as u32),
        }
    }

    let (mut arrived, mut fates) = (Vec::new(), Vec::new());
    for _ in 0..600 {
        rig.sim.advance(200 * MS);
        for event in rig.events(client) {
            match event {
                Event::Message(message) => arrived.push(message),
                Event::Receipt(receipt, fate) => fates.push((receipt, fate)),
                other => panic!("{other:?}"),
            }
        }
        let reliable =
            |messages: &[Message]| messages.iter().filter(|message| message.delivery().is_reliable()).count();
        let log = rig.log();
        if (reliable(&arrived), reliable(&log.messages)) == (reliable_count(&down), reliable_count(&up))
            && (fates.len(), log.fates.len()) == (up_receipts.len(), down_receipts.len())
        {
            break;
        }
    }
    let log = rig.log();
    check_receipts(&up_receipts, &fates, &check_promises(&up, &log.messages));
    check_receipts(&down_receipts, &log.fates, &check_promises(&down, &arrived));
}

#[test]
fn every_promise_holds_both_ways_over_hundreds_of_bad_networks() {
    (0..300).for_each(exchange_on_a_bad_network);
}

#[test]
fn the_same_seed_puts_the_same_bytes_on_the_wire() {
    let wire = |seed| {
        let mut rig = Rig::new(seed);
        rig.sim.tap();
        rig.join(Conditions::round_trip(80 * MS).loss(0.2).jitter(20 * MS));
        rig.sim.advance(3 * SECOND);
        rig.sim.tap().into_iter().map(|datagram| datagram.bytes).collect::<Vec<_>>()
    };
    assert!(wire(1) == wire(1) && wire(1) != wire(2));
}

#[test]
fn messages_of_every_edge_length_arrive_whole_in_datagrams_of_at_most_1200_bytes() {
    let mut rig = Rig::new(1);
    let client = rig.join(Conditions::round_trip(10 * MS));
    rig.sim.tap();
    for delivery in Delivery::ALL {
        for len in [0, 1, 127, 128, 1159, 1160, 1161, 2304, 2305, delivery.max_len()] {
            let (bytes, before) = (&numbered(7, len)[..len], rig.log().messages.len());
            rig.sim.client(client).send(254, delivery, bytes).unwrap();
            rig.await_messages(before + 1, 5 * SECOND);
            assert!(rig.log().messages[before].bytes() == bytes, "{delivery:?} of {len}");
        }
    }
    assert_eq!(rig.sim.tap().iter().map(|datagram| datagram.bytes.len()).max(), Some(1199));
}

#[test]
fn what_cannot_be_sent_is_an_error_that_leaves_the_connection_working() {
    let mut rig = Rig::new(1);
    let early = rig.sim.connect(lobby(), Conditions::partition()).unwrap();
    assert_eq!(rig.sim.client(early).send(0, Delivery::Unreliable, b""), Err(SendError::NotJoined));

    let id = rig.join(Conditions::round_trip(10 * MS));
    let (client, long) = (rig.sim.client(id), vec![0; (1 << 20) + 1]);
    let too_long = |max| Err(SendError::TooLong { len: max + 1, max });
    assert_eq!(client.send(0, Delivery::ReliableOrdered, &long), too_long(1 << 20));
    assert_eq!(client.send(0, Delivery::NewestOnly, &long[..16_385]), too_long(16_384));
    assert_eq!(client.send(255, Delivery::Unreliable, b""), Err(SendError::NoSuchChannel));
    let queued =
        (0..).take_while(|_| client.send(0, Delivery::ReliableOrdered, &long[..1 << 20]).is_ok()).count();
    assert_eq!(
        (queued, client.send(0, Delivery::ReliableOrdered, &long[1..])),
        (3, Err(SendError::QueueFull))
    );
    rig.await_messages(3, 10 * SECOND);
    rig.sim.client(id).close();
    assert_eq!(rig.sim.client(id).send(0, Delivery::Unreliable, b""), Err(SendError::Closed));
}

#[test]
fn small_messages_share_a_datagram() {
    let mut rig = Rig::new(1);
    let client = rig.join(Conditions::round_trip(10 * MS));
    rig.sim.advance(500 * MS);
    rig.sim.tap();
    (0..60)
        .for_each(|n| rig.sim.client(client).send(n, Delivery::ALL[usize::from(n) % 4], &[n; 10]).unwrap());
    rig.await_messages(60, SECOND);
    assert_eq!(rig.sim.tap().iter().filter(|datagram| !datagram.is_from_server).count(), 1);
}

#[test]
fn a_lost_message_holds_up_only_later_ordered_ones_on_its_own_channel() {
    let (mut rig, good) = (Rig::new(1), Conditions::round_trip(100 * MS));
    let client = rig.join(good);
    rig.sim.set_conditions(client, Conditions::partition(), good);
    rig.sim.client(client).send(0, Delivery::ReliableOrdered, b"lost").unwrap();
    rig.sim.advance(MS);
    rig.sim.set_conditions(client, good, good);
    rig.sim.client(client).send(0, Delivery::ReliableOrdered, b"behind").unwrap();
    rig.sim.client(client).send(0, Delivery::ReliableUnordered, b"unordered").unwrap();
    rig.sim.client(client).send(1, Delivery::ReliableOrdered, b"elsewhere").unwrap();
    rig.sim.advance(55 * MS);
    assert_eq!(rig.log().messages.len(), 2);
    rig.await_messages(4, SECOND);
    assert_eq!([2, 3].map(|index| rig.log().messages[index].bytes().to_vec()), [&b"lost"[..], b"behind"]);
}

#[test]
fn a_reliable_message_arrives_after_100_000_unreliable_ones_have_wrapped_the_packet_numbers() {
    let mut rig = Rig::new(1);
    let client = rig.join(Conditions::round_trip(4 * MS).loss(0.01).reordering(0.01));
    rig.sim.client(client).send(0, Delivery::ReliableOrdered, b"before").unwrap();
    for number in 0..100_000 {
        rig.sim.client(client).send(0, Delivery::NewestOnly, &numbered(number, 4)).unwrap();
        rig.sim.advance(MS / 2);
    }
    rig.sim.client(client).send(0, Delivery::ReliableOrdered, b"after").unwrap();
    rig.sim.advance(SECOND);
    assert!(rig.sim.client(client).stats().datagrams_sent > 100_000);
    let (reliable, newest): (Vec<_>, Vec<_>) =
        rig.log().messages.drain(..).partition(|message| message.delivery().is_reliable());
    assert_eq!(reliable.iter().map(Message::bytes).collect::<Vec<_>>(), [&b"before"[..], b"after"]);
    assert!(newest.len() > 97_000 && newest.is_sorted_by(|a, b| number_of(a.bytes()) < number_of(b.bytes())));
}

#[test]
fn traffic_in_one_direction_is_acknowledged_and_timed_at_both_ends() {
    for is_upward in [true, false] {
        let mut rig = Rig::new(1);
        let client = rig.join(Conditions::round_trip(80 * MS));
        for _ in 0..600 {
            if is_upward {
                rig.sim.client(client).send_with_receipt(0, Delivery::Unreliable, b"up").unwrap();
                rig.sim.advance(50 * MS);
            } else {
                rig.in_room(|room| room.send_with_receipt(FIRST, 0, Delivery::Unreliable, b"down").unwrap());
            }
        }
        rig.sim.advance(SECOND);
        let is_acknowledged = |event: &&Event| matches!(event, Event::Receipt(_, Fate::Acknowledged));
        let by_server = rig.events(client).iter().filter(is_acknowledged).count();
        let by_client = rig.log().fates.iter().filter(|(_, fate)| *fate == Fate::Acknowledged).count();
        assert_eq!(by_server + by_client, 600);
        for stats in [rig.sim.client(client).stats(), rig.in_room(|room| room.member(FIRST).unwrap().stats())]
        {
            assert!(stats.round_trip.abs_diff(80 * MS) < MS / 10 && stats.datagrams_lost == 0, "{stats:?}");
        }
    }
}

#[test]
fn a_game_that_ticks_both_ways_sends_no_datagram_for_acknowledgements_alone() {
    let mut rig = Rig::new(1);
    let client = rig.join(Conditions::round_trip(60 * MS));
    rig.sim.advance(SECOND / 2);
    rig.sim.tap();
    for _ in 0..200 {
        rig.sim.client(client).send(0, Delivery::NewestOnly, &[0; 14]).unwrap();
        rig.in_room(|room| room.broadcast(0, Delivery::NewestOnly, &[0; 1154]).unwrap());
    }
    rig.sim.advance(MS);
    assert_eq!(rig.sim.tap().len(), 400);
}

#[test]
fn a_client_that_takes_no_events_stops_the_sender_at_its_window_and_then_gets_everything() {
    let mut rig = Rig::new(1);
    let client = rig.join(Conditions::round_trip(20 * MS));
    let send_all = |room: &mut Context| {
        (0..).take_while(|_| room.send(FIRST, 0, Delivery::ReliableOrdered, &[7; 50_000]).is_ok()).count()
    };
    let mut sent = 0;
    for _ in 0..12 {
        sent += rig.in_room(send_all);
        rig.sim.advance(10 * SECOND);
    }
    assert!((1_900_000..2_200_000).contains(&rig.sim.client(client).stats().bytes_received));
    let mut arrived = 0;
    for _ in 0..50 {
        arrived += rig.messages(client).len();
        rig.sim.advance(100 * MS);
    }
    assert_eq!(arrived, sent);
}

#[test]
fn a_long_message_is_not_starved_of_window_by_shorter_ones_on_another_channel() {
    let mut rig = Rig::new(1);
    let client = rig.join(Conditions::round_trip(20 * MS));
    let send = |rig: &mut Rig, channel, count, len| {
        rig.in_room(move |room| {
            (0..count)
                .for_each(|_| room.send(FIRST, channel, Delivery::ReliableOrdered, &vec![0; len]).unwrap())
        });
    };
    send(&mut rig, 0, 130, 20_000);
    rig.sim.advance(2 * SECOND);
    send(&mut rig, 1, 1, 600_000);
    // The reader is slow, and a short message is always waiting for what it frees.
    let take_one = |_| {
        send(&mut rig, 0, 1, 20_000);
        matches!(rig.next_event(client), Event::Message(message) if message.channel() == 1)
    };
    assert!((0..250).any(take_one));
}

#[test]
fn thousands_of_tiny_messages_at_once_are_paced_and_never_too_fast() {
    let mut rig = Rig::new(1);
    let client = rig.join(Conditions::round_trip(MS));
    for _ in 0..700 {
        while rig.sim.client(client).send(0, Delivery::Unreliable, b"").is_ok() {}
        rig.sim.advance(10 * MS);
    }
    let log = rig.log();
    assert!(
        log.leaves.is_empty() && (400_000..450_000).contains(&log.messages.len()),
        "{}",
        log.messages.len()
    );
}
