//! A network namespace with no name. Only open files and threads keep it, so it goes with this process,
//! however that ends.

use std::fs::File;
use std::net::SocketAddr;
use std::os::fd::AsRawFd;
use std::process::Command;
use std::thread;

use anyhow::{Context, Result, ensure};
use nix::sched::{CloneFlags, setns, unshare};
use serde_json::Value;

use super::SERVER;

pub struct Namespace {
    file: File,
    /// Where bots in this namespace find the server.
    pub server: SocketAddr,
}

impl Namespace {
    pub fn new() -> Result<Self> {
        let namespace = on_another_thread(|| {
            unshare(CloneFlags::CLONE_NEWNET).context(
                "cannot make a network namespace; run as root, or under `unshare --map-root-user`",
            )?;
            Self::of_this_thread()
        })?;
        namespace.run("ip link set lo up")?;
        Ok(namespace)
    }

    fn of_this_thread() -> Result<Self> {
        Ok(Self { file: File::open("/proc/thread-self/ns/net")?, server: SERVER })
    }

    /// What `ip` takes for a namespace's name.
    pub fn path(&self) -> String {
        format!("/proc/{}/fd/{}", std::process::id(), self.file.as_raw_fd())
    }

    /// Moves this thread here, and with it the sockets, threads and processes that it makes from now on.
    pub fn enter(&self) -> Result<()> {
        setns(&self.file, CloneFlags::CLONE_NEWNET).context("cannot enter a network namespace")
    }

    /// Does `work` here. The sockets and threads that it makes stay here.
    pub fn within<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        on_another_thread(|| self.enter().and_then(|()| work()))
    }

    /// As [`Self::within`], but on this thread: for starting a process that dies with the thread that started it.
    pub fn visit<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let home = Self::of_this_thread()?;
        self.enter()?;
        let outcome = work();
        home.enter().and(outcome)
    }

    /// Runs a command here, without a shell, and gives its output.
    pub fn run(&self, line: &str) -> Result<String> {
        self.run_words(&line.split_whitespace().collect::<Vec<_>>())
    }

    /// The same, for arguments that may hold spaces.
    pub fn run_words(&self, words: &[&str]) -> Result<String> {
        let (program, arguments) = words.split_first().context("a command is empty")?;
        let output = self.within(|| {
            let output = Command::new(program).args(arguments).output();
            output.with_context(|| format!("cannot run {program}; install iproute2, nftables and mount"))
        })?;
        ensure!(
            output.status.success(),
            "{}: {}",
            words.join(" "),
            String::from_utf8_lossy(&output.stderr).trim()
        );
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }

    /// Puts nftables rules on a hook. A rule that says `counter comment "NAME"` can be read by [`Self::counted`].
    pub fn filter(&self, hook: &str, rules: &[&str]) -> Result<()> {
        let chain = format!("type filter hook {hook} priority 0; {};", rules.join("; "));
        self.run(&format!("nft add table ip trial {{ chain {hook} {{ {chain} }}; }}")).map(drop)
    }

    pub fn stop_filtering(&self) -> Result<()> {
        self.run("nft delete table ip trial").map(drop)
    }

    pub fn counted(&self, name: &str) -> Result<Traffic> {
        let table: Value = serde_json::from_str(&self.run("nft --json list table ip trial")?)?;
        let rules = table["nftables"].as_array().into_iter().flatten().map(|entry| &entry["rule"]);
        let statements =
            rules.filter(|rule| rule["comment"] == name).filter_map(|rule| rule["expr"].as_array());
        let traffic = statements.flatten().map(|statement| &statement["counter"]).find_map(|counter| {
            Some(Traffic { packets: counter["packets"].as_u64()?, bytes: counter["bytes"].as_u64()? })
        });
        traffic.with_context(|| format!("nftables has no counter called {name}"))
    }
}

/// Whole IP packets, headers and all.
pub struct Traffic {
    pub packets: u64,
    pub bytes: u64,
}

fn on_another_thread<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread::scope(|scope| super::join(scope.spawn(work)))
}
