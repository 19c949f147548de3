//! An arena shooter, with walls, teams, hitscan, a saved result and a replay.
//!
//! ```sh
//! cargo run --example arena -- serve                 # with all of `nodestrike serve`'s flags, and --matches
//! cargo run --example arena -- play localhost Ada    # a bot that aims; start two or more
//! cargo run --example arena -- load localhost        # a load test, with bots that do not
//! cargo run --example arena -- watch matches/FILE.replay
//! ```

mod bot;
mod map;
mod rules;
mod server;
#[cfg(test)]
mod tests;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use nodestrike::cli::{self, Program, clap};
use nodestrike::client::Client;
use nodestrike::link::{Games, Reason};
use nodestrike::load::WorldBot;
use nodestrike::world::{DVec3, Level, Notice, Object, ObjectId, Playback, Random, Replica, add_game};

use crate::map::Map;
use crate::rules::{Control, Event, Team};
use crate::server::Arena;

const FRAME: Duration = Duration::from_millis(16);

#[derive(clap::Args)]
struct Flags {
    /// The folder for each match's recording and result
    #[arg(long, env = "ARENA_MATCHES", value_name = "DIR", default_value = "matches")]
    matches: PathBuf,
}

fn main() -> ExitCode {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let outcome = match &Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["play", address, name] => play(address, name),
        ["watch", file] => watch(file),
        ["play" | "watch", ..] => Err("usage: arena play ADDRESS NAME, or arena watch FILE".into()),
        _ => Ok(cli::run(program())),
    };
    outcome.inspect_err(|error| eprintln!("{error}")).unwrap_or(ExitCode::FAILURE)
}

fn program() -> Program {
    let program = Program::with_flags(|flags: Flags| {
        let arena = Arena::new(Level::new(&Map::from_plan())?, flags.matches);
        Ok(add_game(Games::new(), move || arena.clone())?)
    });
    program.version(env!("CARGO_PKG_VERSION")).bots("arena", 8, |bot| {
        WorldBot::<Arena>::new(bot.seed, bot.player, Some(Control::Fire))
            .with_payload(format!("Bot {}", bot.player))
    })
}

fn play(address: &str, name: &str) -> Result<ExitCode, Box<dyn Error>> {
    let mut client = Client::connect(address, Replica::<Arena>::join("arena").payload(name))?;
    let mut replica = Replica::<Arena>::new().with_early_events();
    let mut random = Random::new(std::process::id().into());
    loop {
        client.poll();
        replica.update(Instant::now(), &mut client);
        let me = client.member().map(ObjectId::of);
        while let Some(notice) = replica.next_notice() {
            match notice {
                Notice::Provisional(event) | Notice::Event(event) => match event {
                    Event::Hit { shooter, .. } if Some(shooter) == me => println!("hit!"),
                    Event::Hit { .. } => {}
                    Event::Killed { killer, victim } => println!("{killer} killed {victim}"),
                    Event::Won(team) => println!("{team:?} wins"),
                },
                Notice::Closed(Reason::RoomClosed) => return Ok(ExitCode::SUCCESS),
                Notice::Closed(reason) => return Err(reason.into()),
                _ => {}
            }
        }
        if let Some(me) = me {
            bot::steer(&mut replica, me, Instant::now(), &mut random)?;
        }
        client.wait(FRAME);
    }
}

fn watch(file: &str) -> Result<ExitCode, Box<dyn Error>> {
    let (mut playback, start) = (Playback::<Arena>::open(file)?, Instant::now());
    loop {
        let time = start.elapsed();
        playback.seek(time)?;
        let map = playback.world().level().ok_or("the recording has no map")?;
        // The escape codes clear the terminal.
        println!("\x1b[H\x1b[J{}", draw(map, &playback.sample()));
        if time >= playback.duration() {
            return Ok(ExitCode::SUCCESS);
        }
        std::thread::sleep(FRAME);
    }
}

/// From above, with the score below. It takes a replica's sample just as well.
fn draw(map: &Map, objects: &[Object<Arena>]) -> String {
    let corner = map.walls.iter().copied().fold(DVec3::ZERO, DVec3::max);
    let mut rows = vec![vec!["  "; corner.x as usize + 1]; corner.y as usize + 1];
    let fighters = objects.iter().filter_map(|it| {
        Some((it.position()?, if it.fighter.as_ref()?.recruit.team == Team::Red { "R " } else { "B " }))
    });
    for (at, mark) in map.walls.iter().map(|&wall| (wall, "##")).chain(fighters) {
        let cell = at.round().min(corner);
        rows[cell.y as usize][cell.x as usize] = mark;
    }
    let [red, blue] = objects.iter().find_map(|it| it.kills).unwrap_or_default();
    let picture = String::from_iter(rows.iter().map(|row| row.concat() + "\n"));
    format!("{picture}Red {red}, Blue {blue}")
}
