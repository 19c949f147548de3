//! WebSockets that break, with reliable messages under way in both directions.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use nodestrike::client::Client;
use nodestrike::games::relay;
use nodestrike::link::Join;

use super::Testbed;
use crate::lab::{Network, PATIENCE, SERVER, Talker, web};

const WEB_PLAYERS: u32 = 3;

/// Whatever is written meanwhile is lost with its socket.
const STALL: Duration = Duration::from_millis(400);

pub fn reset(testbed: &mut Testbed) -> Result<()> {
    let network = testbed.network;
    let breaks = testbed.size.pick(5, 2);
    let heard = testbed.watch_strangers(|| {
        let mut game = Match::start()?;
        for _ in 0..breaks {
            game.break_sockets(network)?;
            game.hear_everyone()?;
        }
        Ok(game.players.iter().map(|(_, talker)| talker.heard).sum::<u64>())
    })?;
    // A match that loses a message or a seat has ended the trial already.
    testbed.verdict.check("reliable messages arrive once and in order", heard > 0, heard);
    let least = breaks * WEB_PLAYERS + testbed.size.web_group().clients;
    testbed.check_rise("sockets resumed", least, |page| page.get("web_resumes_total"))
}

/// One player on UDP and the rest on WebSocket, all sending numbered reliable messages.
struct Match {
    players: Vec<(Client, Talker)>,
}

impl Match {
    fn start() -> Result<Self> {
        let join = || Join::or_create(relay::NAME, "web-reset", "match").connect_timeout(PATIENCE);
        let mut players = vec![(Client::connect(&SERVER.to_string(), join())?, Talker::new(0))];
        for process in 1..=WEB_PLAYERS {
            players.push((Client::connect_on_web(web::route()?, join())?, Talker::new(process)));
        }
        let mut game = Self { players };
        game.hear_everyone().map(|()| game)
    }

    fn break_sockets(&mut self, Network { router, clients, strangers, .. }: &Network) -> Result<()> {
        let to_server = format!("tcp dport {}", web::PORT);
        let from_server = format!("tcp sport {}", web::PORT);
        router.filter("forward", &[&format!("{to_server} drop"), &format!("{from_server} drop")])?;
        let end = Instant::now() + STALL;
        self.run_until("the stall is over", |_| Instant::now() >= end)?;
        // This takes the old socket from under each client, with all that it has yet to deliver.
        let kill = format!("ss --kill --tcp dport = :{}", web::PORT);
        for namespace in [clients, strangers] {
            namespace.run(&kill)?;
        }
        router.stop_filtering()
    }

    /// Waits until each player has the next message of each of the others.
    fn hear_everyone(&mut self) -> Result<()> {
        let awaited: Vec<_> = self.players.iter().map(|(_, talker)| talker.next).collect();
        self.run_until("everyone hears everyone", |players| {
            players.iter().all(|(_, talker)| talker.has_heard_all(awaited.iter().copied()))
        })
    }

    fn run_until(&mut self, what: &str, is_done: impl Fn(&[(Client, Talker)]) -> bool) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        while !is_done(&self.players) {
            ensure!(Instant::now() < deadline, "waited {PATIENCE:?} until {what}");
            thread::sleep(Duration::from_millis(5));
            for (client, talker) in &mut self.players {
                client.poll();
                talker.listen(Instant::now(), client)?;
                talker.speak(Instant::now(), client)?;
                if let Some(reason) = client.close_reason() {
                    bail!("a player was closed: {reason}");
                }
            }
        }
        Ok(())
    }
}
