//! What each message does.

use super::*;
use crate::datagram::{DropReason, Path, Protocol};

#[test]
fn a_session_is_these_exact_bytes() {
    on_one_and_four_shards(|shards| {
        let mut rig = Rig::new(shards, 10);
        assert_eq!(rig.send(client(0), &[0x01]), Some(vec![0x01, 1]));
        assert_eq!(rig.send(client(1), &[0x01]), Some(vec![0x01, 2]));
        rig.tell(0, &[0x02, 1, 0x34, 0x12, 0xff, 0xff, 9, 8, 7, 6, 0x00, 0x80, 0x13, 0x00]);
        let tick = [0x02, 2, 1, 0x34, 0x12, 0xff, 0xff, 0x00, 0x80, 0x13, 0x00, 2, 0, 0, 0, 0, 0, 0, 0, 0];
        let traffic = rig.watch(TICK + 5 * MS);
        assert_eq!((traffic.to(0), traffic.to(1)), (vec![&tick[..]], vec![&tick[..]]));

        rig.tell(0, &[0x04, 1]);
        let traffic = rig.watch(TICK);
        assert_eq!((traffic.to(0), traffic.to(1)), (vec![], vec![&[0x02, 1, 2, 0, 0, 0, 0, 0, 0, 0, 0][..]]));
        assert_eq!(rig.watch(5 * SECOND).to(1).last().unwrap(), &[0x05, 2]);
    });
}

#[test]
fn a_repeated_join_keeps_the_id_and_the_position() {
    let mut rig = Rig::new(1, 10);
    let id = rig.join(0);
    rig.tell(0, &state(id, 9, 0));
    assert_eq!(rig.join_unconfirmed(0), id);
    assert_eq!(rig.watch(2 * TICK).last_players_seen_by(0)[0].position.x, 9);
    assert_eq!(rig.total(|shard| &shard.joins), 1);
}

#[test]
fn a_message_with_anothers_id_changes_nothing_and_keeps_nobody_alive() {
    let mut rig = Rig::new(1, 10);
    let (own, other) = (rig.join(0), rig.join(1));
    rig.watch(4 * SECOND);
    for message in [state(other, 9, 0), vec![3, other], vec![4, other], vec![3, 0]] {
        assert_eq!(rig.exchange(client(0), &message), (Err(DropReason::WrongId), None));
    }
    assert_eq!(
        rig.watch(TICK).last_players_seen_by(1).iter().map(|p| p.position.x).collect::<Vec<_>>(),
        [0, 0]
    );
    let traffic = rig.watch(SECOND + TICK);
    assert_eq!([0, 1].map(|n| traffic.to(n).pop().unwrap()), [[5, own], [5, other]]);
}

#[test]
fn a_state_up_to_a_second_older_is_skipped_across_the_wrap_too() {
    for last in [5000, 300, 0, u32::MAX] {
        for (behind, applies) in [(0, true), (1, false), (1000, false), (1001, true), (u32::MAX, true)] {
            let mut rig = Rig::new(1, 10);
            let id = rig.join(0);
            rig.tell(0, &state(id, 1, last));
            let outcome = rig.exchange(client(0), &state(id, 2, last.wrapping_sub(behind))).0;
            let shown = rig.watch(2 * TICK).last_players_seen_by(0)[0].position.x;
            let expected = if applies { (Ok(()), 2) } else { (Err(DropReason::Reordered), 1) };
            assert_eq!((outcome, shown), expected, "{behind} ms before {last}");
        }
    }
}

#[test]
fn a_join_resets_the_stamp_and_a_first_stamp_may_be_anything() {
    let mut rig = Rig::new(1, 10);
    let id = rig.join(0);
    rig.tell(0, &state(id, 1, u32::MAX - 5));
    rig.tell(0, &state(id, 2, 900));
    rig.join_unconfirmed(0);
    rig.tell(0, &state(id, 3, 10));
    assert_eq!(rig.watch(2 * TICK).last_players_seen_by(0)[0].position.x, 3);
}

#[test]
fn every_kind_of_valid_message_keeps_a_client_alive() {
    let mut rig = Rig::new(1, 10);
    let id = rig.join(0);
    for message in [vec![1], state(id, 1, 500), state(id, 2, 400), vec![3, id]] {
        rig.watch(4 * SECOND);
        rig.send(client(0), &message);
    }
    rig.watch(4 * SECOND);
    assert_eq!((rig.total(|shard| &shard.clients), rig.total(|shard| &shard.joins)), (1, 1));
}

#[test]
fn a_stranger_is_told_evict_with_its_claim_unless_it_was_leaving() {
    let mut rig = Rig::new(1, 10);
    let unknown = Err(DropReason::UnknownSender);
    assert_eq!(rig.exchange(client(0), &state(7, 0, 0)), (unknown, Some(vec![5, 7])));
    assert_eq!(rig.exchange(client(0), &[3, 200]), (unknown, Some(vec![5, 200])));
    assert_eq!(rig.exchange(client(0), &[4, 7]), (unknown, None));
}

#[test]
fn answers_to_strangers_are_limited_for_each_address_and_in_all() {
    let mut rig = Rig::new(1, 10);
    let answers = |rig: &mut Rig, senders: Vec<u32>| {
        senders.into_iter().filter(|&n| rig.send(client(n), &[3, 1]).is_some()).count()
    };
    assert_eq!(answers(&mut rig, vec![0; 5000]), 3);
    assert_eq!(answers(&mut rig, (1..5000).collect()), 997);
    rig.watch(250 * MS);
    assert_eq!(answers(&mut rig, vec![0, 4999]), 2);
}

#[test]
fn outside_the_allowed_networks_nothing_is_answered() {
    let allow = ["10.0.0.0/31", "2001:db8::/32"].map(|network| network.parse().unwrap());
    let mut rig = Rig::configured(1, |config| config.allow = allow.into());
    rig.join(1);
    assert_eq!(rig.send("[2001:db8::1]:5".parse().unwrap(), &[1]), Some(vec![1, 2]));
    for message in [&[1][..], &[3, 1]] {
        assert_eq!(rig.exchange(client(2), message), (Err(DropReason::NotAllowed), None));
    }
}

#[test]
fn closing_evicts_every_client_however_many_outboxes_it_takes() {
    let mut rig = Rig::new(1, 1000);
    let mut expected: Vec<_> = (0..1000).map(|n| (client(n), vec![5, rig.join(n)])).collect();
    let mut sent = Vec::new();
    for _ in 0..5 {
        rig.engine.slices[0].close(&mut rig.out);
        sent.extend(rig.out.iter().map(|(to, bytes)| (to.remote, bytes.to_vec())));
        rig.out.clear();
    }
    sent.sort();
    expected.sort();
    assert_eq!(sent, expected);
}

/// Clients 0 and 2 have timed out and have yet to be told. Gives the ids that they had.
fn evicted_behind_a_full_outbox() -> (Rig, [u8; 2]) {
    let mut rig = Rig::configured(2, |config| config.timeout = TICK);
    let ids = [0, 2].map(|n| rig.join(n));
    while !rig.out.is_full() {
        rig.out.push(Path { remote: client(9), local: None }, &[]);
    }
    for _ in 0..4 {
        rig.now += TICK;
        rig.engine.slices[0].poll(rig.now, &mut rig.out);
    }
    rig.out.clear();
    assert_eq!(rig.total(|shard| &shard.evictions), 2);
    (rig, ids)
}

#[test]
fn an_evict_that_waited_for_the_outbox_follows_a_refusal_but_never_a_new_seat() {
    let (mut rig, ids) = evicted_behind_a_full_outbox();
    rig.join(0);
    rig.engine.slices[0].stop_admitting();
    assert_eq!(rig.send(client(2), &[1]), Some(vec![5, 0]));
    let traffic = rig.watch(MS);
    assert_eq!(traffic.to(2), [[5, ids[1]]]);
    assert!(traffic.to(0).iter().all(|bytes| bytes[0] != 5));
}

#[test]
fn a_new_seat_cancels_a_waiting_evict_even_once_it_is_given_up() {
    for is_closed in [false, true] {
        let (mut rig, _) = evicted_behind_a_full_outbox();
        let id = rig.join(0);
        if !is_closed {
            assert_eq!(rig.send(client(0), &[4, id]), None);
        }
        rig.engine.slices[0].close(&mut rig.out);
        let sent: Vec<_> =
            rig.out.iter().filter(|(to, _)| to.remote == client(0)).map(|sent| sent.1).collect();
        assert_eq!(sent, Vec::from_iter(is_closed.then_some([5, id])));
    }
}
