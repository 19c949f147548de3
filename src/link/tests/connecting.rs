//! The handshake, keys, tokens and quotas.

use std::net::SocketAddr;
use std::num::NonZeroU32;

use super::*;
use crate::datagram::DropReason;
use crate::primitives::random::Random;
use crate::rooms::Limits;

fn refusal(rig: &mut Rig, join: Join) -> Option<Reason> {
    match rig.attempt(join, lan()).1 {
        Event::Closed(reason) => Some(reason),
        _ => None,
    }
}

/// What one client sends as it joins: its Request, its Hello, and then data.
fn recorded_handshake(rig: &mut Rig) -> (SocketAddr, Vec<Vec<u8>>) {
    rig.sim.tap();
    let client = rig.join(lan());
    let sent = rig.sim.tap().into_iter().filter(|datagram| !datagram.is_from_server);
    (rig.sim.address(client), sent.map(|datagram| datagram.bytes).collect())
}

#[test]
fn joining_takes_three_round_trips_and_no_name_or_payload_is_in_the_clear() {
    let mut rig = Rig::new(1);
    rig.sim.tap();
    let start = rig.sim.now();
    let (_, event) = rig.attempt(lobby().payload(b"swordfish"), Conditions::round_trip(100 * MS));
    assert!(matches!(event, Event::Joined { member: MemberId::FIRST, room, .. } if room == "lobby"));
    assert_eq!((rig.sim.now() - start, rig.log().joins[0].1.clone()), (300 * MS, b"swordfish".to_vec()));
    let wire: Vec<u8> = rig.sim.tap().into_iter().flat_map(|datagram| datagram.bytes).collect();
    assert!(!wire.windows(5).any(|text| [b"sword", b"lobby", b"puppe"].contains(&text.try_into().unwrap())));
}

#[test]
fn an_unproven_address_gets_no_state_no_key_exchange_and_no_more_bytes_than_it_sent() {
    let (mut rig, mut random) = (Rig::new(1), Random::seeded(1));
    let (_, genuine) = recorded_handshake(&mut rig);
    let victim: SocketAddr = "192.0.2.1:53".parse().unwrap();
    for round in 0..20_000 {
        let mut datagram = genuine[random.below(genuine.len())].clone();
        match round % 4 {
            0 => datagram.truncate(random.below(datagram.len())),
            1 => datagram[random.below(16)] = random.number() as u8,
            2 => datagram[0] = 0x80 + random.below(8) as u8,
            _ => {}
        }
        rig.sim.inject(victim, &datagram);
        let answered: usize =
            rig.sim.tap().iter().filter(|sent| sent.client == victim).map(|sent| sent.bytes.len()).sum();
        assert!(answered <= datagram.len(), "{answered} bytes answered {datagram:?}");
    }
    rig.sim.advance(5 * SECOND);
    assert!(rig.sim.tap().iter().all(|sent| sent.client != victim));
    assert_eq!((rig.sim.count(|link| &link.handshakes), rig.sim.count(|link| &link.connections)), (1, 1));
}

#[test]
fn a_repeated_hello_costs_no_second_key_exchange_and_its_cookie_expires() {
    let mut rig = Rig::new(1);
    let (address, sent) = recorded_handshake(&mut rig);
    for (wait, answer) in [(0, 0x83), (8, 0x83), (3, 0x81)] {
        rig.sim.advance(wait * SECOND);
        rig.sim.tap();
        rig.sim.inject(address, &sent[1]);
        assert_eq!(rig.sim.tap()[0].bytes[0], answer);
    }
    rig.sim.advance(SECOND);
    assert_eq!((rig.sim.count(|link| &link.handshakes), rig.sim.dropped(DropReason::BadCookie)), (1, 1));
}

#[test]
fn a_storm_of_handshakes_is_rationed_and_all_get_in() {
    let mut rig = Rig::new(1);
    rig.join(lan());
    // Handshakes give way to a room that is about to tick, and this one always is.
    rig.in_room(|room| room.set_tick_rate(1000));
    (1..600).for_each(|_| _ = rig.sim.connect(lobby(), lan()).unwrap());
    rig.sim.advance(115 * MS);
    assert!((145..=155).contains(&rig.sim.count(|link| &link.handshakes)));
    rig.sim.advance(400 * MS);
    assert_eq!((rig.log().joins.len(), rig.sim.count(|link| &link.handshakes)), (600, 600));
    assert_eq!(rig.sim.count(|link| &link.room_ticks_missed), 0);
}

#[test]
fn a_half_open_connection_is_sent_nothing_more_and_expires() {
    let mut rig = Rig::with(1, |settings| settings.connections_per_address = NonZeroU32::new(1));
    let client = rig.sim.connect(lobby(), lan()).unwrap();
    rig.sim.advance(12 * MS);
    rig.sim.set_conditions(client, Conditions::partition(), lan());
    rig.sim.advance(10 * MS);
    rig.sim.tap();
    assert_eq!(rig.sim.count(|link| &link.connections), 1);
    rig.sim.advance(12 * SECOND);
    assert!(rig.sim.tap().iter().all(|datagram| !datagram.is_from_server));
    assert_eq!(rig.sim.count(|link| &link.connections), 0);
}

#[test]
fn a_replayed_or_altered_datagram_is_a_counted_drop() {
    let mut rig = Rig::new(1);
    let client = rig.join(lan());
    rig.sim.advance(100 * MS);
    rig.sim.set_conditions(client, Conditions::partition(), lan());
    rig.sim.tap();
    rig.sim.client(client).send(0, Delivery::Unreliable, b"fire").unwrap();
    rig.sim.advance(MS);
    let (address, genuine) = (rig.sim.address(client), rig.sim.tap().remove(0).bytes);
    for bit in 0..8 * genuine.len() {
        let mut altered = genuine.clone();
        altered[bit / 8] ^= 1 << (bit % 8);
        rig.sim.inject(address, &altered);
    }
    assert!(rig.log().messages.is_empty() && rig.sim.dropped(DropReason::NotAuthentic) > 250);
    let replays = rig.sim.dropped(DropReason::Replayed);
    (0..3).for_each(|_| rig.sim.inject(address, &genuine));
    assert_eq!((rig.log().messages.len(), rig.sim.dropped(DropReason::Replayed) - replays), (1, 2));
}

#[test]
fn another_version_is_told_so_in_a_reply_that_never_changes() {
    let mut rig = Rig::new(1);
    rig.sim.tap();
    rig.sim.inject("192.0.2.1:9".parse().unwrap(), &[&[0x80, 9, 1, 2, 3, 4, 5][..], &[0; 25]].concat());
    assert_eq!(rig.sim.tap()[0].bytes, [0x84, 1, 2, 3, 4, 5, 1, 1, 1]);

    let (now, mut buffer) = (rig.sim.now(), [0; MAX_DATAGRAM]);
    let mut client = ClientEnd::new(now, lobby()).unwrap();
    let id = client.transmit(now, &mut buffer).unwrap()[2..7].to_vec();
    client.handle(now, &[0x84, 0, 0, 0, 0, 0, 1, 2, 3]);
    assert!(client.next_event().is_none(), "it does not echo the client's id");
    client.handle(now, &[&[0x84][..], &id, &[1, 2, 3]].concat());
    assert!(matches!(client.next_event(), Some(Event::Closed(Reason::WrongVersion))));
}

#[test]
fn a_pinned_client_tells_a_server_with_another_key_nothing() {
    let mut rig = Rig::new(1);
    rig.sim.tap();
    assert_eq!(
        refusal(&mut rig, lobby().pin(SecretKey::generate().public()).token("secret")),
        Some(Reason::WrongKey)
    );
    rig.sim.advance(SECOND);
    assert!(rig.sim.tap().iter().all(|datagram| datagram.bytes[0] != 0x86));
    let key = rig.sim.server_key();
    let (client, _) = rig.attempt(lobby().pin(key), lan());
    assert_eq!((rig.sim.client(client).server_key(), rig.log().joins.len()), (Some(key), 1));
    assert!(
        rig.sim
            .connect(lobby().token("secret"), lan())
            .unwrap_err()
            .to_string()
            .contains("pin the server's key")
    );
}

#[test]
fn a_token_opens_only_its_own_room_until_it_expires_and_names_the_player() {
    let key = TokenKey::generate();
    let mut rig = Rig::with(1, |settings| settings.token_key = Some(key.clone()));
    let with = |join: Join, token: &str| join.token(token).trust_any_key();
    let token = key.mint("ada", "Lobby", rig.sim.date() + 60 * SECOND);
    let bad = |cause: &str| Some(Reason::BadToken(cause.into()));
    assert_eq!(refusal(&mut rig, lobby()), bad("none was given"));
    assert_eq!(refusal(&mut rig, Join::list("puppet", "1", 0)), bad("none was given"));
    assert_eq!(
        refusal(&mut rig, with(Join::create("puppet", "1", "attic"), &token)),
        bad("it is for another room")
    );
    assert_eq!(
        refusal(&mut rig, with(Join::create("puppet", "1", ""), &token)),
        bad("it is for another room")
    );

    let (first, _) = rig.attempt(with(lobby(), &token), lan());
    assert_eq!(
        rig.in_room(|room| room.member(MemberId::FIRST).unwrap().player().map(String::from)),
        Some("ada".into())
    );
    let (second, _) = rig.attempt(with(Join::existing("puppet", "1", "lobby"), &token), lan());
    assert!(matches!(rig.next_event(first), Event::Closed(Reason::Replaced)));
    rig.sim.advance(60 * SECOND);
    assert_eq!(refusal(&mut rig, with(lobby(), &token)), bad("it has expired"));
    assert_eq!((rig.sim.client(second).member(), rig.events(second).len()), (Some(MemberId(2)), 0));
}

#[test]
fn each_refusal_has_its_reason() {
    let Rig { sim, log } = Rig::new(1);
    let mut rig = Rig { sim: sim.with_limits(Limits::new(2)), log };
    rig.join(lan());
    for (join, reason) in [
        (Join::or_create("chess", "1", "lobby"), Reason::WrongGame),
        (Join::or_create("puppet", "2", "lobby"), Reason::WrongGameVersion),
        (Join::existing("puppet", "1", "attic"), Reason::NoSuchRoom),
        (Join::create("puppet", "1", " LOBBY "), Reason::RoomExists),
        (lobby().member_id(MemberId::FIRST), Reason::IdTaken),
        (lobby().payload(b"refuse"), Reason::Refused("not you".into())),
    ] {
        assert_eq!(refusal(&mut rig, join), Some(reason.clone()));
        assert_eq!(rig.sim.count(|link| link.refusals(&reason)), 1);
    }
    rig.join(lan());
    assert_eq!(refusal(&mut rig, lobby()), Some(Reason::Full));
    rig.sim.drain_server();
    assert_eq!(refusal(&mut rig, lobby()), Some(Reason::ShuttingDown));
    assert!(matches!(rig.attempt(lobby(), Conditions::partition()).1, Event::Closed(Reason::NoAnswer)));
    assert_eq!((rig.sim.count(|link| &link.connections), rig.log().leaves.len()), (2, 0));
}

#[test]
fn one_address_is_held_to_its_connections_and_new_rooms_across_shards() {
    let mut rig = Rig::with(1, |settings| {
        (settings.connections_per_address, settings.new_rooms_per_address) =
            (NonZeroU32::new(4), NonZeroU32::new(3));
    });
    let mut hosts = 0;
    let mut attempt = |rig: &mut Rig, subscriber: u16, room: &str| {
        hosts += 1;
        let client = rig.sim.connect(Join::or_create("puppet", "1", room), lan()).unwrap();
        rig.sim.set_address(client, format!("[2001:db8:0:{subscriber}::{hosts}]:9").parse().unwrap());
        let is_in = matches!(rig.next_event(client), Event::Joined { .. });
        rig.sim.advance(100 * MS);
        is_in.then_some(client)
    };
    let clients = ["a", "b", "c", "d", "a", "a"].map(|room| attempt(&mut rig, 1, room));
    assert_eq!(clients.map(|client| client.is_some()), [true, true, true, false, true, false]);
    assert!(attempt(&mut rig, 2, "d").is_some());
    rig.sim.client(clients[0].unwrap()).close();
    rig.sim.advance(21 * SECOND);
    assert!(attempt(&mut rig, 1, "e").is_some());
}

#[test]
fn an_uncapped_network_is_held_to_neither_cap_and_its_neighbour_is() {
    let mut rig = Rig::with(1, |settings| {
        (settings.connections_per_address, settings.new_rooms_per_address) =
            (NonZeroU32::new(1), NonZeroU32::new(1));
        settings.uncapped = vec!["10.0.0.0/31".parse().unwrap()];
    });
    for (host, admitted) in [(1, 3), (2, 1)] {
        let joins = (1..=3).filter(|port| {
            let join = Join::or_create("puppet", "1", &format!("{host}-{port}"));
            let client = rig.sim.connect(join, lan()).unwrap();
            rig.sim.set_address(client, format!("10.0.0.{host}:{port}").parse().unwrap());
            matches!(rig.next_event(client), Event::Joined { .. })
        });
        assert_eq!(joins.count(), admitted);
    }
    rig.sim.advance(SECOND);
    assert_eq!(rig.sim.count(|link| &link.connections), 4);
}

#[test]
fn connections_that_never_enter_are_pushed_out_by_later_ones() {
    let Rig { sim, log } = Rig::with(1, |settings| settings.timeout = 3600 * SECOND);
    let mut rig = Rig { sim: sim.with_limits(Limits { newcomers: 20, ..Limits::new(100) }), log };
    let member = rig.join(lan());
    let idlers: Vec<_> = (0..50).map(|_| rig.sim.connect(lobby(), lan()).unwrap()).collect();
    rig.sim.advance(12 * MS);
    idlers.iter().for_each(|&idler| rig.sim.set_conditions(idler, Conditions::partition(), lan()));
    rig.sim.advance(SECOND);
    assert_eq!(rig.sim.count(|link| &link.connections), 21);
    rig.join(lan());
    assert!(rig.events(member).is_empty());
}
