//! The server, its clients and their network, on one clock.

use std::num::NonZeroU32;
use std::time::{Duration, Instant, SystemTime};

use nodestrike::fuzzing::Limits;
use nodestrike::games::relay::Options;
use nodestrike::link::{Join, MemberId, Settings, TokenKey};
use nodestrike_fuzz::games::{Game, Given, VERSION};
use nodestrike_fuzz::network::{Datagram, Network};
use nodestrike_fuzz::player::{GameClient, Player};
use nodestrike_fuzz::server::{FIRST_DATE, Server};
use nodestrike_fuzz::{MS, SECOND, SpinWatch, address, pick};

use crate::Setup;
use crate::client::{Behaviour, Client, Post};
use crate::ledger::Ledger;

/// These bound a run's time.
pub const MOST_CLIENTS: usize = 6;
const MOST_DATAGRAMS: usize = 1500;
const MOST_BYTES: usize = 600_000;
const MOST_MESSAGES: usize = 300;
const MOST_TIME_IN_A_WORLD: Duration = Duration::from_millis(1500);

/// Far more than a healed network needs for all that a run may send.
const PATIENCE: Duration = Duration::from_secs(170);

pub struct Scene {
    pub server: Server,
    pub network: Network,
    setup: Setup,
    clients: Vec<Client>,
    ledger: Ledger,
    given: Given,
    /// Whether the server may have acknowledged messages from a member that it had already removed.
    has_expelled: bool,
    time_left: Duration,
    messages_sent: usize,
    bytes_sent: usize,
    restarts: u64,
}

fn token_key() -> TokenKey {
    "k".repeat(32).parse().unwrap()
}

fn start(now: Instant, seed: u64, setup: &Setup, given: &Given) -> Server {
    let mut settings = Settings::new(setup.game.offer(given.clone()));
    let mut limits = Limits::new(100);
    settings.token_key = setup.needs_tokens.then(token_key);
    if setup.has_tight_caps {
        limits = Limits { max_clients: 3, shard_memory: 200_000, newcomers: 2, ..limits };
        settings.timeout = SECOND;
        settings.connections_per_address = NonZeroU32::new(2);
    }
    Server::new(now, seed, settings, limits)
}

impl Scene {
    pub fn new(setup: Setup) -> Self {
        let given = Given::default();
        Self {
            server: start(Instant::now(), 0, &setup, &given),
            network: Network::new(MS / 10 + MS * setup.delay_ms.into()),
            time_left: if setup.game.is_world() { MOST_TIME_IN_A_WORLD } else { Duration::MAX },
            has_expelled: setup.needs_tokens || setup.has_tight_caps,
            restarts: 0,
            setup,
            clients: Vec::new(),
            ledger: Ledger::default(),
            given,
            messages_sent: 0,
            bytes_sent: 0,
        }
    }

    pub fn connect(&mut self, intent: u8, room: u8, id: u8, player: u8) {
        let index = self.clients.len();
        let game = self.setup.game;
        let room = pick(&["a", "A", "b", "c"], room);
        let list = |game: &str, version: &str, _: &str| Join::list(game, version, 0);
        let join =
            pick(&[Join::or_create, Join::existing, Join::create, list], intent)(game.name(), VERSION, room);
        let options = Options::new().public("open");
        let options = if player >= 0x80 { options.host_only().size(3) } else { options };
        let token = token_key().mint(&player.to_string(), room, SystemTime::UNIX_EPOCH + 2 * FIRST_DATE);
        let join = join.member_id(MemberId(id.into())).payload(options).token(&token).trust_any_key();
        if index < MOST_CLIENTS {
            let player = Player::new(self.server.now, game, join, 100 + index as u64);
            self.clients.push(Client::new(index, player, address(index as u16)));
        }
    }

    pub fn perform(&mut self, client: u8, behaviour: Behaviour) {
        let Some(index) = usize::from(client).checked_rem(self.clients.len()) else { return };
        let Client { player: Player { link, game_client, .. }, .. } = &mut self.clients[index];
        match (behaviour, game_client) {
            (Behaviour::Send(post), _) => self.send(index, post),
            (Behaviour::Burst(count, post), _) => (0..count).for_each(|_| self.send(index, post)),
            (Behaviour::Act { control, value }, _) => self.clients[index].player.act(control, value),
            (Behaviour::Move { address: number }, _) => self.clients[index].address = address(number.into()),
            (Behaviour::Doze, _) => self.clients[index].is_dozing ^= true,
            (Behaviour::Close, _) => link.close(),
            (Behaviour::HangUp, _) => {
                link.hang_up();
                self.clients[index].has_hung_up = true;
            }
            (Behaviour::Kick { member }, GameClient::Relay(session)) => {
                session.kick(link, MemberId(member.into()), "out");
                self.has_expelled = true;
            }
            (Behaviour::Lock(is_locked), GameClient::Relay(session)) => {
                _ = session.set_locked(link, is_locked)
            }
            (Behaviour::Kick { .. } | Behaviour::Lock(_), _) => {}
        }
    }

    fn send(&mut self, index: usize, post: Post) {
        let messages_sent = self.messages_sent + 1;
        let bytes_sent = self.bytes_sent + post.len as usize;
        if self.carries_messages() && messages_sent <= MOST_MESSAGES && bytes_sent <= MOST_BYTES {
            self.messages_sent = messages_sent;
            self.bytes_sent = bytes_sent;
            let room = self.clients[index].player.link.room();
            let neighbours =
                self.clients.iter().filter(|other| other.player.link.room() == room && other.is_open());
            let neighbours =
                Vec::from_iter(neighbours.filter_map(|it| Some((it.index, it.player.link.member()?))));
            self.clients[index].send(post, &neighbours, &mut self.ledger);
        }
    }

    fn carries_messages(&self) -> bool {
        matches!(self.setup.game, Game::Echo | Game::PatientEcho | Game::Relay | Game::CappedRelay)
    }

    pub fn restart(&mut self, says_goodbye: bool) {
        if says_goodbye {
            self.server.shut_down();
            self.send_down();
        }
        self.restarts += 1;
        self.server = start(self.server.now, self.restarts, &self.setup, &self.given);
        self.has_expelled = true;
    }

    pub fn wait(&mut self, time: Duration) {
        let time = time.min(self.time_left);
        self.time_left -= time;
        self.run_until(time, |scene| scene.network.traffic() > MOST_DATAGRAMS);
    }

    /// On a healed network, every reliable message between clients that are still there must arrive.
    pub fn finish(mut self) {
        self.network.heal();
        self.clients.iter_mut().for_each(|client| client.is_dozing = false);
        let missing = |scene: &Self| {
            let is_here = |index: usize| scene.clients[index].is_open();
            let has_left =
                |index: usize| scene.clients[index].has_left_in_good_order() && !scene.has_expelled;
            scene.ledger.first_undelivered(|sender| is_here(sender) || has_left(sender), is_here)
        };
        self.run_until(PATIENCE, |scene| missing(scene).is_none());
        assert_eq!(missing(&self), None, "this reliable message never came");
        for client in self.clients {
            let is_given = |start| self.given.lock().unwrap().contains(start);
            assert!(!client.is_open() || client.acknowledged().all(is_given), "a receipt lied");
            client.player.outlast(self.server.now);
        }
        self.server.outlast_everyone();
    }

    fn run_until(&mut self, time: Duration, is_done: impl Fn(&Self) -> bool) {
        let end = self.server.now + time;
        let mut watch = SpinWatch::default();
        while !is_done(self) {
            watch.turn(self.server.now);
            self.do_what_is_due();
            let clients = self.clients.iter().map(|client| client.player.link.deadline());
            let next = clients.chain([self.server.deadline(), self.network.next_arrival()]).flatten().min();
            self.server.now = next.unwrap_or(end).clamp(self.server.now, end);
            if self.server.now == end {
                return;
            }
        }
    }

    fn do_what_is_due(&mut self) {
        let now = self.server.now;
        let carries_messages = self.carries_messages();
        self.server.listeners.extend(self.clients.iter().map(|client| client.address));
        while let Some(Datagram { address, is_downward, bytes }) = self.network.receive(now) {
            let here = self.clients.iter_mut().filter(|client| client.address == address);
            match is_downward {
                true => here.for_each(|client| client.player.link.handle(now, &bytes)),
                false => self.server.receive(address, &bytes),
            }
        }
        self.server.poll();
        self.send_down();
        for index in 0..self.clients.len() {
            if !self.clients[index].is_dozing {
                for (author, stamp) in
                    self.clients[index].read(now, carries_messages.then_some(&mut self.ledger))
                {
                    assert_eq!(self.clients[author].player.link.member(), Some(stamp), "the stamp is wrong");
                }
            }
            let Client { player, address, .. } = &mut self.clients[index];
            for bytes in player.transmit(now) {
                self.network.send(now, index, Datagram { address: *address, is_downward: false, bytes });
            }
        }
    }

    fn send_down(&mut self) {
        for (address, bytes) in self.server.sent.drain(..) {
            if let Some(index) = self.clients.iter().position(|client| client.address == address) {
                self.network.send(self.server.now, index, Datagram { address, is_downward: true, bytes });
            }
        }
    }
}
