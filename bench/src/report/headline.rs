//! The answer in a few words, for the top of the page and for the terminal.

use super::Report;
use crate::analysis::comparison::Comparison;
use crate::analysis::ratios::{Ratio, Side};
use crate::analysis::verdict::Outcome;
use crate::plan::capacity::{Capacity, criteria};
use crate::words;

/// One ratio in words.
pub struct Card {
    pub topic: String,
    pub ratio: String,
    /// The ratio again, as people say it.
    pub reading: String,
    /// The subject's figure and name, and then the rival's.
    pub sides: [(String, String); 2],
}

impl Card {
    pub fn new(ratio: &Ratio) -> Self {
        let (topic, unit) = match ratio.measure.zip(ratio.clients) {
            Some((measure, clients)) => {
                (format!("{} at {}", measure.title(), words::clients(clients)), Some(measure))
            }
            None => ("Capacity".into(), None),
        };
        let side = |side: &Side| {
            let figure = match unit {
                Some(measure) => measure.amount(side.value),
                None => format!("{}{}", at_least(side.at_least), words::clients(side.value as u32)),
            };
            let caveat = match side {
                Side { generator_saturated: true, .. } => ", whose generator saturated",
                Side { passed: false, .. } => ", which did not keep up",
                _ => "",
            };
            (figure, side.backend.title() + caveat)
        };
        let (bound, reading) = match (ratio.subject.at_least, ratio.rival.at_least) {
            (true, true) => ("", "inconclusive: neither limit was found".into()),
            (true, false) => ("≥ ", "a lower bound".into()),
            (false, true) => ("≤ ", "an upper bound".into()),
            _ if ratio.ratio < 1.0 => ("", format!("{:.0}% less", 100.0 * (1.0 - ratio.ratio))),
            _ => ("", format!("{:.0}% more", 100.0 * (ratio.ratio - 1.0))),
        };
        let sides = [side(&ratio.subject), side(&ratio.rival)];
        Self { topic, ratio: format!("{bound}{} ×", words::number(ratio.ratio)), reading, sides }
    }
}

fn at_least(is_lower_bound: bool) -> &'static str {
    if is_lower_bound { "at least " } else { "" }
}

pub fn capacity(found: &Capacity) -> String {
    format!("{}{}", at_least(found.at_least), words::count(found.clients))
}

pub fn title(report: &Report) -> String {
    let findings = &report.findings;
    let names = findings.backends.first().copied().into_iter().chain(findings.main_rival());
    match names.map(|backend| findings.title(backend)).collect::<Vec<_>>().join(" against ") {
        title if title.is_empty() => "No round has finished".into(),
        title => title,
    }
}

pub fn godot_build(report: &Report) -> Option<String> {
    report.run.godot_build().map(|build| format!("The Godot server is an {}.", build.title()))
}

/// Whether the hypotheses could be judged at all.
pub fn has_verdict(comparison: &Comparison) -> bool {
    comparison.h0.outcome != Outcome::NotTested
}

pub fn verdict(report: &Report, comparison: &Comparison) -> String {
    let h0 = comparison.h0.outcome.predicate();
    let h1 = comparison.h1.outcome.predicate();
    format!("Against {}, H0 {h0} and H1 {h1}.", report.findings.title(comparison.rival))
}

pub fn summary(report: &Report) -> String {
    let findings = &report.findings;
    let mut lines = vec![String::new(), title(report)];
    lines.extend(godot_build(report));
    for Card { topic, ratio, reading, sides: [(ours, _), (theirs, rival)] } in
        findings.ratios.iter().map(Card::new)
    {
        lines.push(format!("  {topic}: {ratio} ({reading}), {ours} against {theirs} ({rival})"));
    }
    if !findings.capacities.is_empty() {
        lines.push(criteria(&report.run.settings));
    }
    for found in &findings.capacities {
        lines.push(format!("Capacity of {}: {} ({})", found.backend, capacity(found), found.limit));
    }
    lines.extend(
        findings.comparisons.iter().filter(|each| has_verdict(each)).map(|each| verdict(report, each)),
    );
    lines.join("\n") + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::Findings;
    use crate::plan::{Backend, Plan};
    use crate::results::{Measure, RoundResult};

    #[test]
    fn a_rival_is_not_blamed_for_its_generator() {
        for (generator_saturated, ending) in [(false, "did not keep up"), (true, "generator saturated")] {
            let starved = RoundResult::healthy(Backend::Select, 1000, 1).with(Measure::TickRate, 12.0);
            let rounds = [
                RoundResult::healthy(Backend::URING, 1000, 1),
                RoundResult { generator_saturated, ..starved },
            ];
            let [_, (_, rival)] = Card::new(&Findings::new(&Plan::Quick.settings(), &rounds).ratios[0]).sides;
            assert!(rival.ends_with(ending), "{rival}");
        }
    }
}
