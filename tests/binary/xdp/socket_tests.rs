//! Running the tests that every back end must pass on `xdp`, and making sure that they did not pass by its socket.

use crate::support::Setup;
use crate::support::site::{self, Site};

/// Only what goes by the socket meets these rules, so what reaches the router unmarked was a frame. A classic
/// datagram's first byte is under 0x80, and one that fits a frame has no reason to take the socket, unless it is an EVICT, 5, at a stop.
const SERVER_RULES: &str = "
    counter by_socket {}
    counter classic_by_socket {}
    chain out {
        type filter hook output priority 0
        meta l4proto != udp accept
        counter name by_socket
        udp length <= 1994 @th,64,8 < 0x80 @th,64,8 != 5 counter name classic_by_socket
        ip dscp set cs1
        ip6 dscp set cs1
    }";

const ROUTER_RULES: &str = "
    counter frames {}
    chain in {
        type filter hook prerouting priority 0
        iifname one ip protocol udp ip dscp cs0 counter name frames
        iifname one ip6 nexthdr udp ip6 dscp cs0 counter name frames
    }";

pub fn run_socket_test(test: fn(Setup), shards: usize) {
    let site = Site::enter();
    for (machine, rules) in [("server", SERVER_RULES), ("router", ROUTER_RULES)] {
        site.run(machine, &format!("nft 'table inet ways {{ {rules}\n}}'"));
    }
    // The server has one interface, knows its gateway from the first datagram on, and can be sent a broadcast.
    let gateway = site.run("router", "cat /sys/class/net/one/address");
    let pin = |address| format!("ip neigh replace {address} dev one lladdr {}", gateway.trim());
    site.run("server", &format!("ip link delete two; {}; {}", pin("10.77.1.2"), pin("fd77:1::2")));
    site.run("router", "cd /proc/sys/net/ipv4/conf; echo 1 | tee all/bc_forwarding far/bc_forwarding");
    // As on loopback, so that the longest datagrams do not each cross in 45 fragments.
    for (machine, link) in [("server", "one"), ("router", "one"), ("router", "far"), ("client", "far")] {
        site.run(machine, &format!("ip link set {link} mtu 65535"));
    }

    site::move_to("client");
    test(Setup { io: "xdp", shards });

    let count = |machine, name| -> u64 {
        let counter = site.run(machine, &format!("nft list counter inet ways {name}"));
        counter.split_whitespace().skip_while(|&word| word != "packets").nth(1).unwrap().parse().unwrap()
    };
    assert_eq!(count("server", "classic_by_socket"), 0);
    assert!(count("router", "frames") > 0 || count("server", "by_socket") == 0, "all went by the socket");
}
