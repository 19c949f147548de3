//! A log that nobody reads. The server says too little to fill a pipe, so the trial fills it, and then has a
//! room overrun its tick, which is the one thing that a shard logs in the course of play.

use std::thread::sleep;
use std::time::Duration;

use anyhow::Result;
use nix::sys::signal::Signal;

use super::Testbed;
use crate::lab::{BotGroup, Game, Network, Server};

/// Longer than the tick of any game.
const PAUSE: Duration = Duration::from_millis(120);

const MOST_STUTTERS: u32 = 200;

/// From the start, since a shard that has warned once is quiet for a minute.
pub fn jam(_: &Network, server: &mut Server) -> Result<()> {
    server.log.jam()
}

pub fn provoke(testbed: &mut Testbed) -> Result<()> {
    // A world's ticks are long enough to hit.
    let world = BotGroup { game: Game::Nodes, clients: 1, rooms: "slow", room_size: 1 };
    let _world = world.start(&testbed.network.strangers)?;
    let mut random = fastrand::Rng::with_seed(1);
    let mut overruns = 0.0;
    for _ in 0..MOST_STUTTERS {
        overruns = testbed.server.metrics()?.get("link_room_overruns_total")?;
        if overruns > 0.0 {
            break;
        }
        stutter(&testbed.server, Duration::from_micros(random.u64(..1000)))?;
    }
    testbed.verdict.check("it happened: the pipe is full, and a room has overrun", overruns > 0.0, overruns);
    testbed.catch_up()?;
    testbed.watch(3)
}

/// Stops the server three times, `moment` apart. Every room is due after the first stop, so the later ones are likely
/// to fall inside a tick, which then overruns.
fn stutter(server: &Server, moment: Duration) -> Result<()> {
    for _ in 0..3 {
        server.signal(Signal::SIGSTOP)?;
        sleep(PAUSE);
        server.signal(Signal::SIGCONT)?;
        sleep(moment);
    }
    sleep(PAUSE);
    Ok(())
}
