//! Times the merge alone, without sockets: `cargo bench --bench merge`.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use nodestrike::classic::{Downstream, Player, PlayerId, Point, Upstream};
use nodestrike::internal::Rig;

const TICK: Duration = Duration::from_millis(50);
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
            rig.send(address, state.encode(&mut [0; Upstream::MAX_LEN]));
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

fn join(rig: &mut Rig, number: u32) -> (SocketAddr, PlayerId) {
    // The port picks the slice, so scatter it as the kernel's hash would.
    let address =
        SocketAddr::from((Ipv4Addr::from_bits(number), (number.wrapping_mul(2_654_435_761) >> 16) as u16));
    let reply =
        rig.send(address, Upstream::Join.encode(&mut [0; Upstream::MAX_LEN])).expect("JOIN is answered");
    let Ok(Downstream::Ack(id)) = Downstream::decode(&reply) else { panic!("JOIN was refused") };
    (address, id)
}
