//! Times the merge alone, without sockets: `cargo bench --bench merge`.

mod clients;

use std::time::Duration;

use nodestrike::internal::Rig;
use nodestrike::internal::classic::{Player, Point, Upstream};

use self::clients::{TICK, join, send};

const TICKS: u32 = 100;

fn main() {
    println!("clients  slices  merge time a tick: p50, p99");
    for (clients, slices) in [(6_000, 1), (10_000, 4), (100_000, 32)] {
        let times = merge_times(clients, slices);
        println!(
            "{clients:>7}  {slices:>6}  {:.3?}, {:.3?}",
            times[times.len() / 2],
            times[times.len() * 99 / 100 - 1]
        );
    }
}

/// Each tick's merge time, in rising order, with every client sending a new STATE every tick.
fn merge_times(clients: u32, slices: usize) -> Vec<Duration> {
    let mut rig = Rig::new(slices, clients);
    let players: Vec<_> = (0..clients).map(|number| join(&mut rig, number)).collect();
    let play_tick = |tick: u32| {
        for &(address, id) in &players {
            let position = Point { x: tick as u16, y: address.port() };
            let state =
                Upstream::State { player: Player { id, position, goal: position }, stamp_ms: 50 * tick };
            send(&mut rig, address, state);
        }
        let (before, mut sent) = (rig.merge_time(), 0);
        rig.run(TICK, |_, _, _| sent += 1);
        (rig.merge_time() - before, sent)
    };
    let ticks = (0..TICKS + 2).map(play_tick).skip(2);
    let mut times: Vec<_> =
        ticks.inspect(|&(_, sent)| assert_eq!(sent, clients)).map(|(time, _)| time).collect();
    times.sort();
    times
}
