//! The CSV files: a row for each round, for each second, and for each test.

use anyhow::Result;

use super::Report;
use crate::results::{Figures, Measure, RoundId};

const ROUND_COLUMNS: [&str; 3] = ["backend", "clients", "repetition"];

pub fn rounds(report: &Report) -> Result<Vec<u8>> {
    let rows = report.rounds.iter().map(|round| {
        let command = report.run.settings.command_of(round.id.backend).map(ToString::to_string);
        let notes =
            [round.generator_saturated.to_string(), text(round.failure.as_deref()), text(command.as_deref())];
        identity(round.id).chain(figures(&round.figures)).chain(notes).collect()
    });
    let measures = Measure::all().map(Measure::key);
    write(
        ROUND_COLUMNS.into_iter().chain(measures).chain(["generator_saturated", "failure", "command"]),
        rows,
    )
}

pub fn seconds(report: &Report) -> Result<Vec<u8>> {
    let rows = report.rounds.iter().flat_map(|round| {
        let row = |(second, each): (u32, _)| {
            identity(round.id).chain([second.to_string()]).chain(figures(each)).collect()
        };
        (1..).zip(&round.seconds).map(row)
    });
    write(ROUND_COLUMNS.into_iter().chain(["second"]).chain(Measure::all().map(Measure::key)), rows)
}

pub fn tests(report: &Report) -> Result<Vec<u8>> {
    let header = "subject,rival,clients,measure,repetitions,subject_mean,rival_mean,difference,ci_low,ci_high,\
                  t,degrees_of_freedom,p,holm_p,hedges_g,finding,generator_saturated";
    let rows = report.findings.comparisons.iter().flat_map(|comparison| {
        comparison.tests.iter().map(|test| {
            let (welch, (low, high)) = (test.welch, test.welch.interval.unzip());
            let mut row = vec![comparison.subject.to_string(), comparison.rival.to_string()];
            row.extend([test.clients.to_string(), test.measure.key().into(), test.repetitions.to_string()]);
            row.extend([test.subject_mean, test.rival_mean, welch.difference].map(Some).map(number));
            row.extend(
                [low, high, welch.t, welch.degrees_of_freedom, welch.p, test.holm_p, welch.hedges_g]
                    .map(number),
            );
            row.extend([test.finding().into(), test.generator_saturated.to_string()]);
            row
        })
    });
    write(header.split(','), rows)
}

fn write<'a>(
    header: impl Iterator<Item = &'a str>,
    mut rows: impl Iterator<Item = Vec<String>>,
) -> Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(header)?;
    rows.try_for_each(|row| writer.write_record(row))?;
    Ok(writer.into_inner()?)
}

fn identity(id: RoundId) -> impl Iterator<Item = String> {
    [id.backend.to_string(), id.clients.to_string(), id.repetition.to_string()].into_iter()
}

fn figures(figures: &Figures) -> impl Iterator<Item = String> {
    Measure::all().map(|measure| number(figures.get(&measure).copied()))
}

fn number(value: Option<f64>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// A spreadsheet would run a cell that starts like a formula, unless an apostrophe marks it as text.
fn text(value: Option<&str>) -> String {
    let value = value.unwrap_or_default().trim();
    if value.starts_with(['=', '+', '-', '@']) { format!("'{value}") } else { value.into() }
}
