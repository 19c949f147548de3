//! A server's packets to the directory are dropped for longer than its lease, and one of its names is claimed meanwhile.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::{LEASE, new_rooms};
use crate::fleet::player::{self, Door, Player};
use crate::fleet::rig::SERVERS;
use crate::fleet::testbed::Testbed;
use crate::lab::eventually;

const ISLAND: usize = 2;
const MAINLAND: usize = 0;

const FRONT_DOOR_ASKERS: usize = 24;

const NAMES_LOST: &str = "directory_names_lost_total";

/// The 2 s that are promised, and time for the trial to see it.
const TIME_TO_KNOW: Duration = Duration::from_millis(2250);
const TIME_TO_REFUSE: Duration = Duration::from_millis(500);

/// A lease is renewed twice a second, so it may be this old when the cut begins.
const LEASE_AGE: Duration = Duration::from_millis(750);

pub fn strike(testbed: &mut Testbed) -> Result<()> {
    let mut names = testbed.names_on(ISLAND);
    testbed.rig.cut_off(ISLAND)?;
    let cut = Instant::now();
    serve_alone(testbed, cut, &names)?;

    let claimed = names.pop().context("the server has no room")?;
    claim(testbed, cut, &claimed)?;
    let is_given_up = testbed.rig.machines[MAINLAND].reaches("fleet_servers", SERVERS - 1)?;
    testbed.verdict.check("the others take it for dead", is_given_up, "");
    thread::sleep((LEASE + LEASE_AGE).saturating_sub(cut.elapsed()));
    let dropped = testbed.rig.reconnect()?;
    testbed.verdict.check(
        "its packets were dropped",
        dropped > 0,
        format!("{dropped} in {:.1?}", cut.elapsed()),
    );

    let island = &mut testbed.rig.machines[ISLAND];
    eventually(|| Ok(island.metric(NAMES_LOST)? > 0.0))?;
    testbed.check_list(
        "once back, that room is unlisted, and its others are listed",
        MAINLAND,
        &names,
        &[claimed],
    )?;
    let lost = testbed.rig.machines[ISLAND].metric(NAMES_LOST)?;
    testbed.verdict.equal("names that it counts as lost = names claimed", lost, 1.0);
    Ok(())
}

fn serve_alone(testbed: &mut Testbed, cut: Instant, names: &[String]) -> Result<()> {
    let door = Door::Server(ISLAND);
    let mut outcomes = ask_before_it_knows(testbed, cut)?;
    testbed.check_time("it refuses those who ask before it knows", cut, TIME_TO_KNOW);
    let knows = testbed.rig.machines[ISLAND].reaches("directory_up", 0)?;
    testbed.verdict.check("it knows", knows, "");

    let asked = Instant::now();
    for join in new_rooms("once it knows") {
        outcomes.push(testbed.ask(door, join)?.outcome());
    }
    let opens_none = outcomes.iter().all(|outcome| outcome == "Unavailable");
    testbed.verdict.check("it opens no room by name, code or quick play", opens_none, outcomes.join(", "));
    testbed.check_time("it then refuses all three", asked, TIME_TO_REFUSE);
    pass_it_over(testbed)?;
    testbed.check_names("it admits to its own rooms", names, &[door])?;
    testbed.check_list("it lists its own rooms alone", ISLAND, names, &testbed.names_on(MAINLAND))
}

/// Which server answers first is luck, so many ask.
fn pass_it_over(testbed: &mut Testbed) -> Result<()> {
    let dial = |_| Player::dial(testbed.rig.key, Door::Front, player::create(""));
    let mut askers = (0..FRONT_DOOR_ASKERS).map(dial).collect::<Result<Vec<_>>>()?;
    player::await_answers(&mut askers)?;
    let opened = askers.iter().filter(|asker| asker.has_opened_room()).count();
    let seen = format!("{opened} of {FRONT_DOOR_ASKERS}");
    testbed.check_if_full("the front door still opens rooms", opened == FRONT_DOOR_ASKERS, seen);
    Ok(())
}

/// One asks at once, and one when the server is already waiting for the directory to answer something else.
fn ask_before_it_knows(testbed: &Testbed, cut: Instant) -> Result<Vec<String>> {
    let dial = |name| Player::dial(testbed.rig.key, Door::Server(ISLAND), player::create(name));
    let mut askers = vec![dial("at once")?];
    player::listen_until(&mut askers, "a renewal is overdue", |_| cut.elapsed() > LEASE_AGE)?;
    askers.push(dial("a moment later")?);
    player::await_answers(&mut askers)?;
    Ok(askers.iter().map(Player::outcome).collect())
}

/// Until the lease runs out, the rival is sent to the old room, and leaves it again.
fn claim(testbed: &mut Testbed, cut: Instant, name: &str) -> Result<()> {
    let mut heir = None;
    eventually(|| {
        let rival = testbed.ask(Door::Server(MAINLAND), player::or_create(name))?;
        heir = Some(rival).filter(|rival| rival.has_opened_room());
        Ok(heir.is_some())
    })?;
    let heir = heir.context("a cut-off server's name never came free")?;
    let time = cut.elapsed();
    let condition = "another server claims one of its names, only after its lease";
    testbed.check_if_full(condition, time >= LEASE - LEASE_AGE, format!("{time:.2?}"));
    testbed.settle(heir, MAINLAND, &[MAINLAND])
}
