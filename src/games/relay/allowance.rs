//! The caps on what the relay sends on behalf of each member, and of each remote address.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tracing::warn;

use super::notices::notify;
use super::wire::{Downward, Limit};
use crate::link::{Context, Delivery, MemberId};
use crate::primitives::rate_limit::{SharedTokenBucket, TokenBucket};
use crate::rooms::warnings::Warning;

/// Twice what a host needs to send 500 bytes at 60 Hz to 15 guests.
pub const DEFAULT_BYTES_PER_SECOND: NonZeroU32 = NonZeroU32::new(1_000_000).unwrap();

/// What a message is charged beyond its length, so that empty ones are not free.
const OVERHEAD: usize = 32;

/// How far ahead of its allowance a sender may run: by default, a 1 MB level for 15 guests.
const BURST: Duration = Duration::from_secs(16);

/// A remote address has the allowance of so many senders.
const SENDERS_AN_ADDRESS: u32 = 16;

pub const NOTICE_INTERVAL: Duration = Duration::from_secs(5);

struct Allowance {
    all: TokenBucket,
    /// Judged alone, so that one long reliable message does not silence its sender.
    unreliable: TokenBucket,
    address: Option<Arc<SharedTokenBucket>>,
    next_notice: Instant,
}

pub struct Allowances {
    bytes_per_second: Option<NonZeroU32>,
    by_sender: BTreeMap<MemberId, Allowance>,
}

impl Allowances {
    pub fn new(bytes_per_second: Option<NonZeroU32>) -> Self {
        Self { bytes_per_second, by_sender: BTreeMap::new() }
    }

    pub fn open(&mut self, room: &Context, member: MemberId) {
        if self.bytes_per_second.is_some() {
            let (now, address) = (room.now(), room.address_bucket(member));
            let allowance = Allowance {
                all: TokenBucket::new(now),
                unreliable: TokenBucket::new(now),
                address,
                next_notice: now,
            };
            self.by_sender.insert(member, allowance);
        }
    }

    pub fn forget(&mut self, member: MemberId) {
        self.by_sender.remove(&member);
    }

    /// Whether a sender has reached a cap for messages of this kind. If so, it is told now and then.
    pub fn holds_back(&mut self, room: &mut Context, sender: MemberId, is_reliable: bool) -> bool {
        let Some(allowance) = self.by_sender.get_mut(&sender) else { return false };
        let Some(limit) = allowance.limit_reached(room.now(), is_reliable) else { return false };
        if allowance.next_notice <= room.now() {
            allowance.next_notice = room.now() + NOTICE_INTERVAL;
            tell(room, sender, limit);
        }
        true
    }

    /// A sender is paused only after a reliable message, so many at one address could each pass the cap with a vast
    /// one. This says when one that costs over a second's allowance comes from an address that owes two bursts.
    pub fn is_far_past_cap(&self, now: Instant, sender: MemberId, len: usize, recipients: usize) -> bool {
        self.bytes_per_second.is_some_and(|rate| len * recipients > rate.get() as usize)
            && self.by_sender[&sender].address.as_ref().is_some_and(|address| !address.allows(now, 2 * BURST))
    }

    pub fn charge(
        &mut self,
        now: Instant,
        sender: MemberId,
        delivery: Delivery,
        len: usize,
        recipients: usize,
    ) {
        let Some((rate, allowance)) = self.bytes_per_second.zip(self.by_sender.get_mut(&sender)) else {
            return;
        };
        let cost = Duration::from_secs((len + OVERHEAD) as u64 * recipients as u64) / rate.get();
        if !delivery.is_reliable() {
            // While reliable ones wait, unreliable ones get half, so that the debt is paid off.
            let weight = if allowance.all.allows(now, BURST) { 1 } else { 2 };
            allowance.unreliable.spend(now, weight * cost);
        }
        allowance.all.spend(now, cost);
        if let Some(address) = &allowance.address {
            address.spend(now, cost / SENDERS_AN_ADDRESS);
        }
    }
}

impl Allowance {
    fn limit_reached(&self, now: Instant, is_reliable: bool) -> Option<Limit> {
        let own = if is_reliable { self.all } else { self.unreliable };
        if !own.allows(now, BURST) {
            return Some(Limit::Sender);
        }
        // Unreliable messages stop a little sooner, or a flood of them would keep reliable ones waiting for good.
        let burst = if is_reliable { BURST } else { BURST - BURST / 16 };
        self.address.as_ref().filter(|address| !address.allows(now, burst)).map(|_| Limit::Address)
    }
}

pub fn tell(room: &mut Context, sender: MemberId, limit: Limit) {
    room.count_relay_throttle();
    notify(room, sender, Downward::Throttled(limit).encode(&mut Vec::new()));
    if room.is_warning_due(Warning::RelayCap)
        && let Some(address) = room.member(sender).map(|member| member.address())
    {
        warn!(room = room.name(), %address, cause = %limit, "a sender has used its share of the relay");
    }
}
