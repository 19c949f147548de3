//! A table of what addresses have done lately, whose size follows the addresses in use.
//!
//! Shards share some of these behind a lock, so no call may take long. Each look-up therefore sweeps a few records,
//! and the table is a tree, which never stops to grow.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::time::{Duration, Instant};

use crate::primitives::rate_limit::TokenBucket;

/// More than one look-up can add, so that spent records cannot pile up.
const SWEPT_AT_ONCE: usize = 2;

pub trait Record {
    fn new(now: Instant) -> Self;

    /// Whether a new one would do as well.
    fn is_spent(&self, now: Instant) -> bool;
}

impl Record for TokenBucket {
    fn new(now: Instant) -> Self {
        Self::new(now)
    }

    fn is_spent(&self, now: Instant) -> bool {
        self.allows(now, Duration::ZERO)
    }
}

pub struct SweptTable<K, V> {
    records: BTreeMap<K, V>,
    swept_to: Bound<K>,
}

impl<K: Ord + Copy, V: Record> SweptTable<K, V> {
    pub fn new() -> Self {
        Self { records: BTreeMap::new(), swept_to: Bound::Unbounded }
    }

    pub fn get(&self, key: &K) -> Option<&V> {
        self.records.get(key)
    }

    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        self.records.get_mut(key)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.records.iter()
    }

    pub fn entry(&mut self, now: Instant, key: K) -> &mut V {
        for _ in 0..SWEPT_AT_ONCE {
            self.sweep_one(now, key);
        }
        self.records.entry(key).or_insert_with(|| V::new(now))
    }

    fn sweep_one(&mut self, now: Instant, in_use: K) {
        let Some((&key, record)) = self.records.range((self.swept_to, Bound::Unbounded)).next() else {
            self.swept_to = Bound::Unbounded;
            return;
        };
        self.swept_to = Bound::Excluded(key);
        if key != in_use && record.is_spent(now) {
            self.records.remove(&key);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_every_record_in_use_and_few_others_in_whatever_order_keys_come() {
        let orders: [fn(u32) -> u32; 3] = [|key| key, |key| u32::MAX - key, u32::reverse_bits];
        for order in orders {
            let (mut table, start) = (SweptTable::<u32, TokenBucket>::new(), Instant::now());
            for step in 0..20_000 {
                let now = start + Duration::from_millis(step.into());
                table.entry(now, order(step)).spend(now, Duration::from_millis(100));
                assert!(table.get(&order(step.saturating_sub(99))).is_some());
                assert!(table.records.len() <= 500, "{} at step {step}", table.records.len());
            }
        }
    }
}
