//! Three servers and their directory are struck by one fault after another, while parties keep arriving.
//!
//! | File | Job |
//! | --- | --- |
//! | `rig`, `directory`, `files` | The network and the processes |
//! | `player`, `party`, `arrivals`, `crowd`, `record` | Those who play, and what becomes of them |
//! | `testbed`, `faults/` | Each fault, and what it must leave true |

mod arrivals;
mod crowd;
mod directory;
mod faults;
mod files;
mod party;
mod player;
mod record;
mod rig;
mod testbed;

use std::collections::BTreeMap;
use std::mem::take;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

pub use self::directory::find_valkey;

use self::arrivals::{Arrivals, Way};
use self::crowd::SharedCrowd;
use self::faults::Fault;
use self::party::Party;
use self::player::Door;
use self::record::Setback;
use self::rig::{Machine, Rig, SERVERS};
use self::testbed::Testbed;
use crate::lab::{Program, Size, eventually};
use crate::verdict::Verdict;

/// Players send every 50 ms. A shard that waited for the directory would be silent for 1.5 s.
const LONGEST_SILENCE: Duration = Duration::from_millis(500);

pub fn run(program: &Program, size: Size, verdict: &mut Verdict) -> Result<()> {
    let rig = Rig::enter(program)?;
    let crowd = &SharedCrowd::default();
    let mut testbed = Testbed { rig, crowd, rooms: BTreeMap::new(), size, verdict };
    crowd.play_during(testbed.rig.key, || {
        testbed.rig.await_whole_fleet()?;
        (0..SERVERS).try_for_each(|server| testbed.open_rooms(server))?;
        let interval = Duration::from_millis(size.pick(50, 250));
        crowd.lock().arrivals = Some(Arrivals::new(testbed.rig.key, interval));
        check_all_is_well(&mut testbed)?;
        faults::ALL.iter().try_for_each(|fault| strike(&mut testbed, fault))?;
        finish_matches(&mut testbed)
    })?;
    judge_shutdown(testbed.rig, verdict)
}

fn strike(testbed: &mut Testbed, fault: &Fault) -> Result<()> {
    testbed.verdict.note(format!("--- {}", fault.name), "");
    let began = Instant::now();
    (fault.strike)(testbed)?;
    testbed.rig.await_whole_fleet()?;
    let ended = Instant::now();
    let names = testbed.rig.directory.owners()?.into_keys().collect();
    check_all_is_well(testbed)?;
    check_names_are_freed(testbed, names)?;

    let mut crowd = testbed.crowd.lock();
    let is_explained = |it: &mut Setback| {
        it.time.start < ended && began < it.time.end && fault.setbacks.contains(&it.kind.as_str())
    };
    let explained: Vec<_> = crowd.record.setbacks.extract_if(.., is_explained).collect();
    testbed.verdict.note("newcomers' setbacks meanwhile", count_kinds(&explained));
    let silence = take(&mut crowd.record.longest_silence);
    let pause = take(&mut crowd.record.longest_pause);
    let seen = format!("{silence:.0?}; the players' own thread paused for up to {pause:.0?}");
    testbed.check_if_full(
        &format!("no match is silent for {LONGEST_SILENCE:?}"),
        silence < LONGEST_SILENCE,
        seen,
    );
    testbed.verdict.note("the fault and its checks took", format!("{:.1?}", began.elapsed()));
    Ok(())
}

fn check_all_is_well(testbed: &mut Testbed) -> Result<()> {
    let since = Instant::now();
    thread::sleep(testbed.size.pick(Duration::from_secs(5), Duration::ZERO));
    let names: Vec<_> = testbed.rooms.keys().cloned().collect();
    testbed.check_names("each name leads to its one room, through every door", &names, &Door::ALL)?;
    let have_played = eventually(|| {
        let matches = &testbed.crowd.lock().record.whole_matches;
        Ok(Way::ALL.iter().all(|way| matches.iter().any(|(its, arrived)| its == way && *arrived > since)))
    })?;
    testbed.verdict.check("new parties play whole matches, by name, code and quick play", have_played, "");
    Ok(())
}

/// This cannot wait for the end of the trial, since a later fault wipes out what an earlier one has leaked.
fn check_names_are_freed(testbed: &mut Testbed, mut names: Vec<String>) -> Result<()> {
    names.retain(|name| !testbed.rooms.contains_key(name));
    eventually(|| {
        let owners = testbed.rig.directory.owners()?;
        names.retain(|name| owners.contains_key(name));
        Ok(names.is_empty())
    })?;
    testbed.verdict.check(
        "the directory keeps no name whose players have gone",
        names.is_empty(),
        names.join(", "),
    );
    Ok(())
}

fn finish_matches(testbed: &mut Testbed) -> Result<()> {
    testbed.verdict.note("--- over the whole trial", "");
    let crowd = testbed.crowd;
    let routes = Way::ALL.len() * Door::ALL.len();
    eventually(|| Ok(crowd.lock().record.routes.len() == routes))?;
    crowd.lock().arrivals = None;
    crowd.lock().parties.iter_mut().for_each(Party::finish);
    eventually(|| Ok(crowd.lock().parties.is_empty()))?;

    let crowd = crowd.lock();
    let record = &crowd.record;
    let stalled = crowd.parties.len();
    let seen =
        format!("{} of {routes}, in {} whole matches", record.routes.len(), record.whole_matches.len());
    testbed.verdict.check("players came in each way through each door", record.routes.len() == routes, seen);
    let seen = match record.disturbances.first() {
        Some(first) => format!("{} were; {first}", record.disturbances.len()),
        None => format!("{} messages, each in its place", record.messages),
    };
    testbed.verdict.check("no player on a living server is disturbed", record.disturbances.is_empty(), seen);
    testbed.verdict.check("every match is heard to its end", stalled == 0, format!("{stalled} stalled"));
    let condition = "no newcomer meets a setback that no fault explains";
    testbed.check_if_full(condition, record.setbacks.is_empty(), count_kinds(&record.setbacks));
    Ok(())
}

/// The directory is read while the servers run, since a server that leaves takes all that it has leaked with it.
fn judge_shutdown(rig: Rig, verdict: &mut Verdict) -> Result<()> {
    let mut leftovers = Vec::new();
    eventually(|| {
        leftovers = rig.directory.leftovers(SERVERS)?;
        Ok(leftovers.is_empty())
    })?;
    verdict.check(
        "the directory holds nothing but the three servers",
        leftovers.is_empty(),
        leftovers.join(", "),
    );
    for (number, Machine { namespace, server }) in rig.machines.into_iter().enumerate() {
        verdict.note(format!("--- server {number}"), "");
        namespace.visit(|| server.judge_shutdown(verdict))?;
    }
    Ok(())
}

/// Such as `2 NoSuchRoom, 14 Unavailable`.
fn count_kinds(setbacks: &[Setback]) -> String {
    let mut counts = BTreeMap::<&str, usize>::new();
    for setback in setbacks {
        *counts.entry(&setback.kind).or_default() += 1;
    }
    let counts: Vec<_> = counts.iter().map(|(kind, count)| format!("{count} {kind}")).collect();
    if counts.is_empty() { "none".into() } else { counts.join(", ") }
}
