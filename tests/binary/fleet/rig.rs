//! A real Valkey, and servers that use it as their directory.

use std::net::TcpListener;
use std::process::Command;
use std::sync::mpsc::{self, Receiver};

use nodestrike::client::Client;
use nodestrike::games::relay;
use nodestrike::internal::fleet::{Answered, SimulatedServer};
use nodestrike::link::{Event, Filter, Join, Listing, PublicKey, Reason, TokenKey};

use crate::support::{Folder, PATIENCE, Player, Process, Server, Setup, wait_until};

pub const GAME: &str = "test";

pub struct Fleet {
    valkey: Option<Process>,
    valkey_flags: Vec<String>,
    pub port: u16,
    pub folder: Folder,
    pub key: PublicKey,
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

impl Fleet {
    pub fn new(name: &str) -> Self {
        Self::with_valkey_flags(Folder::new(name), &[])
    }

    pub fn with_valkey_flags(folder: Folder, flags: &[&str]) -> Self {
        let key = folder.print(&["keygen", "server.key"]).parse().unwrap();
        let valkey_flags = flags.iter().map(|flag| flag.to_string()).collect();
        let mut fleet = Self { valkey: None, valkey_flags, port: free_port(), folder, key };
        fleet.start_valkey();
        fleet
    }

    /// In `token.key`.
    pub fn make_token_key(&self) -> TokenKey {
        self.folder.print(&["keygen", "--token-key", "token.key"]);
        std::fs::read_to_string(self.folder.0.join("token.key")).unwrap().parse().unwrap()
    }

    pub fn start_valkey(&mut self) {
        let mut command = Command::new("valkey-server");
        command.args([
            "--bind",
            "127.0.0.1",
            "--port",
            &self.port.to_string(),
            "--save",
            "",
            "--logfile",
            "log",
        ]);
        self.valkey = Some(Process::spawn(command.args(&self.valkey_flags).current_dir(&self.folder.0)));
        wait_until("Valkey answers", || !self.valkey(&["ping"]).is_empty());
    }

    pub fn kill_valkey(&mut self) {
        self.valkey = None;
    }

    pub fn valkey(&self, command: &[&str]) -> String {
        let output = Command::new("valkey-cli").args(["-p", &self.port.to_string()]).args(command).output();
        String::from_utf8(output.unwrap().stdout).unwrap().trim().into()
    }

    pub fn command(&self, flags: &[&str]) -> Command {
        let directory = format!("--directory=127.0.0.1:{}", self.port);
        let key = self.folder.flag("--key-file", "server.key");
        Setup::ANY.command(
            &[&[&*directory, &key, "--advertise=127.0.0.1", "--cores=none", "--link-timeout=10m"], flags]
                .concat(),
        )
    }

    /// It spares the test the first lease, in which a new directory grants no name.
    pub fn start(&self, flags: &[&str]) -> Server {
        let server = Server::start(&mut self.command(flags));
        self.valkey(&["hset", "nodestrike:fleet", "filling_until", "0"]);
        server
    }

    /// One with no shards, whose questions' answers come to the receiver.
    pub fn simulate(&self) -> (SimulatedServer, Receiver<Answered>) {
        let key = std::fs::read_to_string(self.folder.0.join("server.key")).unwrap().parse().unwrap();
        let (sender, answers) = mpsc::channel();
        (SimulatedServer::join(&format!("127.0.0.1:{}", self.port), "simulated:7777", &key, sender), answers)
    }

    /// One that logs in as a user of its own, so that it alone can be cut off.
    pub fn start_as(&self, user: &str, flags: &[&str]) -> Server {
        self.let_in(user);
        self.start(&[&[&*format!("--directory=redis://{user}:pw@127.0.0.1:{}", self.port)], flags].concat())
    }

    pub fn let_in(&self, user: &str) {
        assert_eq!(
            self.valkey(&["acl", "setuser", user, "on", ">pw", "~nodestrike:*", "+@all", "-@dangerous"]),
            "OK"
        );
    }

    pub fn cut_off(&self, user: &str, server: &Server) {
        self.valkey(&["acl", "setuser", user, "off"]);
        self.valkey(&["client", "kill", "user", user]);
        wait_until("it notices", || server.metric("nodestrike_directory_up") == 0.0);
    }

    pub fn attempt(&self, server: &Server, join: Join) -> Result<Player, Reason> {
        Player::attempt(&server.address.to_string(), join.pin(self.key))
    }

    /// Every page.
    pub fn list(&self, server: &Server, filter: &Filter) -> Vec<Listing> {
        self.list_version(server, GAME, filter)
    }

    pub fn list_version(&self, server: &Server, version: &str, filter: &Filter) -> Vec<Listing> {
        let mut rooms: Vec<Listing> = Vec::new();
        loop {
            let join = Join::list(relay::NAME, version, 0).after(rooms.last().map_or("", |room| &room.name));
            let mut lister = [connect(server, join.filter(filter.clone()))];
            let [Event::Rooms(page)] = &first_events(&mut lister)[..] else { panic!("there was no list") };
            rooms.extend_from_slice(page);
            if page.len() < Listing::PAGE {
                return rooms;
            }
        }
    }

    pub fn names(&self, server: &Server) -> Vec<String> {
        self.list(server, &Filter::new()).into_iter().map(|room| room.name).collect()
    }
}

pub fn connect(server: &Server, join: Join) -> Client {
    Client::connect(&server.address.to_string(), join.connect_timeout(PATIENCE)).unwrap()
}

/// Polls them all until each has its answer.
pub fn first_events(clients: &mut [Client]) -> Vec<Event> {
    let mut events = vec![None; clients.len()];
    wait_until("every client is answered", || {
        for (client, event) in clients.iter_mut().zip(&mut events) {
            client.poll();
            *event = event.take().or_else(|| client.next_event());
        }
        events.iter().all(Option::is_some)
    });
    events.into_iter().flatten().collect()
}

pub fn members(server: &Server) -> f64 {
    server.metric("nodestrike_clients")
}
