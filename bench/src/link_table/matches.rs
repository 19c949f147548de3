//! Relayed matches with the traffic of a Godot game, whose host runs it and speaks to each guest in turn.

use anyhow::Result;
use nodestrike::games::relay::{self, Event, Options, Session, To};
use nodestrike::link::{Delivery, Join};
use nodestrike::load::{Bot, Context, LinkSettings, Swarm};

use super::play::{LINK, MATCH_SIZE};
use crate::plan::{HEADERS_LEN, TICK_HZ};
use crate::testbed::round::{Round, caveat, spread};
use crate::testbed::{Finding, Testbed};

/// Godot's command byte and counter, which start a packet of synchronizers.
const SYNC_HEADER_LEN: usize = 3;
/// One `MultiplayerSynchronizer`: its id and length, and as variants, two `Vector3`s and a float.
const SYNCHRONIZER_LEN: usize = 8 + 16 + 16 + 8;
/// A reliable RPC with a few arguments, which everyone sends once a second.
const RPC_LEN: usize = 32;

/// A guest sends its own player to the host. The host sends all the players to each guest.
struct GodotBot {
    session: Session,
    turns: u32,
}

impl Bot for GodotBot {
    fn join(&self, room: &str) -> Join {
        Join::or_create(relay::NAME, "matches", room).payload(Options::new().size(MATCH_SIZE).host_only())
    }

    fn turn(&mut self, context: &mut Context) {
        let is_host = context.client().member() == Some(relay::HOST);
        let sync_len = SYNC_HEADER_LEN + SYNCHRONIZER_LEN * if is_host { MATCH_SIZE.into() } else { 1 };
        self.turns += 1;
        let rpc = self.turns.is_multiple_of(TICK_HZ).then_some((Delivery::ReliableOrdered, RPC_LEN));
        for other in self.session.others().collect::<Vec<_>>() {
            for (delivery, len) in [(Delivery::Unreliable, sync_len)].into_iter().chain(rpc) {
                // A refusal shows as an update that does not arrive.
                let _ = self.session.send(context.client(), To::One(other), 0, delivery, &vec![0; len]);
            }
        }
    }

    fn receive(&mut self, context: &mut Context) {
        while let Some(event) = self.session.next_event(context.client()) {
            if matches!(event, Event::Message(message) if !message.delivery().is_reliable()) {
                context.count_update(1);
            }
        }
    }
}

pub fn measure(testbed: &Testbed, clients: u32, repetitions: u32) -> Result<Finding> {
    let size = u32::from(MATCH_SIZE);
    let matches = clients.div_ceil(size);
    let new_bot = |player| GodotBot { session: Session::new(), turns: player };
    let start = |settings| Ok(Swarm::start_link(settings, LinkSettings::new(size), new_bot)?);
    let rounds = (0..repetitions).map(|_| Round::play(testbed, LINK, matches * size, start));
    let rounds = rounds.collect::<Result<Vec<_>>>()?;

    let each_second = |count: fn(&Round) -> u64| {
        spread(&rounds, |round| count(round) as f64 / round.total.seconds / f64::from(matches)).median
    };
    // A match that never formed is owed its updates too.
    let delivered = 100.0 * each_second(|round| round.total.ticks) / f64::from(2 * (size - 1) * TICK_HZ);
    let datagrams = each_second(|round| round.total.packets_received);
    let egress = each_second(|round| round.total.bytes_received + HEADERS_LEN * round.total.packets_received);
    let cpu = spread(&rounds, Round::cpu_percent);
    let memory = spread(&rounds, Round::megabytes);
    let gib_an_hour = egress * 3600.0 / f64::from(1 << 30);
    Ok(Finding {
        title: format!("Relayed Godot matches of {size} at {TICK_HZ} Hz, {matches} at once"),
        figures: vec![
            ("CPU", format!("{}, {delivered:.2}% delivered{}", cpu.show(1, "% of a core"), caveat(&rounds))),
            ("memory", memory.show(1, " MB")),
            (
                "egress",
                format!(
                    "{:.1} kB/s a match, in {datagrams:.0} datagrams; {gib_an_hour:.3} GiB an hour",
                    egress / 1e3
                ),
            ),
        ],
        target: "under half a core and 50 MB, with 99% delivered",
        is_met: cpu.median < 50.0 && memory.median < 50.0 && delivered >= 99.0,
    })
}
