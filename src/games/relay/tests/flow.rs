//! Fast senders, slow recipients, and the bandwidth cap.

use super::*;

/// Each sender sends `count` long messages to all, as fast as its queue allows.
fn flood(table: &mut Table, senders: &[usize], count: u32, len: usize) {
    let mut next = vec![0; senders.len()];
    for _ in 0..4000 {
        for (&sender, next) in senders.iter().zip(&mut next) {
            while *next < count
                && table.send(sender, To::All, 0, Delivery::ReliableOrdered, &numbered(*next, len)).is_ok()
            {
                *next += 1;
            }
        }
        if next.iter().all(|&next| next == count) {
            return;
        }
        table.run(200 * MS);
    }
    panic!("the senders are stuck at {next:?}");
}

#[test]
fn a_slow_member_slows_every_sender_and_misses_nothing() {
    let mut table = Table::new(1, 0);
    let senders = [(); 3].map(|()| table.sit(enter(Options::new()), lan()).unwrap());
    let slow = table.sit(enter(Options::new()), lan().throttle(8_000_000, 100 * MS)).unwrap();
    table.run(100 * MS);
    flood(&mut table, &senders, 3, Delivery::ReliableOrdered.max_len() - HEADER_LEN);
    table.run_until(|table| table.heard(slow).len() == 9 || table.closed(slow).is_some());
    assert_eq!(table.closed(slow), None);
    assert!(table.heard(slow).iter().filter(|(sender, _)| *sender == 2).map(|(_, number)| *number).eq(0..3));
}

#[test]
fn one_long_message_for_a_slow_member_holds_up_no_short_one_on_another_channel() {
    let mut table = Table::new(1, 0);
    let [sender, third] = [(); 2].map(|()| table.sit(enter(Options::new()), lan()).unwrap());
    let slow = table.sit(enter(Options::new()), lan().throttle(1_000_000, 100 * MS)).unwrap();
    table.run(100 * MS);
    flood(&mut table, &[sender], 1, Delivery::ReliableOrdered.max_len() - HEADER_LEN);
    table.run(SECOND);
    for round in 1..=20 {
        for from in [sender, third] {
            table.send(from, To::All, 1, Delivery::ReliableOrdered, &numbered(round, 100)).unwrap();
        }
        table.run(250 * MS);
        assert_eq!(table.heard(slow).len(), 2 * round as usize);
    }
}

#[test]
fn a_member_that_stays_behind_is_closed_and_the_rest_get_everything() {
    let mut table = Table::new(1, 0);
    let [host, frozen, good] = [(); 3].map(|()| table.sit(enter(Options::new()), lan()).unwrap());
    table.run(100 * MS);
    table.players[frozen].is_frozen = true;
    flood(&mut table, &[host], 60, 100_000);
    table.run_until(|table| table.heard(good).len() == 60);
    table.players[frozen].is_frozen = false;
    table.run(SECOND);
    assert!(table.heard(frozen).iter().map(|(_, number)| *number).eq(0..20), "it has a prefix, with no gap");
    assert_eq!((table.closed(frozen), table.others(host)), (Some(Reason::TooSlow), vec![3]));
}

#[test]
fn a_bandwidth_cap_drops_unreliable_messages_and_delays_reliable_ones() {
    for delivery in [Delivery::Unreliable, Delivery::ReliableOrdered] {
        let mut table = Table::new(1, 4000);
        let [host, guest, _] = [(); 3].map(|()| table.sit(enter(Options::new()), lan()).unwrap());
        for number in 0..100 {
            table.send(host, To::All, 0, delivery, &numbered(number, 964)).unwrap();
            table.run(20 * MS);
        }
        // Two a second for two recipients, and the burst of 16 s.
        assert!((35..=38).contains(&table.heard(guest).len()), "{}", table.heard(guest).len());
        table.run(33 * SECOND);
        let refused = table.sim.count(|link| &link.messages_refused) as usize;
        assert_eq!((table.heard(guest).len() + refused, refused == 0), (100, delivery.is_reliable()));
    }
}

#[test]
fn the_slower_of_two_recipients_slows_the_sender_whatever_their_ids() {
    let slow = lan().throttle(4_000_000, 100 * MS);
    for paths in [[lan(), slow, lan()], [lan(), lan(), slow]] {
        let mut table = Table::new(1, 0);
        let [host, guests @ ..] = paths.map(|path| table.sit(enter(Options::new()), path).unwrap());
        flood(&mut table, &[host], 25, 300_000);
        // One that was being outrun would be 2 MiB behind by now.
        let [first, second] = guests.map(|guest| table.heard(guest).len());
        assert!(first.abs_diff(second) <= 2, "{first} and {second}");
    }
}

#[test]
fn a_member_that_trickles_is_closed_however_often_it_just_catches_up() {
    let mut table = Table::new(1, 0);
    let paths = [lan(), lan().throttle(128_000, 100 * MS), lan()];
    let [host, slow, quick] = paths.map(|path| table.sit(enter(Options::new()), path).unwrap());
    flood(&mut table, &[host], 1500, 1000);
    table.run(30 * SECOND);
    assert_eq!((table.closed(slow), table.heard(quick).len()), (Some(Reason::TooSlow), 1500));
}

#[test]
fn guests_that_send_and_leave_at_once_do_not_swamp_the_host() {
    let mut table = Table::new(1, 500_000);
    let host = table.sit(enter(Options::new()), lan().throttle(8_000_000, 100 * MS)).unwrap();
    for guest in [(); 6].map(|()| table.sit(enter(Options::new()), lan()).unwrap()) {
        (0..10).for_each(|number| {
            table
                .send(guest, To::One(HOST), 0, Delivery::ReliableOrdered, &numbered(number, 100_000))
                .unwrap()
        });
        table.command(guest, |_, client| client.close());
    }
    table.run(10 * SECOND);
    assert_eq!((table.closed(host), table.heard(host).len(), table.others(host)), (None, 60, vec![]));
}

#[test]
fn a_long_reliable_message_under_a_cap_does_not_silence_its_sender() {
    let mut table = Table::new(1, 20_000);
    let [host, guest] = [(); 2].map(|()| table.sit(enter(Options::new()), lan()).unwrap());
    table.send(host, To::All, 0, Delivery::ReliableOrdered, &numbered(0, 200_000)).unwrap();
    for number in 1..100 {
        table.send(host, To::All, 1, Delivery::NewestOnly, &numbered(number, 20)).unwrap();
        table.run(50 * MS);
    }
    assert_eq!(table.heard(guest).len(), 100);
}

#[test]
fn a_vanished_guest_does_not_hold_up_what_a_hub_sends_to_the_others() {
    let mut table = Table::new(1, 0);
    let [host, gone, good] = [(); 3].map(|()| table.sit(enter(Options::new().host_only()), lan()).unwrap());
    table.run(100 * MS);
    table.sim.set_conditions(table.players[gone].client, Conditions::partition(), Conditions::partition());
    flood(&mut table, &[host], 10, 100_000);
    table.run(3 * SECOND);
    assert_eq!(table.heard(good).len(), 10);
}

#[test]
fn a_hub_that_outruns_a_guest_a_little_or_a_lot_is_slowed_in_the_end() {
    for (count, len) in [(400, 12_000), (5, 1_000_000)] {
        let mut table = Table::new(1, 0);
        let paths = [lan(), lan().throttle(400_000, 100 * MS)];
        let [host, slow] = paths.map(|path| table.sit(enter(Options::new().host_only()), path).unwrap());
        for number in 0..count {
            while table.send(host, To::All, 0, Delivery::ReliableOrdered, &numbered(number, len)).is_err() {
                table.run(200 * MS);
            }
            table.run(200 * MS);
        }
        table.run_until(|table| table.heard(slow).len() == count as usize || table.closed(slow).is_some());
        assert_eq!(table.closed(slow), None);
    }
}

#[test]
fn a_narrow_guest_is_told_why_and_holds_up_neither_its_host_nor_the_other_guests() {
    // The narrow guest is sent a level as it joins, or plays for a while before its path narrows.
    for (options, narrows_later) in
        [(Options::new(), false), (Options::new(), true), (Options::new().host_only(), false)]
    {
        let mut table = Table::new(1, 0);
        let paths = [lan(), if narrows_later { lan() } else { lan().mtu(1100) }, lan()];
        let [host, narrow, good] = paths.map(|path| table.sit(enter(options.clone()), path).unwrap());
        if narrows_later {
            flood(&mut table, &[host], 3, 100_000);
            table.run(3 * SECOND);
            table.sim.set_conditions(table.players[narrow].client, lan().mtu(1100), lan().mtu(1100));
        }
        table.send(host, To::All, 1, Delivery::ReliableOrdered, &numbered(0, 600_000)).unwrap();
        for number in 1..=45 {
            table.send(host, To::All, 0, Delivery::ReliableOrdered, &numbered(number, 3000)).unwrap();
            table.send(good, To::All, 0, Delivery::ReliableOrdered, &numbered(number, 20)).unwrap();
            table.run(100 * MS);
            // The host does wait a moment for the good guest to take the level.
            assert!(
                number < 5 || table.heard(good).contains(&(1, number)),
                "the host's message {number} is held up"
            );
            assert!(table.heard(host).contains(&(3, number)), "the guest's message {number} is held up");
        }
        assert!(matches!(table.closed(narrow), Some(Reason::PathMtu(_))));
        let is_told = |event: &Event| matches!(event, Event::MemberLeft { reason: Reason::PathMtu(_), .. });
        assert!(table.players[host].events.iter().any(is_told));
    }
}

#[test]
fn a_sender_that_waits_for_a_slow_guest_goes_on_once_that_guests_path_seems_narrow() {
    let (mut table, slow_path) = (Table::new(1, 0), lan().throttle(1_000_000, 100 * MS));
    let [host, slow, good] =
        [lan(), slow_path, lan()].map(|path| table.sit(enter(Options::new()), path).unwrap());
    flood(&mut table, &[host], 30, 50_000);
    table.run(2 * SECOND);
    assert!(table.heard(good).len() < 30, "the host is not paused");
    table.sim.set_conditions(table.players[slow].client, slow_path, slow_path.mtu(1100));
    table.run_until(|table| table.heard(good).len() == 30);
    assert_eq!(table.closed(slow), None, "the host waited until the guest was closed");
}
