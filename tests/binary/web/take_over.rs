//! Web players while a new build takes over.

use nodestrike::games::relay::{self, Event, Options};
use nodestrike::link::{Join, Reason};

use super::rig::{SETUP, Web, start_with_tls};
use crate::support::{Player, wait_until};
use crate::take_over::refusals::refusal;
use crate::take_over::{successor, take_over};

#[test]
fn the_new_process_has_the_web_port_and_passes_on_those_whose_match_is_in_the_old() {
    let (mut old, web, certificate) = start_with_tls(SETUP, &[]);
    let mut host = web.attempt(Join::create(relay::NAME, "test", "").payload(Options::new())).unwrap();
    let code = host.client.room().unwrap().to_owned();
    let new = take_over(SETUP, &old, &certificate.flags());
    assert_eq!(Web::of(&new, &certificate.trust).address, web.address);
    assert!(matches!(host.next_event(), Event::Retiring(Some(_))));

    let mut guest = web.attempt(Join::existing(relay::NAME, "test", &code)).unwrap();
    assert!(matches!(guest.next_event(), Event::Retiring(Some(_))));
    guest.tell(&mut host, b"through the new process");

    // As if its socket had broken. The next one is the new process's.
    host.client.socket_closed(std::time::Instant::now());
    host.tell(&mut guest, b"resumed");
    wait_until("that is counted", || new.metric("nodestrike_web_resumes_total") == 1.0);

    let mut ada = web.enter("cellar");
    let mut bob = Player::enter(&new, "cellar");
    drop(host);
    assert!(matches!(guest.next_event(), Event::Closed(Reason::RoomClosed)));
    guest.client.poll();
    assert_eq!(old.process.wait().code(), Some(0));
    ada.tell(&mut bob, b"in the new one");
    assert_eq!(web.attempt(Join::existing(relay::NAME, "test", &code)).err(), Some(Reason::NoSuchRoom));
}

#[test]
fn a_take_over_that_would_close_the_web_port_on_its_players_is_refused() {
    let (old, web, _certificate) = start_with_tls(SETUP, &[]);
    let _host = web.enter("attic");
    assert!(refusal(&mut successor(SETUP, &old, &[])).contains("repeat --web-listen 127.0.0.1:"));
    web.enter("attic");
}

#[test]
fn if_the_new_process_dies_the_old_one_has_the_web_port_again_and_its_members_resume() {
    let (old, web, certificate) = start_with_tls(SETUP, &[]);
    let mut host = web.enter("attic");
    let new = take_over(SETUP, &old, &certificate.flags());
    let mut guest = web.enter("attic");
    drop(new);
    guest.tell(&mut host, b"still here");
    web.enter("cellar");
}
