//! `--io xdp`, across network namespaces. These need root, `ip`, `nstat`, `nft`, `nsenter`, `prlimit` and `setpriv`.

mod socket_tests;

use std::process::Command;

use nix::sys::signal::Signal;

pub use self::socket_tests::run_socket_test;
use crate::support::site::{Site, detours};
use crate::support::{BINARY, Server, Setup, stderr, wait_until};

const IPV4: &str = "10.77.1.1:7777";
const IPV6: &str = "[fd77:1::1]:7777";

/// The datagrams that have left the server's machine by an interface.
fn sent_on(site: &Site, interface: &str) -> u64 {
    site.run("server", &format!("cat /sys/class/net/{interface}/statistics/tx_packets"))
        .trim()
        .parse()
        .unwrap()
}

#[track_caller]
fn await_interface(site: &Site, server: &Server, interface: &str) {
    site.await_way(server, "xdp");
    let before = sent_on(site, interface);
    site.await_way(server, "xdp");
    let sent = sent_on(site, interface) - before;
    assert!(sent >= 450, "{sent} left by {interface}");
}

#[test]
#[ignore = "needs root, to make network namespaces"]
fn both_protocols_and_families_go_as_frames_with_right_checksums_from_any_number_of_shards() {
    for (shards, routes) in [
        (1, ""),
        (3, ""),
        (3, "ip route replace default via 10.77.2.2; ip route replace default via fd77:2::2"),
    ] {
        let site = Site::enter();
        site.run("server", routes);
        let server = site.serve(shards, &[]);
        for (address, protocol) in [(IPV4, "classic"), (IPV6, "classic"), (IPV4, "link"), (IPV6, "link")] {
            let counts @ [frames, by_socket, arrived] =
                site.play(&server, address, &["--protocol", protocol]);
            assert!(
                frames > by_socket && arrived > 0.9 * (frames + by_socket),
                "{address} {protocol}: {counts:?}"
            );
        }
        assert_eq!(site.client_count("UdpInCsumErrors Udp6InCsumErrors IpInHdrErrors Ip6InHdrErrors"), 0.0);
        assert_eq!(["queue", "route", "device", "too_long"].map(|cause| detours(&server, cause)), [0.0; 4]);
    }
}

#[test]
#[ignore = "needs root, to make network namespaces"]
fn a_refusal_says_how_to_allow_it_and_no_thread_keeps_the_capability() {
    const NET_RAW: u64 = 1 << 13;
    let site = Site::enter();
    let refusal = |wrapper: &[&str]| {
        let output = Command::new(wrapper[0])
            .args(&wrapper[1..])
            .args([BINARY, "serve", "--io=xdp"])
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(1));
        stderr(&output)
    };
    assert!(refusal(&["setpriv", "--bounding-set=-net_raw"]).contains("needs CAP_NET_RAW"));
    assert!(
        refusal(&["prlimit", "--memlock=65536", "setpriv", "--bounding-set=-ipc_lock"])
            .contains("LimitMEMLOCK")
    );

    let mut lent = Command::new("setpriv");
    let plain = Setup::ANY.command(&[]);
    lent.args(["--inh-caps=+net_raw", "--ambient-caps=+net_raw", BINARY]).args(plain.get_args());
    for server in [site.serve(2, &[]), Server::start(&mut lent)] {
        let keeps_it = |task: std::io::Result<std::fs::DirEntry>| {
            let status = std::fs::read_to_string(task.unwrap().path().join("status")).unwrap();
            let permitted = status.lines().find_map(|line| line.strip_prefix("CapPrm:")).unwrap();
            u64::from_str_radix(permitted.trim(), 16).unwrap() & NET_RAW != 0
        };
        let tasks = format!("/proc/{}/task", server.process.child.id());
        wait_until("every thread has given it up", || !std::fs::read_dir(&tasks).unwrap().any(keeps_it));
    }
}

#[test]
#[ignore = "needs root, to make network namespaces"]
fn it_follows_a_gateway_whose_mac_address_changes_unannounced() {
    let site = Site::enter();
    let timers =
        "cd /proc/sys/net/ipv4/neigh/one; echo 500 >base_reachable_time_ms; echo 1 >delay_first_probe_time";
    site.run("server", &format!("{timers}; echo 100 >retrans_time_ms"));
    // So that the router never asks for the server's address, which would tell of its own.
    let ours = site.run("server", "cat /sys/class/net/one/address");
    let pin = format!("ip neigh replace 10.77.1.1 lladdr {} dev one nud permanent", ours.trim());
    site.run("router", &pin);
    let server = site.serve(2, &[]);
    let _bots = site.start_bots(IPV4, "classic");
    site.await_way(&server, "xdp");
    site.run("router", &format!("ip link set one address 02:00:00:00:00:99; {pin}"));
    site.await_way(&server, "xdp");
    assert!(site.run("server", "ip neigh show 10.77.1.2").contains("02:00:00:00:00:99"));
}

#[test]
#[ignore = "needs root, to make network namespaces"]
fn it_comes_back_with_a_link_that_went_down_lost_its_carrier_or_was_made_anew() {
    let site = Site::enter();
    let server = site.serve(2, &[]);
    let _bots = ["classic", "link"].map(|protocol| site.start_bots(IPV4, protocol));
    for (machine, is_deleted) in [("server", false), ("router", false), ("server", true)] {
        site.await_way(&server, "xdp");
        let before = server.metric("nodestrike_xdp_detours_total");
        site.run(machine, if is_deleted { "ip link delete one" } else { "ip link set one down" });
        wait_until("the socket is tried", || server.metric("nodestrike_xdp_detours_total") > before + 200.0);
        match is_deleted {
            true => site.lay_cable("one", 1),
            false => _ = site.run(machine, "ip link set one up"),
        }
        wait_until("it has a carrier", || site.run("server", "ip link show one").contains("state UP"));
        site.run("server", "ip route replace default via 10.77.1.2");
    }
    site.await_way(&server, "xdp");
    assert_eq!(server.metric("nodestrike_link_leaves_total"), 0.0);
}

#[test]
#[ignore = "needs root, to make network namespaces"]
fn it_takes_the_interface_that_routes_and_rules_choose_and_the_socket_where_it_cannot_tell() {
    let site = Site::enter();
    let server = site.serve(3, &[]);
    let _bots = ["classic", "link"].map(|protocol| site.start_bots(IPV4, protocol));
    await_interface(&site, &server, "one");
    for (change, way) in [
        ("ip route add 10.88.0.0/16 via 10.77.2.2 metric 9", "two"),
        ("ip route add 10.88.0.0/16 via 10.77.1.2 metric 5", "one"),
        (
            "ip -4 route add default via inet6 fd77:2::2 table 300; ip rule add from 10.77.1.1 table 300 pref 50",
            "two",
        ),
        ("ip rule add fwmark 7 table main pref 40; ip rule add from 10.9.9.9 prohibit pref 41", "two"),
        ("ip rule add table main suppress_prefixlength 16 pref 45", "two"),
        ("ip route add throw 10.88.0.2 table 300", "one"),
        ("ip rule add ipproto udp table main pref 30", "route"),
        ("ip rule del pref 30; ip route add 10.88.0.2 nexthop via 10.77.1.2 nexthop via 10.77.2.2", "route"),
        (
            "ip route del 10.88.0.2; ip link add hub type bridge; ip link set two master hub; ip a flush two;
             ip a add 10.77.2.1/24 dev hub; ip link set hub up; ip route add 10.88.0.2 via 10.77.2.2",
            "device",
        ),
    ] {
        eprintln!("{change}");
        site.run("server", change);
        match way {
            "one" | "two" => await_interface(&site, &server, way),
            detour => site.await_way(&server, detour),
        }
    }
}

#[test]
#[ignore = "needs root, to make network namespaces"]
fn a_route_for_certain_sources_is_not_lost_among_those_with_lower_metrics() {
    let site = Site::enter();
    let server = site.serve(2, &[]);
    let _bots = site.start_bots(IPV6, "classic");
    site.run("server", "ip route add fd88::/64 via fd77:1::2 metric 5");
    await_interface(&site, &server, "one");
    site.run("server", "ip route add fd88::/64 from fd77:1::1 via fd77:2::2 metric 9");
    site.await_way(&server, "route");
}

#[test]
#[ignore = "needs root, to make network namespaces"]
fn a_link_with_no_carrier_counts_as_that_until_the_kernel_fails_over_to_another() {
    let site = Site::enter();
    let server = site.serve(2, &[]);
    let _bots = site.start_bots(IPV4, "classic");
    site.run("server", "ip route add default via 10.77.2.2 metric 9");
    await_interface(&site, &server, "one");
    site.run("router", "ip link set one down; ip route add 10.77.1.1 via 10.77.2.1");
    wait_until("the device is blamed", || detours(&server, "device") > 200.0);
    site.run("server", "echo 1 >/proc/sys/net/ipv4/conf/one/ignore_routes_with_linkdown");
    await_interface(&site, &server, "two");
}

#[test]
#[ignore = "needs root, to make network namespaces"]
fn nothing_is_sent_from_an_address_that_has_left_the_machine() {
    let site = Site::enter();
    site.run("server", "ip address add 10.77.1.9/24 dev one");
    let server = site.serve(2, &[]);
    let _bots = site.start_bots("10.77.1.9:7777", "classic");
    site.await_way(&server, "xdp");
    site.run("server", "ip address delete 10.77.1.9/24 dev one");
    wait_until("the kernel refuses them", || server.dropped("send_failed") > 200.0);
}

#[test]
#[ignore = "needs root, to make network namespaces"]
fn a_link_without_arp_carries_frames_too() {
    let site = Site::enter();
    for machine in ["server", "router"] {
        site.run(machine, "ip link set one address 02:00:00:00:00:01 arp off");
    }
    let server = site.serve(2, &[]);
    let _bots = site.start_bots(IPV4, "classic");
    site.await_way(&server, "xdp");
}

#[test]
#[ignore = "needs root, to make network namespaces"]
fn a_datagram_that_needs_fragments_or_stays_on_the_machine_takes_the_socket() {
    for (address, machine, change) in [
        (IPV4, "server", "ip link set one mtu 1280"),
        (IPV4, "server", "ip route change default via 10.77.1.2 mtu 1280"),
        (IPV6, "server", "echo 1280 >/proc/sys/net/ipv6/conf/one/mtu"),
        (IPV4, "router", "ip link set far mtu 1280"),
        (IPV6, "router", "ip link set far mtu 1280"),
    ] {
        let site = Site::enter();
        let server = site.serve(2, &["--room-size=150", "--tick-hz=10"]);
        let _bots = [(); 6].map(|()| site.start_bots(address, "classic"));
        wait_until("the room is full", || server.metric("nodestrike_clients") == 144.0);
        site.await_way(&server, "xdp");
        eprintln!("{machine}, {address}: {change}");
        site.run(machine, change);
        site.await_way(&server, "too_long");
    }
    let site = Site::enter();
    let server = site.serve(2, &[]);
    site.run("server", &format!("{BINARY} load {IPV4} -c5 -d1"));
    assert!(detours(&server, "loopback") > 50.0 && server.metric("nodestrike_xdp_packets_sent_total") == 0.0);
}

#[test]
#[ignore = "needs root, to make network namespaces"]
fn a_queue_that_another_program_has_is_waited_for() {
    let site = Site::enter();
    let rival = site.serve(1, &["--listen=[::]:7778"]);
    let server = site.serve(2, &[]);
    let _bots = ["classic", "link"].map(|protocol| site.start_bots(IPV4, protocol));
    assert!(server.warned("a queue cannot be had"));
    site.await_way(&server, "queue");
    drop(rival);
    site.await_way(&server, "xdp");
}

#[test]
#[ignore = "needs root, to make network namespaces"]
fn the_queue_goes_to_a_build_that_takes_over_and_comes_back_if_that_dies() {
    let site = Site::enter();
    let old = site.serve(2, &[]);
    let lingering = site.start_bots(IPV4, "link");
    site.await_way(&old, "xdp");
    let mut new = site.serve(2, &["--take-over"]);
    assert!(!new.warned("a queue cannot be had"));
    if !new.log.iter().any(|entry| entry["message"] == "sending through AF_XDP") {
        new.process.read_until("sending through AF_XDP");
    }
    drop(new);
    site.await_way(&old, "xdp");
    drop(lingering);
}

#[test]
#[ignore = "needs root, to make network namespaces"]
fn a_second_server_takes_a_queue_that_the_first_has_left_free() {
    let site = Site::enter();
    site.run("server", "ip route replace default via 10.77.2.2");
    let _first = site.serve(1, &["--listen=[::]:7778"]);
    let second = site.serve(1, &[]);
    let _bots = site.start_bots(IPV4, "classic");
    await_interface(&site, &second, "two");
}

#[test]
#[ignore = "needs root, to make network namespaces"]
fn link_clients_behind_dnat_lose_nothing_and_those_cut_off_later_return_to_the_socket() {
    let site = Site::enter();
    let server = site.serve(2, &[]);
    let table = "nft 'add table ip game; add chain ip game in { type nat hook prerouting priority -100; }";
    site.run("server", &format!("{table}; add rule ip game in udp dport 7000 dnat to 10.77.1.1:7777'"));
    let counts @ [frames, by_socket, arrived] = site.play(&server, "10.77.1.1:7000", &["--protocol=link"]);
    // The frames are the pings that try that way.
    assert!(frames < detours(&server, "unproven") / 2.0 && arrived > 0.9 * by_socket, "{counts:?}");

    // From now on the router passes only what the server's own firewall has marked.
    let _bots = site.start_bots(IPV4, "link");
    site.await_way(&server, "xdp");
    let chain = |hook| {
        format!("nft 'add table ip mark_; add chain ip mark_ c {{ type filter hook {hook} priority 0; }}")
    };
    site.run("server", &format!("{}; add rule ip mark_ c udp sport 7777 ip dscp set cs1'", chain("output")));
    site.run(
        "router",
        &format!("{}; add rule ip mark_ c udp sport 7777 ip dscp != cs1 drop'", chain("forward")),
    );
    wait_until("they are back on the socket", || {
        let before = site.client_count("UdpInDatagrams");
        std::thread::sleep(std::time::Duration::from_millis(500));
        site.client_count("UdpInDatagrams") > before + 200.0
    });
    site.run("router", "nft flush ruleset");
    site.await_way(&server, "xdp");
    assert_eq!(server.metric("nodestrike_link_clients"), 24.0);
}

#[test]
#[ignore = "needs root, to make network namespaces"]
fn when_a_slow_device_holds_every_frame_the_socket_takes_over() {
    let site = Site::enter();
    let server = site.serve(2, &[]);
    let _bots = site.start_bots(IPV4, "classic");
    site.await_way(&server, "xdp");
    // A frame is out until its datagram is freed, which the router's queue now puts off.
    let delay = "ip link add slow type veth peer name slow_end; ip link set slow up; ip link set slow_end up;
        tc qdisc add dev slow root tbf rate 8bit burst 2kb limit 10mb";
    site.run("router", &format!("{delay}; nft 'add table netdev hold; add chain netdev hold c {{ type filter hook ingress device one priority 0; }}; add rule netdev hold c udp sport 7777 fwd to slow'"));
    wait_until("the frames run out", || detours(&server, "ring_full") > 200.0);
    site.run("router", "nft flush ruleset; ip link delete slow");
    site.await_way(&server, "xdp");
}

#[test]
#[ignore = "needs root, to make network namespaces"]
fn farewells_take_the_socket_where_they_can_wait_for_a_full_device() {
    let site = Site::enter();
    let mut server = site.serve(2, &[]);
    let _bots = site.start_bots(IPV4, "classic");
    wait_until("all have joined", || server.metric("nodestrike_clients") == 24.0);
    site.await_way(&server, "xdp");
    let chain = "add table ip evicts; add chain ip evicts c { type filter hook output priority 0; }";
    site.run("server", &format!("nft '{chain}; add rule ip evicts c udp sport 7777 @th,64,8 5 counter'"));
    server.process.signal(Signal::SIGTERM);
    assert!(server.process.wait().success());
    let counted = site.run("server", "nft list table ip evicts");
    assert!(counted.contains("packets 24 "), "{counted}");
}
