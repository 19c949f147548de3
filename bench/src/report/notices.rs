//! What a reader must know before trusting the figures.

use crate::plan::schedule;
use crate::results::{Run, Saved};
use crate::words;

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
