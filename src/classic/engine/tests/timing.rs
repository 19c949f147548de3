//! Ticks, silence, pauses, stalls and overload.

use std::collections::{BTreeMap, BTreeSet};

use super::*;
use crate::datagram::Protocol;

#[test]
fn ticks_come_exactly_a_period_apart() {
    on_one_and_four_shards(|shards| {
        let mut rig = Rig::configured(shards, |config| config.timeout = 3600 * SECOND);
        rig.join(0);
        rig.watch(2 * TICK);
        let before = rig.tallies[0].ticks.get();
        let times = rig.watch(60 * SECOND).times_to(0);
        assert_eq!(times.len(), 1200);
        assert!(times.windows(2).all(|pair| pair[1] - pair[0] == TICK));
        assert_eq!(rig.tallies[0].ticks.get() - before, 1200);
        assert_eq!(rig.total(|shard| &shard.missed_ticks), 0);
    });
}

#[test]
fn rooms_tick_at_staggered_moments() {
    let mut rig = Rig::configured(4, |config| config.room_size = 1);
    (0..8).for_each(|n| assert_eq!(rig.join(n), 1));
    rig.watch(2 * TICK);
    let moments: Vec<_> = rig.watch(TICK).0.iter().map(|(at, ..)| *at).collect();
    assert_eq!(moments.windows(2).map(|pair| pair[1] - pair[0]).collect::<Vec<_>>(), [TICK / 8; 7]);
}

#[test]
fn an_empty_server_has_no_deadline_and_still_counts_its_ticks() {
    let mut rig = Rig::new(4, 10);
    let id = rig.join(0);
    rig.tell(0, &[4, id]);
    rig.watch(SECOND + 5 * MS);
    rig.watch(MS);
    assert!(rig.engine.slices.iter().all(|slice| slice.next_deadline().is_none()));
    assert_eq!(rig.engine.merge.as_ref().unwrap().next_deadline(), None);
    assert_eq!((rig.total(|shard| &shard.ticks), rig.total(|shard| &shard.missed_ticks)), (80, 0));
}

#[test]
fn silence_evicts_after_the_timeout_and_only_the_silent_client_is_told() {
    on_one_and_four_shards(|shards| {
        let mut rig = Rig::new(shards, 10);
        let (silent, talker, start) = (rig.join(0), rig.join(1), rig.now);
        rig.watch(4 * SECOND);
        rig.tell(1, &[3, talker]);
        let traffic = rig.watch(2 * SECOND);
        assert_eq!(traffic.to(0).last().unwrap(), &[5, silent]);
        assert!((5 * SECOND..=5 * SECOND + TICK).contains(&(*traffic.times_to(0).last().unwrap() - start)));
        assert!(traffic.to(1).iter().all(|message| message[0] == 2));
        assert_eq!(traffic.last_ids_seen_by(1), [talker]);
        assert_eq!((rig.total(|shard| &shard.evictions), rig.total(|shard| &shard.clients)), (1, 1));
    });
}

#[test]
fn a_pause_is_not_silence_and_its_ticks_are_counted_and_skipped() {
    on_one_and_four_shards(|shards| {
        let mut rig = Rig::new(shards, 10);
        let id = rig.join(0);
        rig.watch(SECOND + 10 * MS);
        rig.now += 60 * SECOND;
        assert_eq!(rig.watch(30 * MS).to(0).len(), 1);
        assert_eq!(rig.total(|shard| &shard.missed_ticks), 1199);
        assert!(rig.watch(3800 * MS).to(0).iter().all(|message| message[0] == 2));
        assert_eq!(rig.watch(300 * MS).to(0).last().unwrap(), &[5, id]);
    });
}

#[test]
fn a_stalled_shard_delays_no_other_shards_clients() {
    let mut rig = Rig::new(4, 10);
    let ids = [0, 1].map(|n| rig.join(n));
    rig.tell(0, &state(ids[0], 5, 0));
    let on_time = rig.watch(2 * TICK).times_to(1)[0];
    rig.stalled = vec![0];
    rig.tell(1, &state(ids[1], 6, 0));
    let traffic = rig.watch(SECOND);
    assert_eq!(traffic.times_to(1), (1..=20).map(|tick| on_time + tick * TICK).collect::<Vec<_>>());
    assert_eq!(
        traffic.last_players_seen_by(1).iter().map(|player| player.position.x).collect::<Vec<_>>(),
        [5, 6]
    );
    assert_eq!(rig.engine.shared.merge_tally.late_slices.get(), 20);
}

#[test]
fn a_late_merge_delays_a_tick_and_a_stalled_one_misses_them() {
    let mut rig = Rig::new(4, 10);
    rig.join(0);
    rig.watch(2 * TICK);
    for (stall, missed) in [(20 * MS, 0), (SECOND + 20 * MS, 20)] {
        let merge = rig.engine.merge.take();
        assert_eq!(rig.watch(stall).0.len(), 0);
        rig.engine.merge = merge;
        assert_eq!(rig.watch(30 * MS).0.len(), 1);
        assert_eq!(rig.total(|shard| &shard.missed_ticks), missed);
    }
}

#[test]
fn overload_slows_every_room_alike() {
    let mut rig = Rig::configured(1, |config| (config.timeout, config.room_size) = (3600 * SECOND, 128));
    (0..4096).for_each(|n| assert_ne!(rig.join(n), 0));
    let (mut ticks, end) = (BTreeMap::<u32, u32>::new(), rig.now + 10 * SECOND);
    while rig.now < end {
        rig.engine.slices[0].poll(rig.now, &mut rig.out);
        rig.out.iter().for_each(|(to, _)| *ticks.entry(number_of(to.remote)).or_default() += 1);
        // Sends so slow that a round of all clients takes two ticks.
        rig.now += (2 * TICK * rig.out.iter().len() as u32 / 4096).max(MS / 10);
        rig.out.clear();
    }
    let counts: BTreeSet<_> = ticks.values().copied().collect();
    assert!(ticks.len() == 4096 && counts.iter().all(|count| (90..=110).contains(count)), "{counts:?}");
    assert!((90..=110).contains(&rig.total(|shard| &shard.ticks)));
    assert!(rig.total(|shard| &shard.missed_ticks) >= 90);
}
