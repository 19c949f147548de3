//! A client in action mode that has diverged.

use super::proof::checksums;
use super::*;

#[test]
fn a_corrupted_client_is_resynced_by_a_snapshot_at_most_once_in_five_seconds() {
    let mut table = probe::<false>(settings(Mode::Actions, |_| {}), 2);
    for (wait, resyncs, sound) in [(2000, 1, true), (2000, 1, false), (4000, 2, true)] {
        table.players[1].replica.corrupt(|it| _ = it.remove(ADA));
        table.run(wait);
        let (step, checksum) = *checksums(&table.players[1]).last().unwrap();
        let is_sound = server::watch::take()[&step] == checksum;
        assert_eq!((table.count(|it| &it.resyncs), is_sound), (resyncs, sound));
    }
    assert_eq!(table.players.iter().map(|it| it.replica.stats().resyncs).collect::<Vec<_>>(), [0, 2]);
}

#[test]
fn a_resync_tells_the_events_of_steps_that_a_stalled_client_never_took_or_says_that_it_cannot() {
    for (stall, events, has_missed) in [(3000, 1, false), (12_000, 0, true)] {
        let mut table = probe::<false>(settings(Mode::Actions, |_| {}), 2);
        let mut stalled = table.players.pop().unwrap();
        table.run(stall);
        table.tap(0, Key::Shout);
        table.run(1000);
        let complaint = wire::encode(&wire::Up::Diverged);
        table
            .sim
            .client(stalled.id)
            .send(wire::CONTROL, link::Delivery::ReliableOrdered, &complaint)
            .unwrap();
        table.run(500);
        stalled.notices.clear();
        table.players.push(stalled);
        table.run(1000);
        let notices = || table.players[1].notices.iter();
        assert_eq!(notices().filter(|it| matches!(it, Notice::Event(_))).count(), events);
        let missed = notices().filter_map(|it| match *it {
            Notice::Resynced { missed_steps } => Some(missed_steps > 0),
            _ => None,
        });
        assert_eq!(Vec::from_iter(missed), [has_missed]);
    }
}
