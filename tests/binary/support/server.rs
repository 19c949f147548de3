//! Child processes that end with their test, and `serve` as one of them.

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::process::{Child, ChildStderr, Command, ExitStatus, Stdio};

use nodestrike::client::Client;
use nodestrike::internal::{Scrape, http};
use nodestrike::link::Join;
use serde_json::Value;

use super::{PATIENCE, wait_until};

pub struct Process {
    pub child: Child,
    pub stderr: BufReader<ChildStderr>,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Self { stderr: BufReader::new(child.stderr.take().unwrap()), child }
    }

    /// The lines of stderr up to the first that contains `text`.
    pub fn read_until(&mut self, text: &str) -> Vec<String> {
        let mut lines = Vec::new();
        for line in (&mut self.stderr).lines() {
            lines.push(line.unwrap());
            if lines.last().unwrap().contains(text) {
                return lines;
            }
        }
        panic!("the process ended without saying {text:?}: {lines:#?}");
    }

    pub fn wait(&mut self) -> ExitStatus {
        wait_until("the process exits", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub struct Server {
    pub process: Process,
    pub address: SocketAddr,
    pub http: SocketAddr,
    /// The start-up log. Its last entry says `listening`.
    pub log: Vec<Value>,
}

impl Server {
    pub fn start(command: &mut Command) -> Self {
        Self::once_listening(Process::spawn(command))
    }

    pub fn once_listening(mut process: Process) -> Self {
        let lines = process.read_until("\"listening\"");
        let log: Vec<Value> = lines.iter().map(|line| serde_json::from_str(line).unwrap()).collect();
        let address = |field: &str| log.last().unwrap()[field].as_str().unwrap().parse().unwrap();
        Self { address: address("listen"), http: address("metrics"), process, log }
    }

    /// A client that has been given a seat.
    pub fn admit(&self, join: Join) -> Client {
        let mut client = Client::connect(&self.address.to_string(), join.connect_timeout(PATIENCE)).unwrap();
        wait_until("it has joined", || {
            client.poll();
            client.member().is_some()
        });
        client
    }

    pub fn field(&self, name: &str) -> &Value {
        &self.log.last().unwrap()[name]
    }

    pub fn warned(&self, text: &str) -> bool {
        self.log
            .iter()
            .any(|entry| entry["level"] == "WARN" && entry["message"].as_str().unwrap().contains(text))
    }

    pub fn raw_request(&self, request: &[u8]) -> (u16, String) {
        http::send(self.http, request, PATIENCE).unwrap()
    }

    pub fn get(&self, path: &str) -> (u16, String) {
        get(self.http, path)
    }

    pub fn scrape(&self) -> Scrape {
        Scrape::fetch(self.http).unwrap()
    }

    /// The values of the series called `name` whose labels contain `label`.
    pub fn series(&self, name: &str, label: &str) -> Vec<f64> {
        self.scrape().values(name, label).unwrap()
    }

    pub fn metric(&self, name: &str) -> f64 {
        self.series(name, "").iter().sum()
    }

    pub fn dropped(&self, reason: &str) -> f64 {
        self.series("nodestrike_packets_dropped_total", &format!("reason=\"{reason}\"")).iter().sum()
    }
}

pub fn get(address: SocketAddr, path: &str) -> (u16, String) {
    http::get(address, path, PATIENCE).unwrap()
}
