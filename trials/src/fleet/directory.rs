//! The fleet's directory: a real Valkey with no disk, in a namespace of its own.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::lab::{Namespace, eventually};

pub fn find_valkey() -> Result<()> {
    for program in ["valkey-server", "valkey-cli"] {
        let output = Command::new(program).arg("--version").output();
        output.with_context(|| format!("cannot run {program}; install Valkey, and put it on PATH"))?;
    }
    Ok(())
}

pub struct Directory {
    pub address: Ipv4Addr,
    namespace: Namespace,
    process: Option<Child>,
}

impl Directory {
    pub fn new(namespace: Namespace, address: Ipv4Addr) -> Self {
        Self { address, namespace, process: None }
    }

    /// It starts empty, and dies with this thread.
    pub fn start(&mut self) -> Result<()> {
        let mut command = Command::new("setpriv");
        command.args(["--pdeathsig=KILL", "valkey-server", "--save", "", "--protected-mode", "no"]);
        command.args(["--dir", super::files::FOLDER]).stdin(Stdio::null()).stdout(Stdio::null());
        self.process = Some(self.namespace.visit(|| Ok(command.spawn()?))?);
        ensure!(eventually(|| Ok(self.ask(&["ping"]).is_ok()))?, "valkey-server never answered");
        Ok(())
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill();
            let _ = process.wait();
        }
    }

    /// Each room's name in lower case, and the `HOST:PORT` of the server that has it.
    pub fn owners(&self) -> Result<BTreeMap<String, String>> {
        let lines = self.ask(&["hgetall", "nodestrike:1:names"])?;
        let entry = |[key, id]: &[String; 2]| {
            Some((key.rsplit('\t').next()?.to_lowercase(), id.split(' ').next()?.to_owned()))
        };
        Ok(lines.as_chunks().0.iter().filter_map(entry).collect())
    }

    /// All that it holds beyond what says that so many servers are alive.
    pub fn leftovers(&self, servers: usize) -> Result<Vec<String>> {
        let mut leftovers: Vec<_> = self.owners()?.keys().map(|name| format!("the name {name}")).collect();
        for key in self.ask(&["keys", "*"])? {
            let count = match key.split(':').nth(2) {
                None | Some("sweeping") => continue,
                Some("keys") if self.ask(&["zcard", &key])? == ["1"] => continue,
                Some("leases" | "loads") => self.ask(&["zcard", &key])?,
                Some("servers") => self.ask(&["hlen", &key])?,
                Some(_) => Vec::new(),
            };
            if count != [servers.to_string()] {
                leftovers.push(format!("the key {key}"));
            }
        }
        Ok(leftovers)
    }

    fn ask(&self, command: &[&str]) -> Result<Vec<String>> {
        let answer = self.namespace.run_words(&[&["valkey-cli", "-e", "--raw"], command].concat())?;
        Ok(answer.lines().filter(|line| !line.is_empty()).map(String::from).collect())
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        self.kill();
    }
}
