//! Times seating and unseating classic clients, without sockets: `cargo bench --bench seating`.

mod clients;

use std::time::{Duration, Instant};

use nodestrike::internal::Rig;
use nodestrike::internal::classic::{Downstream, Upstream};

use self::clients::{TICK, join, send};

const SLICES: usize = 4;
const ROUNDS: usize = 9;

fn main() {
    println!("Nanoseconds a client, the median of {ROUNDS} rounds");
    println!("clients  seating  takeover  leaving  eviction  heartbeat");
    for clients in [10_000, 100_000] {
        let [seating, takeover, leaving, eviction, heartbeat] =
            [seating, takeover, leaving, eviction, heartbeat].map(|time| {
                let mut rounds = [(); ROUNDS].map(|()| time(&mut Rig::new(SLICES, clients), clients));
                rounds.sort();
                (rounds[ROUNDS / 2] / clients).as_nanos()
            });
        println!("{clients:>7}  {seating:>7}  {takeover:>8}  {leaving:>7}  {eviction:>8}  {heartbeat:>9}");
    }
}

/// Filling an empty server.
fn seating(rig: &mut Rig, clients: u32) -> Duration {
    timed(|| (0..clients).for_each(|number| _ = join(rig, number)))
}

/// Replacing every client of a full server whose seats are all unconfirmed.
fn takeover(rig: &mut Rig, clients: u32) -> Duration {
    seating(rig, clients);
    rig.run(Duration::from_secs(2), |_, _, _| {});
    timed(|| (clients..2 * clients).for_each(|number| _ = join(rig, number)))
}

fn leaving(rig: &mut Rig, clients: u32) -> Duration {
    let players: Vec<_> = (0..clients).map(|number| join(rig, number)).collect();
    let time =
        timed(|| players.iter().for_each(|&(address, id)| _ = send(rig, address, Upstream::Disconnect(id))));
    rig.run(2 * TICK, |_, _, _| panic!("a client that had left was sent something"));
    time
}

/// The ticks in which a full server's clients all time out.
fn eviction(rig: &mut Rig, clients: u32) -> Duration {
    for number in 0..clients {
        let (address, id) = join(rig, number);
        send(rig, address, Upstream::Heartbeat(id));
    }
    let (mut evicted, mut time) = (0, Duration::ZERO);
    while evicted < clients {
        let (before, started) = (evicted, Instant::now());
        rig.run(TICK, |_, _, bytes| {
            evicted += u32::from(matches!(Downstream::decode(bytes), Ok(Downstream::Evict(_))))
        });
        if evicted > before {
            time += started.elapsed();
        }
    }
    time
}

/// Little but finding the sender, so it shows what leaving the cache costs by itself.
fn heartbeat(rig: &mut Rig, clients: u32) -> Duration {
    let players: Vec<_> = (0..clients).map(|number| join(rig, number)).collect();
    timed(|| players.iter().for_each(|&(address, id)| _ = send(rig, address, Upstream::Heartbeat(id))))
}

fn timed(work: impl FnOnce()) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}
