//! Times quick play on one server, without sockets: `cargo bench --bench quick_play`.
//!
//! Every room has a seat free. A player is given one and takes it, and another leaves. A handshake adds about 200 µs.

mod rooms;

use std::time::{Duration, Instant};

use nodestrike::internal::fleet::{LobbyRig, Occupancy};

const SIZES: [usize; 2] = [2_000, 20_000];
const PLAYERS: usize = 5_000;
const ROUNDS: usize = 9;

fn main() {
    println!("Microseconds a player, the median of {ROUNDS} rounds");
    println!("filter            2,000 rooms  20,000 rooms  ratio");
    let lobbies = SIZES.map(lobby_of);
    for kind in rooms::FILTERS.into_iter().chain(["nothing matches"]) {
        let rounds = [(); ROUNDS].map(|()| lobbies.each_ref().map(|lobby| time_players(lobby, kind)));
        let [few, many] = [0, 1].map(|size| {
            let mut times = rounds.map(|round| round[size]);
            times.sort();
            times[ROUNDS / 2].as_secs_f64() * 1e6 / PLAYERS as f64
        });
        println!("{kind:<16}  {few:>11.1}  {many:>12.1}  {:>5.2}", many / few);
    }
}

fn occupancy(room: usize, quick_arrivals: u32) -> Occupancy {
    Occupancy { players: 1 + rooms::draw(room, "players", 3) as u32 + quick_arrivals, quick_arrivals }
}

fn lobby_of(size: usize) -> LobbyRig {
    let lobby = LobbyRig::default();
    (0..size)
        .for_each(|room| lobby.set_room(&rooms::name(room), occupancy(room, 0), &rooms::properties(room)));
    lobby
}

/// It leaves out the leaving, and the making up of filters and rooms.
fn time_players(lobby: &LobbyRig, kind: &str) -> Duration {
    let mut total = Duration::ZERO;
    for player in 0..PLAYERS {
        let filter = rooms::filter(kind, player);
        let started = Instant::now();
        let chosen = lobby.quick_play(started, &filter);
        total += started.elapsed();
        assert_eq!(chosen.is_some(), rooms::FILTERS.contains(&kind));
        let Some(name) = chosen else { continue };
        let room = rooms::number(&name);
        let properties = rooms::properties(room);
        let started = Instant::now();
        lobby.set_room(&name, occupancy(room, 1), &properties);
        total += started.elapsed();
        lobby.set_room(&name, occupancy(room, 0), &properties);
    }
    total
}
