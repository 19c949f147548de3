//! Child processes that cannot outlive the agent, however it ends.

use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

/// Leads the process group, and kills it when the agent's end of a pipe closes. The kernel closes that
/// even after SIGKILL, and unlike a parent-death signal, this also reaches grandchildren.
const GUARD: &str = "trap '' HUP INT TERM; read -r _; kill -s KILL 0";

/// Between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_millis(1500);

/// How much of a dead process's output its error shows.
const LAST_OUTPUT_BYTES: u64 = 1200;

struct Process {
    name: String,
    child: Child,
    output: File,
}

/// A process group. Dropping it ends every process in it.
pub struct ProcessGroup {
    guard: Child,
    members: Vec<Process>,
    withheld: Vec<OsString>,
}

impl ProcessGroup {
    pub fn new() -> Result<Self> {
        let mut guard = Command::new("/bin/sh");
        guard.args(["-c", GUARD]).process_group(0);
        guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self {
            guard: guard.spawn().context("cannot start /bin/sh")?,
            members: Vec::new(),
            withheld: Vec::new(),
        })
    }

    /// Later members do not inherit the variables whose names start so.
    pub fn withhold_variables(&mut self, prefix: &str) {
        let names = std::env::vars_os().map(|(name, _)| name);
        self.withheld.extend(names.filter(|name| name.to_string_lossy().starts_with(prefix)));
    }

    /// Starts `command`, which errors will call `name`.
    pub fn spawn(&mut self, name: &str, command: &[String]) -> Result<()> {
        let (program, arguments) = command.split_first().context("the command is empty")?;
        let output = tempfile::tempfile().context("cannot make a temporary file; check $TMPDIR")?;
        let mut command = Command::new(program);
        command.args(arguments).process_group(pid(&self.guard).as_raw());
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
        self.withheld.iter().for_each(|name| _ = command.env_remove(name));
        let child = command.spawn().with_context(|| format!("cannot start {name} with {program:?}"))?;
        self.members.push(Process { name: name.into(), child, output });
        Ok(())
    }

    /// Fails if a member has ended, with its status and the last of its output.
    pub fn check(&mut self) -> Result<()> {
        for member in &mut self.members {
            if let Some(status) = member.child.try_wait()? {
                bail!("{} ended early ({status}){}", member.name, last_output(&mut member.output)?);
            }
        }
        Ok(())
    }

    /// The members and what they have started.
    pub fn processes(&self) -> Vec<Pid> {
        let groups = self.groups();
        let all = super::machine::ids_in("/proc").into_iter();
        let is_ours =
            |process| nix::unistd::getpgid(Some(process)).is_ok_and(|group| groups.contains(&group));
        all.filter(|&process| process != pid(&self.guard) && is_ours(process)).collect()
    }

    /// The guard's group, and those that members such as `timeout` may have made for themselves.
    fn groups(&self) -> Vec<Pid> {
        self.members.iter().map(|member| &member.child).chain([&self.guard]).map(pid).collect()
    }

    fn signal(&self, signal: Signal) {
        for group in self.groups() {
            // It fails only for a group that does not exist.
            let _ = killpg(group, signal);
        }
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.signal(Signal::SIGTERM);
        let deadline = Instant::now() + GRACE;
        let is_running = |member: &mut Process| matches!(member.child.try_wait(), Ok(None));
        while self.members.iter_mut().any(is_running) && Instant::now() < deadline {
            thread::sleep(super::POLL_INTERVAL);
        }
        self.signal(Signal::SIGKILL);
        for child in self.members.iter_mut().map(|member| &mut member.child).chain([&mut self.guard]) {
            let _ = child.wait();
        }
    }
}

fn pid(child: &Child) -> Pid {
    Pid::from_raw(child.id() as i32)
}

fn last_output(output: &mut File) -> Result<String> {
    output.seek(SeekFrom::Start(output.metadata()?.len().saturating_sub(LAST_OUTPUT_BYTES)))?;
    let mut bytes = Vec::new();
    output.take(LAST_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(match String::from_utf8_lossy(&bytes).trim() {
        "" => " and printed nothing".into(),
        words => format!(". Its last output:\n{words}"),
    })
}
