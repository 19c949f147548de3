//! Runs the real program in a folder of its own, and finds any process that it leaves behind.
#![allow(dead_code, reason = "each test file uses a part")]

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::unistd::Pid;
use serde_json::Value;
use tempfile::TempDir;

pub const BENCH: &str = env!("CARGO_BIN_EXE_nodestrike-bench");

/// The shortest run there is, before a test's own flags.
const SHORTEST: [(&str, &str); 4] =
    [("--clients", "3"), ("--duration", "1s"), ("--repetitions", "1"), ("--warm-up", "100ms")];

pub struct Lab(TempDir);

pub struct Finished {
    pub code: Option<i32>,
    /// Standard error, and then standard output.
    pub said: String,
}

impl Finished {
    #[track_caller]
    pub fn expect(&self, code: i32, phrases: &[&str]) {
        assert_eq!(self.code, Some(code), "{}", self.said);
        for phrase in phrases {
            assert!(self.said.contains(phrase), "{phrase:?} is not in: {}", self.said);
        }
    }
}

impl Lab {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Every descendant inherits the working folder, which is how `processes` knows them.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(BENCH);
        command.args(arguments).current_dir(self.0.path()).process_group(0);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn start(&self, plan: &str, flags: &[&str]) -> Child {
        let mut command = self.command(&["run", plan, "--out", "out"]);
        for (flag, value) in SHORTEST.iter().filter(|(flag, _)| !flags.contains(flag)) {
            command.args([flag, value]);
        }
        command.args(flags).spawn().unwrap()
    }

    /// Waits for the program, and then for the last of its descendants.
    pub fn finish(&self, child: Child) -> Finished {
        let output = child.wait_with_output().unwrap();
        wait_until("no process is left", || self.processes().is_empty());
        let said = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
        Finished { code: output.status.code(), said }
    }

    pub fn run(&self, plan: &str, flags: &[&str]) -> Finished {
        self.finish(self.start(plan, flags))
    }

    pub fn report(&self) -> Finished {
        self.finish(self.command(&["report", "out"]).spawn().unwrap())
    }

    /// The live processes that were started here, each with its command line.
    pub fn processes(&self) -> Vec<(Pid, String)> {
        let home = self.0.path().canonicalize().unwrap();
        let describe = |entry: fs::DirEntry| {
            let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?);
            fs::read_link(entry.path().join("cwd")).ok().filter(|folder| *folder == home)?;
            Some((pid, fs::read_to_string(entry.path().join("cmdline")).ok()?.replace('\0', " ")))
        };
        fs::read_dir("/proc").unwrap().flatten().filter_map(describe).collect()
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path("out").join(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// A figure of a round, such as `select_3_1`.
    pub fn figure(&self, round: &str, key: &str) -> f64 {
        let figures = &self.json(&format!("steps/{round}.json"))["figures"];
        figures[key].as_f64().unwrap_or_else(|| panic!("{round} has no {key}: {figures}"))
    }

    /// The names of the saved rounds, in order.
    pub fn rounds(&self) -> Vec<String> {
        let files = fs::read_dir(self.path("out/steps")).into_iter().flatten().flatten();
        let mut names: Vec<String> =
            files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".json")?.into())).collect();
        names.sort();
        names
    }
}

pub fn pid(child: &Child) -> Pid {
    Pid::from_raw(child.id() as i32)
}

/// A path as one word of a command.
pub fn quoted(path: impl AsRef<Path>) -> String {
    shlex::try_quote(path.as_ref().to_str().unwrap()).unwrap().into_owned()
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
