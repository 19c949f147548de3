//! Many honest players who share one remote address. What limits the greedy must let them all in.

use std::thread;
use std::time::Duration;

use anyhow::Result;
use nodestrike::games::relay;
use nodestrike::link::Join;

use super::testbed::AbuseSignals;
use super::{Testbed, member};
use crate::lab::clients::{Clients, Endings, Player};
use crate::lab::{BotGroup, Game, Internet, Namespace, PATIENCE, Size};

pub fn behind_one_nat(testbed: &mut Testbed) -> Result<()> {
    let group = |(game, clients, room_size)| BotGroup { game, clients, rooms: "campus", room_size };
    play(testbed, &[(Game::Positions, 200, 8), (Game::Relay, 200, 4), (Game::Ships, 100, 4)].map(group))
}

pub fn from_one_load_generator(testbed: &mut Testbed) -> Result<()> {
    play(testbed, &[BotGroup { game: Game::Positions, clients: 1000, rooms: "load", room_size: 128 }])
}

fn play(testbed: &mut Testbed, groups: &[BotGroup]) -> Result<()> {
    let namespace = &testbed.internet.remote;
    let size = testbed.size;
    let arrive = |signals: &AbuseSignals| {
        if size == Size::Full { bots(signals, namespace, groups) } else { listeners(signals, groups) }
    };
    let (joined, endings) = testbed.abuse(namespace, arrive, |_| Ok(()))?;
    let clients: u32 = groups.iter().map(|group| group.clients).sum();
    testbed.verdict.equal("those that got in = those that tried", joined.into(), clients.into());
    testbed.verdict.check("none is refused or closed", endings.is_empty(), endings);
    Ok(())
}

fn bots(signals: &AbuseSignals, namespace: &Namespace, groups: &[BotGroup]) -> Result<(u32, Endings)> {
    let swarms = groups.iter().map(|group| group.start(namespace)).collect::<Result<Vec<_>>>()?;
    let joined = swarms.iter().map(|swarm| swarm.wait_for_joins(PATIENCE)).sum::<Result<u32, _>>()?;
    signals.keep_up(|| {
        thread::sleep(Duration::from_millis(100));
        Ok(true)
    })?;
    Ok((joined, swarms.iter().flat_map(|swarm| [swarm.refusals(), swarm.closes()].concat()).collect()))
}

/// A debug build cannot serve so many that play, so as many sit in relay rooms of at most eight.
fn listeners(signals: &AbuseSignals, groups: &[BotGroup]) -> Result<(u32, Endings)> {
    let mut listeners = Clients::new()?;
    for group in groups {
        for number in 0..group.clients {
            let room = format!("{}-{}", group.game, number / group.room_size.min(8));
            let join = Join::or_create(relay::NAME, member::VERSION, &room);
            listeners.add(Internet::remote_v4(1), Player::listening(join)?)?;
        }
    }
    listeners.settle()?;
    signals.keep_up(|| listeners.pass().map(|()| true))?;
    Ok((listeners.seated() as u32, listeners.endings()))
}
