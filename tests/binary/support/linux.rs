//! Signalling a server, and stopping it or one of its threads.

use nix::sys::ptrace;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;

use super::{Process, Server, wait_until};

impl Process {
    /// A figure of memory from `/proc/PID/status`.
    pub fn kibibytes(&self, name: &str) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let line = status.lines().find(|line| line.starts_with(name)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse().unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.id() as i32), signal).unwrap();
    }
}

impl Server {
    /// The ids and `/proc` status of the threads whose name starts so.
    pub fn threads(&self, name: &str) -> Vec<(Pid, String)> {
        let tasks = std::fs::read_dir(format!("/proc/{}/task", self.process.child.id())).unwrap();
        let statuses = tasks.map(|task| task.unwrap()).map(|task| {
            let id = Pid::from_raw(task.file_name().to_str().unwrap().parse().unwrap());
            (id, std::fs::read_to_string(task.path().join("status")).unwrap())
        });
        statuses.filter(|(_, status)| status.starts_with(&format!("Name:\t{name}"))).collect()
    }

    pub fn pause(&self) {
        self.process.signal(Signal::SIGSTOP);
        wait_until("it has stopped", || {
            self.threads("").iter().all(|(_, status)| status.contains("(stopped)"))
        });
    }

    pub fn resume(&self) {
        self.process.signal(Signal::SIGCONT);
    }
}

/// One thread of the server, stopped as a debugger would, until this is dropped.
pub struct Stall(Pid);

impl Stall {
    pub fn new(server: &Server, thread: &str) -> Self {
        wait_until("the thread runs", || !server.threads(thread).is_empty());
        let (id, _) = server.threads(thread)[0];
        ptrace::seize(id, ptrace::Options::empty()).unwrap();
        ptrace::interrupt(id).unwrap();
        waitpid(id, Some(WaitPidFlag::__WALL)).unwrap();
        Self(id)
    }
}

impl Drop for Stall {
    fn drop(&mut self) {
        // If the process has exited meanwhile, its end is held up until we collect the thread.
        if ptrace::detach(self.0, None).is_err() {
            waitpid(self.0, Some(WaitPidFlag::__WALL)).unwrap();
        }
    }
}
