//! Clients that open worlds, and play in none.

use std::time::{Duration, Instant};

use anyhow::Result;
use nodestrike::games::nodes::Nodes;
use nodestrike::games::ships::Ships;
use nodestrike::world::{self, Replica};

use super::blame::{FULL, OVER_SHARE, Told};
use super::{LOOPBACK, Testbed};
use crate::lab::clients::{Client, Clients, Player};
use crate::lab::{BotGroup, Game, HonestBots, ServiceLevel};

const ROOM: &str = "greedy";

/// Several times what a case needs.
const MOST_ATTEMPTS: usize = 50_000;

/// A world in which nobody has played counts as idle after 2 s.
const TIME_TO_FALL_IDLE: Duration = Duration::from_secs(3);

/// A player who opens a world, and then does nothing.
pub fn idler<G: world::Game>(number: usize) -> Result<Player> {
    Player::new(
        Replica::<G>::join(&format!("{ROOM}-{number}")),
        Box::new(Replica::<G>::new().without_world()),
    )
}

/// One socket opens them as fast as the server answers.
pub fn play(testbed: &mut Testbed) -> Result<()> {
    let at_once = testbed.size.pick(16, 1);
    let (attempts, opened, held, endings) = testbed.abuse(
        &testbed.internet.server,
        |signals| {
            let (mut idlers, mut attempts) = (Clients::new()?, 0);
            let socket = idlers.open_socket(LOOPBACK)?;
            let mut open_more = || {
                for _ in idlers.connecting()..at_once.min(MOST_ATTEMPTS - attempts) {
                    let in_either_game = [idler::<Ships>, idler::<Nodes>][attempts % 2];
                    idlers.add_on(socket, in_either_game(attempts)?)?;
                    attempts += 1;
                }
                idlers.pass()?;
                let is_stopped = idlers.seated() + idlers.connecting() < attempts;
                anyhow::Ok(is_stopped)
            };
            while !open_more()? {}
            signals.keep_up(open_more)?;
            let opened = idlers.all().filter(|idler| idler.has_joined()).count();
            Ok((attempts, opened, idlers.seated(), idlers.endings()))
        },
        judge_new_match,
    )?;
    testbed
        .verdict
        .note("worlds", format!("{attempts} asked for, {opened} opened, and {held} held at the end"));
    Told::from(endings).judge(testbed, &[FULL, OVER_SHARE], &[ROOM, &LOOPBACK.to_string()])
}

/// Idle players with a socket each, whom the server cannot tell to be one abuser. They take every `ships` world, and must
/// then give way to real players.
pub fn hold_all(testbed: &mut Testbed) -> Result<()> {
    let (held, endings) = testbed.abuse(
        &testbed.internet.server,
        |signals| {
            let (mut idlers, mut attempts) = (Clients::new()?, 0);
            while idlers.endings().is_empty() {
                idlers.add(LOOPBACK, idler::<Ships>(attempts)?)?;
                idlers.settle()?;
                attempts += 1;
            }
            let held = idlers.seated();
            let all_idle = Instant::now() + TIME_TO_FALL_IDLE;
            idlers.run_until("they are idle", |_| Instant::now() >= all_idle)?;
            signals.keep_up(|| idlers.pass().map(|()| true))?;
            Ok((held, idlers.endings()))
        },
        judge_new_match,
    )?;
    testbed.verdict.note("worlds that they held", held);
    testbed.verdict.check("idle worlds give way", endings.count(OVER_SHARE) > 0, &endings);
    Told::from(endings).judge(testbed, &[FULL, OVER_SHARE], &[ROOM])
}

/// Its first player is alone for a while, as every first player is.
fn judge_new_match(testbed: &mut Testbed) -> Result<()> {
    // The small form asks that updates keep coming, and not how many.
    let service_level =
        testbed.size.pick(ServiceLevel::PROMPT, ServiceLevel { delivered: 0.0, ..ServiceLevel::EVENTUAL });
    let namespace = &testbed.internet.server;
    let player = || {
        HonestBots::gather(
            namespace,
            &[BotGroup { game: Game::Ships, clients: 1, rooms: "match", room_size: 2 }],
        )
    };
    let outcome = player().and_then(|first| {
        testbed.watch(2)?;
        let mut second = player()?;
        let (unwell, well) = second.await_wellness(service_level)?;
        let closes = [first.closes(), second.closes()].concat();
        let is_well = well.is_some() && closes.is_empty();
        Ok((is_well, format!("{} {}", well.unwrap_or(unwell).describe(), closes.join(", "))))
    });
    let (is_well, seen) = outcome.unwrap_or_else(|error| (false, error.to_string()));
    testbed.verdict.check("a real match starts, and neither player is closed", is_well, seen);
    Ok(())
}
