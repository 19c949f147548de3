use std::iter::from_fn;

use super::*;

const MS: Duration = Duration::from_millis(1);

/// Each room is due at so many milliseconds, has worked for so many microseconds, and has so many members.
fn scheduler(epoch: Instant, rooms: &[(u32, u64, usize)]) -> Scheduler {
    let mut scheduler = Scheduler::new(epoch);
    for (room, &(due, work, members)) in rooms.iter().enumerate() {
        scheduler.add_room(room);
        scheduler.set_share(room, &Weight { members, is_idle: false, owners_rooms: 1 });
        scheduler.charge(room, Duration::from_micros(work));
        scheduler.set(epoch, room, epoch + due * MS);
    }
    scheduler
}

fn order(rooms: &[(u32, u64, usize)], at: u32) -> Vec<usize> {
    let epoch = Instant::now();
    let mut scheduler = scheduler(epoch, rooms);
    from_fn(|| scheduler.pop_due(epoch + at * MS, false)).collect()
}

#[test]
fn rooms_run_by_time_until_they_are_late_and_then_by_cost_for_a_member() {
    let rooms = [(1, 500, 1), (2, 900, 30), (3, 0, 1), (99, 0, 1)];
    assert_eq!(order(&rooms, 5), [0, 1, 2]);
    assert_eq!(order(&rooms, 50), [2, 1, 0]);
}

#[test]
fn a_room_that_is_ahead_goes_last_although_it_was_due_first() {
    assert_eq!(order(&[(1, 5000, 1), (2, 0, 1), (3, 0, 1)], 5), [1, 2, 0]);
}

#[test]
fn members_past_64_buy_no_more_time() {
    assert_eq!(order(&[(1, 5000, 1000), (2, 4000, 64)], 50), [1, 0]);
}

#[test]
fn rooms_that_only_send_get_turns_alike_whatever_their_age_and_small_costs() {
    let epoch = Instant::now();
    let (mut scheduler, mut turns) = (Scheduler::new(epoch), [0; 16]);
    for turn in 0..3200 {
        // There is time for half of the ticks, at 20 Hz, once all the rooms have opened.
        let now = epoch + turn * 6 * MS;
        if turn % 200 == 0 {
            scheduler.add_room(turn as usize / 200);
            scheduler.set(now, turn as usize / 200, now);
        }
        let Some(room) = scheduler.pop_due(now, false) else { continue };
        scheduler.charge(room, Duration::from_micros([16, 32][room % 2]));
        scheduler.charge_datagrams(room, 64);
        scheduler.set(now, room, now + 50 * MS);
        turns[room] += u32::from(turn >= 3000);
    }
    assert!(turns.iter().all(|turns| (11..=14).contains(turns)), "{turns:?}");
}

#[test]
fn one_slow_hook_is_forgiven_and_a_second_is_not() {
    let epoch = Instant::now();
    for (hooks, expected) in [(1, [0, 1]), (2, [1, 0])] {
        let mut scheduler = scheduler(epoch, &[(1, 0, 1), (2, 10_000, 1)]);
        (0..hooks).for_each(|_| scheduler.charge_hook(0, epoch, epoch + 40 * MS));
        assert_eq!(from_fn(|| scheduler.pop_due(epoch + 99 * MS, false)).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_slow_room_waits_for_reading_to_catch_up_and_once_for_output() {
    let epoch = Instant::now();
    let (mut scheduler, now) = (scheduler(epoch, &[(1, 0, 1)]), epoch + 11 * MS);
    scheduler.charge_hook(0, epoch, epoch + 10 * MS);
    assert_eq!([scheduler.pop_due(now, false), scheduler.pop_due(now, false)], [None, None]);
    scheduler.end_rest();
    assert_eq!([scheduler.pop_due(now, true), scheduler.pop_due(now, true)], [None, Some(0)]);
}

#[test]
fn overdue_rooms_get_every_second_turn() {
    let rooms = [(1, 40_000, 1), (2, 30_000, 1), (400, 0, 1), (401, 0, 1)];
    assert_eq!(order(&rooms, 450), [2, 3, 1, 0]);
    assert_eq!(order(&rooms, 550), [0, 2, 1, 3]);
}

#[test]
fn a_waiting_room_is_queued_once_and_is_no_stall_while_others_have_turns() {
    let epoch = Instant::now();
    let mut scheduler = scheduler(epoch, &[(1, 1000, 1), (2, 0, 1), (3, 0, 1)]);
    let now = epoch + 50 * MS;
    assert_eq!(scheduler.stalled_since(), Some(epoch + MS));
    assert_eq!(scheduler.pop_late(now), Some(1));
    assert_eq!([scheduler.next(), scheduler.stalled_since()], [Some(epoch + 3 * MS), Some(now)]);
    scheduler.set(now, 0, epoch + MS);
    assert_eq!(from_fn(|| scheduler.pop_due(now, false)).collect::<Vec<_>>(), [2, 0]);
    assert_eq!(scheduler.next(), None);
}

#[test]
fn a_new_room_does_not_inherit_a_closed_ones_wait() {
    let epoch = Instant::now();
    let mut scheduler = scheduler(epoch, &[(1, 9000, 1), (2, 0, 1), (3, 1000, 1)]);
    let now = epoch + 50 * MS;
    assert_eq!(scheduler.pop_due(now, false), Some(1));
    scheduler.add_room(0);
    scheduler.set(now, 0, now);
    assert_eq!(from_fn(|| scheduler.pop_due(now, false)).collect::<Vec<_>>(), [0, 2]);
}
