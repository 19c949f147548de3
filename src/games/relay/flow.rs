//! Slowing senders to what their recipients take.
//!
//! The relay has acknowledged a reliable message by the time it forwards it, so it can never drop one.
//! It pauses the sender instead, and closes a recipient that stays behind. Nobody waits for a recipient that is away.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::allowance::Allowances;
use crate::link::{Context, Member, MemberId, Reason};

/// A recipient is behind from the first backlog until it is down to the second.
const BEHIND: usize = 256 << 10;
const CAUGHT_UP: usize = 128 << 10;

/// A sender goes on until it has added this much for a recipient that is behind. So one long message holds up
/// nobody's short ones.
const ALLOWED_WHILE_BEHIND: usize = 64 << 10;

/// What a backlog counts for a message, beyond its length.
const MESSAGE_OVERHEAD: usize = 64;

/// At this backlog every sender is paused, so that one more message of any length still fits its queue. It is more
/// than two of the longest, and than the 2 MiB that queue for a held seat.
const JAMMED: usize = 2560 << 10;

/// A recipient must catch up at this rate. It may fall short by the grace, which it earns back by keeping up.
const SLOWEST_BYTES_PER_SECOND: u32 = 32 << 10;
const GRACE: Duration = Duration::from_secs(10);

/// About how long Link takes to suspect a path of dropping large datagrams.
const TIME_TO_SUSPECT: Duration = Duration::from_secs(2);

struct Lag {
    since: Instant,
    grace_end: Instant,
    worst: usize,
    /// Whether the backlog built up while it was away.
    is_after_return: bool,
    /// What each sender has sent it since it fell behind.
    added: BTreeMap<MemberId, usize>,
    /// The senders that wait for it.
    senders: BTreeSet<MemberId>,
}

impl Lag {
    fn new(now: Instant, grace: Duration) -> Self {
        Self {
            since: now,
            grace_end: now + grace,
            worst: 0,
            is_after_return: false,
            added: BTreeMap::new(),
            senders: BTreeSet::new(),
        }
    }

    /// Waiting does not help a recipient whose path is too narrow, and Link is about to close it.
    fn may_be_narrow(&self, now: Instant, recipient: Member) -> bool {
        recipient.is_path_suspect() || (now < self.since + TIME_TO_SUSPECT && !recipient.is_path_wide())
    }

    fn deadline(&self) -> Instant {
        self.grace_end + Duration::from_secs((self.worst - CAUGHT_UP) as u64) / SLOWEST_BYTES_PER_SECOND
    }
}

#[derive(Default)]
pub struct Flow {
    behind: BTreeMap<MemberId, Lag>,
    /// For each that has been behind, when it caught up, and the grace that it had left.
    caught_up: BTreeMap<MemberId, (Instant, Duration)>,
    paused: BTreeSet<MemberId>,
    is_jammed: bool,
}

impl Flow {
    /// Looks at a recipient that has just been sent a reliable message of this length.
    ///
    /// To pause a hub is to stop the game for everyone, so it is spared while the recipient has room and grace.
    /// So is every sender, for a recipient that has just come back.
    pub fn check(
        &mut self,
        room: &mut Context,
        (sender, is_hub): (MemberId, bool),
        recipient: MemberId,
        len: usize,
    ) {
        let (now, backlog) = (room.now(), backlog(room, recipient));
        if backlog <= BEHIND || is_excused(room, recipient) {
            return;
        }
        let was_behind = self.behind.contains_key(&recipient);
        let lag = self.behind.entry(recipient).or_insert_with(|| {
            let grace =
                self.caught_up.get(&recipient).map_or(GRACE, |&(then, left)| GRACE.min(left + (now - then)));
            Lag::new(now, grace)
        });
        lag.worst = lag.worst.max(backlog);
        let may_be_narrow = room.member(recipient).is_some_and(|member| lag.may_be_narrow(now, member));
        let added = lag.added.entry(sender).or_default();
        *added += if was_behind { len + MESSAGE_OVERHEAD } else { 0 };
        let is_spared =
            *added <= ALLOWED_WHILE_BEHIND || ((is_hub || lag.is_after_return) && now < lag.grace_end);
        let is_jammed = backlog > JAMMED;
        if !is_jammed && (may_be_narrow || is_spared) {
            return;
        }
        lag.senders.insert(sender);
        self.pause(room, sender);
        if is_jammed {
            self.jam(room);
        }
    }

    fn jam(&mut self, room: &mut Context) {
        if !std::mem::replace(&mut self.is_jammed, true) {
            room.members().collect::<Vec<_>>().into_iter().for_each(|member| self.pause(room, member));
        }
    }

    pub fn pause(&mut self, room: &mut Context, sender: MemberId) {
        self.paused.insert(sender);
        room.set_paused(sender, true);
    }

    pub fn joined(&mut self, room: &mut Context, member: MemberId) {
        if self.is_jammed {
            self.pause(room, member);
        }
    }

    /// A member that comes back has its whole grace in which to take what was queued for it.
    pub fn back(&mut self, room: &mut Context, member: MemberId) {
        let backlog = backlog(room, member);
        self.caught_up.remove(&member);
        self.behind.remove(&member);
        if backlog > CAUGHT_UP {
            let lag = Lag { worst: backlog, is_after_return: true, ..Lag::new(room.now(), GRACE) };
            if backlog > JAMMED {
                self.jam(room);
            }
            self.behind.insert(member, lag);
        }
    }

    pub fn left(&mut self, member: MemberId) {
        self.behind.remove(&member);
        self.caught_up.remove(&member);
        self.paused.remove(&member);
    }

    pub fn is_calm(&self) -> bool {
        self.paused.is_empty() && self.behind.is_empty() && !self.is_jammed
    }

    pub fn review(&mut self, room: &mut Context, allowances: &mut Allowances) {
        let now = room.now();
        self.behind.retain(|&member, lag| {
            let is_behind = backlog(room, member) > CAUGHT_UP && !is_excused(room, member);
            if !is_behind {
                self.caught_up.insert(member, (now, lag.deadline() - now));
            } else if now > lag.deadline() {
                room.disconnect(member, Reason::TooSlow);
            } else if room.member(member).is_some_and(Member::is_path_suspect) {
                lag.senders.clear();
            }
            is_behind
        });
        self.is_jammed = self.behind.keys().any(|&member| backlog(room, member) > JAMMED);
        self.paused.retain(|&sender| {
            let is_waiting = self.behind.values().any(|lag| lag.senders.contains(&sender));
            let stays = is_waiting || self.is_jammed || allowances.holds_back(room, sender, true);
            room.set_paused(sender, stays);
            stays
        });
    }
}

fn backlog(room: &Context, member: MemberId) -> usize {
    room.member(member).map_or(0, |member| member.backlog())
}

/// Whether a recipient is away and is not to be waited for. The queue of a held seat is dropped when it is full.
/// Any other would be closed then, so at that point it is waited for after all, until it times out.
fn is_excused(room: &Context, member: MemberId) -> bool {
    room.member(member).is_some_and(|member| {
        let is_held = member.can_reconnect() && !room.seat_hold().is_zero();
        member.is_away() && (is_held || member.backlog() <= JAMMED)
    })
}
