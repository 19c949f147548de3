//! The part of the page for rooms that run a simulation.

use std::sync::Arc;
use std::time::Duration;

use crate::expose::page::Page;
use crate::tally::{Count, WorldTally};
use crate::transport::tally::LinkTally;

type Field = fn(&WorldTally) -> &Count;

#[rustfmt::skip]
const COUNTERS: [(&str, &str, Field); 7] = [
    ("nodestrike_world_rewinds_total", "Times that a room went back for late actions.", |world| &world.rewinds),
    ("nodestrike_world_replayed_steps_total", "Steps taken again in rewinds.", |world| &world.replayed_steps),
    ("nodestrike_world_resyncs_total", "Snapshots sent to clients that had diverged.", |world| &world.resyncs),
    ("nodestrike_world_actions_moved_total", "Actions applied after their own step.", |world| &world.actions_moved),
    ("nodestrike_world_actions_refused_total", "Actions that were not taken.", |world| &world.actions_refused),
    ("nodestrike_world_bytes_sent_total", "Replication sent to clients, without headers.", |world| &world.bytes_sent),
    ("nodestrike_world_recordings_failed_total", "Recordings that stopped before their match did.", |world| &world.recordings_failed),
];

pub fn write(page: &mut Page, shards: &[Arc<LinkTally>]) {
    let by_shard =
        || shards.iter().enumerate().map(|(index, link)| (super::shard_label(index), &link.shard.world));
    for (name, help, field) in COUNTERS {
        page.counter(name, help, by_shard().map(|(shard, world)| (shard, field(world).get())));
    }
    let times = by_shard().map(|(shard, world)| (shard, Duration::from_micros(world.client_micros.get())));
    page.seconds_counter(
        "nodestrike_world_client_seconds_total",
        "Time that clients have spent in worlds.",
        times,
    );
    let times = by_shard().map(|(shard, world)| (shard, &world.step_time));
    page.histogram("nodestrike_world_step_seconds", "Time in one step, with any replay before it.", times);
}
