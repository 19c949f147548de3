//! Hosts that leave, hand over, vanish or start afresh.

use super::*;
use crate::link::{Claims, TokenKey};
use crate::rooms::Limits;

fn migrating() -> Options {
    Options::new().hold(30 * SECOND).migrate_host(3 * SECOND)
}

impl Table {
    fn set_state(&mut self, host: usize, state: &[u8]) {
        self.command(host, |session, client| session.set_state(client, state)).unwrap();
    }

    fn hand_over(&mut self, host: usize, to: Option<u32>) {
        self.command(host, |session, client| session.hand_over(client, to.map(MemberId)));
    }

    fn id(&self, player: usize) -> u32 {
        self.players[player].session.member().unwrap().0
    }

    /// What came with the player's last `HostChanged`.
    pub fn inheritance(&self, player: usize) -> (Vec<u8>, Option<RoomSettings>) {
        let found = self.players[player].events.iter().rev().find_map(|event| match event {
            Event::HostChanged { state, settings, .. } => Some((state.clone(), settings.clone())),
            _ => None,
        });
        found.unwrap()
    }
}

#[test]
fn when_the_host_leaves_the_best_connected_guest_gets_its_last_words_and_its_state() {
    let (mut table, [host]) = Table::seated(migrating());
    let [far, near, lossy] =
        [Conditions::round_trip(200 * MS), Conditions::round_trip(40 * MS), lan().loss(0.3)]
            .map(|path| table.sit(enter(Options::new()), path).unwrap());
    for number in 0..60 {
        table.send(host, To::One(MemberId(4)), 1, Delivery::ReliableOrdered, &numbered(number, 4)).unwrap();
        table.run(50 * MS);
    }
    table.forget_news();
    let state = numbered(1, MAX_STATE);
    table.set_state(host, b"an earlier one");
    table.set_state(host, &state);
    table.send(host, To::All, 0, Delivery::ReliableOrdered, &numbered(7, 50_000)).unwrap();
    table.command(host, |_, client| client.close());
    table.run_until(|table| {
        table.id(near) == 1 && table.others(lossy) == [1, 2] && table.others(far) == [1, 4]
    });
    assert_eq!(table.story(near), "1 says 7, 3 is host and I am 1, 2 rejoined, 4 rejoined");
    assert_eq!(table.story(far), "1 says 7, 3 is host and I am 2, 1 rejoined");
    assert!(table.inheritance(near).0 == state && table.inheritance(far) == (Vec::new(), None));
    assert_eq!(table.sim.count(|link| &link.host_migrations), 1);
}

#[test]
fn a_state_over_the_limit_is_refused_and_so_is_a_guests() {
    let (mut table, [host, guest]) = Table::seated(migrating());
    table.set_state(host, b"the host's");
    let too_long = table.command(host, |session, client| session.set_state(client, &[0; MAX_STATE + 1]));
    assert!(matches!(too_long, Err(SendError::OverLimit(_))));
    let mut forged = Vec::new();
    Upward::State(&[0; MAX_STATE + 1]).encode(&mut forged);
    table.command(host, |_, client| client.send(254, Delivery::ReliableOrdered, &forged)).unwrap();
    table.run(SECOND);
    table.set_state(guest, b"a guest's");
    table.hand_over(guest, Some(2));
    table.run(SECOND);
    assert_eq!((table.id(guest), table.sim.count(|link| &link.messages_refused)), (2, 3));
    table.hand_over(host, None);
    table.run(SECOND);
    assert_eq!(table.inheritance(guest).0, b"the host's");
}

#[test]
fn one_address_gets_half_the_memory_for_states_and_its_host_is_told_when_a_state_does_not_fit() {
    let mut table = Table::new(1, 0);
    table.sim = table.sim.with_limits(Limits { room_memory: 4 * MAX_STATE, ..Limits::new(100) });
    let keep = |table: &mut Table, address: [u8; 4], len| {
        let (index, join) = (table.players.len(), Join::create(NAME, "1", "").payload(migrating()));
        let client = table.sim.connect(join, lan()).unwrap();
        table.sim.set_address(client, (address, 1 + index as u16).into());
        table.players.push(Player::new(client));
        table.run(100 * MS);
        table.forget_news();
        table.set_state(index, b"short");
        table.set_state(index, &vec![0; len]);
        table.run(SECOND);
        table.news(index)
    };
    let (greedy, other, refused) = ([198, 51, 100, 1], [198, 51, 100, 2], "Throttled { limit: State }");
    let told = [greedy, greedy, other].map(|address| keep(&mut table, address, MAX_STATE - 8192));
    assert_eq!(told, [""; 3]);
    table.command(2, |_, client| client.close());
    assert_eq!(keep(&mut table, greedy, MAX_STATE), refused);
    let host = table.restart(3);
    assert_eq!(table.inheritance(host).0, b"short");
    table.command(0, |_, client| client.close());
    assert_eq!(keep(&mut table, greedy, MAX_STATE), "");
}

#[test]
fn two_members_cannot_pass_a_state_to_and_fro_beyond_their_bandwidth() {
    let mut table = Table::new(1, 10_000);
    let players = [(); 2].map(|()| table.sit(enter(migrating()), lan()).unwrap());
    table.set_state(players[0], &[0; 50_000]);
    for _ in 0..30 {
        players.into_iter().for_each(|player| table.hand_over(player, None));
        table.run(200 * MS);
    }
    // Each may run 16 s ahead, and has earned 6 s more.
    assert!((6..=10).contains(&table.sim.count(|link| &link.host_migrations)));
}

#[test]
fn the_name_password_lock_size_and_listing_stay_and_only_the_new_host_can_change_them() {
    let (mut table, [host, heir]) = Table::seated(migrating().password("first").size(9).public("old"));
    table.command(host, |session, client| {
        session.set_password(client, "second").unwrap();
        session.set_size(client, 3).unwrap();
        session.set_public(client, Some("new")).unwrap();
        session.set_locked(client, true).unwrap();
        session.hand_over(client, None);
    });
    table.run(SECOND);
    let RoomSettings { password, size, label, is_locked, hold, grace, .. } =
        table.inheritance(heir).1.unwrap();
    assert_eq!((&*password, size, label.as_deref(), is_locked), ("second", 3, Some("new"), true));
    assert_eq!((hold, grace), (30 * SECOND, Some(3 * SECOND)));
    let list = table.sit(Join::list(NAME, "chess 1", 0), lan()).unwrap_or(table.players.len() - 1);
    assert!(matches!(&table.players[list].events[0], Event::Rooms(rooms) if rooms[0].label == "new"));

    let knock =
        |table: &mut Table, password| table.sit(enter(Options::new().password(password)), lan()).err();
    table.command(host, |session, client| session.set_locked(client, false)).unwrap();
    assert_eq!(knock(&mut table, "second"), Some(Reason::Locked));
    table.command(heir, |session, client| session.set_locked(client, false)).unwrap();
    let outcomes = ["first", "second", "second"].map(|password| knock(&mut table, password));
    assert_eq!(outcomes, [Some(Reason::WrongPassword), None, Some(Reason::Full)]);
}

#[test]
fn a_host_that_hands_over_stays_as_a_guest_and_can_be_handed_the_room_again() {
    let (mut table, [first, other, second]) = Table::seated(migrating());
    table.send(first, To::All, 0, Delivery::ReliableOrdered, &numbered(5, 100_000)).unwrap();
    table.hand_over(first, Some(3));
    table.run(SECOND);
    let id = table.id(first);
    assert_eq!(table.story(first), format!("3 is host after {id} and I am {id}, 2 rejoined, 1 rejoined"));
    assert_eq!(
        table.story(other),
        format!("1 says 5, 3 is host after {id} and I am 2, 1 rejoined, {id} rejoined")
    );
    assert_eq!(
        table.story(second),
        format!("1 says 5, 3 is host after {id} and I am 1, {id} rejoined, 2 rejoined")
    );
    table.hand_over(second, Some(id));
    table.run(SECOND);
    assert_eq!([first, other, second].map(|player| table.id(player)), [1, 2, 3]);
    assert_eq!(table.story(other), format!("{id} is host after 3 and I am 2, 1 rejoined, 3 rejoined"));
}

#[test]
fn a_host_is_succeeded_within_a_moment_of_its_grace_and_comes_back_as_a_guest_to_a_locked_and_full_room() {
    for is_killed in [false, true] {
        let (mut table, [host, heir, guest]) = Table::seated(migrating().host_only().size(3));
        table.command(host, |session, client| session.set_locked(client, true)).unwrap();
        table.run(100 * MS);
        table.cut(host);
        table.run_until(|table| matches!(table.players[guest].events.last(), Some(Event::MemberAway { .. })));
        table.run(2900 * MS);
        assert_eq!(table.id(heir), 2);
        table.run(200 * MS);
        let id = table.others(heir)[1];
        assert_eq!(
            table.news(heir),
            format!("1 away, 2 is host after {id} and I am 1, {id} rejoined, {id} away, 3 rejoined")
        );

        // It does not know yet, and carries on as the host.
        table.say(host, To::All, 1);
        table.set_state(host, b"stale");
        table.command(host, |session, client| session.kick(client, MemberId(3), "stale"));
        let host = if is_killed { table.restart(host) } else { host };
        table.mend(host);
        table.run(3 * SECOND);
        table.say(host, To::All, 2);
        table.run(100 * MS);
        assert_eq!(table.story(heir), format!("{id} left replaced, {id} rejoined, {id} says 2"));
        assert_eq!((table.id(host), table.others(host), table.closed(guest)), (id, vec![1], None));
        assert_eq!(table.heard(guest), []);
    }
}

#[test]
fn a_host_that_is_back_within_its_grace_stays_the_host() {
    let (mut table, [host, guest]) = Table::seated(migrating());
    table.cut(host);
    table.run(3 * SECOND);
    table.mend(host);
    table.run(10 * SECOND);
    assert_eq!(table.news(guest), "1 away, 1 back");
}

#[test]
fn a_host_that_restarts_is_its_own_successor_whether_or_not_the_room_migrates() {
    for options in [migrating(), Options::new().hold(30 * SECOND)] {
        let (mut table, [host, guest]) = Table::seated(options);
        table.set_state(host, b"saved");
        table.run(100 * MS);
        let host = table.restart(host);
        table.run(100 * MS);
        assert_eq!(table.news(host), "in again as 1, 1 is host and I am 1, 2 rejoined");
        assert!(table.news(guest).ends_with("1 is host and I am 2, 1 rejoined"));
        assert_eq!(
            (table.inheritance(host).0, table.sim.count(|link| &link.host_migrations)),
            (b"saved".into(), 0)
        );
    }
}

#[test]
fn what_was_sent_for_the_old_host_or_in_an_old_role_never_reaches_the_new() {
    for options in [migrating(), migrating().host_only()] {
        let (mut table, [host, heir, guest]) = Table::seated(options.clone());
        // What these two send is still on its way when the host changes.
        for player in [heir, guest] {
            table.sim.set_conditions(table.players[player].client, Conditions::partition(), lan());
            table.say(player, To::One(HOST), 1);
        }
        table.say(heir, To::All, 2);
        table.say(guest, if options.is_host_only { To::All } else { To::One(MemberId(2)) }, 3);
        table.hand_over(host, Some(2));
        table.run(300 * MS);
        table.mend(heir);
        table.run_until(|table| table.id(heir) == 1);
        table.mend(guest);
        table.run(SECOND);
        table.say(guest, To::All, 4);
        table.run(100 * MS);
        assert_eq!([table.heard(heir), table.heard(guest)], [vec![(3, 4)], vec![]]);
    }
}

#[test]
fn a_guests_only_token_a_released_client_and_an_away_member_are_never_made_host() {
    let (key, mut table) = (TokenKey::generate(), Table::new(1, 0));
    let games = Games::new().with_any_version(NAME, Relay::open);
    table.sim = Sim::new(1, Settings { token_key: Some(key.clone()), ..Settings::new(games) });
    let expiry = table.sim.date() + 100 * SECOND;
    let claims = |player| Claims::new(player, "table", expiry);
    let join = |claims| enter(migrating()).token(&key.sign(&claims).unwrap()).trust_any_key();
    let joins = [
        join(claims("host")),
        join(claims("a").guest()),
        join(claims("b")).without_features(),
        join(claims("c")),
    ];
    let [host, guest_only, released, away] = joins.map(|join| table.sit(join, lan()).unwrap());
    table.cut(away);
    table.run(3 * SECOND);
    table.forget_news();
    [None, Some(2), Some(3), Some(4), Some(5), Some(1)].into_iter().for_each(|to| table.hand_over(host, to));
    table.run(SECOND);
    assert_eq!((table.id(host), table.closed(released)), (1, None));

    table.command(host, |_, client| client.close());
    table.run(10 * SECOND);
    assert_eq!(
        (table.news(guest_only), table.closed(released)),
        ("3 left room_closed, 1 away".into(), Some(Reason::RoomClosed))
    );
    table.mend(away);
    table.run(2 * SECOND);
    assert_eq!(table.news(guest_only), "4 back, 4 is host and I am 2, 1 rejoined");
    table.command(away, |_, client| client.close());
    table.run(SECOND);
    assert_eq!(table.closed(guest_only), Some(Reason::RoomClosed));
}

#[test]
fn once_a_host_approves_successors_no_other_guest_is_made_host_or_keeps_the_room_open() {
    let (mut table, [host, stranger]) = Table::seated(migrating());
    let friend = table.sit(enter(Options::new()), Conditions::round_trip(200 * MS)).unwrap();
    for id in [HOST, MemberId(table.id(friend))] {
        table.command(host, |session, client| session.approve_successor(client, id)).unwrap();
    }
    table.hand_over(host, Some(table.id(stranger)));
    table.command(host, |_, client| client.close());
    table.run_until(|table| table.id(friend) == 1);
    table.command(friend, |_, client| client.close());
    table.run_until(|table| table.closed(stranger) == Some(Reason::RoomClosed));
    assert_eq!((table.id(stranger), table.sim.count(|link| &link.host_migrations)), (2, 1));
}

#[test]
fn a_host_with_no_successor_keeps_its_room_past_the_grace_until_there_is_one() {
    let (mut table, [host, guest]) = Table::seated(migrating());
    [host, guest].into_iter().for_each(|player| table.cut(player));
    table.run(10 * SECOND);
    table.mend(host);
    table.run(2 * SECOND);
    assert_eq!(table.news(host), "away, back Unbroken, 2 away");
    table.cut(host);
    table.run(10 * SECOND);
    table.mend(guest);
    table.run(2 * SECOND);
    assert_eq!(table.id(guest), 1);
}

#[test]
fn a_successor_that_does_not_answer_is_passed_over_and_starts_afresh() {
    let (mut table, [host, frozen, good]) = Table::seated(migrating());
    table.players[frozen].is_frozen = true;
    table.hand_over(host, Some(2));
    table.run(6 * SECOND);
    table.players[frozen].is_frozen = false;
    table.run(SECOND);
    assert_eq!([table.id(frozen), table.id(good)], [2, 1]);
    assert!(table.news(frozen).starts_with("away, back FreshStart, 3 is host"));
    assert!(table.news(good).ends_with("2 away, 2 left replaced, 2 rejoined"));
}

#[test]
fn a_host_whose_only_successor_vanishes_gets_its_room_back() {
    let (mut table, [host, guest]) = Table::seated(migrating());
    table.set_state(host, b"kept");
    table.cut(guest);
    table.hand_over(host, None);
    table.run(3 * SECOND);
    assert_eq!(table.news(host), "1 is host and I am 1, 2 rejoined, 2 away");
    assert_eq!(table.inheritance(host).0, b"kept");
}

#[test]
fn a_released_client_can_join_a_room_that_has_migrated_and_knows_its_host_as_1() {
    let (mut table, [host, heir, veteran]) = Table::seated(migrating().host_only());
    table.command(host, |_, client| client.close());
    table.run(SECOND);
    let late = table.sit(enter(Options::new()).without_features(), lan()).unwrap();
    table.say(late, To::One(HOST), 1);
    table.say(late, To::All, 2);
    table.say(heir, To::All, 3);
    table.run(100 * MS);
    assert_eq!(table.story(late), "in as 4, 1 joined, 1 says 3");
    assert_eq!([table.heard(heir), table.heard(veteran)], [vec![(4, 1), (4, 2)], vec![(1, 3)]]);
}

#[test]
fn a_room_that_did_not_ask_for_migration_cannot_be_handed_over_and_closes_when_its_hosts_hold_ends() {
    let (mut table, [host, guest]) = Table::seated(Options::new().hold(5 * SECOND));
    table.hand_over(host, Some(2));
    table.run(SECOND);
    table.cut(host);
    table.run(40 * SECOND);
    assert_eq!(table.news(guest), "1 away, closed room_closed");
}

#[test]
fn a_room_migrates_without_a_hold_when_its_host_times_out() {
    let (mut table, [host, guest]) = Table::seated(Options::new().migrate_host(60 * SECOND));
    table.cut(host);
    table.run(32 * SECOND);
    assert_eq!(table.news(guest), "1 away, 2 is host and I am 1");
}

#[test]
fn a_killed_host_gets_its_name_back_unless_its_guests_can_play_on() {
    for (options, outcome) in
        [(Options::new().hold(30 * SECOND), None), (migrating(), Some(Reason::RoomExists))]
    {
        let (mut table, [host, _]) = Table::seated(options);
        let ticket = table.ticket(host);
        table.cut(host);
        assert_eq!(table.sit(Join::create(NAME, "chess 1", "table").ticket(ticket), lan()).err(), outcome);
    }
}

#[test]
fn a_guest_that_joins_when_everyone_is_away_leaves_the_name_to_the_host_until_a_player_is_back_or_the_hold_ends()
 {
    for way in 0..3 {
        let (mut table, [host, guest]) = Table::seated(migrating());
        let create = Join::create(NAME, "chess 1", "table").ticket(table.ticket(host));
        [host, guest].into_iter().for_each(|player| table.cut(player));
        table.run(10 * SECOND);
        let latecomer = table.sit(enter(Options::new()), Conditions::round_trip(200 * MS)).unwrap();
        table.run(5 * SECOND);
        assert_eq!(table.id(latecomer), 3);
        match way {
            0 => assert_eq!(table.sit(create, lan()).err(), None),
            1 => {
                table.mend(guest);
                table.run_until(|table| table.id(guest) == 1 || table.id(latecomer) == 1);
                assert_eq!(table.sit(create, lan()).err(), Some(Reason::RoomExists));
            }
            _ => {
                table.run(20 * SECOND);
                assert_eq!(table.id(latecomer), 1);
            }
        }
    }
}
