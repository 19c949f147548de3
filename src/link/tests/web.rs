//! A member on WebSocket.

use super::web_rig::WebRig;
use super::*;

const MEMBER: MemberId = MemberId::FIRST;

fn messages(events: Vec<Event>) -> Vec<Message> {
    events
        .into_iter()
        .filter_map(|event| if let Event::Message(it) = event { Some(it) } else { None })
        .collect()
}

fn with_hold(seed: u64, hold: Duration) -> WebRig {
    let mut rig = WebRig::joined(seed);
    rig.order(move |room| room.set_seat_hold(hold));
    rig.run(200 * MS);
    rig
}

#[test]
fn however_its_sockets_break_every_reliable_message_arrives_once_and_in_order() {
    for seed in 0..12 {
        let (mut rig, mut random) = (with_hold(seed, 60 * SECOND), random::Random::seeded(seed));
        rig.path = (MS * (1 + random.below(60) as u32), 4_000_000);
        let mut sent = Vec::new();
        for number in 0..150 {
            let (channel, len) = (random.below(3) as u8, [4, 100, 1160, 1161, 20_000][random.below(5)]);
            sent.push((channel, numbered(number, len)));
            rig.client.send(channel, Delivery::ReliableOrdered, &numbered(number, len)).unwrap();
            let _may_be_full = rig.client.send(channel, Delivery::Unreliable, &numbered(number, 3000));
            rig.order(move |room| {
                room.send(MEMBER, channel, Delivery::ReliableOrdered, &numbered(number, len)).unwrap();
                let _may_be_full = room.send(MEMBER, channel, Delivery::Unreliable, &numbered(number, 3000));
            });
            rig.run(MS * random.below(50) as u32);
            if random.below(6) == 0 {
                rig.break_socket(random.below(10) > 0, random.below(2) == 0);
            }
        }
        rig.run(15 * SECOND);
        sent.sort_by_key(|&(channel, _)| channel);
        let in_room = std::mem::take(&mut rig.log().messages);
        for received in [messages(rig.take_events()), in_room] {
            let (mut reliable, unreliable): (Vec<_>, Vec<_>) =
                received.iter().partition(|it| it.delivery().is_reliable());
            reliable.sort_by_key(|message| message.channel());
            assert!(
                reliable.iter().map(|it| (it.channel(), it.bytes().to_vec())).eq(sent.clone()),
                "seed {seed}"
            );
            assert!(
                unreliable.iter().all(|it| it.bytes() == numbered(number_of(it.bytes()), 3000)),
                "seed {seed}"
            );
            assert!(
                unreliable.is_sorted_by(|a, b| number_of(a.bytes()) < number_of(b.bytes())),
                "seed {seed}"
            );
        }
        assert!(rig.shared.tallies()[0].web_resumes.get() > 0 && rig.log().joins.len() == 1, "seed {seed}");
        rig.client.close();
        rig.run(SECOND);
        assert_eq!(rig.log().leaves, [(MEMBER, Reason::Left)]);
        rig.assert_empty();
    }
}

#[test]
fn behind_one_megabit_a_small_message_passes_a_large_one() {
    let mut rig = WebRig::joined(1);
    rig.path.1 = 1_000_000;
    rig.order(|room| room.send(MEMBER, 0, Delivery::ReliableOrdered, &numbered(0, 1 << 20)).unwrap());
    for _ in 0..40 {
        let sent_at = rig.now;
        rig.order(|room| room.send(MEMBER, 1, Delivery::ReliableOrdered, b"small").unwrap());
        rig.run(200 * MS);
        assert_eq!(messages(rig.take_events()).len(), 1, "it took longer than {:?}", rig.now - sent_at);
    }
    rig.run(SECOND);
    assert_eq!(messages(rig.take_events())[0].bytes().len(), 1 << 20);
}

#[test]
fn on_a_slow_path_stale_messages_are_dropped_unwritten_and_each_receipt_tells_the_truth() {
    let mut rig = WebRig::joined(1);
    rig.path = (20 * MS, 200_000);
    let start = rig.now;
    for number in 0..100 {
        rig.order(move |room| {
            _ = room.send_with_receipt(MEMBER, 0, Delivery::Unreliable, &numbered(number, 3000))
        });
        rig.run(50 * MS);
    }
    rig.run(SECOND);
    let mut arrived = Vec::new();
    for (time, event) in rig.events.drain(..) {
        let Event::Message(message) = event else { panic!("{event:?}") };
        arrived.push(number_of(message.bytes()));
        assert!(time - start - 50 * MS * number_of(message.bytes()) < 800 * MS);
    }
    let mut fates = rig.log().fates.clone();
    fates.sort_by_key(|&(receipt, _)| receipt);
    let acknowledged = (0..).zip(&fates).filter(|(_, (_, fate))| *fate == Fate::Acknowledged);
    assert!(fates.len() == 100 && (30..50).contains(&arrived.len()), "{arrived:?}");
    assert!(acknowledged.map(|(number, _)| number).eq(arrived));
}

#[test]
fn a_hidden_tab_keeps_its_seat_and_its_messages_with_no_hold_but_not_for_ever() {
    let mut rig = WebRig::joined(1);
    rig.is_hidden = true;
    rig.run(20 * SECOND);
    rig.order(|room| room.send(MEMBER, 0, Delivery::ReliableOrdered, b"missed").unwrap());
    rig.run(200 * SECOND);
    assert_eq!(rig.shared.tallies()[0].away_members.get(), 1);
    rig.is_hidden = false;
    rig.run(SECOND);
    assert_eq!(messages(rig.take_events())[0].bytes(), b"missed");
    assert_eq!(rig.shared.tallies()[0].away_members.get(), 0);

    rig.order(|room| room.set_tick_rate(0));
    rig.run(SECOND);
    rig.is_hidden = true;
    rig.run(1790 * SECOND);
    assert_eq!(rig.log().leaves, []);
    rig.run(20 * SECOND);
    assert_eq!(rig.log().leaves, [(MEMBER, Reason::TimedOut)]);
}

#[test]
fn with_no_socket_and_no_hold_both_ends_time_out_even_after_a_spell_of_hiding() {
    let mut rig = WebRig::joined(1);
    for is_hidden in [true, false] {
        rig.is_hidden = is_hidden;
        rig.run(30 * SECOND);
    }
    rig.is_offline = true;
    rig.break_socket(true, true);
    rig.run(9 * SECOND);
    assert_eq!((rig.client.close_reason(), rig.log().leaves.len()), (None, 0));
    rig.run(5 * SECOND);
    assert_eq!(rig.client.close_reason(), Some(&Reason::TimedOut));
    assert_eq!(rig.log().leaves, [(MEMBER, Reason::TimedOut)]);
    rig.assert_empty();
}

#[test]
fn a_held_seat_whose_stream_was_dropped_is_taken_back_afresh() {
    let mut rig = with_hold(1, 60 * SECOND);
    rig.is_offline = true;
    rig.break_socket(true, true);
    rig.run(3 * SECOND);
    rig.order(|room| {
        (0..3).for_each(|_| room.send(MEMBER, 0, Delivery::ReliableOrdered, &[0; 1 << 20]).unwrap())
    });
    rig.run(20 * SECOND);
    rig.is_offline = false;
    rig.run(3 * SECOND);
    let events = rig.take_events();
    assert!(matches!(events[..], [Event::Away, Event::Back(Continuity::FreshStart)]), "{events:?}");
    assert_eq!((rig.client.member(), rig.shared.tallies()[0].web_members.get()), (Some(MEMBER), 1));
}

#[test]
fn a_kick_that_is_lost_with_its_socket_is_told_on_the_next() {
    let mut rig = WebRig::joined(1);
    rig.path.0 = 200 * MS;
    rig.order(|room| room.kick(MEMBER, "out"));
    rig.run(100 * MS);
    rig.break_socket(true, true);
    rig.run(2 * SECOND);
    assert_eq!(rig.client.close_reason(), Some(&Reason::Kicked("out".into())));
    rig.assert_empty();
}

#[test]
fn a_socket_that_breaks_at_any_moment_of_joining_leaves_one_member() {
    let stale_ticket = WebRig::joined(2).client.ticket().unwrap().clone();
    let create = Join::create("puppet", "1", "lobby");
    for join in [create.clone(), create.ticket(stale_ticket)] {
        for millis in (2..70).step_by(2) {
            let mut rig = WebRig::new(1, join.clone());
            rig.run(MS * millis);
            rig.break_socket(true, millis % 4 == 0);
            rig.run(SECOND);
            assert!(matches!(rig.take_events()[..], [Event::Joined { .. }]), "after {millis} ms");
            assert_eq!(rig.shared.tallies()[0].members.get(), 1, "after {millis} ms");
        }
    }
}

#[test]
fn a_socket_that_breaks_at_any_moment_of_returning_keeps_the_seat() {
    for millis in (2..70).step_by(2) {
        let mut rig = with_hold(1, 60 * SECOND);
        rig.restart_client(Join::returning(rig.client.ticket().unwrap().clone()));
        rig.run(MS * millis);
        rig.break_socket(true, millis % 4 == 0);
        rig.run(SECOND);
        assert!(
            matches!(rig.take_events()[..], [Event::Joined { is_return: true, .. }]),
            "after {millis} ms"
        );
        assert_eq!(rig.log().leaves, [], "after {millis} ms");
    }
}

#[test]
fn a_ticket_goes_only_to_the_host_that_issued_it() {
    for (host, is_return) in [("play.example.com", true), ("elsewhere.example.com", false)] {
        let mut rig = WebRig::new(1, lobby().at_web_host("play.example.com"));
        rig.order(|room| room.set_seat_hold(60 * SECOND));
        rig.run(SECOND);
        let stored = rig.client.ticket().unwrap().to_string();
        rig.restart_client(lobby().at_web_host(host).ticket(stored.parse().unwrap()));
        rig.run(SECOND);
        assert!(
            matches!(rig.take_events()[..], [Event::Joined { is_return: seen, .. }] if seen == is_return)
        );
    }
}

#[test]
fn a_client_that_is_forgotten_before_its_welcome_asks_again() {
    let mut rig = WebRig::new(1, lobby());
    // Its Accept arrives, and its Welcome does not.
    rig.path.1 = 4000;
    while rig.client.server_key().is_none() {
        rig.run(2 * MS);
    }
    rig.break_socket(true, true);
    rig.forget_connections();
    rig.path.1 = 1_000_000;
    rig.run(SECOND);
    assert!(matches!(rig.take_events()[..], [Event::Joined { .. }]));
}

#[test]
fn a_packet_that_cannot_be_read_ends_the_connection() {
    let mut rig = WebRig::joined(1);
    rig.client.handle(rig.now, b"\xff");
    assert_eq!(rig.client.close_reason(), Some(&Reason::ProtocolViolation));
}

#[test]
fn a_hidden_tab_that_is_kicked_with_messages_waiting_is_told_so() {
    let mut rig = WebRig::joined(1);
    rig.is_hidden = true;
    rig.run(5 * SECOND);
    rig.order(|room| {
        room.send(MEMBER, 0, Delivery::ReliableOrdered, b"unread").unwrap();
        room.kick(MEMBER, "out");
    });
    rig.run(40 * SECOND);
    rig.is_hidden = false;
    rig.run(SECOND);
    assert_eq!(rig.client.close_reason(), Some(&Reason::Kicked("out".into())));
}
