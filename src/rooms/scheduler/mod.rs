//! Which room runs next, and whether a room has taken more than its share of the shard's time.
//!
//! A room's code cannot be interrupted, so one costly room could make all the others on its shard late. This is fair
//! queueing in virtual time. Each room has a *clock*: the work that it has done, divided by its share, which grows with
//! its members. A hook counts by the time that it took, and a datagram that it sends by a fixed cost. The *shard's clock*
//! is the highest clock of any room that has had a turn.
//!
//! A room whose clock is near the shard's runs whenever it has something to do. One that is further on is *ahead*, and
//! waits in a queue that is served lowest clock first. So a room that needs less than its share never waits for more
//! than one turn of another's, and a costly room still gets all the time that nobody else wants.

mod timer_heap;
mod usage;

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use self::timer_heap::TimerHeap;
use self::usage::Usage;

/// A room that has been due for this long is late, and no longer waits for other rooms' datagrams to go out.
const LATE_AFTER: Duration = Duration::from_millis(10);

/// So that none starves, rooms that have waited this long get every second turn, and at most a quarter of the time.
const OVERDUE_AFTER: Duration = Duration::from_millis(500);
const OVERDUE_SPACING: u32 = 4;

/// A room may work for this long past the shard's clock.
const SLICE: Duration = Duration::from_millis(1);

/// A hook that takes longer is slow. The first in a second is forgiven, since the thread may have been preempted.
const SLOW_HOOK: Duration = Duration::from_millis(2);
const FORGIVEN_AFTER: Duration = Duration::from_secs(1);

/// For this long after a slow hook, a room is expected to run another.
const SLOW_MEMORY: Duration = Duration::from_secs(10);

/// Roughly what encrypting and sending a datagram takes.
const DATAGRAM_COST: Duration = Duration::from_micros(5);

/// A cheat can add members for free, so a room's share grows only as the square root of their number, and only this far.
const MOST_COUNTED_MEMBERS: usize = 64;
const SHARE_OF_IDLE: f64 = 1.0 / 32.0;

/// How far a nanosecond of work moves a room that has one share.
const STRIDE_OF_ONE: u32 = 2048;

/// A room that leaves its share unused stays this far behind the shard's clock, and so goes before all that use theirs. It is
/// the same distance for all, or rooms with small shares would get furthest behind.
const MOST_CREDIT: VirtualTime = SLICE.as_nanos() * STRIDE_OF_ONE as VirtualTime / 8;

/// What a room's share of the shard follows from.
pub struct Weight {
    pub members: usize,
    pub is_idle: bool,
    /// How many rooms its owner has on the shard. Together they get the root of that many shares.
    pub owners_rooms: usize,
}

impl Weight {
    fn stride(&self) -> u32 {
        let members = self.members.clamp(1, MOST_COUNTED_MEMBERS) as f64;
        let share = if self.is_idle { SHARE_OF_IDLE } else { members.sqrt() };
        (f64::from(STRIDE_OF_ONE) * (self.owners_rooms.max(1) as f64).sqrt() / share) as u32
    }
}

type VirtualTime = u128;

#[derive(Clone, Copy, Default)]
struct RoomClock {
    clock: VirtualTime,
    stride: u32,
    /// Its clock when it joined the queue, and when it was due.
    queued: Option<(VirtualTime, Instant)>,
    usage: Usage,
    /// The same work, for the operator. It fades with each hook, since a room that never waits has no turns.
    cost: Usage,
    last_slow_hook: Option<Instant>,
    /// It has no turn before then.
    suspended_until: Option<Instant>,
}

impl RoomClock {
    fn distance(&self, work: Duration) -> VirtualTime {
        work.as_nanos() * VirtualTime::from(self.stride)
    }
}

pub struct Scheduler {
    alarms: TimerHeap,
    records: Vec<RoomClock>,
    /// The queue, in two orders.
    by_clock: BTreeSet<(VirtualTime, Instant, usize)>,
    by_age: BTreeSet<(Instant, usize)>,
    shard_clock: VirtualTime,
    usage_of_all: Usage,
    last_turn: Instant,
    /// The room whose turn it is, if it got that for being overdue.
    overdue_room: Option<usize>,
    next_overdue_turn: Instant,
    /// After a slow hook, the socket gets as long to be read before the next one.
    rest_until: Option<Instant>,
    has_just_put_off_slow_room: bool,
}

impl Scheduler {
    pub fn new(epoch: Instant) -> Self {
        Self {
            alarms: TimerHeap::new(epoch),
            records: Vec::new(),
            by_clock: BTreeSet::new(),
            by_age: BTreeSet::new(),
            shard_clock: 0,
            usage_of_all: Usage::default(),
            last_turn: epoch,
            overdue_room: None,
            next_overdue_turn: epoch,
            rest_until: None,
            has_just_put_off_slow_room: false,
        }
    }

    /// A new room inherits nothing from the last in its slot, and has no credit yet.
    pub fn add_room(&mut self, room: usize) {
        self.records.resize(self.records.len().max(room + 1), RoomClock::default());
        self.dequeue(room);
        self.records[room] =
            RoomClock { clock: self.shard_clock, stride: STRIDE_OF_ONE, ..RoomClock::default() };
    }

    /// A change of share rescales how far the room is ahead, so that it stands for the same amount of work.
    pub fn set_share(&mut self, room: usize, weight: &Weight) {
        let (stride, RoomClock { clock, stride: old_stride, queued, .. }) =
            (weight.stride(), self.records[room]);
        if stride == old_stride {
            return;
        }
        self.dequeue(room);
        let record = &mut self.records[room];
        record.stride = stride;
        if let Some(lead) = clock.checked_sub(self.shard_clock) {
            record.clock =
                self.shard_clock + lead / VirtualTime::from(old_stride) * VirtualTime::from(stride);
        }
        if let Some((_, due)) = queued {
            self.enqueue(room, due);
        }
    }

    pub fn charge_hook(&mut self, room: usize, started: Instant, ended: Instant) {
        let took = ended - started;
        self.records[room].cost.age(ended);
        if took > SLOW_HOOK {
            self.rest_until = Some(ended + took);
            let last_slow_hook = self.records[room].last_slow_hook.replace(ended);
            if last_slow_hook.is_none_or(|last| last + FORGIVEN_AFTER <= started) {
                self.charge(room, SLOW_HOOK);
                return self.space_overdue_turns(room, took - SLOW_HOOK);
            }
        }
        self.charge(room, took);
    }

    /// Keeps a room that has just run from its next turn, even if the shard has nothing else to do.
    pub fn suspend(&mut self, room: usize, until: Instant) {
        self.records[room].suspended_until = Some(until);
    }

    /// One datagram never takes as long as a slow hook, unless the thread was preempted.
    pub fn charge_reading(&mut self, room: usize, took: Duration) {
        self.charge(room, took.min(SLOW_HOOK));
    }

    pub fn charge_datagrams(&mut self, room: usize, count: u32) {
        self.charge(room, count * DATAGRAM_COST);
    }

    fn charge(&mut self, room: usize, work: Duration) {
        let record = &mut self.records[room];
        record.clock = record.clock.max(self.shard_clock.saturating_sub(MOST_CREDIT)) + record.distance(work);
        record.usage.add(work);
        record.cost.add(work);
        self.usage_of_all.add(work);
        self.space_overdue_turns(room, work);
    }

    fn space_overdue_turns(&mut self, room: usize, work: Duration) {
        if self.overdue_room == Some(room) {
            self.next_overdue_turn += OVERDUE_SPACING * work;
        }
    }

    /// Whether a room that is running may go on to another hook.
    pub fn may_go_on(&self, now: Instant, room: usize) -> bool {
        !self.is_ahead(room) && !self.is_resting(now)
    }

    /// Whether a hook may run outside a turn, between two datagrams. A slow one would hold up the reading.
    pub fn may_run_at_once(&self, now: Instant, room: usize) -> bool {
        self.may_go_on(now, room) && !self.is_slow(now, room)
    }

    /// Whether it has used more than its share, and a slice besides.
    pub fn is_ahead(&self, room: usize) -> bool {
        let record = &self.records[room];
        record.clock > self.shard_clock + record.distance(SLICE)
    }

    /// Lets older work fade from what [`is_greedy`](Self::is_greedy) judges by.
    pub fn age_work(&mut self, now: Instant, room: usize) {
        self.records[room].usage.age(now);
        self.usage_of_all.age(now);
    }

    /// How much of the shard's time a room has lately taken, from 0 to 1.
    pub fn part_of_time(&self, now: Instant, room: usize) -> f64 {
        self.records[room].cost.part_of_time(now)
    }

    /// Whether a room that has fallen behind is itself to blame. It is not if rooms have lately had little of the
    /// shard, as when that is busy reading or short of CPU, nor if this one has had under half of an equal share.
    pub fn is_greedy(&self, now: Instant, room: usize, rooms: usize) -> bool {
        self.usage_of_all.part_of_time(now) >= 0.2
            && self.records[room].usage.part_of_time(now) >= 0.5 / rooms as f64
    }

    /// It may come up early, and then its owner sets it again.
    pub fn set(&mut self, now: Instant, room: usize, due: Instant) {
        self.alarms.set(
            now,
            room,
            self.records[room].suspended_until.filter(|&until| now < until).unwrap_or(due),
        );
    }

    /// For a room that has work waiting since `due`. One that is in the queue keeps its place there.
    pub fn enqueue(&mut self, room: usize, due: Instant) {
        let record = self.records[room];
        if let Some(until) = record.suspended_until.filter(|&until| due < until) {
            return self.alarms.set(due, room, until);
        }
        if record.queued.is_none() {
            // A slow room goes after all that have credit, however long it has been quiet.
            let credit = if self.is_slow(due, room) { 0 } else { MOST_CREDIT };
            let clock = record.clock.max(self.shard_clock.saturating_sub(credit));
            self.records[room].queued = Some((clock, due));
            self.by_clock.insert((clock, due, room));
            self.by_age.insert((due, room));
        }
    }

    pub fn end_rest(&mut self) {
        self.rest_until = None;
    }

    /// When the room that is first in line is, or was, due.
    pub fn next(&self) -> Option<Instant> {
        self.by_clock.first().map(|&(_, due, _)| due).or_else(|| self.alarms.next())
    }

    /// The same, passing over a queue that is headed by a room that is ahead.
    pub fn next_within_share(&self) -> Option<Instant> {
        match self.by_clock.first() {
            Some(&(_, due, room)) if !self.is_ahead(room) => Some(due),
            _ => self.alarms.next(),
        }
    }

    /// Since when a room has been due with no room having a turn. One that waits for its share is no stall.
    pub fn stalled_since(&self) -> Option<Instant> {
        let oldest = self.by_age.first().map(|&(due, _)| due).into_iter().chain(self.alarms.next()).min()?;
        Some(oldest.max(self.last_turn))
    }

    /// The slot may have been emptied or refilled since. `has_output` says whether datagrams wait to be sent.
    pub fn pop_due(&mut self, now: Instant, has_output: bool) -> Option<usize> {
        self.enqueue_until(late_limit(now));
        if self.by_clock.is_empty() {
            self.alarms.correct_until(now);
            let (due, room) = (self.alarms.next()?, self.alarms.pop_due(now)?);
            if !self.is_ahead(room) && !self.is_slow(now, room) {
                self.shard_clock = self.shard_clock.max(self.records[room].clock);
                (self.last_turn, self.overdue_room) = (now, None);
                return Some(room);
            }
            self.enqueue(room, due);
        }
        // A fast room would lose ticks if it had to become late to get in line.
        self.enqueue_until(now);
        self.pop_queued(now, has_output)
    }

    /// As `pop_due`, for a shard that is behind with its sending: only once some room is late.
    pub fn pop_late(&mut self, now: Instant) -> Option<usize> {
        self.enqueue_until(late_limit(now));
        let &(since, _) = self.by_age.first()?;
        (since <= late_limit(now)).then(|| self.pop_queued(now, false))?
    }

    fn pop_queued(&mut self, now: Instant, has_output: bool) -> Option<usize> {
        let (&(clock, _, first), &(since, oldest)) = self.by_clock.first().zip(self.by_age.first())?;
        let is_overdue = oldest != first
            && since + OVERDUE_AFTER <= now
            && self.overdue_room.is_none()
            && self.next_overdue_turn <= now;
        let room = if is_overdue { oldest } else { first };
        if self.is_slow(now, room) && self.puts_off_slow_room(now, has_output) {
            return None;
        }
        self.shard_clock = self.shard_clock.max(clock);
        (self.last_turn, self.overdue_room) = (now, is_overdue.then_some(room));
        if is_overdue {
            // It has waited out its debt, which would otherwise grow with each such turn.
            self.records[room].clock = self.records[room].clock.min(self.shard_clock);
            self.next_overdue_turn = now;
        }
        self.dequeue(room);
        Some(room)
    }

    fn is_slow(&self, now: Instant, room: usize) -> bool {
        self.records[room].last_slow_hook.is_some_and(|last| now < last + SLOW_MEMORY)
    }

    fn is_resting(&self, now: Instant) -> bool {
        self.rest_until.is_some_and(|until| now < until)
    }

    /// A hook cannot be interrupted, so what has arrived is read, and what is ready is sent, before a slow one.
    fn puts_off_slow_room(&mut self, now: Instant, has_output: bool) -> bool {
        if self.is_resting(now) {
            return true;
        }
        // Only once, since a busy shard always has something to send.
        self.has_just_put_off_slow_room = has_output && !self.has_just_put_off_slow_room;
        self.has_just_put_off_slow_room
    }

    fn enqueue_until(&mut self, limit: Instant) {
        self.alarms.correct_until(limit);
        while let Some(due) = self.alarms.next().filter(|&due| due <= limit) {
            let room = self.alarms.pop_due(limit).expect("it is due");
            self.enqueue(room, due);
            self.alarms.correct_until(limit);
        }
    }

    fn dequeue(&mut self, room: usize) {
        if let Some((clock, due)) = self.records[room].queued.take() {
            self.by_clock.remove(&(clock, due, room));
            self.by_age.remove(&(due, room));
        }
    }
}

fn late_limit(now: Instant) -> Instant {
    now.checked_sub(LATE_AFTER).unwrap_or(now)
}
