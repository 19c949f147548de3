//! One run of a player's game: what it can do, and what it checks of all that it is told.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use nodestrike::games::relay::{HOST, To};
use nodestrike::link::Delivery::ReliableOrdered;
use nodestrike::link::{Continuity, Join, MemberId, Reason};
use nodestrike::world::{Notice, ObjectId, Replica, Step};
use nodestrike_fuzz::games::Game;
use nodestrike_fuzz::player::{GameClient, News, Player};
use serde::{Deserialize, Serialize};

use crate::hall::{BALLAST, BALLAST_CHANNEL, Line, Request};
use crate::yard::{Key, Yard, is_running};
use crate::{Kind, Start};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Behaviour {
    /// In a world, it presses its key or lets go.
    Say,
    Kill,
    /// Stops it or lets it run on. Datagrams wait in its socket.
    Stop,
    Move {
        address: u8,
    },
    Close,
    HangUp,
    /// Sends more than a held seat can queue. In the relay it goes to this member.
    Flood {
        member: u8,
    },
    Kick {
        member: u8,
    },
    Lock(bool),
    Hold {
        seconds: u8,
    },
    HandOver {
        member: Option<u8>,
    },
    SetState {
        len: u16,
    },
}

#[derive(PartialEq)]
pub enum Health {
    Running,
    Stopped(Vec<Vec<u8>>),
    Dead,
}

pub struct Process {
    pub player: Player,
    pub start: Start,
    pub address: SocketAddr,
    pub health: Health,
    /// Whether its network, its health or its address has ever been meddled with.
    pub is_troubled: bool,
    pub is_return: bool,
    kind: Kind,
    replica: Replica<Yard>,
    next_line: Line,
    is_running: bool,
    /// The last line of each stream that is called unbroken: in the relay, one for each member that it knows.
    heard: BTreeMap<MemberId, Line>,
    /// The hall's count of lines, or the world's step, as last told in this life.
    last_count: Option<Step>,
    last_echo: Option<Line>,
}

/// A relay's state, in which a change would show.
fn state(len: usize) -> Vec<u8> {
    (0..len).map(|place| (place + len) as u8).collect()
}

impl Process {
    pub fn new(now: Instant, index: usize, kind: Kind, start: Start, join: Join) -> Self {
        let game = if kind == Kind::Relay { Game::Relay } else { Game::Echo };
        Self {
            player: Player::new(now, game, join, 100 + index as u64),
            start,
            address: nodestrike_fuzz::address(index as u16),
            health: Health::Running,
            is_troubled: false,
            is_return: false,
            kind,
            replica: Replica::new(),
            next_line: Line { process: index, life: 0, number: 0 },
            is_running: false,
            heard: BTreeMap::new(),
            last_count: None,
            last_echo: None,
        }
    }

    pub fn is_open(&self) -> bool {
        self.health != Health::Dead && self.player.link.close_reason().is_none()
    }

    /// Its id in the relay, or else in its room.
    pub fn id(&self) -> Option<MemberId> {
        match &self.player.game_client {
            GameClient::Relay(session) => session.member(),
            _ => self.player.link.member(),
        }
    }

    pub fn perform(&mut self, now: Instant, behaviour: Behaviour) {
        self.is_troubled |= matches!(behaviour, Behaviour::Kill | Behaviour::Stop | Behaviour::Move { .. });
        let (Player { link, game_client, .. }, id) = (&mut self.player, |member: u8| MemberId(member.into()));
        match (behaviour, game_client) {
            (Behaviour::Kill, _) => self.health = Health::Dead,
            (Behaviour::Stop, _) if self.health == Health::Running => {
                self.health = Health::Stopped(Vec::new())
            }
            (Behaviour::Stop, _) => self.resume(now),
            (Behaviour::Move { address }, _) => self.address = nodestrike_fuzz::address(address.into()),
            _ if self.health != Health::Running => {}
            (Behaviour::Say, _) => self.say(),
            (Behaviour::Close, _) => link.close(),
            (Behaviour::HangUp, _) => link.hang_up(),
            (Behaviour::Flood { member }, GameClient::Relay(session)) => {
                for _ in 0..3 {
                    _ = session.send(link, To::One(id(member)), BALLAST_CHANNEL, ReliableOrdered, &BALLAST);
                }
            }
            (Behaviour::Kick { member }, GameClient::Relay(session)) => session.kick(link, id(member), "out"),
            (Behaviour::Lock(is_locked), GameClient::Relay(session)) => {
                _ = session.set_locked(link, is_locked)
            }
            (Behaviour::HandOver { member }, GameClient::Relay(session)) => {
                session.hand_over(link, member.map(id))
            }
            (Behaviour::SetState { len }, GameClient::Relay(session)) => {
                _ = session.set_state(link, &state(len.into()))
            }
            (Behaviour::Flood { .. }, _) if self.kind.is_world() => {
                _ = self.replica.send(&mut self.player.link, &String::new())
            }
            (Behaviour::Flood { .. }, _) => _ = self.ask(Request::Flood),
            (Behaviour::Kick { member }, _) => _ = self.ask(Request::Kick(id(member))),
            (Behaviour::Lock(is_locked), _) => _ = self.ask(Request::Lock(is_locked)),
            (Behaviour::Hold { seconds }, _) => {
                _ = self.ask(Request::Hold(Duration::from_secs(seconds.into())))
            }
            (Behaviour::HandOver { .. } | Behaviour::SetState { .. }, _) => {}
        }
    }

    pub fn resume(&mut self, now: Instant) {
        if let Health::Stopped(waiting) = &self.health {
            waiting.iter().for_each(|datagram| self.player.link.handle(now, datagram));
            self.health = Health::Running;
        }
    }

    pub fn receive(&mut self, now: Instant, datagram: &[u8]) {
        match &mut self.health {
            Health::Running => self.player.link.handle(now, datagram),
            Health::Stopped(waiting) => waiting.push(datagram.into()),
            Health::Dead => {}
        }
    }

    /// Says whether a hall has been asked.
    fn ask(&mut self, request: Request) -> bool {
        let bytes = postcard::to_allocvec(&request).unwrap();
        self.kind == Kind::Hall && self.player.link.send(0, ReliableOrdered, &bytes).is_ok()
    }

    fn say(&mut self) {
        let (is_in_world, Player { link, game_client, .. }) = (self.kind.is_world(), &mut self.player);
        let is_sent = match (game_client, link.member()) {
            (_, None) => false,
            (GameClient::Relay(session), _) => {
                let bytes = postcard::to_allocvec(&self.next_line).unwrap();
                session.send(link, To::All, 0, ReliableOrdered, &bytes).is_ok()
            }
            (_, Some(member)) if is_in_world => {
                self.is_running ^= true;
                self.replica.set(ObjectId::of(member), Key::Run, self.is_running).is_ok()
            }
            _ => self.ask(Request::Say(self.next_line)),
        };
        self.next_line.number += u32::from(is_sent);
    }

    pub fn read(&mut self, now: Instant) {
        if self.kind.is_world() {
            return self.read_world(now);
        }
        for news in self.player.read(now) {
            match news {
                News::Joined { is_return } => self.is_return = is_return,
                News::FreshStart => self.start_afresh(),
                News::Met(member) => _ = self.heard.remove(&member),
                News::State(given) => assert!(given == state(given.len()), "the state has changed"),
                News::Message { channel: BALLAST_CHANNEL, .. } | News::Receipt(..) => {}
                News::Message { sender: Some(sender), bytes, .. } => {
                    let line = postcard::from_bytes(&bytes).unwrap();
                    let expected = self.heard.insert(sender, line).map_or(line, Line::next);
                    assert_eq!(line, expected, "the stream from {sender} was called unbroken");
                }
                News::Message { sender: None, bytes, .. } => {
                    let (count, line): (u32, Line) = postcard::from_bytes(&bytes).unwrap();
                    self.count(count.into());
                    self.last_echo =
                        Some(line).filter(|it| it.process == self.next_line.process).or(self.last_echo);
                }
            }
        }
    }

    fn read_world(&mut self, now: Instant) {
        self.replica.update(now, &mut self.player.link);
        while let Some(notice) = self.replica.next_notice() {
            match notice {
                Notice::Joined { is_return, .. } => self.is_return = is_return,
                Notice::Back(Continuity::FreshStart) => self.start_afresh(),
                Notice::Event(step) => self.count(step),
                Notice::Resynced { .. } => panic!("it diverged"),
                Notice::Closed(Reason::WrongGameVersion) => {
                    assert_eq!(self.id(), None, "it could not read the world")
                }
                _ => {}
            }
        }
    }

    fn start_afresh(&mut self) {
        self.next_line = Line { life: self.next_line.life + 1, number: 0, ..self.next_line };
        self.last_count = None;
    }

    fn count(&mut self, count: Step) {
        let expected = self.last_count.replace(count).map_or(count, |last| last + 1);
        assert_eq!(count, expected, "the stream from the room was called unbroken");
    }

    /// Whether it is in touch, and has heard what it and the others last said.
    pub fn has_heard_all(&self, all: &[Self]) -> bool {
        let Some(id) = self.id().filter(|_| !self.player.link.is_away()) else { return false };
        match &self.player.game_client {
            GameClient::Relay(session) => {
                let is_up_to_date = |member| {
                    let Some(line) = self.heard.get(&member) else { return false };
                    let sender = &all[line.process];
                    // A released client knows one that has started afresh by another id.
                    let is_named_right = sender.id() == Some(member) || self.start.is_released;
                    sender.is_open() && is_named_right && line.next() == sender.next_line
                };
                session.others().all(is_up_to_date) && (id == HOST || session.others().any(|it| it == HOST))
            }
            _ if self.kind.is_world() => {
                self.replica.confirmed().and_then(|world| is_running(world, id)) == Some(self.is_running)
            }
            _ => self.last_echo.map(Line::next) == Some(self.next_line),
        }
    }
}
