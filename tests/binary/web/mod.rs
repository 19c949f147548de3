//! `serve --web-listen`. This file has members at play; the others have strangers, upgrades and falling back.

mod certificates;
mod fallback;
mod pebble;
pub mod rig;
mod strangers;
mod take_over;

use nix::sys::signal::Signal;
use nodestrike::games::relay::{self, Event, Options};
use nodestrike::link::{Join, Reason};

use self::rig::{SETUP, start_plain, start_with_tls};
use crate::support::{Player, Setup, wait_until};

#[test]
fn web_and_udp_players_share_rooms_on_every_shard_and_back_end() {
    for (io, shards) in [("uring", 4), ("mmsg", 1), ("portable", 1)] {
        let (server, web, _certificate) = start_with_tls(Setup { io, shards }, &[]);
        for room in ["attic", "cellar", "porch", "École"] {
            let mut browser = web.enter(room);
            let mut desktop = Player::enter(&server, room);
            browser.tell(&mut desktop, b"from the web");
            desktop.tell(&mut browser, b"from UDP");
        }
        wait_until("all have left", || server.metric("nodestrike_link_clients") == 0.0);
        wait_until("their sockets are gone", || server.metric("nodestrike_web_sockets") == 0.0);
    }
}

#[test]
fn the_longest_message_passes_both_ways_under_tls() {
    let (server, web, _certificate) = start_with_tls(SETUP, &["--relay-bandwidth=off"]);
    let [mut ada, mut bob] = [(); 2].map(|()| web.enter("attic"));
    let message: Vec<u8> = (0..(1u32 << 20) - 4).map(|index| (index % 251) as u8).collect();
    ada.tell(&mut bob, &message);
    assert_eq!(server.metric("nodestrike_web_clients"), 2.0);
    assert!(server.metric("nodestrike_web_bytes_sent_total") > message.len() as f64);
}

#[test]
fn quick_play_sends_web_players_on_to_one_room_and_a_refusal_has_its_reason() {
    let (_server, web) = start_plain(&[]);
    let quick = || Join::quick_play(relay::NAME, "test").payload(Options::new());
    let players = [(); 5].map(|()| web.attempt(quick()).unwrap());
    assert!(players.iter().all(|player| player.client.room() == players[0].client.room()));
    assert_eq!(web.attempt(Join::existing(relay::NAME, "test", "nowhere")).err(), Some(Reason::NoSuchRoom));
    assert_eq!(web.attempt(Join::or_create("chess", "1", "attic")).err(), Some(Reason::WrongGame));
}

#[test]
fn a_drain_refuses_newcomers_and_a_stop_is_told_to_members() {
    let (mut server, web) = start_plain(&["--drain=1h"]);
    let [mut ada, mut bob] = [(); 2].map(|()| web.enter("attic"));
    server.process.signal(Signal::SIGTERM);
    server.process.read_until("draining");
    assert_eq!(web.attempt(Player::room("cellar")).err(), Some(Reason::ShuttingDown));
    ada.tell(&mut bob, b"play on");
    server.process.signal(Signal::SIGTERM);
    for player in [&mut ada, &mut bob] {
        assert!(matches!(player.next_event(), Event::Closed(Reason::ShuttingDown)));
    }
    assert_eq!(server.process.wait().code(), Some(0));
}
