//! A real client, with the real code for its game, that checks what it is told.

use std::time::Instant;

use nodestrike::fuzzing::seeded_client;
use nodestrike::games::nodes::Nodes;
use nodestrike::games::relay;
use nodestrike::games::ships::Ships;
use nodestrike::link::{
    ClientEnd, Continuity, Delivery, Event, Fate, Join, MAX_DATAGRAM, MemberId, Reason, Receipt,
};
use nodestrike::world::{self, Action, Notice, ObjectId, Refusal, Replica};

use crate::event_order::EventOrder;
use crate::games::Game;
use crate::{MS, SECOND, SpinWatch, pick, wire};

pub struct Player {
    pub link: ClientEnd,
    pub game_client: GameClient,
    /// Whether the server keeps the rules, and so can be held to them.
    pub trusts_server: bool,
    event_order: EventOrder,
    is_away: bool,
    is_closed: bool,
    next_frame: Instant,
}

pub enum GameClient {
    Plain,
    Relay(Box<relay::Session>),
    Nodes(Box<Replica<Nodes>>),
    Ships(Box<Replica<Ships>>),
}

pub enum News {
    Message {
        sender: Option<MemberId>,
        channel: u8,
        delivery: Delivery,
        bytes: Vec<u8>,
    },
    Receipt(Receipt, Fate),
    Joined {
        is_return: bool,
    },
    FreshStart,
    /// In the relay, a stream from this member begins.
    Met(MemberId),
    /// What a change of host has given it.
    State(Vec<u8>),
}

impl News {
    fn of_link(event: Event) -> Option<Self> {
        Some(match event {
            Event::Message(it) => Self::Message {
                sender: None,
                channel: it.channel(),
                delivery: it.delivery(),
                bytes: it.bytes().into(),
            },
            Event::Receipt(receipt, fate) => Self::Receipt(receipt, fate),
            Event::Joined { is_return, .. } => Self::Joined { is_return },
            Event::Back(Continuity::FreshStart) => Self::FreshStart,
            _ => return None,
        })
    }

    fn of_relay(event: relay::Event) -> Option<Self> {
        Some(match event {
            relay::Event::Message(it) => {
                let channel = it.channel();
                let delivery = it.delivery();
                let bytes = it.bytes().into();
                Self::Message { sender: Some(it.sender()), channel, delivery, bytes }
            }
            relay::Event::Joined { is_return, .. } => Self::Joined { is_return },
            relay::Event::Back(Continuity::FreshStart) => Self::FreshStart,
            relay::Event::MemberJoined { member, .. } => Self::Met(member),
            relay::Event::HostChanged { state, .. } => Self::State(state),
            _ => return None,
        })
    }
}

impl Player {
    pub fn new(now: Instant, game: Game, join: Join, seed: u64) -> Self {
        let game_client = match game {
            Game::Echo | Game::PatientEcho | Game::Positions => GameClient::Plain,
            Game::Relay | Game::CappedRelay => GameClient::Relay(Box::default()),
            Game::Nodes => GameClient::Nodes(Replica::new().with_early_events().into()),
            Game::ShipsByState | Game::ShipsByActions => {
                GameClient::Ships(Replica::new().with_early_events().into())
            }
        };
        let link = seeded_client(now, join, seed);
        Self {
            link,
            game_client,
            trusts_server: true,
            event_order: EventOrder::default(),
            is_away: false,
            is_closed: false,
            next_frame: now,
        }
    }

    pub fn transmit(&mut self, now: Instant) -> Vec<Vec<u8>> {
        let mut sent = Vec::new();
        let mut buffer = [0; MAX_DATAGRAM];
        let mut watch = SpinWatch::default();
        loop {
            watch.turn(now);
            match self.link.transmit(now, &mut buffer) {
                Some(datagram) => sent.push(datagram.to_vec()),
                None if self.link.deadline().is_some_and(|due| due <= now) => {}
                None => break,
            }
        }
        assert!(sent.iter().all(|datagram| wire::check_packet(datagram)), "it sent {sent:?}");
        let is_ruinous = |reason| {
            [Reason::ProtocolViolation, Reason::TooFast, Reason::RoomFailed].contains(reason)
                && self.trusts_server
        };
        // A refusal before there are keys can be forged, with any reason.
        let reason = self.link.server_key().and(self.link.close_reason());
        assert!(!reason.is_some_and(is_ruinous), "an honest client was closed: {reason:?}");
        sent
    }

    /// Hears nothing for longer than any timeout, and must then have ended.
    pub fn outlast(mut self, now: Instant) {
        for months in 1..=4 {
            self.transmit(now + months * 30 * 24 * 3600 * SECOND);
        }
        assert!(self.link.close_reason().is_some() && self.link.deadline().is_none(), "it never gives up");
    }

    /// Sets one control, in a world.
    pub fn act(&mut self, control: u8, value: i8) {
        match (&mut self.game_client, self.link.member()) {
            (GameClient::Nodes(replica), Some(member)) => act(replica, member, control, value),
            (GameClient::Ships(replica), Some(member)) => act(replica, member, control, value),
            _ => {}
        }
    }

    pub fn read(&mut self, now: Instant) -> Vec<News> {
        let (mut news, link) = (Vec::new(), &mut self.link);
        match &mut self.game_client {
            GameClient::Plain => {
                while let Some(event) = link.next_event() {
                    assert!(!std::mem::replace(&mut self.is_closed, matches!(event, Event::Closed(_))));
                    match event {
                        Event::Away => {
                            assert!(!std::mem::replace(&mut self.is_away, true), "it is away twice")
                        }
                        Event::Back(_) => assert!(std::mem::take(&mut self.is_away), "it was not away"),
                        _ => {}
                    }
                    news.extend(News::of_link(event));
                }
            }
            GameClient::Relay(session) => {
                while let Some(event) = session.next_event(link) {
                    let is_in_turn = self.event_order.take(&event);
                    assert!(is_in_turn || !self.trusts_server, "{event:?} left {:?}", self.event_order);
                    news.extend(News::of_relay(event));
                }
                // It forgets everyone a moment before it is told why, and it never knows one of whom it has not told.
                let is_told = |member| self.event_order.others().any(|told| told == member);
                assert!(
                    session.others().all(is_told) || !self.trusts_server,
                    "{session:?}, {:?}",
                    self.event_order
                );
            }
            _ if now < self.next_frame => return news,
            GameClient::Nodes(replica) => follow(replica, now, link),
            GameClient::Ships(replica) => follow(replica, now, link),
        }
        self.next_frame = now + 50 * MS;
        news
    }
}

pub fn act<G: world::Game>(replica: &mut Replica<G>, member: MemberId, control: u8, value: i8) {
    let digital = G::Action::DIGITAL.iter().map(|&action| (action, f64::from(value > 0)));
    let analog = G::Action::ANALOG.iter().map(|&action| (action, f64::from(value) / 128.0));
    let (action, value) = pick(&Vec::from_iter(digital.chain(analog)), control);
    assert!(matches!(replica.set(ObjectId::of(member), action, value), Ok(()) | Err(Refusal::NotOwner)));
}

fn follow<G: world::Game>(replica: &mut Replica<G>, now: Instant, link: &mut ClientEnd) {
    replica.update(now, link);
    while let Some(notice) = replica.next_notice() {
        let is_baffled =
            matches!(notice, Notice::Closed(Reason::WrongGameVersion)) && link.member().is_some();
        assert!(!is_baffled, "it could not read a real server");
    }
    assert_eq!(replica.stats().resyncs, 0, "it diverged from a real server");
}
