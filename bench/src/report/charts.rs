//! Chooses what to plot: each measure against the client count and against time, and the capacities.

use maud::Markup;

use super::svg::{self, Axis, Bar, Point, Series};
use super::{Report, headline};
use crate::analysis::{Cell, Findings, stats};
use crate::plan::{Backend, Protocol};
use crate::results::Measure;
use crate::words;

/// Cool colours for our protocols, and warm ones for ENet.
const CLASSIC_COLORS: [&str; 7] =
    ["#0b63c5", "#13a89e", "#5f6b7a", "#56b4e9", "#2e7d32", "#1a237e", "#8bc34a"];
const LINK_COLORS: [&str; 3] = ["#00c853", "#006d77", "#7c8cff"];
const PLAIN_ENET_COLOR: &str = "#ff5c8a";
const ENET_COLORS: [&str; 6] = ["#e69500", "#d1352b", "#c960a8", "#7b3fb5", "#8d5524", "#b5a000"];

const OVER_TIME: [Measure; 8] = [
    Measure::RttP50,
    Measure::RttP99,
    Measure::StateAgeP50,
    Measure::Throughput,
    Measure::Loss,
    Measure::TickRate,
    Measure::Cpu,
    Measure::Memory,
];

/// In pairs that belong side by side, the most telling first.
const BY_COUNT: [Measure; 14] = [
    Measure::RttP50,
    Measure::Cpu,
    Measure::Throughput,
    Measure::Loss,
    Measure::RttP95,
    Measure::RttP99,
    Measure::StateAgeP50,
    Measure::StateAgeP95,
    Measure::StateAgeP99,
    Measure::TickRate,
    Measure::WirePackets,
    Measure::Megabytes,
    Measure::Memory,
    Measure::GeneratorCpu,
];

pub struct Chart {
    /// Its file name in `plots/`, less the extension.
    pub name: String,
    pub svg: Markup,
}

pub struct Charts {
    pub capacity: Option<Chart>,
    pub by_count: Vec<Chart>,
    /// For each planned count.
    pub over_time: Vec<(u32, Vec<Chart>)>,
}

impl Charts {
    pub fn new(report: &Report) -> Self {
        let findings = &report.findings;
        let at = |&clients: &u32| {
            let charts: Vec<Chart> =
                OVER_TIME.iter().filter_map(|&measure| over_time(findings, measure, clients)).collect();
            (!charts.is_empty()).then_some((clients, charts))
        };
        Self {
            capacity: capacity(findings),
            by_count: BY_COUNT.iter().filter_map(|&measure| by_count(findings, measure)).collect(),
            over_time: report.run.settings.clients.iter().filter_map(at).collect(),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Chart> {
        self.capacity.iter().chain(&self.by_count).chain(self.over_time.iter().flat_map(|(_, charts)| charts))
    }
}

pub fn color(findings: &Findings, backend: Backend) -> &'static str {
    let kin = findings.backends.iter().filter(|other| other.protocol() == backend.protocol());
    let rank = kin.take_while(|&&other| other != backend).count();
    match backend.protocol() {
        Protocol::Classic => CLASSIC_COLORS[rank % CLASSIC_COLORS.len()],
        Protocol::Link => LINK_COLORS[rank % LINK_COLORS.len()],
        Protocol::PlainEnet => PLAIN_ENET_COLOR,
        Protocol::GodotEnet => ENET_COLORS[rank % ENET_COLORS.len()],
    }
}

/// One series for each back end that has any points.
fn series(findings: &Findings, points: impl Fn(Backend) -> Vec<Point>) -> Vec<Series> {
    let series = findings.backends.iter().map(|&backend| Series {
        name: findings.title(backend),
        color: color(findings, backend),
        dashed: matches!(backend.protocol(), Protocol::PlainEnet | Protocol::GodotEnet),
        points: points(backend),
    });
    series.filter(|series| !series.points.is_empty()).collect()
}

/// The mean of `values`, which hold one for each repetition.
fn point(cell: &Cell, measure: Measure, x: f64, values: &[f64]) -> Option<Point> {
    let spread = (values.iter().copied().reduce(f64::min)?, values.iter().copied().reduce(f64::max)?);
    let y = stats::mean(values);
    let tooltip =
        format!("{}, {}: {}", cell.backend.title(), words::clients(cell.clients), measure.amount(y));
    Some(Point { x, y, spread, hollow: cell.generator_saturated, tooltip })
}

fn by_count(findings: &Findings, measure: Measure) -> Option<Chart> {
    let series = series(findings, |backend| {
        let cells = findings.cells.iter().filter(|cell| cell.backend == backend);
        cells.filter_map(|cell| point(cell, measure, cell.clients.into(), &cell.values(measure))).collect()
    });
    let counts = || series.iter().flat_map(|series| &series.points).map(|point| point.x);
    let axis = Axis::logarithmic(counts().reduce(f64::min)?, counts().reduce(f64::max)?);
    Some(Chart {
        name: measure.key().into(),
        svg: svg::lines(measure.title(), measure.unit(), "clients", &axis, &series),
    })
}

fn over_time(findings: &Findings, measure: Measure, clients: u32) -> Option<Chart> {
    let series = series(findings, |backend| {
        let Some(cell) = findings.cell(backend, clients) else { return Vec::new() };
        let at = |second: usize| {
            let values =
                cell.rounds.iter().filter_map(|round| round.seconds.get(second)?.get(&measure).copied());
            point(cell, measure, (second + 1) as f64, &values.collect::<Vec<_>>())
        };
        (0..cell.rounds[0].seconds.len()).filter_map(at).collect()
    });
    let last = series.iter().flat_map(|series| &series.points).map(|point| point.x).reduce(f64::max)?;
    let title = format!("{} at {}", measure.title(), words::clients(clients));
    let svg = svg::lines(&title, measure.unit(), "seconds after warm-up", &Axis::linear(last, 1.0), &series);
    Some(Chart { name: format!("{}_over_time_{clients}", measure.key()), svg })
}

fn capacity(findings: &Findings) -> Option<Chart> {
    let bars = findings.capacities.iter().map(|found| Bar {
        name: findings.title(found.backend),
        color: color(findings, found.backend),
        value: found.clients.into(),
        label: headline::capacity(found),
    });
    let bars: Vec<Bar> = bars.collect();
    (!bars.is_empty())
        .then(|| Chart { name: "capacity".into(), svg: svg::bars("Capacity", "clients", &bars) })
}
