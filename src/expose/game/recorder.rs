//! Keeps a game's metrics. Finding a series takes a read lock, and recording to it takes none.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Once, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use metrics::{
    Counter, Gauge, GaugeFn, Histogram, HistogramFn, Key, KeyName, Metadata, Recorder, SharedString, Unit,
};
use metrics_exporter_prometheus::formatting::{sanitize_label_key, sanitize_metric_name};
use tracing::warn;

use super::MAX_SERIES;
use super::samples::{Family, GameSamples, Kind};

/// The most bytes in a series' name and labels.
const MAX_KEY_BYTES: usize = 512;

const SERVERS_PREFIXES: [&str; 2] = ["nodestrike_", "process_"];

pub struct GameRecorder {
    table: RwLock<Table>,
    buckets: HashMap<String, Vec<f64>>,
    refusals: AtomicU64,
    limit_warning: Once,
}

#[derive(Default)]
struct Table {
    /// `None` for a series that was refused, so that the log says so only once.
    by_kind: [HashMap<Key, Option<Arc<Series>>>; 3],
    kinds: HashMap<String, Kind>,
    help: HashMap<String, String>,
}

struct Series {
    name: String,
    labels: String,
    kind: Kind,
    /// A count, or the bits of a gauge or of a histogram's sum.
    value: Arc<AtomicU64>,
    bounds: Vec<f64>,
    /// For a histogram, how many values fell under each bound and not the one before, and then how many over all.
    counts: Vec<AtomicU64>,
}

impl GameRecorder {
    pub fn new(buckets: HashMap<String, Vec<f64>>) -> Self {
        let buckets =
            buckets.into_iter().map(|(name, bounds)| (sanitize_metric_name(&name), bounds)).collect();
        Self { table: RwLock::default(), buckets, refusals: AtomicU64::new(0), limit_warning: Once::new() }
    }

    pub fn refusals(&self) -> u64 {
        self.refusals.load(Relaxed)
    }

    pub fn samples(&self) -> GameSamples {
        // The lock is let go before the slow part, since a shard with a new series waits for it.
        let (all, help): (Vec<Arc<Series>>, _) = {
            let table = self.read();
            (table.by_kind.iter().flat_map(HashMap::values).flatten().cloned().collect(), table.help.clone())
        };
        let mut samples = GameSamples::default();
        for series in all {
            let family = Family {
                kind: series.kind,
                help: help.get(&series.name).cloned().unwrap_or_default(),
                bounds: series.bounds.clone(),
                series: BTreeMap::from([(series.labels.clone(), series.values())]),
            };
            samples.add_family(&series.name, &family);
        }
        samples
    }

    fn read(&self) -> RwLockReadGuard<'_, Table> {
        self.table.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, Table> {
        self.table.write().unwrap_or_else(PoisonError::into_inner)
    }

    fn describe(&self, name: &KeyName, help: &str) {
        let mut table = self.write();
        if table.help.len() < MAX_SERIES {
            table.help.insert(sanitize_metric_name(name.as_str()), help.into());
        }
    }

    fn series(&self, kind: Kind, key: &Key) -> Option<Arc<Series>> {
        let known = self.read().by_kind[kind as usize].get(key).cloned();
        let series = known.unwrap_or_else(|| self.add_series(kind, key));
        if series.is_none() {
            self.refusals.fetch_add(1, Relaxed);
        }
        series
    }

    fn add_series(&self, kind: Kind, key: &Key) -> Option<Arc<Series>> {
        let label_bytes: usize = key.labels().map(|label| label.key().len() + label.value().len()).sum();
        let mut table = self.write();
        if let Some(added_meanwhile) = table.by_kind[kind as usize].get(key) {
            return added_meanwhile.clone();
        }
        let is_full = table.by_kind.iter().map(HashMap::len).sum::<usize>() >= MAX_SERIES;
        if is_full || key.name().len() + label_bytes > MAX_KEY_BYTES {
            self.limit_warning.call_once(|| {
                warn!(
                    metric = key.name(),
                    "a series is left off /metrics, which holds {MAX_SERIES} of the game's, each with up to \
                     {MAX_KEY_BYTES} bytes of name and labels; keep players' and rooms' names out of labels"
                );
            });
            return None;
        }
        let name = sanitize_metric_name(key.name());
        let series = match table.objection(&name, kind, key) {
            Some(objection) => {
                warn!(metric = key.name(), "a series is left off /metrics: {objection}; rename it");
                None
            }
            None => {
                table.kinds.insert(name.clone(), kind);
                Some(Arc::new(self.new_series(name, kind, key)))
            }
        };
        table.by_kind[kind as usize].insert(key.to_retained(), series.clone());
        series
    }

    fn new_series(&self, name: String, kind: Kind, key: &Key) -> Series {
        let (mut bounds, mut counts) = (Vec::new(), Vec::new());
        if kind == Kind::Histogram {
            bounds = self.buckets.get(&name).cloned().unwrap_or_else(default_bounds);
            counts.resize_with(bounds.len() + 1, AtomicU64::default);
        }
        Series { name, labels: labels_as_text(key), kind, value: Arc::default(), bounds, counts }
    }
}

impl Table {
    /// Why Prometheus would refuse a page that had this series, or mistake it for another.
    fn objection(&self, name: &str, kind: Kind, key: &Key) -> Option<&'static str> {
        if name.is_empty() || key.labels().any(|label| label.key().is_empty()) {
            Some("it or one of its labels has no name")
        } else if SERVERS_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
            Some("names that start with nodestrike_ or process_ are the server's")
        } else if self.kinds.get(name).is_some_and(|earlier| *earlier != kind) {
            Some("a metric of another type has that name")
        } else if kind == Kind::Histogram && key.labels().any(|label| label.key() == "le") {
            Some("a histogram's label `le` is for its buckets")
        } else if key.labels().any(|label| sanitize_label_key(label.key()).starts_with("__")) {
            Some("labels that start with __ are Prometheus' own")
        } else {
            None
        }
    }
}

/// 1, 2 and 5 times each power of ten from 0.00001 to 100,000, which suits seconds, counts and bytes alike.
fn default_bounds() -> Vec<f64> {
    let hundred_thousandths = (0..=10).flat_map(|power| [1, 2, 5].map(|factor| factor * 10_u64.pow(power)));
    hundred_thousandths.map(|bound| bound as f64 / 1e5).collect()
}

/// The exporter's own escaping takes a backslash for one that was escaped already, and so changes the text.
fn labels_as_text(key: &Key) -> String {
    let escape = |value: &str| value.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n");
    let labels: BTreeMap<_, _> =
        key.labels().map(|label| (sanitize_label_key(label.key()), escape(label.value()))).collect();
    Vec::from_iter(labels.iter().map(|(name, value)| format!("{name}=\"{value}\""))).join(",")
}

impl Series {
    fn values(&self) -> Vec<f64> {
        let value = match self.kind {
            Kind::Counter => self.value.load(Relaxed) as f64,
            Kind::Gauge | Kind::Histogram => f64::from_bits(self.value.load(Relaxed)),
        };
        std::iter::once(value).chain(self.counts.iter().map(|count| count.load(Relaxed) as f64)).collect()
    }
}

impl HistogramFn for Series {
    fn record(&self, value: f64) {
        // One such value would spoil the sum for good.
        if value.is_finite() {
            self.counts[self.bounds.partition_point(|&bound| bound < value)].fetch_add(1, Relaxed);
            GaugeFn::increment(&*self.value, value);
        }
    }
}

impl Recorder for GameRecorder {
    fn describe_counter(&self, name: KeyName, _: Option<Unit>, help: SharedString) {
        self.describe(&name, &help);
    }

    fn describe_gauge(&self, name: KeyName, _: Option<Unit>, help: SharedString) {
        self.describe(&name, &help);
    }

    fn describe_histogram(&self, name: KeyName, _: Option<Unit>, help: SharedString) {
        self.describe(&name, &help);
    }

    fn register_counter(&self, key: &Key, _: &Metadata<'_>) -> Counter {
        self.series(Kind::Counter, key).map_or_else(Counter::noop, |series| series.value.clone().into())
    }

    fn register_gauge(&self, key: &Key, _: &Metadata<'_>) -> Gauge {
        self.series(Kind::Gauge, key).map_or_else(Gauge::noop, |series| series.value.clone().into())
    }

    fn register_histogram(&self, key: &Key, _: &Metadata<'_>) -> Histogram {
        self.series(Kind::Histogram, key).map_or_else(Histogram::noop, Histogram::from)
    }
}
