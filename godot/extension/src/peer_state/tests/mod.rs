//! A host and its guests, with the test as their relay.

mod returns;

use nodestrike::link::Delivery;

use super::wire::{Header, LONGEST_UNRELIABLE, PIECE};
use super::*;

const ADA: MemberId = MemberId(700);
const BOB: MemberId = MemberId(800);

/// A poll in a new frame. The peer must take every event.
fn poll(peer_state: &mut RelayPeerState, events: impl IntoIterator<Item = Event>) -> Vec<Notice> {
    peer_state.start_poll(Instant::now(), true);
    let mut notices = take_notices(peer_state);
    for event in events {
        assert!(peer_state.is_ready_for_event());
        peer_state.handle(event);
        notices.extend(take_notices(peer_state));
    }
    if peer_state.absences().needs_review() {
        peer_state.review_absences(peer_state.roster.ids(), true);
    }
    notices.extend(take_notices(peer_state));
    notices
}

fn take_notices(peer_state: &mut RelayPeerState) -> Vec<Notice> {
    std::iter::from_fn(|| peer_state.next_notice()).collect()
}

fn joined(member: MemberId) -> Event {
    Event::MemberJoined { member, player: None, is_return: false }
}

fn left(member: MemberId) -> Event {
    Event::MemberLeft { member, is_replaced: false }
}

fn seated(member: MemberId) -> Event {
    Event::Joined { member, room: "den".into(), is_return: false }
}

fn commands(peer_state: &mut RelayPeerState) -> Vec<Command> {
    peer_state.take_commands().collect()
}

/// What a peer has sent, as its recipient would get it.
fn sent(peer_state: &mut RelayPeerState) -> Vec<Event> {
    let member = peer_state.id;
    let messages = peer_state.take_commands().filter_map(|command| match command {
        Command::Send(message) => Some(Event::Message(Message { member, ..message })),
        _ => None,
    });
    messages.collect()
}

fn read(peer_state: &mut RelayPeerState) -> Vec<Vec<u8>> {
    std::iter::from_fn(|| peer_state.inbox.pop()).map(|packet| packet.bytes).collect()
}

fn seat(host: &mut RelayPeerState, id: MemberId) -> RelayPeerState {
    let mut guest = RelayPeerState::new(id);
    assert_eq!(poll(host, [joined(id)]), [Notice::Connected(id)]);
    assert_eq!(poll(&mut guest, sent(host)), [Notice::Connected(HOST)]);
    guest
}

fn pair() -> (RelayPeerState, RelayPeerState) {
    let mut host = RelayPeerState::new(HOST);
    let guest = seat(&mut host, ADA);
    (host, guest)
}

/// Sends the packets `[0]`, `[1]` and so on to everyone.
fn send_each(peer_state: &mut RelayPeerState, ways: &[(i32, Mode)]) -> Vec<Event> {
    (0..).zip(ways).for_each(|(byte, &(channel, mode))| peer_state.send(0, channel, mode, &[byte]).unwrap());
    sent(peer_state)
}

#[test]
fn a_guest_is_connected_only_once_the_host_has_welcomed_it() {
    let mut guest = RelayPeerState::new(ADA);
    assert_eq!(poll(&mut guest, [seated(ADA), joined(HOST)]), []);
    assert_eq!(guest.send(1, 0, Mode::Reliable, b"hi"), Err(BadCall::NotConnected));
    poll(&mut guest, [Event::Closed(Reason::Kicked(String::new()))]);
    assert_eq!(poll(&mut guest, []), [Notice::Ended(Reason::Locked)]);
}

#[test]
fn a_guest_that_beats_the_lock_is_sent_away_unseen() {
    let mut host = RelayPeerState::new(HOST);
    host.set_refusing(true);
    assert_eq!(poll(&mut host, [joined(ADA), left(ADA)]), []);
    assert_eq!(commands(&mut host), [Command::Lock(true), Command::Kick(ADA)]);
}

#[test]
fn a_peers_last_packets_are_ready_a_poll_before_its_going() {
    let (mut host, mut ada) = pair();
    let last_words = send_each(&mut ada, &[(0, Mode::Reliable)]);
    assert_eq!(poll(&mut host, last_words.into_iter().chain([left(ADA)])), []);
    assert_eq!(read(&mut host), [[0]]);
    assert_eq!(poll(&mut host, []), [Notice::Disconnected(ADA)]);

    assert_eq!(poll(&mut ada, [Event::Closed(Reason::RoomClosed)]), []);
    assert_eq!(poll(&mut ada, []), [Notice::Disconnected(HOST), Notice::Ended(Reason::RoomClosed)]);
}

#[test]
fn a_disconnected_guest_is_heard_no_more_and_force_gives_no_notice() {
    for (is_forced, notices) in [(false, vec![Notice::Disconnected(ADA)]), (true, vec![])] {
        let (mut host, mut ada) = pair();
        let mut packets = send_each(&mut ada, &[(0, Mode::Reliable); 2]);
        poll(&mut host, [packets.remove(0)]);
        host.disconnect(ADA, is_forced).unwrap();
        assert_eq!(poll(&mut host, [packets.remove(0), left(ADA)]), notices);
        assert_eq!((host.inbox.len(), commands(&mut host)), (0, vec![Command::Kick(ADA)]));
    }
}

#[test]
fn a_reliable_packet_waits_for_channel_zero_and_for_no_other() {
    let (mut host, mut ada) = pair();
    let ways = [(5, Mode::Reliable), (0, Mode::Reliable), (3, Mode::Reliable), (3, Mode::Unreliable)];
    let [bulk, spawn, call, state] = send_each(&mut host, &ways).try_into().unwrap();
    for (events, bytes) in
        [(vec![call, state], vec![[3]]), (vec![spawn], vec![[1], [2]]), (vec![bulk], vec![[0]])]
    {
        poll(&mut ada, events);
        assert_eq!(read(&mut ada), bytes);
    }
}

#[test]
fn packets_of_one_poll_are_read_in_the_order_of_sending() {
    let (mut host, mut ada) = pair();
    let packets = send_each(&mut host, &[(0, Mode::Unreliable), (0, Mode::Reliable), (1, Mode::Reliable)]);
    poll(&mut ada, packets.into_iter().rev());
    assert_eq!(read(&mut ada), [[0], [1], [2]]);
}

#[test]
fn the_ordered_mode_drops_only_what_its_own_sender_overtook_on_its_channel() {
    let (mut host, mut ada) = pair();
    let mut bob = seat(&mut host, BOB);
    let ways = [1, 2, 2].map(|channel| (channel, Mode::UnreliableOrdered));
    poll(&mut host, send_each(&mut ada, &ways).into_iter().rev());
    assert_eq!(read(&mut host), [[0], [2]]);
    poll(&mut host, send_each(&mut bob, &ways[2..]));
    assert_eq!(read(&mut host), [[0]]);
}

#[test]
fn packets_of_every_length_keep_their_bytes_mode_and_channel() {
    let (mut host, mut ada) = pair();
    for len in [0, 1, LONGEST_UNRELIABLE, LONGEST_UNRELIABLE + 1, PIECE, PIECE + 1, 3 * PIECE] {
        let bytes: Vec<_> = (0..len).map(|index| (index % 251) as u8).collect();
        for (channel, mode) in [(0, Mode::Reliable), (9, Mode::Unreliable), (253, Mode::UnreliableOrdered)] {
            ada.send(1, channel.into(), mode, &bytes).unwrap();
            let events = sent(&mut ada);
            let fits = |message: &Message| message.bytes.len() + 4 <= message.delivery.max_len();
            assert!(events.iter().all(|event| matches!(event, Event::Message(message) if fits(message))));
            poll(&mut host, events);
            let packet = host.inbox.pop().unwrap();
            assert_eq!(
                (packet.sender, packet.channel, packet.mode, &packet.bytes),
                (ADA, channel, mode, &bytes)
            );
        }
    }
}

#[test]
fn numbers_outlast_their_bits_on_the_wire() {
    for number in [9, (1 << 30) - 1, 1 << 30, (1 << 32) + 3, 1 << 40] {
        let header = Header { number, mode: Some(Mode::Reliable), after: Some(number - 7) };
        for near in [number - 5, number + 5] {
            assert_eq!(Header::decode(&header.encode(b"x"), true, near), Some((header, &b"x"[..])));
        }
    }
}

#[test]
fn a_guest_with_a_short_header_or_an_endless_packet_is_removed() {
    let piece = Header { number: 1, mode: None, after: None }.encode(&[0; 1 << 19]);
    for (bytes, count) in [(vec![1, 2], 1), (piece, 129)] {
        let (mut host, _) = pair();
        let message = Message { member: ADA, channel: 0, delivery: Delivery::ReliableOrdered, bytes };
        poll(&mut host, std::iter::repeat_n(Event::Message(message), count));
        assert_eq!(commands(&mut host), [Command::Kick(ADA)]);
        assert_eq!(poll(&mut host, []), [Notice::Disconnected(ADA)]);
    }
}

#[test]
fn a_host_asks_for_round_trips_only_once_its_game_has_and_then_once_a_second() {
    let (mut host, _) = pair();
    let start = Instant::now();
    let asks_at = |host: &mut RelayPeerState, millis| {
        host.start_poll(start + Duration::from_millis(millis), true);
        commands(host) == [Command::AskRoundTrips]
    };
    assert!(!asks_at(&mut host, 0));
    assert_eq!(host.round_trip(ADA), None);
    assert_eq!([0, 999, 1000].map(|millis| asks_at(&mut host, millis)), [true, false, true]);
    let time = Duration::from_millis(40);
    host.handle(Event::RoundTrips(vec![(ADA, time), (BOB, time)]));
    assert_eq!([ADA, BOB].map(|guest| host.round_trip(guest)), [Some(time), None]);
}

#[test]
fn a_ban_that_the_relay_has_missed_is_sent_again_as_a_ban() {
    let (mut host, _) = pair();
    let ban = [Command::Ban(ADA, "cheat".into())];
    host.ban(ADA, "cheat".into()).unwrap();
    assert_eq!(commands(&mut host), ban);
    let returned = Event::MemberJoined { member: ADA, player: None, is_return: true };
    assert_eq!(poll(&mut host, [returned]), [Notice::Disconnected(ADA)]);
    assert_eq!(commands(&mut host), ban);
}
