//! The server on trial: a real process, seen only through its signals, its log and its HTTP routes.

use std::mem::replace;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;

use anyhow::{Context, Result, bail, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use nodestrike::internal::{Scrape, http};

use super::log::Log;
use super::{Metrics, Network, PATIENCE, SERVER, eventually};
use crate::verdict::Verdict;

/// Flags for `setpriv`. The kernel kills the server when the thread that started it ends. It keeps only two capabilities:
/// `CAP_NET_RAW`, for AF_XDP, and `CAP_IPC_LOCK`, without which servers that run side by side would share one small
/// limit on locked memory.
const CONFINEMENT: [&str; 4] = [
    "--pdeathsig=KILL",
    "--bounding-set=-all,+net_raw,+ipc_lock",
    "--inh-caps=-all,+net_raw",
    "--ambient-caps=+net_raw",
];

/// The binary, and the user's flags for it, which override a trial's own.
pub struct Program {
    pub binary: PathBuf,
    pub flags: Vec<String>,
}

impl Program {
    /// Starts it once, so that a missing right, tool or flag is told once, and not as every trial's failure.
    pub fn check_it_starts(&self) -> Result<()> {
        let start = || Network::enter().and_then(|_network| Server::start(self, "--shards=1").map(drop));
        thread::scope(|scope| super::join(scope.spawn(start)))
    }
}

/// It lives in the namespace of the thread that starts it, and must be used from there.
pub struct Server {
    command: Command,
    child: Child,
    pub log: Log,
}

impl Server {
    pub const HTTP: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 9777);

    pub fn start(program: &Program, flags: &str) -> Result<Self> {
        Self::start_under("", program, flags)
    }

    /// `wrapper` is a command that becomes the one after it, such as `nice`.
    pub fn start_under(wrapper: &str, program: &Program, flags: &str) -> Result<Self> {
        let mut command = Command::new("setpriv");
        command.args(CONFINEMENT).args(wrapper.split_whitespace()).arg(&program.binary).arg("serve");
        command.args([format!("--listen={SERVER}"), format!("--metrics-listen={}", Self::HTTP)]);
        command.args(flags.split_whitespace()).args(&program.flags);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).process_group(0);
        let (child, log) = spawn(&mut command)?;
        let mut server = Self { command, child, log };
        server.await_listening()?;
        Ok(server)
    }

    /// Sends SIGKILL, and starts another as soon as this one has been reaped. Gives how this one ended.
    pub fn kill_and_restart(&mut self) -> Result<ExitStatus> {
        let status = self.kill()?;
        self.restart().map(|()| status)
    }

    pub fn kill(&mut self) -> Result<ExitStatus> {
        self.child.kill()?;
        Ok(self.child.wait()?)
    }

    /// For one that has ended.
    pub fn restart(&mut self) -> Result<()> {
        (self.child, self.log) = spawn(&mut self.command)?;
        self.await_listening()
    }

    /// Starts another with the same flags, which must include `--take-over`. Gives the one that it has replaced.
    pub fn take_over(&mut self) -> Result<OldProcess> {
        let (child, log) = spawn(&mut self.command)?;
        let old = OldProcess { child: replace(&mut self.child, child), log: replace(&mut self.log, log) };
        self.await_listening().map(|()| old)
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id() as i32)
    }

    pub fn signal(&self, signal: Signal) -> Result<()> {
        kill(self.pid(), signal).with_context(|| format!("cannot send the server {signal}"))
    }

    pub fn metrics(&mut self) -> Result<Metrics> {
        let page = Scrape::fetch(Self::HTTP);
        self.check_running()?;
        page.map(Metrics).context("the server does not answer /metrics")
    }

    pub fn is_healthy(&mut self) -> Result<bool> {
        let reply = http::get(Self::HTTP, "/healthz", PATIENCE);
        self.check_running()?;
        Ok(reply.context("the server does not answer /healthz")?.0 == 200)
    }

    /// Keeps its log flowing, and fails if it has ended.
    fn check_running(&mut self) -> Result<&str> {
        let status = self.child.try_wait()?;
        let said = self.log.read()?;
        match status {
            Some(status) => {
                bail!("the server ended ({status}): {}", cause(said).unwrap_or("it said nothing"))
            }
            None => Ok(said),
        }
    }

    fn await_listening(&mut self) -> Result<()> {
        let is_listening = |said: &str| said.contains(" listening listen=") || said.contains("\"listening\"");
        ensure!(
            eventually(|| self.check_running().map(is_listening))?,
            "the server never said that it is listening"
        );
        Ok(())
    }

    /// Once every client has gone, the server must empty, and then stop when told to.
    pub fn judge_shutdown(mut self, verdict: &mut Verdict) -> Result<()> {
        eventually(|| Ok(self.metrics()?.occupancy()?.is_empty()))?;
        let ghosts = self.metrics()?.occupancy()?;
        verdict.check("no client, connection or room remains", ghosts.is_empty(), ghosts.join(", "));

        self.signal(Signal::SIGTERM)?;
        self.judge_end("SIGTERM stops it", verdict)
    }

    /// It must end by itself with status 0, and have logged no error.
    pub fn judge_end(&mut self, condition: &str, verdict: &mut Verdict) -> Result<()> {
        let has_stopped = eventually(|| Ok(self.child.try_wait()?.is_some()))?;
        let status = self.kill()?;
        let seen = if has_stopped { status.to_string() } else { format!("still there after {PATIENCE:?}") };
        verdict.check(condition, status.success(), seen);
        if !self.log.is_jammed() {
            let error = first_error(self.log.read()?);
            verdict.check("it logs no error", error.is_none(), error.unwrap_or_default());
        }
        Ok(())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A server that has been taken over. It dies with the trial's thread, if it has not ended by then.
pub struct OldProcess {
    child: Child,
    log: Log,
}

impl OldProcess {
    /// How many rooms it says that it has to finish.
    pub fn rooms_at_retirement(&mut self) -> Result<f64> {
        let mut rooms = None;
        eventually(|| {
            let line = self.log.read()?.lines().find(|line| line.contains("a new build has taken over"));
            rooms = line.and_then(|line| {
                line.split_whitespace().find_map(|word| word.strip_prefix("rooms=")?.parse().ok())
            });
            Ok(rooms.is_some())
        })?;
        rooms.context("the old process never said that it was taken over")
    }

    /// Fails if it has ended in any other way.
    pub fn has_ended_well(&mut self) -> Result<bool> {
        let status = self.child.try_wait()?;
        let said = self.log.read()?;
        let is_well = status.is_none_or(|status| status.success()) && first_error(said).is_none();
        ensure!(is_well, "an old process failed: {}", cause(said).unwrap_or("it said nothing"));
        Ok(status.is_some())
    }
}

fn first_error(said: &str) -> Option<&str> {
    said.lines()
        .find(|line| line.starts_with("error:") || line.contains("ERROR") || line.contains("panicked"))
}

/// Advice and backtraces follow an error, so the last line is only a second best.
fn cause(said: &str) -> Option<&str> {
    first_error(said).or(said.lines().last())
}

fn spawn(command: &mut Command) -> Result<(Child, Log)> {
    let mut child = command.spawn().context("cannot run setpriv; install util-linux")?;
    let log = Log::open(child.stderr.take().expect("it was piped"))?;
    Ok((child, log))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cause_of_an_end_is_its_error_and_not_the_advice_after_it() {
        assert_eq!(cause("error: no such flag\n\nTry '--help'.\n"), Some("error: no such flag"));
        assert_eq!(cause("INFO listening\nx panicked at y\nnote: z\n"), Some("x panicked at y"));
        assert_eq!([cause("INFO one\nINFO two\n"), cause("")], [Some("INFO two"), None]);
    }
}
