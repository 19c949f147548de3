//! `rooms`: what one large world costs a server's core, with bots on real sockets.

mod witness;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use nodestrike::games::nodes::Nodes;
use nodestrike::games::ships::{Control, Ships};
use nodestrike::load::{LinkSettings, Sample, Swarm, WorldBot};
use nodestrike::sim::Conditions;
use nodestrike::world::{self, Game};

use self::witness::{Sightings, Witness};
use crate::plan::Backend;
use crate::testbed::{Testbed, chosen};

const ROUND_TRIP: Duration = Duration::from_millis(100);

/// Long enough for the first shots to have expired, and for a short budget to have filled each view.
const WARM_UP: Duration = Duration::from_secs(5);

/// So many bots run the whole client. They have a thread of their own, or the rest would wait for their replays.
const FULL_CLIENTS: u32 = 10;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Room {
    /// 500 ships players, in action mode
    Actions,
    /// 500 ships players, in state mode at 16 KiB/s each
    State,
    /// 2,000 nodes players
    Nodes,
}

/// Prints a row for each room, or with none for all. `players` takes the place of each room's own number.
pub fn run(rooms: &[Room], players: Option<u32>, duration: Duration, print: impl Fn(&str)) -> Result<()> {
    let testbed = Testbed::new(duration)?;
    print(
        "| One room | Share of a core | Ticks missed | Ticks delivered | KiB/s a client | Objects held | Oldest news of a player \
         | Round trip, median and 99% | Bots' core | A full client's share of a core | Its round trip |",
    );
    print(&format!("|{}", " --- |".repeat(11)));
    for room in chosen(rooms) {
        let (usual, name, mode) = match room {
            Room::Actions => (500, "`ships` players, action mode", "--ships-mode=actions"),
            Room::State => (500, "`ships` players, state mode", "--ships-mode=state"),
            Room::Nodes => (2000, "`nodes` players", ""),
        };
        let players = players.unwrap_or(usual);
        let figures = match room {
            Room::Nodes => play::<Nodes>(&testbed, mode, players, None),
            _ => play::<Ships>(&testbed, mode, players, Some(Control::Fire)),
        };
        print(&format!("| {players} {name} | {} |", figures?.join(" | ")));
    }
    Ok(())
}

fn play<G: Game<Action: Sync>>(
    testbed: &Testbed,
    flags: &str,
    players: u32,
    trigger: Option<G::Action>,
) -> Result<[String; 10]> {
    let mut server = testbed.serve_with(Backend::LINK, players, flags)?;
    let sightings = Arc::<Mutex<Sightings>>::default();
    let mut link = LinkSettings::new(players);
    link.conditions = Conditions::round_trip(ROUND_TRIP);
    let start = |first_player, clients| {
        let mut settings = server.bots(clients);
        let sightings = sightings.clone();
        settings.first_player = first_player;
        settings.tick_hz = world::Settings::default().tick_hz;
        let new_bot = move |player| Witness::new(WorldBot::<G>::new(1, player, trigger), sightings.clone());
        Swarm::start_link(settings, link.clone(), new_bot)
    };
    let swarms = [start(0, FULL_CLIENTS)?, start(FULL_CLIENTS, players - FULL_CLIENTS)?];
    let joined = || swarms.iter().map(Swarm::joined).sum();
    ensure!(server.await_joins(players, joined)?, "only {} of {players} bots could join", joined());

    let mut missed_before = Ok(0.0);
    let usage = server.measure(&swarms, WARM_UP, |server| {
        missed_before = server.ticks_missed();
        *sightings.lock().expect("nothing panics with it") = Sightings::default();
    })?;
    let missed = server.ticks_missed()? - missed_before?;
    let seen = *sightings.lock().expect("nothing panics with it");
    let [full, rest] = swarms.each_ref().map(Swarm::total);
    let bots_busy = (full.busy_seconds + rest.busy_seconds) / full.seconds;
    let mut total = full.clone();
    total.merge(&rest);
    swarms.into_iter().try_for_each(Swarm::finish)?;
    let (dropped, invalid) = (total.evictions, total.invalid);
    ensure!(dropped + invalid == 0, "{dropped} bots were closed, and {invalid} met a refusal or a resync");

    // Apart, since the full clients wait for each other's replays, which players on their own machines do not.
    let round_trip = |bots: &Sample| {
        let times = bots.round_trip.percentiles().context("no round trip was measured; raise --duration")?;
        anyhow::Ok(format!("{:.0} ms, {:.0} ms", times.p50, times.p99))
    };
    Ok([
        format!("{:.0}%", 100.0 * usage.busy_cores),
        format!("{missed:.0}"),
        format!("{:.1}%", 100.0 * total.delivered()),
        format!("{:.1}", total.bytes_received as f64 / 1024.0 / total.seconds / f64::from(players)),
        format!("{:.0}, with {:.0} players", seen.mean(seen.objects), seen.mean(seen.players)),
        seen.oldest_news.map_or("".into(), |seconds| format!("{seconds:.1} s")),
        round_trip(&rest)?,
        format!("{:.0}%{}", 100.0 * bots_busy, if total.generator_saturated() { ", saturated" } else { "" }),
        format!("{:.1}%", 100.0 * full.busy_seconds / full.seconds / f64::from(FULL_CLIENTS)),
        round_trip(&full)?,
    ])
}
