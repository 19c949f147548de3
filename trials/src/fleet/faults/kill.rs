//! A server gets SIGKILL. Its names are claimed and the front door is tried while it is dead, and then it starts again.

use std::net::ToSocketAddrs;
use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};

use anyhow::Result;
use nix::sys::signal::Signal;

use crate::fleet::files::FRONT_DOOR;
use crate::fleet::player::{self, Door, Player};
use crate::fleet::rig::{SERVERS, address_of};
use crate::fleet::testbed::Testbed;
use crate::lab::{PORT, eventually};

/// Its address is the front door's first.
const VICTIM: usize = 0;
const HEIR: usize = 2;

const TIME_TO_FREE: Duration = Duration::from_secs(10);

const TIME_TO_ENTER: Duration = Duration::from_millis(500);

pub fn strike(testbed: &mut Testbed) -> Result<()> {
    let names = testbed.names_on(VICTIM);
    testbed.crowd.lock().record.killed_server = Some(VICTIM);
    let status = testbed.rig.machines[VICTIM].server.kill()?;
    let killed = Instant::now();
    testbed.verdict.check("it dies", status.signal() == Some(Signal::SIGKILL as i32), status);
    testbed.rooms.retain(|_, room| room.server != VICTIM);
    claim(testbed, killed, &names)?;
    try_front_door(testbed)?;

    testbed.rig.machines[VICTIM].restart()?;
    let restarted = Instant::now();
    let have_ended = eventually(|| {
        let mut crowd = testbed.crowd.lock();
        Ok(crowd.residents_of(VICTIM).count() == 0 && !crowd.has_arrivals_from_before(restarted))
    })?;
    let mut crowd = testbed.crowd.lock();
    crowd.record.killed_server = None;
    let casualties = crowd.record.casualties;
    testbed.verdict.check(
        "its own matches end",
        have_ended && casualties > 0,
        format!("{casualties} players"),
    );
    Ok(())
}

/// Each heir asks at once, so it is sent to the dead server, and must go back by itself.
fn claim(testbed: &mut Testbed, killed: Instant, names: &[String]) -> Result<()> {
    let (key, door) = (testbed.rig.key, Door::Server(HEIR));
    let mut heirs =
        names.iter().map(|it| Player::dial(key, door, player::or_create(it))).collect::<Result<Vec<_>>>()?;
    player::await_answers(&mut heirs)?;
    let refused = heirs.iter().filter(|heir| heir.is_closed()).count();
    testbed.check_if_full(
        "those who are sent to it come back by themselves",
        refused == 0,
        format!("{refused} refused"),
    );
    for (heir, name) in heirs.iter_mut().zip(names).filter(|(heir, _)| heir.is_closed()) {
        *heir = Player::seat(key, door, player::or_create(name))?;
    }
    testbed
        .verdict
        .always("its names come free", &heirs.iter().map(Player::has_opened_room).collect::<Vec<_>>());
    testbed.check_time("they are free", killed, TIME_TO_FREE);
    heirs.into_iter().try_for_each(|heir| testbed.settle(heir, HEIR, &[HEIR]))
}

fn try_front_door(testbed: &mut Testbed) -> Result<()> {
    let addresses: Vec<_> = (FRONT_DOOR, PORT).to_socket_addrs()?.collect();
    let has_all = (0..SERVERS).all(|server| addresses.contains(&address_of(server)));
    testbed.verdict.check("the front door's name still has its address", has_all, format!("{addresses:?}"));
    let asked = Instant::now();
    Player::seat(testbed.rig.key, Door::Front, player::create(""))?;
    testbed.check_time("a room opens through the front door", asked, TIME_TO_ENTER);
    let names: Vec<_> = testbed.rooms.keys().cloned().collect();
    testbed.check_names("the front door leads to every room", &names, &[Door::Front])
}
