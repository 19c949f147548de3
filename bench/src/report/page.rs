//! `report.html`: one file with no script and no outside resource. The answer comes first, then the
//! evidence. `maud` escapes all text, so users' commands and programs' output stay text.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::charts::{Chart, Charts};
use super::headline::{self, Card};
use super::{Report, tables};
use crate::analysis::comparison::Comparison;
use crate::analysis::verdict::{H0, H1};
use crate::plan::{ClientKind, Protocol, capacity, frame_rate};
use crate::words;

pub fn render(report: &Report, charts: &Charts) -> Markup {
    let (run, findings) = (report.run, &report.findings);
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (headline::title(report)) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body { main {
                p.eyebrow {
                    "NodeStrike experiment · plan " (run.settings.plan.name())
                    " · " (run.started.replace('T', " ").replace('Z', " UTC"))
                }
                h1 { (headline::title(report)) }
                p.muted { (scope(report)) @if let Some(build) = headline::godot_build(report) { " " (build) } }
                .cards { @for ratio in &findings.ratios { (card(Card::new(ratio))) } }
                @if !report.notices.is_empty() {
                    ul.notices { @for notice in &report.notices { li { (notice) } } }
                }
                @if let Some(chart) = &charts.capacity {
                    h2 { "How many clients each server holds" }
                    p { (capacity::criteria(&run.settings)) }
                    .pair { (chart.svg) (tables::capacities(findings)) }
                    @if !findings.confirmations.is_empty() {
                        p { "Every round that tried to confirm a count:" }
                        (tables::figures(findings, findings.confirmations.iter()))
                    }
                }
                @if !findings.comparisons.is_empty() { (hypotheses(report)) }
                @if !findings.cells.is_empty() { (evidence(report, charts)) }
                (method(report))
            } }
        }
    }
}

fn scope(report: &Report) -> String {
    let settings = &report.run.settings;
    let players = match settings.client_kind {
        ClientKind::Bots => "bots",
        ClientKind::Godot => "real Godot clients",
        ClientKind::Command => "the given client program",
    };
    let is_local = report.run.generators.iter().all(|generator| generator.is_beside_server);
    format!(
        "One game at 20 ticks a second, played by {players} {}: {} × {} s at {}{}.",
        if is_local { "on the server's own machine" } else { "across a network" },
        settings.repetitions,
        settings.duration_s,
        words::client_counts(&settings.clients),
        if report.findings.capacities.is_empty() {
            ""
        } else {
            ", and then a search for each server's limit"
        }
    )
}

fn card(card: Card) -> Markup {
    html! {
        .card {
            h3 { (card.topic) }
            p.ratio { (card.ratio) small { (card.reading) } }
            @for (figure, name) in &card.sides { p { b { (figure) } small { (name) } } }
        }
    }
}

fn hypotheses(report: &Report) -> Markup {
    let findings = &report.findings;
    let subject = findings.title(findings.comparisons[0].subject);
    let is_central = |each: &Comparison| {
        each.rival.protocol() != Protocol::Classic || findings.main_rival() == Some(each.rival)
    };
    let mut judged: Vec<&Comparison> =
        findings.comparisons.iter().filter(|each| headline::has_verdict(each)).collect();
    judged.sort_by_key(|each| !is_central(each));
    let has_several_counts = report.run.settings.clients.len() > 1;
    html! {
        h2 { "The hypotheses" }
        dl { dt { "H0" } dd { (H0) } dt { "H1" } dd { (H1) } }
        @if judged.is_empty() { p { "Neither was tested. " (findings.comparisons[0].h0.reasons.join(" ")) } }
        @for comparison in judged {
            details.verdict open[is_central(comparison)] {
                summary { (headline::verdict(report, comparison)) }
                .pair {
                    @for (name, verdict) in [("H0", &comparison.h0), ("H1", &comparison.h1)] {
                        div {
                            h3 { (name) " " (verdict.outcome.predicate()) ". For " (subject) ":" }
                            ul { @for reason in &verdict.reasons { li { (reason) } } }
                        }
                    }
                }
            }
        }
        @if has_several_counts && findings.comparisons.iter().any(|each| !each.gaps.is_empty()) {
            h2 { "From which count each gap is significant" }
            p { "How " (subject) " compares, at that count and at every larger one that was tested." }
            (tables::gaps(findings))
        }
    }
}

fn grid(charts: &[Chart]) -> Markup {
    html! { .pair { @for chart in charts { (chart.svg) } } }
}

fn evidence(report: &Report, charts: &Charts) -> Markup {
    let settings = &report.run.settings;
    let findings = &report.findings;
    let largest = settings.clients.last().copied();
    let is_searched = findings.frame_rate_trials.is_empty();
    let frame_rates = if is_searched { &findings.cells } else { &findings.frame_rate_trials };
    let frame_rates =
        frame_rates.iter().filter(|cell| cell.backend.is_godot() && Some(cell.clients) == largest);
    html! {
        h2 { "Against the number of clients" }
        p {
            "Points are means, and whiskers reach from the lowest repetition to the highest. Hover for a value. \
             Where lines coincide, the first in the legend hides the rest."
        }
        (grid(&charts.by_count))

        h2 { "Against time" }
        @for (clients, charts) in charts.over_time.iter().rev() {
            details open[Some(*clients) == largest] { summary { (words::clients(*clients)) } (grid(charts)) }
        }

        @if let Some(best) = findings.godot_best {
            h2 { "Godot at its best" }
            p {
                b { (best.title()) " measured best. " } (frame_rate::rule(settings.plan))
                " For CPU, memory and round trip, the ratios at the top take whichever frame rate did \
                 best in that measure, among those that kept up."
            }
            (tables::figures(findings, frame_rates))
        }

        h2 { "All figures" }
        (tables::figures(findings, findings.cells.iter()))
        @for comparison in &findings.comparisons {
            details {
                summary { "Every test against " (findings.title(comparison.rival)) } (tables::tests(comparison))
            }
        }
    }
}

fn method(report: &Report) -> Markup {
    html! {
        h2 { "Method" }
        (tables::setup(report))
        dl {
            dt { "Round trip" } dd { "From a repeated JOIN to its ACK. On ENet and Link both are unreliable messages." }
            dt { "State age" } dd { "From a client's STATE to the first TICK that shows it." }
            dt { "Throughput" }
            dd { "Valid TICKs that reach clients. Wire packets are UDP datagrams in both directions." }
            dt { "Loss" } dd { "The share of the 20 TICKs a second due to each client that did not arrive." }
            dt { "Tests" }
            dd {
                "Two-tailed Welch's t-tests at p < 0.05, on one value for each repetition. Holm's \
                 correction treats the tests of H0 as one family, and the rest as another. With few \
                 repetitions only large gaps are found, so “no difference found” does not show that there \
                 is none."
            }
        }
    }
}
