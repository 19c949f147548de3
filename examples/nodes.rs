//! The tutorial's server, and a client that chases objectives: `nodes serve`, and then `nodes play ADDRESS`.

use nodestrike::games::nodes;

use std::error::Error;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use nodes::{Move, Nodes};
use nodestrike::client::Client;
use nodestrike::link::Games;
use nodestrike::world::{Notice, ObjectId, Replica, add_game};

fn main() -> Result<ExitCode, Box<dyn Error>> {
    match &Vec::from_iter(std::env::args().skip(1))[..] {
        [command, address] if command == "play" => play(address),
        _ => Ok(nodestrike::cli::run(add_game(Games::new(), || Nodes)?)),
    }
}

fn play(address: &str) -> Result<ExitCode, Box<dyn Error>> {
    let mut client = Client::connect(address, Replica::<Nodes>::join("lobby"))?;
    let mut replica = Replica::<Nodes>::new();
    loop {
        client.poll();
        replica.update(Instant::now(), &mut client);
        while let Some(notice) = replica.next_notice() {
            match notice {
                Notice::Event(collected) => println!("{collected:?}"),
                Notice::Away => println!("reconnecting"),
                Notice::Back(_) => println!("back"),
                Notice::Closed(reason) => return Err(reason.to_string().into()),
                _ => {}
            }
        }
        // A game would draw these, and read the keyboard.
        let objects = replica.sample(Instant::now());
        let me = client.member().map(ObjectId::of);
        if let Some((me, here)) =
            objects.iter().find(|it| Some(it.id()) == me).and_then(|it| me.zip(it.position()))
        {
            let ways =
                objects.iter().filter(|it| it.worth.is_some()).filter_map(|it| Some(it.position()? - here));
            let way = ways.min_by(|a, b| a.length().total_cmp(&b.length())).unwrap_or(-here);
            for (key, gap) in
                [(Move::Left, -way.x), (Move::Right, way.x), (Move::Up, -way.y), (Move::Down, way.y)]
            {
                replica.set(me, key, gap > 1.0)?;
            }
        }
        client.wait(Duration::from_millis(16));
    }
}
