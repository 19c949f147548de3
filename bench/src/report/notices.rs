//! What a reader must know before trusting the figures.

use crate::plan::schedule;
use crate::results::{Host, Run, Saved};
use crate::words;

pub fn about_the_setup(run: &Run) -> Vec<String> {
    let not_run =
        run.not_run.iter().map(|(backend, cause)| format!("{} was not run: {cause}.", backend.title()));
    let mut notices: Vec<String> = not_run.collect();
    if run.generators.iter().chain([&run.server]).any(|host| !host.machine.optimized) {
        notices.push("This is a debug build, so its figures say little. Build with --release.".into());
    }
    let shares_a_core = |generator: &Host| generator.cores.iter().any(|core| run.server.cores.contains(core));
    if run.generators.iter().any(|generator| generator.is_beside_server && shares_a_core(generator)) {
        notices.push("The server and a generator share a core, so each slows the other.".into());
    }
    let shards = run.settings.backends.iter().filter_map(|backend| backend.shards()).max().unwrap_or(1);
    if shards as usize > run.server.cores.len() {
        notices
            .push(format!("The server has fewer cores ({}) than shards ({shards}).", run.server.cores.len()));
    }
    notices
}

pub fn about_the_steps(run: &Run, saved: &Saved) -> Vec<String> {
    let failed = saved
        .steps
        .iter()
        .filter_map(|step| Some(format!("Failed: {}: {}", step.id, step.failure.as_ref()?)));
    let damaged = saved.damaged.iter().map(|damage| format!("Left out: {damage}."));
    let mut notices: Vec<String> = failed.chain(damaged).collect();
    if let Some(next) = schedule::next(&run.settings, &saved.steps, |backend| run.can_run(backend)) {
        notices.push(format!("The run is unfinished. Steps still to run: about {}.", next.remaining));
    }
    let saturated = saved.steps.iter().filter(|step| step.generator_saturated).map(|step| step.id.clients);
    if let Some(fewest) = saturated.clone().min() {
        notices.push(format!(
            "The generator saturated in {} of {} steps, the smallest with {}. Such steps understate the \
             server. They are marked † in tables and hollow in plots.",
            saturated.count(),
            saved.steps.len(),
            words::clients(fewest)
        ));
    }
    notices
}
