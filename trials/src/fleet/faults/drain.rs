//! A server drains while players go on dialling it. Its residents then finish their matches, and it starts again.

use anyhow::Result;
use nix::sys::signal::Signal;

use super::new_rooms;
use crate::fleet::party::Party;
use crate::fleet::player::{Door, Player};
use crate::fleet::rig::address_of;
use crate::fleet::testbed::Testbed;
use crate::lab::eventually;

const DRAINED: usize = 1;
const OTHER: usize = 2;

pub fn strike(testbed: &mut Testbed) -> Result<()> {
    let names = testbed.names_on(DRAINED);
    testbed.check_list("its rooms are listed beforehand", OTHER, &names, &[])?;
    let residents = testbed.crowd.lock().residents_of(DRAINED).count();
    let machine = &mut testbed.rig.machines[DRAINED];
    machine.server.signal(Signal::SIGTERM)?;
    testbed.verdict.check("it drains", machine.reaches("draining", 1)?, "");
    testbed.check_list("its rooms leave the lists", OTHER, &[], &names)?;
    let has_emptied = testbed.rig.machines[DRAINED].reaches("link_rooms", residents)?;
    testbed.verdict.check("only its residents' rooms stay open", has_emptied, format!("{residents} rooms"));
    ask_for_rooms(testbed)?;

    testbed.crowd.lock().residents_of(DRAINED).for_each(Party::finish);
    testbed.rooms.retain(|_, room| room.server != DRAINED);
    let machine = &mut testbed.rig.machines[DRAINED];
    machine.server.judge_end("it stops when they have finished", testbed.verdict)?;
    machine.restart()
}

fn ask_for_rooms(testbed: &mut Testbed) -> Result<()> {
    let joins_before = testbed.rig.machines[DRAINED].metric("joins_total")?;
    let mut are_elsewhere = Vec::new();
    for join in new_rooms("during the drain") {
        let host = Player::seat(testbed.rig.key, Door::Server(DRAINED), join)?;
        let mut owner = None;
        eventually(|| {
            owner = testbed
                .rig
                .directory
                .owners()?
                .remove(&host.client.room().unwrap_or_default().to_lowercase());
            Ok(owner.is_some())
        })?;
        are_elsewhere.push(owner.is_some_and(|owner| owner != address_of(DRAINED).to_string()));
    }
    testbed.verdict.always("rooms asked of it by name, code and quick play open elsewhere", &are_elsewhere);
    let joins = testbed.rig.machines[DRAINED].metric("joins_total")?;
    testbed.verdict.equal("it seats no newcomer: joins before = joins after", joins_before, joins);
    Ok(())
}
