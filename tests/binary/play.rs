//! Clients playing.

use std::net::SocketAddr;

use crate::support::{Client, Setup, ids, wait_until};

on_every_setup!(
    a_session_is_these_exact_bytes,
    fifty_clients_all_see_each_other,
    a_room_of_255_warns_and_works,
    a_silent_client_is_evicted_and_the_others_only_see_it_go,
    a_full_server_refuses_and_later_takes_over_an_unconfirmed_seat,
    on_all_addresses_it_serves_both_families,
    only_allowed_networks_are_answered;
    // A plain socket is not told which address was dialled.
    not on portable:
    on_all_addresses_it_replies_from_the_one_that_was_dialled,
    a_broadcast_join_takes_no_seat,
);

fn a_session_is_these_exact_bytes(setup: Setup) {
    let server = setup.start(&[]);
    assert_eq!((server.field("io"), server.field("shards")), (&setup.io.into(), &setup.shards.into()));
    let client = Client::new(server.address);
    client.send(&[0x01]);
    assert_eq!(client.receive(), [0x01, 0x01]);
    assert_eq!(client.receive(), [0x02, 0x01, 0x01, 0, 0, 0, 0, 0, 0, 0, 0]);
    client.send(&[0x02, 0x01, 0x34, 0x12, 0xff, 0xff, 1, 2, 3, 4, 0x00, 0x80, 0x13, 0x00]);
    client.receive_until(|tick| tick == [0x02, 0x01, 0x01, 0x34, 0x12, 0xff, 0xff, 0x00, 0x80, 0x13, 0x00]);
    client.send(&[0x04, 0x01]);
    client.send(&[0x03, 0x01]);
    assert_eq!(client.receive_until(|message| message[0] != 0x02), [0x05, 0x01]);
}

fn fifty_clients_all_see_each_other(setup: Setup) {
    let server = setup.start(&[]);
    let clients: Vec<_> = (0..50).map(|_| Client::join(server.address)).collect();
    for client in &clients {
        client.receive_until(|tick| ids(tick) == (1..=50).collect::<Vec<_>>());
    }
    let by_shard = server.series("nodestrike_clients", "");
    assert!(by_shard.len() == setup.shards && by_shard.iter().sum::<f64>() == 50.0);
    assert!(by_shard.iter().filter(|&&clients| clients > 0.0).count() >= setup.shards.min(2));
    assert_eq!(server.metric("nodestrike_rooms"), 1.0);
}

fn a_room_of_255_warns_and_works(setup: Setup) {
    let server = setup.start(&["--room-size=255"]);
    assert!(server.warned("fragmentation"));
    let clients: Vec<_> = (0..256).map(|_| Client::join(server.address)).collect();
    assert_eq!(clients[254].receive_until(|tick| tick[1] == 255).len(), 2297);
    assert_eq!(ids(&clients[255].move_to(1)), [1]);
}

fn a_silent_client_is_evicted_and_the_others_only_see_it_go(setup: Setup) {
    let server = setup.start(&["--timeout=1s"]);
    let silent = Client::join(server.address);
    let talker = Client::join(server.address);
    talker.receive_until(|tick| ids(tick) == [1, 2]);
    talker.receive_until(|message| {
        assert_eq!(message[0], 2);
        talker.send(&[3, talker.id]);
        ids(message) == [2]
    });
    assert_eq!(silent.receive_until(|message| message[0] != 2), [5, 1]);
    assert_eq!(server.metric("nodestrike_evictions_total"), 1.0);
}

fn a_full_server_refuses_and_later_takes_over_an_unconfirmed_seat(setup: Setup) {
    let server = setup.start(&["--max-clients=2"]);
    let confirmed = Client::join(server.address);
    let ghost = Client::new(server.address);
    let ghost_id = ghost.ping();
    let newcomer = Client::new(server.address);
    wait_until("the newcomer is let in", || {
        newcomer.send(&[1]);
        newcomer.receive() == [1, 3]
    });
    newcomer.send(&[3, 3]);
    assert_eq!(ghost.receive_until(|message| message[0] != 2), [5, ghost_id]);
    confirmed.receive_until(|tick| ids(tick) == [1, 3]);
    ghost.send(&[1]);
    assert_eq!(ghost.receive(), [5, 0]);
}

/// For a server that listens on all addresses.
fn own_clients_only(setup: Setup) -> &'static str {
    if setup.is_xdp() { "--classic-allow=local" } else { "--classic-allow=localhost" }
}

fn on_all_addresses_it_serves_both_families(setup: Setup) {
    let server = setup.start(&["--listen=:0", own_clients_only(setup)]);
    let addresses = [setup.server_ip(1)].into_iter().chain(setup.server_ipv6());
    let dial = |address| Client::join(SocketAddr::new(address, server.address.port()));
    let clients: Vec<_> = addresses.map(dial).collect();
    for client in &clients {
        client.receive_until(|tick| ids(tick).len() == clients.len());
    }
}

fn on_all_addresses_it_replies_from_the_one_that_was_dialled(setup: Setup) {
    for (listen, ipv6) in [("0.0.0.0:0", None), (":0", setup.server_ipv6())] {
        let server = setup.start(&["--listen", listen, own_clients_only(setup)]);
        let addresses = [1, 2, 20_009].map(|number| setup.server_ip(number)).into_iter().chain(ipv6);
        let dial = |address| Client::join(SocketAddr::new(address, server.address.port()));
        let clients: Vec<_> = addresses.map(dial).collect();
        for client in &clients {
            client.receive_until(|tick| ids(tick).len() == clients.len());
        }
    }
}

fn a_broadcast_join_takes_no_seat(setup: Setup) {
    for listen in ["0.0.0.0:0", ":0"] {
        let server = setup.start(&["--listen", listen, own_clients_only(setup)]);
        let socket = std::net::UdpSocket::bind((setup.client_ip(1), 0)).unwrap();
        socket.set_broadcast(true).unwrap();
        socket.send_to(&[1], (setup.server_broadcast(), server.address.port())).unwrap();
        wait_until("each shard has dropped its copy", || {
            server.dropped("not_unicast") == setup.shards as f64
        });
        assert_eq!(server.metric("nodestrike_joins_total"), 0.0);
    }
}

fn only_allowed_networks_are_answered(setup: Setup) {
    let address = setup.client_ip(2).to_string();
    let network = format!("{}/24", setup.client_ip(512));
    let server = setup.start(&["--classic-allow", &address, "--classic-allow", &network]);
    let outsider = Client::new(server.address);
    outsider.send(&[1]);
    wait_until("the JOIN is dropped", || server.dropped("not_allowed") == 1.0);
    // macOS has only one loopback address.
    if cfg!(target_os = "macos") {
        return;
    }
    for insider in [2, 512 + 7] {
        let socket = std::net::UdpSocket::bind((setup.client_ip(insider), 0)).unwrap();
        socket.send_to(&[1], server.address).unwrap();
    }
    wait_until("both insiders are seated", || server.metric("nodestrike_clients") == 2.0);
    assert_eq!(outsider.drain().len(), 0);
}
