//! The page's tables.

use maud::{Markup, html};

use super::{Report, charts, headline};
use crate::analysis::comparison::Comparison;
use crate::analysis::verdict::Gap;
use crate::analysis::{Cell, Findings};
use crate::plan::{Backend, ClientKind, Sockets};
use crate::results::{Location, Measure};
use crate::words;

const MAIN_MEASURES: [Measure; 12] = [
    Measure::RttP50,
    Measure::RttP95,
    Measure::RttP99,
    Measure::StateAgeP50,
    Measure::StateAgeP99,
    Measure::Throughput,
    Measure::Loss,
    Measure::TickRate,
    Measure::WirePackets,
    Measure::Megabytes,
    Measure::Cpu,
    Measure::Memory,
];

fn table(head: Markup, body: Markup) -> Markup {
    html! { .scroll { table { thead { tr { (head) } } tbody { (body) } } } }
}

fn name(findings: &Findings, backend: Backend) -> Markup {
    html! {
        @if findings.backends.contains(&backend) {
            span.dot style={ "background:" (charts::color(findings, backend)) } {}
        }
        (findings.title(backend))
    }
}

fn saturation_mark(saturated: bool) -> Markup {
    html! { @if saturated { abbr title="The generator saturated" { " †" } } }
}

/// Means over the repetitions, ordered by count.
pub fn figures<'a>(findings: &Findings, cells: impl Iterator<Item = &'a Cell<'a>>) -> Markup {
    let mut cells: Vec<&Cell> = cells.collect();
    cells.sort_by_key(|cell| cell.clients);
    let head = html! {
        th.text { "Back end" } th { "Clients" }
        @for measure in MAIN_MEASURES { th { (measure.title()) small { (measure.unit()) } } }
    };
    let body = html! {
        @for group in cells.chunk_by(|a, b| a.clients == b.clients) {
            @for (index, cell) in group.iter().enumerate() {
                tr.first[index == 0] {
                    td.text.whole {
                        (name(findings, cell.backend)) (saturation_mark(cell.generator_saturated))
                    }
                    td { (words::count(cell.clients)) }
                    @for measure in MAIN_MEASURES { td { (words::figure(cell.mean(measure))) } }
                }
            }
        }
    };
    table(head, body)
}

pub fn capacities(findings: &Findings) -> Markup {
    let body = html! {
        @for found in &findings.capacities {
            tr {
                td.text { (name(findings, found.backend)) }
                td { (headline::capacity(found)) }
                td.text { (found.limit) }
            }
        }
    };
    table(html! { th.text { "Back end" } th { "Clients" } th.text { "What ended the search" } }, body)
}

/// A row for each measure and a column for each rival.
pub fn gaps(findings: &Findings) -> Markup {
    let head = html! {
        th.text { "Measure" }
        @for comparison in &findings.comparisons { th.text { "Against " (findings.title(comparison.rival)) } }
    };
    let body = html! {
        @for measure in Measure::all() {
            @let gaps: Vec<Option<&Gap>> = findings.comparisons.iter()
                .map(|each| each.gaps.iter().find(|gap| gap.measure == measure))
                .collect();
            @if gaps.iter().any(Option::is_some) {
                tr {
                    td.text { (measure.title()) }
                    @for gap in gaps { td.text { (gap.map_or(html! { "–" }, gap_cell)) } }
                }
            }
        }
    };
    html! { .even { (table(head, body)) } }
}

fn gap_cell(gap: &Gap) -> Markup {
    html! {
        @if gap.from_clients.is_some() { b { (gap.summary) } } @else { span.muted { (gap.summary) } }
        @if gap.from_clients != gap.from_clients_holm {
            small {
                @match gap.from_clients_holm {
                    Some(clients) => { "from " (words::count(clients)) " after Holm's correction" }
                    None => "not after Holm's correction",
                }
            }
        }
    }
}

pub fn tests(comparison: &Comparison) -> Markup {
    let p = |p: Option<f64>| if p.is_some_and(|p| p < 0.0001) { "< 0.0001".into() } else { words::figure(p) };
    let head = html! {
        th { "Clients" } th.text { "Measure" } th { (comparison.subject) } th { (comparison.rival) }
        @for column in ["Difference", "95% interval", "p", "Holm's p", "Hedges' g"] { th { (column) } }
        th.text { "Finding" }
    };
    let body = html! {
        @for group in comparison.tests.chunk_by(|a, b| a.clients == b.clients) {
            @for (index, test) in group.iter().enumerate() {
                tr.first[index == 0] {
                    td { (words::count(test.clients)) (saturation_mark(test.generator_saturated)) }
                    td.text { (test.measure.title()) span.muted { ", " (test.measure.unit()) } }
                    @for value in [test.subject_mean, test.rival_mean, test.welch.difference] {
                        td { (words::number(value)) }
                    }
                    td {
                        @match test.welch.interval {
                            Some((low, high)) => { (words::number(low)) " to " (words::number(high)) }
                            None => "–",
                        }
                    }
                    td {
                        (p(test.welch.p)) } td { (p(test.holm_p)) } td { (words::figure(test.welch.hedges_g))
                    }
                    td.text.muted[!test.is_significant()] { (test.finding()) }
                }
            }
        }
    };
    table(head, body)
}

pub fn setup(report: &Report) -> Markup {
    let (run, settings) = (report.run, &report.run.settings);
    html! {
        dl {
            dt { "Server" } dd { (location(&run.server)) }
            @for generator in &run.generators { dt { "Generator" } dd { (location(generator)) } }
            @if let Some(build) = run.godot_build() { dt { "Godot server" } dd { "An " (build.title()) } }
            dt { "Clients" }
            dd {
                @match (settings.client_kind, settings.sockets) {
                    (ClientKind::Bots, Sockets::Shared) => "Bots on loopback that share a socket",
                    (ClientKind::Bots, Sockets::PerClient) => "Bots, each with its own socket",
                    (ClientKind::Godot, _) => "One headless Godot process each",
                    (ClientKind::Command, _) => "One process each: ",
                }
                @if let Some(command) = &settings.client_command { code { (command) } }
            }
            @for &backend in &settings.backends {
                @if let Some(command) = settings.command_of(backend) {
                    dt { (backend.title()) } dd { code { (command) } }
                }
            }
            dt { "Rounds" }
            dd {
                "A fresh server each time, " (settings.warm_up_ms) " ms of warm-up left out, then "
                (settings.duration_s) " s measured. Back ends take turns in a random order from seed "
                (settings.seed) "."
            }
        }
    }
}

fn location(Location { prefix, cores, machine, .. }: &Location) -> Markup {
    html! {
        (machine.name) @if let Some(prefix) = prefix { " through " code { (prefix) } }
        ", on " @if cores.len() == 1 { "core " } @else { "cores " }
        (words::list(cores.iter().map(usize::to_string)))
        small {
            (machine.cpu) ", " (words::count(machine.memory_mb)) " MB · "
            (machine.os) ", Linux " (machine.kernel)
            " · NodeStrike " (machine.nodestrike_version)
            @if let Some(version) = &machine.godot_version { " · Godot " (version) }
        }
    }
}
