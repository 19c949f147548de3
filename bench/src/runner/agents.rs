//! The agents of one round, as the runner sees them.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use crate::agent::messages::{GREETING, Order, Reply};
use crate::command::CommandLine;

/// How soon a wait notices Ctrl-C.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
const LOGIN_PATIENCE: Duration = Duration::from_secs(60);
const EXIT_PATIENCE: Duration = Duration::from_secs(10);

enum Heard {
    Greeting { version: String },
    Reply(Reply),
    HungUp,
}

struct Agent {
    /// What errors begin with: empty for a local agent.
    error_prefix: String,
    process: Child,
    error_output: Option<JoinHandle<String>>,
}

/// Agents are numbered in the order that they were started. Dropping this ends them all.
pub struct Agents<'a> {
    agents: Vec<Agent>,
    sender: Sender<(usize, Heard)>,
    heard: Receiver<(usize, Heard)>,
    interrupted: &'a AtomicBool,
}

impl<'a> Agents<'a> {
    /// Starts the agent `program` through each prefix, and waits until all have answered.
    pub fn start(
        program: &str,
        prefixes: &[Option<&CommandLine>],
        interrupted: &'a AtomicBool,
    ) -> Result<Self> {
        let (sender, heard) = mpsc::channel();
        let mut agents = Self { agents: Vec::new(), sender, heard, interrupted };
        for prefix in prefixes {
            agents.start_one(program, *prefix)?;
        }
        let deadline = Instant::now() + LOGIN_PATIENCE;
        for _ in prefixes {
            let heard =
                agents.hear(deadline, "every agent to start; a prefix must log in without a prompt")?;
            if let (index, Heard::Greeting { version }) = heard {
                ensure!(
                    version == env!("CARGO_PKG_VERSION"),
                    "{}{program} is version {version}; copy this build there",
                    agents.agents[index].error_prefix
                );
            }
        }
        Ok(agents)
    }

    fn start_one(&mut self, program: &str, prefix: Option<&CommandLine>) -> Result<()> {
        // `ssh` parses its arguments again, and `ip netns exec` does not. Both pass the one word `sh`
        // through unharmed, so everything else travels on standard input.
        let words: Vec<&str> = match prefix {
            Some(prefix) => prefix.words().iter().map(String::as_str).chain(["sh"]).collect(),
            None => vec!["/bin/sh"],
        };
        let mut command = Command::new(words[0]);
        // In a group of its own, the agent is spared the terminal's Ctrl-C, and is dismissed in order.
        command.args(&words[1..]).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = command.spawn().with_context(|| format!("cannot start {:?}", words[0]))?;

        let index = self.agents.len();
        let sender = self.sender.clone();
        let (stdout, mut stderr) = process.stdout.take().zip(process.stderr.take()).expect("both are piped");
        thread::spawn(move || listen(stdout, |heard| drop(sender.send((index, heard)))));
        let error_output = Some(thread::spawn(move || {
            let mut bytes = Vec::new();
            let _ = stderr.read_to_end(&mut bytes);
            String::from_utf8_lossy(&bytes).trim().to_owned()
        }));
        let error_prefix = prefix.map_or(String::new(), |prefix| format!("through `{prefix}`: "));
        self.agents.push(Agent { error_prefix, process, error_output });
        self.write_line(index, &format!("exec {} agent", shlex::try_quote(program)?));
        Ok(())
    }

    pub fn order(&mut self, agent: usize, order: &Order) {
        self.write_line(agent, &serde_json::to_string(order).expect("orders are plain data"));
    }

    fn write_line(&mut self, agent: usize, line: &str) {
        // If the agent is gone, its hang-up is about to say so, and why.
        let _ = self.agents[agent].process.stdin.as_mut().map(|stdin| writeln!(stdin, "{line}"));
    }

    /// The next reply from any agent. An agent's failure is an error, and so is the deadline.
    pub fn reply(&mut self, deadline: Instant, awaited: &str) -> Result<(usize, Reply)> {
        loop {
            if let (agent, Heard::Reply(reply)) = self.hear(deadline, awaited)? {
                return Ok((agent, reply));
            }
        }
    }

    fn hear(&mut self, deadline: Instant, awaited: &str) -> Result<(usize, Heard)> {
        loop {
            ensure!(!self.interrupted.load(Ordering::Relaxed), "interrupted");
            ensure!(Instant::now() < deadline, "gave up waiting for {awaited}");
            let Ok((index, heard)) = self.heard.recv_timeout(POLL_INTERVAL) else { continue };
            let agent = &mut self.agents[index];
            match heard {
                Heard::Reply(Reply::Failed(cause)) => bail!("{}{cause}", agent.error_prefix),
                Heard::HungUp => {
                    let cause = agent.cause_of_death();
                    bail!("{}the agent ended ({cause}); check the prefix and --agent", agent.error_prefix)
                }
                heard => return Ok((index, heard)),
            }
        }
    }
}

impl Agent {
    fn cause_of_death(&mut self) -> String {
        self.reap(Instant::now() + EXIT_PATIENCE);
        // An ssh control master can hold standard error open long after its client has gone.
        thread::sleep(POLL_INTERVAL);
        let error_output =
            self.error_output.take_if(|thread| thread.is_finished()).and_then(|thread| thread.join().ok());
        let status = self.process.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
        error_output.filter(|text| !text.is_empty()).unwrap_or(status)
    }

    fn reap(&mut self, deadline: Instant) {
        while matches!(self.process.try_wait(), Ok(None)) && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(5));
        }
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Drop for Agents<'_> {
    fn drop(&mut self) {
        self.agents.iter_mut().for_each(|agent| agent.process.stdin = None);
        let deadline = Instant::now() + EXIT_PATIENCE;
        self.agents.iter_mut().for_each(|agent| agent.reap(deadline));
    }
}

fn listen(stdout: ChildStdout, tell: impl Fn(Heard)) {
    let lines = BufReader::new(stdout).split(b'\n').map_while(Result::ok);
    let mut lines = lines.map(|line| String::from_utf8_lossy(&line).into_owned());
    if let Some(version) = lines.find_map(|line| Some(line.strip_prefix(GREETING)?.trim().to_owned())) {
        tell(Heard::Greeting { version });
    }
    for line in lines {
        let garbled =
            |_| Reply::Failed(format!("the agent said {line:?}; a prefix must not allocate a terminal"));
        tell(Heard::Reply(serde_json::from_str(&line).unwrap_or_else(garbled)));
    }
    tell(Heard::HungUp);
}
