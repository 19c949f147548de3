//! Writes everything that is derived from saved results: HTML, SVG, CSV and JSON.

mod charts;
mod headline;
mod notices;
mod page;
mod spreadsheets;
mod svg;
mod tables;

use std::fs;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::analysis::Findings;
use crate::results::{RoundResult, Run, Store, Versioned, replace_file};

/// What a report is made from. As JSON, it is `results.json`.
#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    run: &'a Run,
    notices: Vec<String>,
    #[serde(flatten)]
    findings: Findings<'a>,
    #[serde(skip)]
    rounds: &'a [RoundResult],
}

pub struct Written {
    /// The findings in a few lines, for the terminal.
    pub summary: String,
    /// The files that were left out, each with its cause.
    pub damaged: Vec<String>,
}

pub fn write(store: &Store) -> Result<Written> {
    let folder = store.folder();
    let run = store.read_run()?.with_context(|| {
        format!("{} has no run.json; pass the folder that `run --out` wrote", folder.display())
    })?;
    let saved = store.read_rounds()?;
    let report = Report {
        run: &run,
        notices: [run.caveats(), notices::about_the_rounds(&run, &saved)].concat(),
        findings: Findings::new(&run.settings, &saved.rounds),
        rounds: &saved.rounds,
    };

    let charts = charts::Charts::new(&report);
    let plots = folder.join("plots");
    fs::create_dir_all(&plots).with_context(|| format!("cannot create {}", plots.display()))?;
    for chart in charts.all() {
        let path = plots.join(format!("{}.svg", chart.name));
        fs::write(&path, &chart.svg.0).with_context(|| format!("cannot write {}", path.display()))?;
    }
    replace_file(&folder.join("steps.csv"), spreadsheets::rounds(&report)?)?;
    replace_file(&folder.join("seconds.csv"), spreadsheets::seconds(&report)?)?;
    replace_file(&folder.join("tests.csv"), spreadsheets::tests(&report)?)?;
    Versioned::write(&folder.join("results.json"), &report)?;
    let page = folder.join("report.html");
    replace_file(&page, page::render(&report, &charts).into_string())?;

    let summary = format!("{}Report: {}", headline::summary(&report), page.display());
    Ok(Written { summary, damaged: saved.damaged })
}
