//! Runs a plan: one round after another through agents, saving each as it finishes.

mod agents;
mod live;
mod progress;
mod readings;
mod resume;
mod round;
mod sites;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use nodestrike::internal::Monitor;

pub use sites::Placement;

use self::progress::Progress;
use self::sites::Sites;
use crate::plan::{Backend, ClientKind, Settings, schedule};
use crate::results::{self, RoundResult, Run, Store};
use crate::words;

pub enum Ending {
    Complete,
    /// Some round failed, or none could run.
    Failed,
    Interrupted,
}

/// Runs what `store` still lacks, until that is nothing or `interrupted` is set.
pub fn run(
    settings: Settings,
    placement: Placement,
    store: &Store,
    monitor: Option<&Monitor>,
    interrupted: &AtomicBool,
) -> Result<Ending> {
    if let Some(monitor) = monitor {
        live::declare(monitor, &settings);
        say!("Metrics are at http://{}/metrics", monitor.address());
    }
    let sites = Sites::survey(placement, &settings, interrupted)?;
    let mut run = Run {
        started: results::now(),
        server: sites.server.location.clone(),
        generators: sites.generators.iter().map(|site| site.location.clone()).collect(),
        not_run: lacking_godot(&settings, &sites),
        settings,
    };
    let mut rounds = resume::finished_rounds(store, &mut run)?;
    store.write_run(&run)?;
    announce(&run);

    let mut progress = Progress::new(&run.settings);
    while let Some(next) = schedule::next(&run.settings, &rounds, |backend| run.can_run(backend)) {
        progress.begin(&next, rounds.len());
        let round = match round::measure(next.round, &run.settings, &sites, monitor, interrupted) {
            Ok(round) => round,
            Err(_) if interrupted.load(Ordering::Relaxed) => return Ok(Ending::Interrupted),
            Err(cause) => RoundResult { failure: Some(format!("{cause:#}")), ..RoundResult::new(next.round) },
        };
        store.write_round(&round)?;
        progress.end(&round);

        let backend = round.id.backend;
        if round.failure.is_some() && rounds.iter().all(|earlier| earlier.id.backend != backend) {
            run.not_run.insert(backend, "its first round failed".into());
            store.write_run(&run)?;
        }
        rounds.push(round);
    }
    let is_complete = !rounds.is_empty() && rounds.iter().all(|round| round.failure.is_none());
    Ok(if is_complete { Ending::Complete } else { Ending::Failed })
}

/// The back ends that cannot run for want of Godot, on the server or for the clients.
fn lacking_godot(settings: &Settings, sites: &Sites) -> BTreeMap<Backend, String> {
    let reason = |&backend: &Backend| {
        let server = sites.server.godot_server().err().filter(|_| backend.is_godot());
        let generators = sites.generators.iter().filter(|_| settings.client_kind == ClientKind::Godot);
        let cause = server.into_iter().chain(generators.filter_map(|site| site.godot().err())).next()?;
        Some((backend, cause.to_string()))
    };
    settings.backends.iter().filter_map(reason).collect()
}

fn announce(run: &Run) {
    let settings = &run.settings;
    say!(
        "Plan {}: {}, with {}, {} s a round, repetitions: {}.",
        settings.plan.name(),
        words::list(settings.backends.iter().map(Backend::to_string)),
        words::client_counts(&settings.clients),
        settings.duration_s,
        settings.repetitions
    );
    for warning in run.caveats() {
        say!("warning: {warning}");
    }
}
