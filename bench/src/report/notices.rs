//! What a reader must know before trusting the figures.

use crate::plan::schedule;
use crate::results::{Run, Saved};
use crate::words;

pub fn about_the_rounds(run: &Run, saved: &Saved) -> Vec<String> {
    let failed = saved
        .rounds
        .iter()
        .filter_map(|round| Some(format!("Failed: {}: {}", round.id, round.failure.as_ref()?)));
    let damaged = saved.damaged.iter().map(|damage| format!("Left out: {damage}."));
    let mut notices: Vec<String> = failed.chain(damaged).collect();
    if let Some(next) = schedule::next(&run.settings, &saved.rounds, |backend| run.can_run(backend)) {
        notices.push(format!("The run is unfinished. Rounds still to run: about {}.", next.remaining));
    }
    let saturated =
        saved.rounds.iter().filter(|round| round.generator_saturated).map(|round| round.id.clients);
    if let Some(fewest) = saturated.clone().min() {
        notices.push(format!(
            "The generator saturated in {} of {} rounds, the smallest with {}. Such rounds understate the \
             server. They are marked † in tables and hollow in plots.",
            saturated.count(),
            saved.rounds.len(),
            words::clients(fewest)
        ));
    }
    notices
}
