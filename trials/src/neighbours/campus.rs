//! Many honest players who share one remote address. What limits the greedy must let them all in.

use std::thread;
use std::time::Duration;

use anyhow::Result;
use nodestrike::games::relay;
use nodestrike::link::Join;

use super::stage::Cues;
use super::{Stage, member};
use crate::lab::clients::{Clients, Endings, Player};
use crate::lab::{Game, Internet, Namespace, PATIENCE, Party, Size};

pub fn behind_one_nat(stage: &mut Stage) -> Result<()> {
    let party = |(game, clients, room_size)| Party { game, clients, rooms: "campus", room_size };
    play(stage, &[(Game::Positions, 200, 8), (Game::Relay, 200, 4), (Game::Ships, 100, 4)].map(party))
}

pub fn from_one_load_generator(stage: &mut Stage) -> Result<()> {
    play(stage, &[Party { game: Game::Positions, clients: 1000, rooms: "load", room_size: 128 }])
}

fn play(stage: &mut Stage, parties: &[Party]) -> Result<()> {
    let (host, size) = (&stage.internet.remote, stage.size);
    let arrive =
        |cues: &Cues| if size == Size::Full { bots(cues, host, parties) } else { listeners(cues, parties) };
    let (joined, endings) = stage.abuse(host, arrive, |_| Ok(()))?;
    let clients: u32 = parties.iter().map(|party| party.clients).sum();
    stage.verdict.equal("those that got in = those that tried", joined.into(), clients.into());
    stage.verdict.check("none is refused or closed", endings.is_empty(), endings);
    Ok(())
}

fn bots(cues: &Cues, host: &Namespace, parties: &[Party]) -> Result<(u32, Endings)> {
    let swarms = parties.iter().map(|party| party.start(host)).collect::<Result<Vec<_>>>()?;
    let joined = swarms.iter().map(|swarm| swarm.wait_for_joins(PATIENCE)).sum::<Result<u32, _>>()?;
    cues.keep_up(|| {
        thread::sleep(Duration::from_millis(100));
        Ok(true)
    })?;
    Ok((joined, swarms.iter().flat_map(|swarm| [swarm.refusals(), swarm.closes()].concat()).collect()))
}

/// A debug build cannot serve so many that play, so as many sit in relay rooms of at most eight.
fn listeners(cues: &Cues, parties: &[Party]) -> Result<(u32, Endings)> {
    let mut listeners = Clients::new()?;
    for party in parties {
        for number in 0..party.clients {
            let room = format!("{}-{}", party.game, number / party.room_size.min(8));
            let join = Join::or_create(relay::NAME, member::VERSION, &room);
            listeners.add(Internet::remote_v4(1), Player::listening(join)?)?;
        }
    }
    listeners.settle()?;
    cues.keep_up(|| listeners.pass().map(|()| true))?;
    Ok((listeners.seated() as u32, listeners.endings()))
}
