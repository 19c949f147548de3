//! The relay, in the simulator.

mod bandwidth;
mod caps;
mod flow;
mod lobbies;
mod settings;
mod survival;
mod survival_hosts;
mod survival_player;
mod survival_seats;
mod survival_trial;

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use self::survival::Watched;
use super::wire::{Downward, Position, Upward};
use super::*;
use crate::link::tests::vectors::vector;
use crate::link::tests::{MS, SECOND, bad_network, lan, number_of, numbered};
use crate::link::{Delivery, Games, Join, Reason, SendError, Settings};
use crate::primitives::random::Random;
use crate::sim::{ClientId, Conditions, Sim};

struct Player {
    client: ClientId,
    session: Session,
    events: Vec<Event>,
    events_told: usize,
    is_frozen: bool,
}

impl Player {
    fn new(client: ClientId) -> Self {
        Self { client, session: Session::new(), events: Vec::new(), events_told: 0, is_frozen: false }
    }
}

struct Table {
    sim: Sim,
    players: Vec<Player>,
    wakes: Arc<AtomicU32>,
}

fn enter(options: Options) -> Join {
    Join::or_create(NAME, "chess 1", "table").payload(options).connect_timeout(30 * SECOND)
}

impl Table {
    fn new(seed: u64, bandwidth: u32) -> Self {
        let wakes = Arc::<AtomicU32>::default();
        let counter = wakes.clone();
        let games = Games::new().with_any_version(NAME, move |room| {
            Watched(Relay::open(room).with_bandwidth(NonZeroU32::new(bandwidth)), counter.clone())
        });
        Self {
            wakes,
            sim: Sim::new(seed, Settings { timeout: 30 * SECOND, ..Settings::new(games) }),
            players: Vec::new(),
        }
    }

    /// Gives the player's index, or why it was refused.
    fn sit(&mut self, join: Join, conditions: Conditions) -> Result<usize, Reason> {
        let (client, index) = (self.sim.connect(join, conditions).unwrap(), self.players.len());
        self.players.push(Player::new(client));
        self.run_until(|table| !table.players[index].events.is_empty());
        self.closed(index).map_or(Ok(index), Err)
    }

    fn run(&mut self, time: Duration) {
        for _ in 0..time.as_millis() / 10 {
            self.sim.advance(10 * MS);
            for Player { client, session, events, .. } in
                self.players.iter_mut().filter(|player| !player.is_frozen)
            {
                events.extend(std::iter::from_fn(|| session.next_event(self.sim.client(*client))));
            }
        }
    }

    fn run_until(&mut self, is_done: impl Fn(&Self) -> bool) {
        let end = self.sim.now() + 200 * SECOND;
        while !is_done(self) {
            assert!(self.sim.now() < end, "it never happened");
            self.run(10 * MS);
        }
    }

    fn send(
        &mut self,
        from: usize,
        to: To,
        channel: u8,
        delivery: Delivery,
        bytes: &[u8],
    ) -> Result<(), SendError> {
        let Player { client, session, .. } = &mut self.players[from];
        session.send(self.sim.client(*client), to, channel, delivery, bytes)
    }

    fn command<T>(
        &mut self,
        from: usize,
        order: impl FnOnce(&mut Session, &mut crate::link::ClientEnd) -> T,
    ) -> T {
        let Player { client, session, .. } = &mut self.players[from];
        order(session, self.sim.client(*client))
    }

    fn closed(&self, player: usize) -> Option<Reason> {
        if let Some(Event::Closed(reason)) = self.players[player].events.last() {
            Some(reason.clone())
        } else {
            None
        }
    }

    /// Each message's sender and number.
    fn heard(&self, player: usize) -> Vec<(u32, u32)> {
        let as_pair = |event: &Event| match event {
            Event::Message(message) => Some((message.sender().0, number_of(message.bytes()))),
            _ => None,
        };
        self.players[player].events.iter().filter_map(as_pair).collect()
    }

    fn others(&self, player: usize) -> Vec<u32> {
        self.players[player].session.others().map(|member| member.0).collect()
    }
}

/// A guest joins, speaks at once on many channels, and leaves at once.
fn pass_through(seed: u64) {
    const COUNT: u32 = 24;
    let (mut table, mut random) = (Table::new(seed, 0), Random::seeded(seed));
    let [host, watcher, guest] =
        [(); 3].map(|()| table.sit(enter(Options::new()), bad_network(&mut random)).unwrap());
    for number in 0..COUNT {
        let (bytes, delivery) =
            (numbered(number, [4, 60, 3000][random.below(3)]), Delivery::ALL[number as usize % 4]);
        table.send(guest, To::All, [0, 1, 254][number as usize % 3], delivery, &bytes).unwrap();
    }
    table.command(guest, |_, client| client.close());
    for player in [host, watcher] {
        let is_gone = |event: &Event| matches!(event, Event::MemberLeft { member: MemberId(3), .. });
        table.run_until(|table| table.players[player].events.iter().any(is_gone));
        table.run(SECOND);
        let events = &table.players[player].events;
        let joined =
            events.iter().position(|event| matches!(event, Event::MemberJoined { member: MemberId(3), .. }));
        let stay = joined.unwrap()..events.iter().position(is_gone).unwrap();
        let (mut reliable, mut last_ordered) = (Vec::new(), BTreeMap::new());
        for (place, event) in events.iter().enumerate() {
            let Event::Message(message) = event else { continue };
            let (number, len) = (number_of(message.bytes()), message.bytes().len());
            assert!(
                stay.contains(&place)
                    && message.sender() == MemberId(3)
                    && message.bytes() == numbered(number, len)
            );
            assert_eq!(message.delivery(), Delivery::ALL[number as usize % 4]);
            reliable.extend(message.delivery().is_reliable().then_some(number));
            if message.delivery() == Delivery::ReliableOrdered {
                assert!(last_ordered.insert(message.channel(), number) < Some(number));
            }
        }
        reliable.sort_unstable();
        assert_eq!(reliable, Vec::from_iter((0..COUNT).filter(|number| number % 4 >= 2)));
    }
}

#[test]
fn reliable_messages_arrive_once_in_order_and_between_the_join_and_the_leave_over_hundreds_of_bad_networks() {
    (0..200).for_each(pass_through);
}

#[test]
fn a_message_reaches_those_addressed_on_arrival_and_never_its_sender() {
    let mut table = Table::new(1, 0);
    let players =
        [0, 0, 77].map(|id| table.sit(enter(Options::new()).member_id(MemberId(id)), lan()).unwrap());
    table.run(100 * MS);
    let addresses = [
        To::All,
        To::One(MemberId(77)),
        To::AllExcept(MemberId(77)),
        To::One(MemberId(2)),
        To::One(MemberId(0)),
    ];
    for (number, to) in (0..).zip(addresses) {
        table.send(players[1], to, 0, Delivery::Unreliable, &numbered(number, 4)).unwrap();
    }
    table.run(10 * MS);
    assert_eq!(
        players.map(|player| table.heard(player)),
        [vec![(2, 0), (2, 2)], vec![], vec![(2, 0), (2, 1)]]
    );
    assert_eq!(players.map(|player| table.others(player)), [[2, 77], [1, 77], [1, 2]]);
}

#[test]
fn in_a_host_only_room_guests_hear_of_the_host_and_reach_it_alone() {
    let mut table = Table::new(1, 0);
    let players = [(); 3].map(|()| table.sit(enter(Options::new().host_only()), lan()).unwrap());
    table.run(100 * MS);
    for (from, to) in [(1, To::All), (1, To::One(MemberId(3))), (0, To::All)] {
        table.send(from, to, 0, Delivery::ReliableOrdered, &numbered(0, 4)).unwrap();
    }
    table.run(100 * MS);
    assert_eq!(players.map(|player| table.heard(player)), [[(2, 0)], [(1, 0)], [(1, 0)]]);
    assert_eq!(players.map(|player| table.others(player)), [vec![2, 3], vec![1], vec![1]]);
}

#[test]
fn only_the_host_locks_and_kicks_and_the_room_closes_when_it_leaves() {
    let (mut table, options) = (Table::new(1, 0), Options::new().password("open sesame").size(3));
    let [host, guest, other] = [(); 3].map(|()| table.sit(enter(options.clone()), lan()).unwrap());
    assert_eq!(table.sit(enter(Options::new()), lan()), Err(Reason::WrongPassword));
    table.command(guest, |session, client| session.kick(client, MemberId(3), "mutiny"));
    table.command(guest, |session, client| session.set_locked(client, true)).unwrap();
    assert_eq!(table.sit(enter(options.clone()), lan()), Err(Reason::Full));

    table.send(host, To::One(MemberId(2)), 0, Delivery::ReliableOrdered, &numbered(5, 200_000)).unwrap();
    table.command(host, |session, client| session.kick(client, MemberId(2), "mutineer"));
    table.command(host, |session, client| session.set_locked(client, true)).unwrap();
    table.run(2 * SECOND);
    assert_eq!(
        (table.heard(guest), table.closed(guest)),
        (vec![(1, 5)], Some(Reason::Kicked("mutineer".into())))
    );
    assert_eq!(table.sit(enter(options.clone()), lan()), Err(Reason::Locked));
    table.command(host, |session, client| session.set_locked(client, false)).unwrap();
    let late = table.sit(enter(options), lan()).unwrap();

    table.send(host, To::All, 0, Delivery::ReliableOrdered, &numbered(6, 200_000)).unwrap();
    table.command(host, |_, client| client.close());
    table.run(2 * SECOND);
    for player in [other, late] {
        assert_eq!((table.heard(player), table.closed(player)), (vec![(1, 6)], Some(Reason::RoomClosed)));
    }
}

#[test]
fn wrong_passwords_are_rate_limited_for_their_address_alone() {
    let mut table = Table::new(1, 0);
    table.sit(enter(Options::new().password("right")), lan()).unwrap();
    let mut port = 0;
    let mut attempt = |table: &mut Table, password| {
        port += 1;
        let client = table.sim.connect(enter(Options::new().password(password)), lan()).unwrap();
        table.sim.set_address(client, ([192, 0, 2, 1], port).into());
        table.run(100 * MS);
        if let Some(crate::link::Event::Closed(reason)) = table.sim.client(client).next_event() {
            reason.label()
        } else {
            "in"
        }
    };
    let outcomes = ["a", "b", "c", "d", "e", "f", "right"].map(|password| attempt(&mut table, password));
    assert_eq!(outcomes[4..], ["wrong_password", "rate_limited", "rate_limited"]);
    table.sit(enter(Options::new().password("right")), lan()).unwrap();
    table.run(5 * SECOND);
    assert_eq!(attempt(&mut table, "right"), "in");
}

#[test]
fn the_vectors_pin_the_relays_bytes() {
    let options = Options::new().password("pw").size(4).host_only().public("fun");
    assert_eq!(Vec::from(options.clone()), vector("relay_options"));
    assert!(Options::decode(&vector("relay_options")) == Some(options));
    let options = Options::new().hold(30 * SECOND).migrate_host(3 * SECOND);
    assert_eq!(Vec::from(options.clone()), vector("relay_options_migrating"));
    assert!(Options::decode(&vector("relay_options_migrating")) == Some(options));
    let route = MemberId(0x4000_0009);
    let position = Position {
        has_host_changed: true,
        is_host_only: true,
        is_locked: false,
        member: MemberId(2),
        host_route: route,
        successor: MemberId(7),
        former_host: None,
        options: &[],
    };
    let (seven, mut bytes) = (MemberId(7), Vec::new());
    for (name, message) in [
        ("relay_to_all", Upward::Forward(To::All, b"hi")),
        ("relay_to_7", Upward::Forward(To::One(seven), b"hi")),
        ("relay_to_all_but_7", Upward::Forward(To::AllExcept(seven), b"hi")),
        ("relay_lock", Upward::Lock(true)),
        ("relay_kick", Upward::Kick(seven, "bye")),
        ("relay_list", Upward::List(Some("fun"))),
        ("relay_unlist", Upward::List(None)),
        ("relay_password", Upward::Password("pw")),
        ("relay_size", Upward::Size(4)),
        ("relay_state", Upward::State(b"hi")),
        ("relay_hand_over", Upward::HandOver(None)),
        ("relay_hand_over_to_7", Upward::HandOver(Some(seven))),
        ("relay_ready", Upward::Ready(3)),
    ] {
        message.encode(&mut bytes);
        assert_eq!((&bytes, Upward::decode(&bytes)), (&vector(name), Some(message)));
    }
    for (name, message) in [
        ("relay_from_7", Downward::From(seven, b"hi")),
        ("relay_joined", Downward::Joined(seven, "ada")),
        ("relay_left", Downward::Left(seven, Reason::TimedOut.code())),
        ("relay_throttled_sender", Downward::Throttled(Limit::Sender)),
        ("relay_throttled_address", Downward::Throttled(Limit::Address)),
        ("relay_throttled_room", Downward::Throttled(Limit::Room)),
        ("relay_joined_as", Downward::JoinedAs { route, member: seven, is_return: true, player: "ada" }),
        ("relay_away", Downward::Away(seven)),
        ("relay_back", Downward::Back(seven)),
        ("relay_all_away", Downward::AllAway(&[7, 0, 0, 0, 9, 0, 0, 0x40])),
        ("relay_stand_by", Downward::StandBy { request: 3, state: b"hi" }),
        ("relay_position", Downward::Position(position)),
    ] {
        message.encode(&mut bytes);
        assert_eq!((&bytes, Downward::decode(&bytes)), (&vector(name), Some(message)));
    }
}

#[test]
fn a_player_that_reconnects_gets_back_into_a_locked_room_and_others_learn_who_it_is() {
    let (mut table, key) = (Table::new(1, 0), crate::link::TokenKey::generate());
    let games = Games::new().with_any_version(NAME, Relay::open);
    table.sim = Sim::new(1, Settings { token_key: Some(key.clone()), ..Settings::new(games) });
    let expiry = table.sim.date() + 100 * SECOND;
    let join = |player| enter(Options::new()).token(&key.mint(player, "table", expiry)).trust_any_key();
    let [host, first] = ["host", "ada"].map(|player| table.sit(join(player), lan()).unwrap());
    table.command(host, |session, client| session.set_locked(client, true)).unwrap();
    assert_eq!(table.sit(join("bob"), lan()), Err(Reason::Locked));
    table.sit(join("ada"), lan()).unwrap();
    table.run(100 * MS);
    assert_eq!((table.closed(first), table.others(host).len()), (Some(Reason::Replaced), 1));
    let is_ada =
        |event: &&Event| matches!(event, Event::MemberJoined { player: Some(name), .. } if name == "ada");
    assert_eq!(table.players[host].events.iter().filter(is_ada).count(), 2);
}
