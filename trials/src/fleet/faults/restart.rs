//! The directory restarts empty. One server is kept from it for a while, and rivals ask another for every live name.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::LEASE;
use crate::fleet::player::{self, Door, Player};
use crate::fleet::testbed::Testbed;
use crate::lab::{Size, eventually};

const LATE: usize = 1;
const PROMPT: usize = 0;

/// Long enough for a directory that grants names too soon to have done so.
const TEMPTATION: Duration = Duration::from_millis(500);

/// After this, a client is told `unavailable`.
const LONGEST_WAIT: Duration = Duration::from_secs(8);

pub fn strike(testbed: &mut Testbed) -> Result<()> {
    testbed.rig.directory.kill();
    let mut have_noticed = Vec::new();
    for machine in &mut testbed.rig.machines {
        have_noticed.push(machine.reaches("directory_up", 0)?);
    }
    testbed.verdict.always("every server loses it", &have_noticed);

    testbed.rig.cut_off(LATE)?;
    let restarted = Instant::now();
    testbed.rig.directory.start()?;
    ensure!(testbed.rig.machines[PROMPT].reaches("directory_up", 1)?, "server {PROMPT} never came back");
    let mut rivals = tempt(testbed)?;
    let owners = testbed.rig.directory.owners()?;
    let unknown = testbed.names_on(LATE);
    let has_forgotten = !unknown.iter().any(|name| owners.contains_key(name));
    let were_unknown = "rivals ask for live names that it does not know";
    testbed.check_if_full(were_unknown, has_forgotten, format!("{} names", unknown.len()));

    let dropped = testbed.rig.reconnect()?;
    let is_filled = eventually(|| {
        let owners = testbed.rig.directory.owners()?;
        Ok(testbed.rooms.keys().all(|name| owners.contains_key(name)))
    })?;
    let time_to_fill = restarted.elapsed();
    testbed.verdict.check(
        "the servers fill it again",
        is_filled,
        format!("{time_to_fill:.2?}; {dropped} packets dropped"),
    );
    player::await_answers(&mut rivals)?;
    judge_rivals(testbed, rivals, time_to_fill)?;

    Player::seat(testbed.rig.key, Door::Server(PROMPT), player::create("after the restart"))?;
    testbed.check_time("it grants a new name", restarted, LONGEST_WAIT);
    Ok(())
}

/// Gives a rival for each name, in order. One more player asks for a new name, and gives up while the directory is filling.
fn tempt(testbed: &Testbed) -> Result<Vec<Player>> {
    let joins = testbed.rooms.keys().map(|name| player::or_create(name)).chain([player::create("abandoned")]);
    let dial = |join| Player::dial(testbed.rig.key, Door::Server(PROMPT), join);
    let mut rivals = joins.map(dial).collect::<Result<Vec<_>>>()?;
    player::listen_until(&mut rivals, "the rivals have asked", |it| {
        it.is_closed() || it.client.server_key().is_some()
    })?;
    let asked = Instant::now();
    player::listen_until(&mut rivals, "the rivals have waited", |_| asked.elapsed() > TEMPTATION)?;
    rivals.pop();
    Ok(rivals)
}

fn judge_rivals(testbed: &mut Testbed, rivals: Vec<Player>, time_to_fill: Duration) -> Result<()> {
    let is_in_its_room: Vec<_> = rivals
        .iter()
        .zip(testbed.rooms.values())
        .map(|(rival, room)| rival.host() == Some(room.host))
        .collect();
    let seated = is_in_its_room.iter().filter(|is_in| **is_in).count();
    let seen = format!("{seated} of {}", rivals.len());
    testbed.check_if_full(
        "each rival waits, and gets into the name's own room",
        seated == rivals.len(),
        seen,
    );

    let usurpers: Vec<_> = rivals.into_iter().filter(Player::has_opened_room).collect();
    let condition = "it grants no live name twice";
    let seen = format!("{} granted", usurpers.len());
    // A server that takes longer than a lease to come back is rightly taken for dead.
    if testbed.size == Size::Small && time_to_fill >= LEASE {
        testbed.verdict.note(condition, format!("{seen}, on a machine too slow to tell"));
    } else {
        testbed.verdict.check(condition, usurpers.is_empty(), seen);
    }
    usurpers.into_iter().try_for_each(|host| testbed.settle(host, PROMPT, &[]))
}
