//! Bans, scans and events, as the shards see them.

use std::sync::mpsc::{self, Receiver};

use super::held::{Hall, hall};
use super::*;
use crate::rooms::oversight::bans::{Ban, Target};
use crate::rooms::oversight::events::{Event as Record, Kind};
use crate::rooms::oversight::scans::{Action, Findings, Order, RoomFilter, RoomScan, Who};
use crate::rooms::oversight::unix_ms;

fn ban(sim: &Sim, target: &str, time: Duration) {
    let target = target.parse().map_or_else(|_| Target::Player(target.into()), Target::Network);
    let (changed_ms, expires_ms) = (unix_ms(sim.date()), Some(unix_ms(sim.date() + time)));
    let ban = Ban { target, text: "cheating".into(), changed_ms, expires_ms, lifted: false };
    sim.shared().rooms().oversight().bans.merge(changed_ms, [ban]);
}

fn banned() -> Reason {
    Reason::Banned("cheating".into())
}

fn run_scan(sim: &mut Sim, action: Action) -> Vec<Findings> {
    let (order, (sender, findings)) = (Order::new(RoomFilter::default(), action), mpsc::channel());
    for shard in 0..sim.shared().tallies().len() {
        RoomScan::send(sim.shared().rooms(), shard as u8, order.clone(), sender.clone(), Arc::new(()));
    }
    sim.advance(100 * MS);
    findings.try_iter().collect()
}

fn members_found(findings: &[Findings]) -> Vec<u32> {
    let rooms = findings.iter().flat_map(|found| &found.rooms);
    rooms.flat_map(|room| room.members.iter().flatten()).map(|member| member.member).collect()
}

fn listen(sim: &Sim) -> Receiver<Box<Record>> {
    sim.shared().rooms().oversight().events.listen()
}

#[test]
fn a_ban_on_a_network_removes_and_refuses_its_addresses_until_it_expires() {
    let mut rig = Rig::new(1);
    for address in ["203.0.113.9", "203.0.114.9"] {
        assert_eq!(rig.refusal_from(address, lobby()), None);
    }
    ban(&rig.sim, "203.0.113.0/24", 60 * SECOND);
    assert_eq!(members_found(&run_scan(&mut rig.sim, Action::RemoveBanned)), [1]);
    assert_eq!(rig.log().leaves, [(MemberId(1), banned())]);
    for join in [lobby(), Join::create("puppet", "1", "other"), Join::list("puppet", "1", 10)] {
        assert_eq!(rig.refusal_from("203.0.113.77", join), Some(banned()));
    }
    rig.sim.advance(60 * SECOND);
    assert_eq!(rig.refusal_from("203.0.113.9", lobby()), None);
}

#[test]
fn no_ban_or_kick_of_a_network_hits_an_address_that_may_be_a_proxy() {
    let mut rig = Rig::with(1, |settings| settings.uncapped = vec!["192.0.2.0/24".parse().unwrap()]);
    ban(&rig.sim, "192.0.0.0/8", 60 * SECOND);
    for (address, refusal) in [("192.168.0.1", None), ("192.0.2.1", None), ("192.0.3.1", Some(banned()))] {
        assert_eq!(rig.refusal_from(address, lobby()), refusal, "{address}");
    }
    let kick = Action::Remove(Who::Network("192.0.0.0/8".parse().unwrap()), Reason::Kicked(String::new()));
    for action in [Action::RemoveBanned, kick] {
        assert!(members_found(&run_scan(&mut rig.sim, action)).is_empty());
    }
}

#[test]
fn a_ticket_does_not_get_a_banned_player_back_in() {
    let mut rig = Hall::with_tokens(1);
    let host = rig.join(rig.as_player("host", hall()));
    let ada = rig.join(rig.as_player("ada", hall()));
    let ticket = rig.kill(ada);
    rig.sim.advance(15 * SECOND);
    ban(&rig.sim, "ada", 600 * SECOND);
    assert_eq!(rig.attempt(Join::returning(ticket.clone())).1, Err(banned()));
    assert_eq!(members_found(&run_scan(&mut rig.sim, Action::RemoveBanned)), [2]);
    assert_eq!(rig.attempt(Join::returning(ticket.clone())).1, Err(Reason::SeatLost));
    assert_eq!(rig.attempt(rig.as_player("ada", hall()).ticket(ticket)).1, Err(banned()));
    rig.kill(host);
    rig.assert_nothing_is_left();
}

#[test]
fn a_scan_goes_through_a_large_room_in_slices_and_misses_nobody() {
    let mut rig = Rig::new(1);
    let clients: Vec<_> = (0..300).map(|_| rig.sim.connect(lobby(), lan()).unwrap()).collect();
    assert!(rig.sim.run_until(10 * SECOND, |sim| sim.count(|link| &link.members) == 300));
    let findings = run_scan(&mut rig.sim, Action::ListWithMembers);
    assert!(findings.iter().any(|found| !found.is_last));
    assert!(members_found(&findings).into_iter().eq(1..=300));

    run_scan(&mut rig.sim, Action::Close(Reason::RoomClosed));
    assert!(clients.iter().all(|&it| rig.sim.client(it).close_reason() == Some(&Reason::RoomClosed)));
    assert_eq!(rig.sim.count(|link| &link.rooms), 0);
}

#[test]
fn a_timeout_is_reported_with_its_player_and_round_trip_and_a_plain_leave_is_not() {
    let mut rig = Hall::with_tokens(1);
    let events = listen(&rig.sim);
    let [host, ada] = ["host", "ada"].map(|player| rig.join(rig.as_player(player, hall())));
    rig.record().is_locked = true;
    assert_eq!(rig.attempt(rig.as_player("eve", hall())).1, Err(Reason::Locked));
    let address = rig.sim.address(ada);
    rig.kill(ada);
    rig.sim.advance(60 * SECOND);
    rig.sim.client(host).close();
    rig.sim.advance(SECOND);

    let events: Vec<_> = events.try_iter().collect();
    let told: Vec<_> =
        events.iter().map(|it| (it.kind, it.player.as_deref().unwrap(), it.reason.as_deref())).collect();
    let expected = [
        (Kind::RoomOpened, "host", None),
        (Kind::Refused, "eve", Some("locked")),
        (Kind::Dropped, "ada", Some("timed_out")),
        (Kind::RoomClosed, "host", Some("room_closed")),
    ];
    assert_eq!(told, expected);
    assert!(events.iter().all(|event| event.room.as_deref() == Some("hall")));
    assert_eq!((events[2].address, events[2].port), (Some(address.ip()), Some(address.port())));
    assert!((9.0..20.0).contains(&events[2].round_trip_ms.unwrap()), "{:?}", events[2]);
}

#[test]
fn a_player_whose_seat_a_second_login_takes_is_reported_as_replaced() {
    let mut rig = Hall::with_tokens(1);
    let first = rig.join(rig.as_player("ada", hall()));
    let events = listen(&rig.sim);
    assert_eq!(rig.attempt(rig.as_player("ada", hall())).1, Ok((1, true)));
    let event = events.try_recv().unwrap();
    assert_eq!((event.kind, event.reason.as_deref()), (Kind::Dropped, Some("replaced")));
    assert_eq!(event.address, Some(rig.sim.address(first).ip()));
}

#[test]
fn a_protocol_violation_is_reported_with_what_was_wrong() {
    let mut rig = Rig::new(1);
    let client = rig.join(lan());
    let events = listen(&rig.sim);
    rig.sim.client(client).send_control_again();
    rig.sim.advance(SECOND);
    assert_eq!(rig.sim.client(client).close_reason(), Some(&Reason::ProtocolViolation));
    let detail = events.try_recv().unwrap().detail.unwrap();
    assert!(
        detail.starts_with("the client sent a control message") && detail.ends_with("one too many"),
        "{detail}"
    );
}

#[test]
fn refusals_before_the_handshake_are_reported_only_now_and_then() {
    let mut rig = Rig::with(1, |settings| settings.games = Games::new());
    let events = listen(&rig.sim);
    for _ in 0..50 {
        assert_eq!(rig.refusal_from("203.0.113.9", lobby()), Some(Reason::WrongGame));
    }
    let reasons: Vec<_> = events.try_iter().map(|event| event.reason.unwrap()).collect();
    let most = 5 * rig.sim.shared().tallies().len();
    assert!((1..=most).contains(&reasons.len()) && reasons[0] == "wrong_game", "{reasons:?}");
}
