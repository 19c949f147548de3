//! Absences, fresh starts, changes of host and reopened rooms.

use std::time::Duration;

use super::super::absences::MOST_AWAY;
use super::*;

const CAT: MemberId = MemberId(900);

fn replaced(member: MemberId) -> [Event; 2] {
    [
        Event::MemberLeft { member, is_replaced: true },
        Event::MemberJoined { member, player: None, is_return: true },
    ]
}

fn poll_in_same_frame(peer_state: &mut RelayPeerState) -> Vec<Notice> {
    peer_state.start_poll(Instant::now(), false);
    take_notices(peer_state)
}

#[test]
fn a_guest_that_starts_afresh_passes_the_lock_a_frame_after_its_last_packets_and_its_going() {
    let (mut host, mut ada) = pair();
    host.set_refusing(true);
    let last_words = send_each(&mut ada, &[(0, Mode::Reliable)]);
    assert_eq!(poll(&mut host, last_words.into_iter().chain(replaced(ADA))), []);
    assert_eq!(read(&mut host), [[0]]);
    assert_eq!(poll(&mut host, []), [Notice::Disconnected(ADA)]);
    assert_eq!(poll_in_same_frame(&mut host), []);
    assert_eq!(poll(&mut host, []), [Notice::Connected(ADA)]);
}

#[test]
fn a_fresh_start_does_not_undo_a_kick() {
    let (mut host, _) = pair();
    host.disconnect(ADA, true).unwrap();
    commands(&mut host);
    assert_eq!([poll(&mut host, replaced(ADA)), poll(&mut host, [])], [[], []]);
    assert_eq!(commands(&mut host), [Command::Kick(ADA)]);
}

#[test]
fn news_of_an_absence_goes_only_to_listed_guests_that_accepted_it() {
    let (mut host, _) = pair();
    let mut bob = seat(&mut host, BOB);
    // A released guest, which ignores the offer.
    seat(&mut host, CAT);
    assert_eq!(poll(&mut host, [Event::MemberAway(ADA)]), [Notice::PeerAway(ADA)]);
    let offers = [ADA, BOB, CAT].map(|guest| Command::Send(wire::empty(guest, NEWS_CHANNEL)));
    assert_eq!(commands(&mut host), offers);
    poll(&mut bob, [Event::Message(wire::empty(HOST, NEWS_CHANNEL))]);
    sent(&mut bob).into_iter().for_each(|acceptance| host.handle(acceptance));
    let everyone = vec![ADA, BOB, CAT];
    let news = Command::Send(wire::news(BOB, ADA, Presence::Away));
    for (peers, do_guests_meet, expected) in [
        (everyone.clone(), false, vec![]),
        (vec![BOB, CAT], true, vec![]),
        (vec![ADA, CAT], true, vec![]),
        (everyone, true, vec![news]),
    ] {
        host.review_absences(peers, do_guests_meet);
        assert_eq!(commands(&mut host), expected);
    }
}

#[test]
fn a_host_that_names_endless_absences_is_left() {
    let (_, mut ada) = pair();
    let news = |id| Event::Message(wire::news(HOST, MemberId(id as u32), Presence::Away));
    poll(&mut ada, (2..MOST_AWAY + 3).map(news));
    assert_eq!(poll(&mut ada, []).pop(), Some(Notice::Ended(Reason::ProtocolViolation)));
}

#[test]
fn a_successor_reads_the_old_hosts_last_packets_and_has_its_new_id_only_in_the_next_frame() {
    let (mut host, mut ada) = pair();
    let change =
        HostChange { successor: ADA, former_host: None, member: HOST, state: vec![7], settings: None };
    let mut events = send_each(&mut host, &[(0, Mode::Reliable)]);
    events.push(Event::HostChanged(change.clone().into()));
    assert_eq!((poll(&mut ada, events), read(&mut ada)), (vec![], vec![vec![0]]));
    let parting = [
        Notice::HostChanging(change.clone()),
        Notice::OtherGuestsDisconnected,
        Notice::Disconnected(HOST),
        Notice::Reset { frees_own_nodes: false },
    ];
    assert_eq!(poll_in_same_frame(&mut ada), parting);
    assert_eq!((poll_in_same_frame(&mut ada), ada.id, ada.is_ready_for_event()), (vec![], ADA, false));
    assert_eq!((poll(&mut ada, []), ada.id), (vec![Notice::HostChanged(change)], HOST));
}

#[test]
fn a_reopened_room_takes_only_its_own_guests_and_is_locked_when_it_stops_waiting() {
    let (mut host, _) = pair();
    seat(&mut host, BOB);
    host.set_refusing(true);
    commands(&mut host);
    poll(&mut host, [seated(HOST), seated(HOST)]);
    let impostor = Event::MemberJoined { member: BOB, player: Some("eve".into()), is_return: false };
    let notices = poll(&mut host, [joined(CAT), impostor, joined(ADA)]);
    assert_eq!(notices[1..], [Notice::Connected(ADA)]);
    let welcome = Command::Send(wire::empty(ADA, 0));
    assert_eq!(commands(&mut host), [Command::Kick(CAT), Command::Kick(BOB), welcome]);
    host.start_poll(Instant::now() + Duration::from_secs(31), true);
    assert_eq!(commands(&mut host), [Command::Lock(true)]);
}
