//! More bots in one `ships` room than a core can simulate.

use std::time::{Duration, Instant};

use anyhow::Result;
use nodestrike::games::ships::Ships;
use nodestrike::load::Swarm;
use nodestrike::world::Replica;

use super::blame::{FULL, OVER_SHARE, Told};
use super::{LOOPBACK, Testbed};
use crate::lab::clients::{Client, Clients, Listener, Player};
use crate::lab::{BotGroup, Game};

const ROOM: &str = "greedy";

const BOTS: u32 = 1000;

/// A wave has arrived once no bot has got in for this long.
const LULL: Duration = Duration::from_secs(1);

/// The bots are `load`'s, so those that are refused try again every second. They report no notices, so one more
/// member listens for those.
///
/// How many are too many for a debug build depends on the machine, so the small form sends waves until it has an answer.
pub fn play(testbed: &mut Testbed) -> Result<()> {
    let namespace = &testbed.internet.server;
    let wave = testbed.size.pick(BOTS, 100);
    let (joined, asked, told) = testbed.abuse(
        namespace,
        |signals| {
            let mut listeners = Clients::new()?;
            listeners.admit(LOOPBACK, Player::listening(Replica::<Ships>::join(&format!("{ROOM}-0")))?)?;
            let (mut swarms, mut asked) = (Vec::new(), 0);
            while asked < BOTS && !told(&listeners, &swarms).is_anything() {
                let swarm = BotGroup { game: Game::Ships, clients: wave, rooms: ROOM, room_size: wave }
                    .start(namespace)?;
                wait_for_lull(&swarm, &mut listeners)?;
                swarms.push(swarm);
                asked += wave;
            }
            signals.keep_up(|| listeners.pass().map(|()| told(&listeners, &swarms).is_anything()))?;
            Ok((swarms.iter().map(Swarm::joined).sum::<u32>(), asked, told(&listeners, &swarms)))
        },
        |_| Ok(()),
    )?;
    testbed.verdict.check("it happened: bots got in", joined > 0, format!("{joined} of {asked}"));
    told.judge(testbed, &[FULL, OVER_SHARE], &[ROOM])
}

fn wait_for_lull(swarm: &Swarm, listeners: &mut Clients<Player<Listener>>) -> Result<()> {
    let (mut joined, mut last_join) = (0, Instant::now());
    while last_join.elapsed() < LULL {
        listeners.pass()?;
        if swarm.joined() > joined {
            (joined, last_join) = (swarm.joined(), Instant::now());
        }
    }
    Ok(())
}

fn told(listeners: &Clients<Player<Listener>>, swarms: &[Swarm]) -> Told {
    let own = listeners.all().filter_map(|listener| Some((listener.ending()?.clone(), 1)));
    let bots = swarms.iter().flat_map(|swarm| swarm.refusals().into_iter().chain(swarm.closes()));
    Told {
        endings: own.chain(bots).collect(),
        of_room_throttle: listeners.all().any(|listener| listener.role.is_throttled),
        of_relay_cap: false,
    }
}
