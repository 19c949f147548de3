//! Machines that refuse things, imitated with real seccomp filters.

use std::collections::BTreeMap;

use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use crate::support::{Client, Player, Setup, ids, stderr};

/// Runs `test` on a thread where `call` fails with `errno`, as it then does in that thread's children.
fn refusing(call: i64, argument: Option<(u8, i32)>, errno: i32, test: impl FnOnce() + Send) {
    let equals = |(index, value)| {
        SeccompCondition::new(index, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, value as u64).unwrap()
    };
    let rules = argument.map(|value| SeccompRule::new(vec![equals(value)]).unwrap()).into_iter().collect();
    let refusal = SeccompAction::Errno(errno as u32);
    let architecture = std::env::consts::ARCH.try_into().unwrap();
    let filter =
        SeccompFilter::new(BTreeMap::from([(call, rules)]), SeccompAction::Allow, refusal, architecture);
    let program: BpfProgram = filter.unwrap().try_into().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            seccompiler::apply_filter(&program).unwrap();
            test();
        });
    });
}

#[test]
fn where_io_uring_is_refused_auto_says_why_and_falls_back_and_uring_fails() {
    for (call, errno, reason) in [
        (libc::SYS_io_uring_setup, libc::EPERM, "seccomp"),
        (libc::SYS_io_uring_setup, libc::ENOSYS, "has no io_uring"),
        (libc::SYS_io_uring_setup, libc::EINVAL, "Linux 6.1"),
        (libc::SYS_io_uring_register, libc::ENOMEM, "ulimit -l"),
        (libc::SYS_io_uring_enter, libc::EPERM, "io_uring_enter"),
    ] {
        refusing(call, None, errno, || {
            let server = Setup::ANY.start(&[]);
            assert!(server.warned(reason) && server.field("io") == "mmsg", "{:?}", server.log);
            assert_eq!(server.series("nodestrike_info", "io=\"mmsg\""), [1.0]);
            assert_eq!(ids(&Client::join(server.address).move_to(1)), [1]);

            let strict = Setup::ANY.command(&["--io=uring"]).output().unwrap();
            assert!(
                strict.status.code() == Some(1) && stderr(&strict).contains(reason),
                "{}",
                stderr(&strict)
            );
        });
    }
}

#[test]
fn where_io_uring_is_allowed_auto_uses_it() {
    assert_eq!(Setup::ANY.start(&[]).field("io"), "uring");
}

#[test]
fn without_ipv6_a_bare_port_serves_ipv4_and_an_ipv6_address_is_an_error() {
    refusing(libc::SYS_socket, Some((0, libc::AF_INET6)), libc::EAFNOSUPPORT, || {
        for io in ["uring", "mmsg"] {
            let server = Setup { io, shards: 2 }.start(&["--listen=0", "--classic-allow=127.0.0.1"]);
            assert_eq!(server.address.ip().to_string(), "0.0.0.0");
            assert_eq!(ids(&Client::join(([127, 0, 0, 1], server.address.port()).into()).move_to(1)), [1]);
        }
        assert!(stderr(&Setup::ANY.command(&["--listen=[::1]:0"]).output().unwrap()).contains("no IPv6"));
    });
}

#[test]
fn where_pinning_is_refused_it_says_so_and_serves() {
    refusing(libc::SYS_sched_setaffinity, None, libc::EPERM, || {
        let server = Setup::ANY.start(&[]);
        assert!(server.warned("unpinned") && server.field("cores") == "none");
        assert_eq!(ids(&Client::join(server.address).move_to(1)), [1]);
    });
}

#[test]
fn a_shard_whose_socket_fails_ends_the_process_with_the_cause() {
    refusing(libc::SYS_recvmmsg, None, libc::EIO, || {
        let output = Setup::ANY.command(&["--io=mmsg"]).output().unwrap();
        assert!(output.status.code() == Some(1) && stderr(&output).contains("failed: Input/output error"));
    });
}

#[test]
fn where_steering_is_refused_link_runs_on_one_shard_and_classic_alone_on_all() {
    refusing(libc::SYS_setsockopt, Some((2, libc::SO_ATTACH_REUSEPORT_CBPF)), libc::EPERM, || {
        let setup = Setup { shards: 4, ..Setup::ANY };
        let server = setup.start(&[]);
        assert!(server.warned("SO_ATTACH_REUSEPORT_CBPF") && server.field("shards") == 1, "{:?}", server.log);
        let _players = ["a", "b", "c", "d", "e"].map(|room| Player::enter(&server, room));
        assert_eq!(setup.start(&["--games=none"]).field("shards"), 4);
    });
}
