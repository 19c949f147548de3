//! Other threads wake a shard that has nothing else to do.

use std::time::Duration;

use nodestrike::client::Client;
use nodestrike::link::{Context, Games, Join, MemberId, Message, Reason, Room};
use nodestrike::server::{Io, Server, Settings};

use crate::support::{PATIENCE, Setup, wait_until};

/// Left alone, an idle shard comes round about five times a second, and would need minutes for these.
const TASKS: u32 = 1000;

/// Runs one task after another, and then closes.
struct Chain {
    finished: u32,
}

impl Chain {
    fn start_next(room: &mut Context) {
        // Long enough for the shard to be waiting when it ends.
        room.spawn(|| std::thread::sleep(Duration::from_micros(200))).unwrap();
    }
}

impl Room for Chain {
    fn join(&mut self, room: &mut Context, _: MemberId, _: &[u8]) -> Result<(), Reason> {
        room.set_tick_rate(0);
        Self::start_next(room);
        Ok(())
    }

    fn message(&mut self, _: &mut Context, _: MemberId, _: &Message) {}

    fn wake(&mut self, room: &mut Context) {
        self.finished += 1;
        if self.finished < TASKS { Self::start_next(room) } else { room.close() }
    }
}

on_every_setup!(a_finished_task_wakes_an_idle_shard);

fn a_finished_task_wakes_an_idle_shard(setup: Setup) {
    let mut settings = Settings::default();
    settings.listen = (setup.server_ip(1), 0).into();
    settings.metrics_listen = None;
    settings.io = [Io::Uring, Io::Xdp, Io::Mmsg, Io::Portable]
        .into_iter()
        .find(|io| io.to_string() == setup.io)
        .unwrap();
    settings.shards = Some(setup.shards as u32);
    settings.link.games = Games::new().with("chain", "1", |_| Chain { finished: 0 });
    let server = setup.on_server_machine(|| Server::start(settings).unwrap());
    // Several rooms, so that shards other than the first have one.
    let mut clients = ["a", "b", "c"].map(|room| {
        let join = Join::create("chain", "1", room).connect_timeout(PATIENCE);
        Client::connect(&server.address().to_string(), join).unwrap()
    });
    wait_until("every room has run its tasks", || {
        clients.iter_mut().for_each(Client::poll);
        clients.iter().all(|client| client.close_reason() == Some(&Reason::RoomClosed))
    });
}
