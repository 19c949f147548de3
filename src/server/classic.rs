//! The classic protocol in a server, where it may be off. Then it has no engine, no tables and no thread.

use std::sync::Arc;
use std::time::Instant;

use super::idle_ticks::IdleTicks;
use super::placement::Placement;
use super::threads::Threads;
use super::vitals::Vitals;
use super::{Error, Settings, coordinator};
use crate::classic::engine::{Config, Engine, SharedEngine, Slice};
use crate::datagram::{DropReason, Outbox, Path, Protocol};
use crate::tally::ShardTally;

/// A shard's part of the classic protocol.
pub enum Classic {
    On(Box<Slice>),
    Off(IdleTicks),
}

/// Starts the coordinator if one is needed. Gives what the shards share, if the protocol is on, and each one's part.
pub fn start(
    now: Instant,
    settings: &Settings,
    placement: &Placement,
    tallies: &[Arc<ShardTally>],
    threads: &mut Threads,
    vitals: &Arc<Vitals>,
) -> Result<(Option<Arc<SharedEngine>>, Vec<Classic>), Error> {
    if !settings.classic {
        let off = |tally| Classic::Off(IdleTicks::new(now, settings.tick_hz, tally));
        return Ok((None, tallies.iter().cloned().map(off).collect()));
    }
    let config = Config {
        room_size: settings.room_size as u8,
        max_clients: settings.max_clients,
        tick_hz: settings.tick_hz,
        timeout: settings.timeout,
        allow: settings.classic_allow.clone(),
        handover: placement.handover(),
    };
    let Engine { shared, slices, merge } = Engine::new(now, config, tallies, Instant::now);
    if let Some(merge) = merge {
        let (shared, pulse, vitals) = (shared.clone(), vitals.watch(now, "coordinator"), vitals.clone());
        threads.spawn("coordinator", move || {
            coordinator::run(merge, &shared, &pulse, &vitals);
            Ok(())
        })?;
    }
    Ok((Some(shared), slices.into_iter().map(|slice| Classic::On(Box::new(slice))).collect()))
}

impl Protocol for Classic {
    fn handle(&mut self, now: Instant, from: Path, bytes: &[u8], out: &mut Outbox) -> Result<(), DropReason> {
        match self {
            Self::On(slice) => slice.handle(now, from, bytes, out),
            Self::Off(_) => Err(DropReason::NotAllowed),
        }
    }

    fn poll(&mut self, now: Instant, out: &mut Outbox) {
        match self {
            Self::On(slice) => slice.poll(now, out),
            Self::Off(ticks) => ticks.count(now),
        }
    }

    fn next_deadline(&self) -> Option<Instant> {
        match self {
            Self::On(slice) => slice.next_deadline(),
            Self::Off(_) => None,
        }
    }

    fn ticked_until(&self, now: Instant) -> Instant {
        match self {
            Self::On(slice) => slice.ticked_until(now),
            Self::Off(_) => now,
        }
    }

    fn stop_admitting(&mut self) {
        if let Self::On(slice) = self {
            slice.stop_admitting();
        }
    }

    fn set_linger_end(&mut self, now: Instant, end: Option<Instant>) {
        if let Self::On(slice) = self {
            slice.set_linger_end(now, end);
        }
    }

    fn close(&mut self, out: &mut Outbox) {
        if let Self::On(slice) = self {
            slice.close(out);
        }
    }
}
