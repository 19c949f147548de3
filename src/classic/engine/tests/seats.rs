//! Rooms and ids.

use super::*;
use crate::datagram::{DropReason, Protocol};

#[test]
fn fifty_clients_all_see_each_other_however_many_shards_run() {
    for shards in [1, 2, 4, 32] {
        let mut rig = Rig::new(shards, 1000);
        let ids: Vec<_> = (0..50).map(|n| rig.join(n)).collect();
        assert_eq!(ids, (1..=50).collect::<Vec<_>>());
        let traffic = rig.watch(2 * TICK);
        assert!((0..50).all(|n| traffic.last_ids_seen_by(n) == ids));
    }
}

#[test]
fn a_newcomer_takes_a_free_seat_before_a_new_room_opens() {
    let mut rig = Rig::configured(4, |config| config.room_size = 2);
    assert_eq!([0, 1, 2, 3, 4].map(|n| rig.join(n)), [1, 2, 1, 2, 1]);
    rig.tell(0, &[4, 1]);
    rig.tell(1, &[4, 2]);
    assert_eq!(rig.engine.shared.open_rooms(), 2);
    rig.join(5);
    assert_eq!(rig.engine.shared.open_rooms(), 2);
    assert_eq!(rig.watch(2 * TICK).last_ids_seen_by(4), [1, 2]);
    assert_eq!(rig.join(6), 3, "the emptied room opens again, and remembers which ids were used last");
}

#[test]
fn the_id_that_has_been_free_longest_is_used_first() {
    let mut rig = Rig::configured(1, |config| config.room_size = 255);
    (0..254).for_each(|n| assert_eq!(rig.join(n), n as u8 + 1));
    rig.tell(99, &[4, 100]);
    rig.tell(9, &[4, 10]);
    assert_eq!([300, 301, 302, 303].map(|n| rig.join(n)), [255, 100, 10, 1]);
    assert_eq!(rig.watch(2 * TICK).to(0).last().unwrap().len(), 2297);
}

#[test]
fn late_disconnect_does_not_remove_the_next_holder_of_the_id() {
    let mut rig = Rig::configured(4, |config| config.room_size = 255);
    (0..255).for_each(|n| assert_eq!(rig.join(n), n as u8 + 1));
    rig.tell(0, &[4, 1]);
    assert_eq!(rig.join(256), 1);
    assert_eq!(rig.exchange(client(0), &[4, 1]), (Err(DropReason::UnknownSender), None));
    assert_eq!(rig.watch(2 * TICK).last_ids_seen_by(256).len(), 255);
}

#[test]
fn an_old_snapshot_does_not_show_a_departed_player_beside_the_next_holder_of_its_id() {
    let mut rig = Rig::configured(4, |config| config.room_size = 255);
    (0..255).for_each(|n| assert_eq!(rig.join(n), n as u8 + 1));
    rig.tell(0, &state(1, 11, 0));
    rig.watch(2 * TICK);
    rig.tell(0, &[4, 1]);
    rig.stalled = vec![0];
    assert_eq!(rig.join(257), 1);
    rig.tell(257, &state(1, 22, 0));
    let players = rig.watch(2 * TICK).last_players_seen_by(257);
    let holders: Vec<_> =
        players.iter().filter(|player| player.id.0 == 1).map(|player| player.position.x).collect();
    assert_eq!((players.len(), holders), (255, vec![22]));
}

#[test]
fn while_another_shard_holds_the_seating_ticks_go_on_and_joins_wait() {
    let mut rig = Rig::new(4, 5000);
    let (_, leaver) = (rig.join(0), rig.join(4));
    rig.watch(2 * TICK);
    let shared = rig.engine.shared.clone();
    let lock = shared.seating.lock().unwrap();

    rig.tell(4, &[4, leaver]);
    (2..1026).for_each(|n| rig.tell(4 * n, &[1]));
    assert_eq!(rig.exchange(client(4 * 1026), &[1]), (Err(DropReason::JoinBacklog), None));
    let traffic = rig.watch(4 * TICK);
    assert_eq!((traffic.0.len(), traffic.last_ids_seen_by(0)), (4, vec![1]));

    drop(lock);
    let traffic = rig.watch(MS);
    assert!((2..1026).all(|n| traffic.to(4 * n).len() == 1 && traffic.to(4 * n)[0][0] == 1));
    assert_eq!(rig.total(|shard| &shard.clients), 1025);
}

#[test]
fn leaving_while_a_phase_is_half_sent_skips_nobody_and_repeats_nobody() {
    let mut rig = Rig::new(1, 10_000);
    let ids: Vec<_> = (0..6144).map(|n| rig.join(n)).collect();
    rig.watch(2 * TICK);
    rig.engine.slices[0].poll(rig.now, &mut rig.out);
    assert!(rig.out.is_full());
    let mut reached: Vec<_> = rig.out.iter().map(|(to, _)| number_of(to.remote)).collect();
    rig.out.clear();

    let leavers = [0, 64, reached[5]];
    leavers.iter().for_each(|&n| rig.tell(n, &[4, ids[n as usize]]));
    reached.extend(rig.watch(TICK - MS).0.iter().map(|(_, n, _)| n));
    reached.sort_unstable();
    assert_eq!(reached, (0..6144).filter(|n| !leavers[..2].contains(n)).collect::<Vec<_>>());
}
