//! Unconfirmed seats: what a forged JOIN can buy, and what a flood of them can take.

use std::collections::VecDeque;

use super::*;
use crate::datagram::DropReason;

#[test]
fn a_few_unconfirmed_seats_get_every_tick() {
    let mut rig = Rig::new(4, 1000);
    (0..126).for_each(|n| assert_ne!(rig.join(n), 0));
    (126..128).for_each(|n| assert_ne!(rig.join_unconfirmed(n), 0));
    rig.watch(2 * TICK);
    let traffic = rig.watch(2 * SECOND);
    assert_eq!([126, 127].map(|n| traffic.to(n).len()), [40, 40]);
}

#[test]
fn many_unconfirmed_seats_share_64_kb_a_second_in_turn() {
    for (shards, seats, room_size, tick_hz) in
        [(1, 50, 128, 20), (4, 510, 255, 20), (4, 640, 16, 20), (4, 100, 128, 240)]
    {
        let mut rig = Rig::configured(shards, |config| {
            (config.timeout, config.room_size, config.tick_hz) = (3600 * SECOND, room_size, tick_hz);
        });
        (0..seats).for_each(|n| assert_ne!(rig.join_unconfirmed(n), 0));
        let (mut bytes, mut turns) = (0, vec![0; seats as usize]);
        rig.run(30 * SECOND, |_, to, tick| {
            bytes += tick.len();
            turns[number_of(to) as usize] += 1;
        });
        assert!((60_000..=64_200).contains(&(bytes / 30)), "{seats} seats got {} bytes/s", bytes / 30);
        let (fewest, most) = (turns.iter().min().unwrap(), turns.iter().max().unwrap());
        assert!(*fewest > 0 && most - fewest <= 1, "{seats} seats had {fewest} to {most} turns");
    }
}

#[test]
fn confirming_lifts_the_ration_and_a_repeated_join_does_not() {
    let mut rig = Rig::new(4, 1000);
    let ids: Vec<_> = (0..128).map(|n| rig.join_unconfirmed(n)).collect();
    rig.watch(2 * TICK);
    rig.tell(0, &[3, ids[0]]);
    rig.join_unconfirmed(1);
    let traffic = rig.watch(SECOND);
    assert!(traffic.to(0).len() == 20 && traffic.to(1).len() <= 1);
    assert_eq!(rig.total(|shard| &shard.unconfirmed), 127);
}

#[test]
fn a_full_server_gives_up_its_oldest_unconfirmed_seat_after_a_second_and_else_refuses() {
    on_one_and_four_shards(|shards| {
        let mut rig = Rig::new(shards, 3);
        let (confirmed, oldest) = (rig.join(0), rig.join_unconfirmed(1));
        rig.watch(500 * MS);
        let younger = rig.join_unconfirmed(2);
        let refused = (Err(DropReason::ServerFull), Some(vec![5, 0]));
        rig.watch(500 * MS);
        assert_eq!(rig.exchange(client(3), &[1]), refused);

        rig.watch(MS);
        rig.join_unconfirmed(1);
        let newcomer = rig.join(3);
        assert_eq!(rig.exchange(client(4), &[1]), refused);
        assert_eq!(
            rig.exchange(client(1), &[3, oldest]),
            (Err(DropReason::UnknownSender), Some(vec![5, oldest]))
        );
        let traffic = rig.watch(2 * TICK);
        assert_eq!(traffic.to(1), [[5, oldest]]);
        assert_eq!(traffic.last_ids_seen_by(0), [confirmed, newcomer, younger]);

        rig.tell(2, &[3, younger]);
        rig.watch(2 * SECOND);
        assert_eq!(rig.exchange(client(4), &[1]), refused);
        let counts = [rig.total(|s| &s.clients), rig.total(|s| &s.takeovers), rig.total(|s| &s.evictions)];
        assert_eq!(counts, [3, 1, 0]);
    });
}

#[test]
fn under_20000_joins_a_second_the_seated_keep_their_ticks_and_slow_newcomers_get_in() {
    const SEATED: u32 = 200;
    const FIRST_FORGED: u32 = 10_000;
    let mut rig = Rig::new(4, 50_000);
    let ids: Vec<_> = (0..SEATED).map(|n| rig.join(n)).collect();
    rig.watch(2 * TICK);
    let (mut ticks, mut forged_bytes, mut confirming) = (vec![0; SEATED as usize], 0, VecDeque::new());
    for step in 0..600 {
        (0..200).for_each(|n| assert_ne!(rig.join_unconfirmed(FIRST_FORGED + 200 * step + n), 0));
        confirming.push_back((SEATED + step, rig.join_unconfirmed(SEATED + step)));
        if step >= 30 {
            let (newcomer, id) = confirming.pop_front().unwrap();
            rig.tell(newcomer, &[3, id]);
        }
        if step % 100 == 0 {
            (0..SEATED).for_each(|n| rig.tell(n, &[3, ids[n as usize]]));
        }
        rig.run(10 * MS, |_, to, message| match number_of(to) {
            n @ ..SEATED => ticks[n as usize] += 1,
            FIRST_FORGED.. if message[0] == 2 => forged_bytes += message.len(),
            _ => {}
        });
        assert!(
            rig.total(|shard| &shard.clients) <= 50_000 + 1100,
            "seats that were taken over go within a tick"
        );
    }
    assert_eq!(ticks, [120; SEATED as usize]);
    assert!(forged_bytes <= 6 * 64_000 + 6400);
    assert!(rig.total(|shard| &shard.takeovers) > 60_000);
}
