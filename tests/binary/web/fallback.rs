//! A client that is given both addresses.

use std::net::{SocketAddr, UdpSocket};
use std::time::Duration;

use nodestrike::client::Client;
use nodestrike::link::{Join, PublicKey, Reason, SecretKey};

use super::rig::{SETUP, Web, start_plain, start_with_tls};
use crate::support::{Player, Server};

/// A path to the server that drops datagrams longer than these, on the way up and on the way down.
fn path(server: SocketAddr, [up, down]: [usize; 2]) -> String {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = socket.local_addr().unwrap().to_string();
    socket.set_read_timeout(Some(Duration::from_secs(5))).unwrap();
    std::thread::spawn(move || {
        let (mut buffer, mut client) = ([0; 2000], server);
        while let Ok((len, from)) = socket.recv_from(&mut buffer) {
            let (to, longest) = if from == server { (client, down) } else { (server, up) };
            client = if from == server { client } else { from };
            if len <= longest {
                socket.send_to(&buffer[..len], to).unwrap();
            }
        }
    });
    address
}

fn attempt(server: &Server, web: &Web, longest: [usize; 2], join: Join) -> Result<Player, Reason> {
    let client = Client::connect_with_fallback(&path(server.address, longest), web.route(), join);
    Player::once_answered(client.unwrap())
}

fn key(server: &Server) -> PublicKey {
    server.field("key").as_str().unwrap().parse().unwrap()
}

#[test]
fn it_stays_on_udp_if_that_works_and_goes_by_websocket_if_udp_is_blocked_or_narrow_either_way() {
    let (server, web, _certificate) = start_with_tls(SETUP, &[]);
    let join = Player::room("attic").pin(key(&server));
    std::thread::scope(|scope| {
        for longest in [[1200, 1200], [0, 0], [1199, 1200], [1200, 1199]] {
            let (server, web, join) =
                (&server, &web, Player::room(&format!("{longest:?}")).pin(key(&server)));
            scope.spawn(move || {
                let player = attempt(server, web, longest, join).unwrap();
                assert_eq!(player.client.is_on_web(), longest != [1200, 1200], "{longest:?}");
            });
        }
    });
    let other_key = SecretKey::generate().public();
    assert_eq!(attempt(&server, &web, [1200; 2], join.pin(other_key)).err(), Some(Reason::WrongKey));
}

#[test]
fn with_a_pin_or_a_token_it_never_goes_without_tls() {
    let (server, mut web) = start_plain(&[]);
    let join = || Player::room("attic").connect_timeout(Duration::from_millis(300));
    for guarded in [join().pin(key(&server)), join().token("secret").trust_any_key()] {
        assert_eq!(attempt(&server, &web, [0; 2], guarded).err(), Some(Reason::NoAnswer));
    }
    assert_eq!(server.metric("nodestrike_web_bytes_sent_total"), 0.0);
    assert!(attempt(&server, &web, [0; 2], Player::room("attic")).unwrap().client.is_on_web());
    web.address.host = "192.0.2.1".into();
    let refusal = Client::connect_on_web(web.route(), join().token("secret")).unwrap_err();
    assert!(refusal.to_string().contains("use wss://"));
}
