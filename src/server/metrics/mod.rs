//! The `/metrics` page, as `docs/metrics.md` lists it. It is made from the tallies when it is asked for.

mod link;
mod world;

use std::time::{Instant, SystemTime};

use metrics::Label;

use super::census::Census;
use super::vitals::Vitals;
use super::web::Web;
use super::{Io, Settings};
use crate::datagram::{Detour, DropReason};
use crate::expose::page::{Labels, Page, Samples};
use crate::expose::{game, process};
use crate::net::{KernelDrops, Socket};
use crate::tally::{Count, MergeTally, ShardTally};

type Field = fn(&ShardTally) -> &Count;

#[rustfmt::skip]
const SHARD_COUNTERS: [(&str, &str, Field); 11] = [
    ("nodestrike_packets_received_total", "Datagrams read, valid or not.", |shard| &shard.packets_received),
    ("nodestrike_packets_sent_total", "Datagrams that the kernel accepted.", |shard| &shard.packets_sent),
    ("nodestrike_xdp_packets_sent_total", "Those of them that went through AF_XDP.", |shard| &shard.xdp_sent),
    ("nodestrike_bytes_received_total", "UDP payload bytes read.", |shard| &shard.bytes_received),
    ("nodestrike_bytes_sent_total", "UDP payload bytes sent.", |shard| &shard.bytes_sent),
    ("nodestrike_joins_total", "Clients seated.", |shard| &shard.joins),
    ("nodestrike_disconnects_total", "Clients that left of their own accord.", |shard| &shard.disconnects),
    ("nodestrike_evictions_total", "Clients removed for silence.", |shard| &shard.evictions),
    ("nodestrike_takeovers_total", "Unconfirmed seats lost to a newcomer.", |shard| &shard.takeovers),
    ("nodestrike_ticks_total", "Ticks that the shard has run.", |shard| &shard.ticks),
    ("nodestrike_ticks_missed_total", "Ticks in which the shard skipped a room.", |shard| &shard.missed_ticks),
];

const SHARD_GAUGES: [(&str, &str, Field); 2] = [
    ("nodestrike_clients", "Seated clients.", |shard| &shard.clients),
    ("nodestrike_unconfirmed_clients", "Seated clients that have not yet sent their id.", |shard| {
        &shard.unconfirmed
    }),
];

/// After a take-over, the page has the sums of all the server's processes, but for these.
const OF_THIS_PROCESS_ALONE: [&str; 10] = [
    "nodestrike_directory_up",
    "nodestrike_fleet_servers",
    "nodestrike_info",
    "nodestrike_max_clients",
    "nodestrike_tick_hertz",
    "nodestrike_ticks_total",
    "nodestrike_draining",
    "nodestrike_linger_seconds",
    "nodestrike_link_memory_limit_bytes",
    "process_start_time_seconds",
];

pub struct Metrics {
    census: Census,
    web: Web,
    sockets: Vec<(Socket, KernelDrops)>,
    io: Io,
    max_clients: u32,
    tick_hz: u32,
    started: SystemTime,
}

impl Metrics {
    pub fn new(settings: &Settings, io: Io, census: Census, web: Web, sockets: &[Socket]) -> Self {
        let follow = |socket: &Socket| {
            // Those of an inherited socket were an earlier process's to count.
            let mut drops = KernelDrops::default();
            drops.since_last_asked(socket);
            (socket.clone(), drops)
        };
        Self {
            census,
            web,
            sockets: sockets.iter().map(follow).collect(),
            io,
            max_clients: settings.max_clients,
            tick_hz: settings.tick_hz,
            started: SystemTime::now(),
        }
    }

    pub fn render(&mut self, vitals: &Vitals) -> String {
        self.write(Page::adding(self.census.lineage.samples()), vitals).finish()
    }

    /// This process's figures, for another to add to its own.
    pub fn samples(&mut self, vitals: &Vitals) -> Samples {
        self.write(Page::new(), vitals).into_samples().without(&OF_THIS_PROCESS_ALONE)
    }

    fn write(&mut self, mut page: Page, vitals: &Vitals) -> Page {
        // No shard sees the kernel's drops, so this is that count's one writer.
        for ((socket, drops), tally) in self.sockets.iter_mut().zip(&self.census.shards) {
            tally.dropped(DropReason::ReceiveBufferFull).add(drops.since_last_asked(&*socket));
        }
        self.write_server(&mut page, vitals);
        self.write_shards(&mut page);
        link::write(&mut page, self.census.link.tallies());
        world::write(&mut page, self.census.link.tallies());
        self.census.fleet.write_metrics(&mut page, &self.census.link);
        self.web.write_metrics(&mut page, self.census.link.tallies());
        process::write(&mut page, self.started);
        game::write(&mut page);
        page
    }

    fn write_server(&self, page: &mut Page, vitals: &Vitals) {
        let info =
            vec![Label::new("version", env!("CARGO_PKG_VERSION")), Label::new("io", self.io.to_string())];
        page.gauge("nodestrike_info", "Always 1. The labels describe the server.", [(info, 1.0)]);
        let linger_end = self.census.lineage.records().old_linger_end;
        let linger = linger_end.map_or(0, |end| (end - Instant::now()).as_secs() as u32 + 1);
        for (name, help, value) in [
            (
                "nodestrike_linger_seconds",
                "How long an old process may yet run, or 0 if there is none.",
                linger,
            ),
            ("nodestrike_rooms", "Open rooms.", self.census.in_this_process().rooms as u32),
            ("nodestrike_max_clients", "The most clients that can be seated.", self.max_clients),
            ("nodestrike_tick_hertz", "The ticks a second that the server aims for.", self.tick_hz),
            (
                "nodestrike_draining",
                "1 while the server drains, and otherwise 0.",
                vitals.is_draining().into(),
            ),
        ] {
            page.gauge(name, help, [(Labels::new(), value.into())]);
        }
        let nothing_merged = MergeTally::default();
        let merge = self.census.classic.as_ref().map_or(&nothing_merged, |classic| &classic.merge_tally);
        let help = "Time to merge and encode one phase's rooms.";
        page.histogram("nodestrike_merge_duration_seconds", help, [(Labels::new(), &merge.duration)]);
        let help = "Merges of a shard's older slice, because the new one was late.";
        page.counter("nodestrike_late_slices_total", help, [(Labels::new(), merge.late_slices.get())]);
    }

    fn write_shards(&self, page: &mut Page) {
        for (name, help, field) in SHARD_COUNTERS {
            page.counter(name, help, self.by_shard(|shard| field(shard).get()));
        }
        for (name, help, field) in SHARD_GAUGES {
            page.gauge(name, help, self.by_shard(|shard| field(shard).get() as f64));
        }
        let drops = DropReason::ALL.into_iter().flat_map(|reason| {
            let series = self.by_shard(move |shard| shard.dropped(reason).get());
            series.map(move |(shard, count)| {
                ([shard, vec![Label::new("reason", reason.label())]].concat(), count)
            })
        });
        page.counter("nodestrike_packets_dropped_total", "Datagrams not applied or not sent.", drops);
        let detours = Detour::ALL.map(|cause| {
            let count = self.census.shards.iter().map(|shard| shard.detoured(cause).get()).sum();
            (vec![Label::new("cause", cause.label())], count)
        });
        page.counter("nodestrike_xdp_detours_total", "Datagrams that could not go through AF_XDP.", detours);
        let help = "Time that the shard spent working rather than waiting.";
        page.seconds_counter(
            "nodestrike_shard_busy_seconds_total",
            help,
            self.by_shard(|shard| shard.busy.time()),
        );
        let help = "How long after it was due a classic phase or a Link room began its tick.";
        page.histogram("nodestrike_tick_lateness_seconds", help, self.by_shard(|shard| &shard.tick_lateness));
    }

    fn by_shard<'a, T>(&'a self, read: impl Fn(&'a ShardTally) -> T) -> impl Iterator<Item = (Labels, T)> {
        let shards = self.census.shards.iter().enumerate();
        shards.map(move |(index, shard)| (shard_label(index), read(shard)))
    }
}

fn shard_label(index: usize) -> Labels {
    vec![Label::new("shard", index.to_string())]
}
