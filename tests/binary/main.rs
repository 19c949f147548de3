//! The real `nodestrike` binary, on loopback or across network namespaces.

// Off Linux, some of `support` has no test to serve.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports))]

/// Runs each test on every back end that this system has.
macro_rules! on_every_setup {
    ($($test:ident),* $(,)?) => {
        on_every_setup!($($test),*; not on portable:);
    };
    ($($test:ident),*; not on portable: $($fast:ident),* $(,)?) => {
        #[cfg(target_os = "linux")]
        on_every_setup!(@setup uring_1, "uring", 1; $($test)* $($fast)*);
        #[cfg(target_os = "linux")]
        on_every_setup!(@setup uring_4, "uring", 4; $($test)* $($fast)*);
        #[cfg(target_os = "linux")]
        on_every_setup!(@setup mmsg_1, "mmsg", 1; $($test)* $($fast)*);
        #[cfg(target_os = "linux")]
        on_every_setup!(@setup mmsg_4, "mmsg", 4; $($test)* $($fast)*);
        #[cfg(target_os = "linux")]
        on_every_setup!(@xdp xdp_1, 1; $($test)* $($fast)*);
        #[cfg(target_os = "linux")]
        on_every_setup!(@xdp xdp_4, 4; $($test)* $($fast)*);
        on_every_setup!(@setup portable, "portable", 1; $($test)*);
    };
    (@xdp $name:ident, $shards:literal; $($test:ident)*) => {
        mod $name {
            $(
                #[test]
                #[ignore = "needs root, to make network namespaces"]
                fn $test() { crate::xdp::run_socket_test(super::$test, $shards) }
            )*
        }
    };
    (@setup $name:ident, $io:literal, $shards:literal; $($test:ident)*) => {
        mod $name {
            $(#[test] fn $test() { super::$test(crate::support::Setup { io: $io, shards: $shards }) })*
        }
    };
}

mod keys;
mod play;
mod portable;
mod support;
mod tokens;
mod waking;

// These use signals, `/proc`, or several shards.
#[cfg(target_os = "linux")]
mod agones;
#[cfg(target_os = "linux")]
mod drain;
#[cfg(target_os = "linux")]
mod faults;
#[cfg(target_os = "linux")]
mod flags;
#[cfg(all(target_os = "linux", feature = "fleet"))]
mod fleet;
#[cfg(target_os = "linux")]
mod http;
#[cfg(target_os = "linux")]
mod lifecycle;
#[cfg(target_os = "linux")]
mod link;
#[cfg(target_os = "linux")]
mod load;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod memory;
#[cfg(target_os = "linux")]
mod namespaces;
#[cfg(target_os = "linux")]
mod operator;
#[cfg(target_os = "linux")]
mod own_server;
#[cfg(target_os = "linux")]
mod released;
#[cfg(target_os = "linux")]
mod reload;
#[cfg(target_os = "linux")]
mod sandbox;
#[cfg(target_os = "linux")]
mod stopping;
#[cfg(target_os = "linux")]
mod systemd;
#[cfg(target_os = "linux")]
mod take_over;
#[cfg(all(target_os = "linux", feature = "web"))]
mod web;
#[cfg(target_os = "linux")]
mod xdp;
