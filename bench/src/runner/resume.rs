//! Takes up a result folder, new or used, without ever mixing two experiments in it.

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use crate::plan::ClientKind;
use crate::results::{Location, RoundResult, Run, Store};

/// Returns the rounds that need not run again, and gives `run` the first start time.
pub fn finished_rounds(store: &Store, run: &mut Run) -> Result<Vec<RoundResult>> {
    let folder = store.folder().display();
    if let Some(earlier) = store.read_run()? {
        let differences = differences(&earlier, run)?;
        if !differences.is_empty() {
            bail!(
                "{folder} holds a different run ({}); repeat its command to resume it, or pass another --out",
                differences.join("; ")
            );
        }
        run.server.machine.godot_build = run.godot_build().or(earlier.godot_build());
        run.started = earlier.started;
        // The rounds that Godot finished keep its version, even if it has gone since.
        let locations =
            run.generators.iter_mut().zip(earlier.generators).chain([(&mut run.server, earlier.server)]);
        for (Location { machine, .. }, earlier) in locations {
            machine.godot_version = machine.godot_version.take().or(earlier.machine.godot_version);
        }
    }
    let mut saved = store.read_rounds()?;
    for damage in &saved.damaged {
        say!("warning: {damage}; it is left out, and a round that is missing will be measured again");
    }
    saved.rounds.retain(|round| round.failure.is_none());
    ensure!(
        saved.rounds.iter().all(|round| round.seconds.len() == run.settings.seconds_of(round.id) as usize),
        "{folder} holds rounds of another duration; pass another --out"
    );
    if !saved.rounds.is_empty() {
        say!("Resuming; rounds already finished: {}.", saved.rounds.len());
    }
    Ok(saved.rounds)
}

fn differences(earlier: &Run, now: &Run) -> Result<Vec<String>> {
    let earlier = conditions(earlier)?;
    let now = conditions(now)?;
    let changed = now.iter().filter_map(|(name, value)| {
        let before = earlier.get(name).filter(|before| *before != value)?;
        Some(format!("{name} was {before}, and is now {value}"))
    });
    Ok(changed.collect())
}

/// All that must stay as it was. Machines' names and prefixes need not, so a VM can be replaced.
fn conditions(run: &Run) -> Result<serde_json::Map<String, Value>> {
    let describe = |Location { cores, machine, .. }: &Location| {
        let build = if machine.optimized { "release" } else { "debug" };
        format!("{} of {}, NodeStrike {} {build}", cores.len(), machine.cpu, machine.nodestrike_version)
    };
    let mut conditions: serde_json::Map<_, _> = serde_json::from_value(serde_json::to_value(&run.settings)?)?;
    conditions.insert("the server".into(), describe(&run.server).into());
    conditions.insert("the generators".into(), run.generators.iter().map(describe).collect());
    if let Some(version) = &run.server.machine.godot_version {
        conditions.insert("Godot".into(), version.as_str().into());
    }
    if let Some(build) = run.godot_build() {
        conditions.insert("the Godot server".into(), build.title().into());
    }
    if run.settings.client_kind == ClientKind::Godot {
        for (Location { machine, .. }, number) in run.generators.iter().zip(1..) {
            let version = machine.godot_version.as_deref();
            conditions.extend(version.map(|version| (format!("generator {number}'s Godot"), version.into())));
        }
    }
    Ok(conditions)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::GodotBuild;

    #[test]
    fn another_godot_for_the_clients_is_a_difference() {
        let with_clients_on = |version: &str| {
            let mut run: Run = serde_json::from_str(include_str!("../../tests/version-1/run.json")).unwrap();
            run.settings.client_kind = ClientKind::Godot;
            run.generators[0].machine.godot_version = Some(version.into());
            run
        };
        let found = differences(&with_clients_on("4.4"), &with_clients_on("4.6")).unwrap();
        assert_eq!(found, [r#"generator 1's Godot was "4.4", and is now "4.6""#]);
    }

    #[test]
    fn an_exported_server_does_not_resume_a_run_that_names_no_build() {
        let earlier: Run = serde_json::from_str(include_str!("../../tests/version-1/run.json")).unwrap();
        let differences_with = |build| {
            let mut now = earlier.clone();
            now.server.machine.godot_build = Some(build);
            differences(&earlier, &now).unwrap().len()
        };
        assert_eq!([GodotBuild::Editor, GodotBuild::Exported].map(differences_with), [0, 1]);
    }
}
