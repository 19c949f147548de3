//! Two network namespaces joined by a veth pair, for what loopback cannot carry, such as AF_XDP.
//!
//! A plain veth does the receiver's kernel work in the sender's time. Here the bots' end is polled by a kernel
//! thread on the bots' cores, so the server pays only for sending, as it would with the bots on another machine.
//! The namespaces have no names and no link to anything else, and go with this process, however that ends.

use std::fs::{self, File};
use std::net::Ipv4Addr;
use std::os::fd::AsRawFd;
use std::process::{self, Command};

use anyhow::{Context, Result, ensure};
use nix::sched::{CloneFlags, setns, unshare};
use nix::unistd::Pid;

use crate::agent::machine::{ids_in, pin_to_cores};

/// These are in the range that is set aside for benchmarks.
pub const SERVER: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 1);
const GATEWAY: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 2);
const BOTS_NETWORK: &str = "198.19.0.0/16";
pub const FIRST_BOT: Ipv4Addr = Ipv4Addr::new(198, 19, 0, 1);

/// The bots that their network has addresses for.
pub const MOST_BOTS: u32 = 65_534;

/// Dropping it returns the thread to the namespace that it came from.
pub struct Veth {
    home: File,
    server: File,
    bots: File,
}

impl Veth {
    /// Builds it, and leaves this thread on the bots' side.
    pub fn new(bot_cores: &[usize]) -> Result<Self> {
        let home = current_namespace()?;
        let veth = Self { home, server: enter_new_namespace()?, bots: enter_new_namespace()? };
        // A kernel thread is known only by its device's name, so no other device may have this one.
        let device = format!("ns{:06x}", fastrand::u32(..1 << 24));
        let server_namespace = format!("/proc/{}/fd/{}", process::id(), veth.server.as_raw_fd());
        shell(&format!(
            "ip link add name {device} type veth peer name to-bots netns {server_namespace}
             ip address add {GATEWAY}/24 dev {device}
             ip link set dev lo up
             ip link set dev {device} up
             ip route add local {BOTS_NETWORK} dev lo"
        ))?;

        // A veth hands datagrams to its peer's NAPI only if TSO is off here, and GRO is on there.
        veth.enter_server_side()?;
        shell(&format!(
            "ip address add {SERVER}/24 dev to-bots
             ip link set dev lo up
             ip link set dev to-bots up
             ip route add {BOTS_NETWORK} via {GATEWAY}
             ethtool --features to-bots tso off"
        ))?;

        // The thread polls on a 50 µs timer, so that the server does not pay for waking it.
        veth.enter_bots_side()?;
        shell(&format!(
            "ethtool --features {device} gro on
             mount -t sysfs sysfs /sys
             echo 50000 >/sys/class/net/{device}/gro_flush_timeout
             echo 1000 >/sys/class/net/{device}/napi_defer_hard_irqs
             echo 1 >/sys/class/net/{device}/threaded"
        ))?;

        // It goes ahead of the bots, or the veth's ring of 256 datagrams would overflow while they play.
        let threads = napi_threads(&device);
        ensure!(!threads.is_empty(), "cannot see the veth's kernel thread; run outside any container");
        pin_to_cores(&threads, bot_cores)?;
        threads.iter().try_for_each(|thread| shell(&format!("chrt --fifo --pid 1 {thread}")))?;
        Ok(veth)
    }

    /// Moves this thread, and with it the sockets, threads and processes that it makes from now on.
    pub fn enter_server_side(&self) -> Result<()> {
        enter(&self.server)
    }

    pub fn enter_bots_side(&self) -> Result<()> {
        enter(&self.bots)
    }
}

impl Drop for Veth {
    fn drop(&mut self) {
        // If it fails, the thread stays where there is still a loopback.
        let _ = enter(&self.home);
    }
}

fn current_namespace() -> Result<File> {
    File::open("/proc/thread-self/ns/net").context("cannot open this thread's network namespace")
}

fn enter_new_namespace() -> Result<File> {
    unshare(CloneFlags::CLONE_NEWNET).context("cannot make the veth rig's namespaces; run as root")?;
    current_namespace()
}

fn enter(namespace: &File) -> Result<()> {
    setns(namespace, CloneFlags::CLONE_NEWNET).context("cannot enter a network namespace")
}

/// Runs a script in this thread's network namespace. What it mounts is seen by nothing else.
fn shell(script: &str) -> Result<()> {
    let advice = "cannot set up the veth rig, which needs root, iproute2, ethtool and util-linux";
    let output = Command::new("unshare").args(["--mount", "sh", "-ec", script]).output().context(advice)?;
    ensure!(output.status.success(), "{advice}: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(())
}

fn napi_threads(device: &str) -> Vec<Pid> {
    let prefix = format!("napi/{device}-");
    let has_prefix = |name: String| name.starts_with(&prefix);
    let mut threads = ids_in("/proc");
    threads.retain(|thread| fs::read_to_string(format!("/proc/{thread}/comm")).is_ok_and(has_prefix));
    threads
}

#[cfg(test)]
mod tests {
    use nix::sched::sched_getaffinity;

    use super::*;
    use crate::agent::machine::usable_cores;

    #[test]
    #[ignore = "needs root, iproute2 and ethtool"]
    fn the_bots_end_is_polled_on_their_core_and_the_thread_goes_home_afterwards() {
        let namespace = || fs::read_link("/proc/thread-self/ns/net").unwrap();
        let home = namespace();
        let core = usable_cores().unwrap().pop().unwrap();
        let veth = Veth::new(&[core]).unwrap();
        assert_ne!(namespace(), home);

        let devices = fs::read_to_string("/proc/thread-self/net/dev").unwrap();
        let mut names = devices.lines().filter_map(|line| Some(line.split_once(':')?.0.trim()));
        let thread = napi_threads(names.find(|name| name.starts_with("ns")).unwrap())[0];
        let allowed = sched_getaffinity(thread).unwrap();
        assert!((0..=core).all(|each| allowed.is_set(each) == Ok(each == core)));
        shell(&format!("chrt --pid {thread} | grep -q SCHED_FIFO")).unwrap();

        drop(veth);
        assert_eq!(namespace(), home);
    }
}
