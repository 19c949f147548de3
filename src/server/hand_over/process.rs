//! This process, as a hand-over reads it and changes it.

use std::io;
use std::net::SocketAddr;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::{Arc, MutexGuard};
use std::time::{Duration, Instant};

use tracing::error;

use super::channel::Channel;
use super::messages::{Load, Message};
use crate::expose::page::Samples;
use crate::link::endpoint::Shared;
use crate::net::{self, Steering};
use crate::os;
use crate::server::bind::WebPort;
use crate::server::census::Headcount;
use crate::server::lineage::{Records, Unit};
use crate::server::operator::Operator;
use crate::server::parts::Parts;
use crate::server::vitals::{Role, Vitals};
use crate::server::{Keys, Settings, Stopper, systemd};
use crate::transport::wire::packet::REQUEST;

/// Between two reports of [`Load`], and of the names that an old process has let go.
pub const REPORT_INTERVAL: Duration = Duration::from_millis(20);

/// The same for what is long: metrics and listings.
pub const LONG_REPORT_INTERVAL: Duration = Duration::from_millis(250);

pub struct Process {
    parts: Parts,
    metrics_listen: Option<SocketAddr>,
    stop_timeout: Duration,
    watchdog: Option<Duration>,
}

impl Process {
    pub fn new(settings: &Settings, parts: Parts) -> Self {
        Self {
            parts,
            metrics_listen: settings.metrics_listen,
            stop_timeout: settings.stop_timeout,
            watchdog: systemd::watchdog_timeout(),
        }
    }

    pub fn address(&self) -> SocketAddr {
        self.parts.ports.address
    }

    pub fn place_in_fleet(&self) -> Option<[String; 2]> {
        self.parts.census.fleet.place()
    }

    pub fn shards(&self) -> usize {
        self.parts.wakers.len()
    }

    /// The setting, and the address that it led to.
    pub fn metrics_addresses(&self) -> [Option<SocketAddr>; 2] {
        [self.metrics_listen, self.parts.ports.http_address]
    }

    pub fn stop_timeout(&self) -> Duration {
        self.stop_timeout
    }

    pub fn watchdog(&self) -> Option<Duration> {
        self.watchdog
    }

    pub fn vitals(&self) -> &Vitals {
        &self.parts.vitals
    }

    pub fn stopper(&self) -> &Stopper {
        &self.parts.stopper
    }

    pub fn keys(&self) -> &Keys {
        &self.parts.keys
    }

    pub fn operator(&self) -> &Arc<Operator> {
        &self.parts.operator
    }

    pub fn send_letters(&self, channel: &mut Channel) {
        for letter in self.operator().letters_for_sibling() {
            channel.send(&Message::Operator { letter });
        }
    }

    pub fn link(&self) -> &Shared {
        &self.parts.census.link
    }

    pub fn lineage(&self) -> MutexGuard<'_, Records> {
        self.parts.census.lineage.records()
    }

    pub fn has_work(&self) -> bool {
        !self.link().transport().names().holds_none()
            || self.parts.pulses.iter().any(|pulse| pulse.has_unfinished_work())
    }

    pub fn have_shards_ended(&self) -> bool {
        self.parts.pulses.iter().all(|pulse| pulse.is_retired())
    }

    pub fn inherit_unit(&mut self, watchdog: Option<Duration>) {
        self.watchdog = watchdog;
        self.lineage().unit = Unit::Inherited { watchdog };
    }

    pub fn set_role(&self, role: Role) {
        self.vitals().set_role(role);
        self.parts.wakers.iter().for_each(|waker| waker.wake());
    }

    /// Where the set of sockets that this process does not read begins.
    pub fn other_first_socket(&self) -> usize {
        self.shards() - self.parts.ports.own.start
    }

    pub fn web_port(&self) -> Option<&WebPort> {
        self.parts.ports.web.as_ref()
    }

    /// The listeners, and both sets of game sockets. The second is bound when it is first needed.
    pub fn files_to_hand_over(&mut self, with_web: bool) -> io::Result<Vec<BorrowedFd<'_>>> {
        while self.parts.ports.group.len() < 2 * self.shards() {
            let socket = self.parts.ports.group[0].bind_another()?;
            self.parts.ports.group.push(socket);
            // A lone socket has no program, so until this is done the new one gets half of its datagrams.
            if let Err(cause) = self.steer(&Steering::alone(self.parts.ports.own.clone())) {
                self.parts.ports.group.pop();
                return Err(io::Error::other(format!("SO_ATTACH_REUSEPORT_CBPF was refused: {cause}")));
            }
        }
        let ports = &self.parts.ports;
        let listeners =
            ports.http.iter().chain(ports.web.iter().filter(|_| with_web).map(|web| &web.listener));
        Ok(listeners.map(AsFd::as_fd).chain(ports.group.iter().map(AsFd::as_fd)).collect())
    }

    /// Sends newcomers and classic datagrams to the other process.
    pub fn steer_to_successor(&self) -> io::Result<()> {
        let first = self.other_first_socket();
        self.steer(&Steering { live: first..first + self.shards(), named: 0..2 * self.shards() })
    }

    fn steer(&self, steering: &Steering) -> io::Result<()> {
        net::steer(&self.parts.ports.group[0], REQUEST, steering)
    }

    /// For when the other process has ended, whichever of the two it was.
    pub fn serve_alone(&self) {
        self.link().transport().names().stand_alone();
        if let Err(cause) = self.steer(&Steering::alone(self.parts.ports.own.clone())) {
            error!(%cause, "datagrams cannot be steered away from the process that has ended; restart the server");
        }
        self.operator().forget_sibling();
        let rooms = self.link().rooms();
        rooms.other_process().set(0, 0, &[]);
        rooms.lobby().set_old_rooms(Vec::new());
        let mut records = self.lineage();
        let last = std::mem::take(&mut records.other);
        records.ended.add_counters(&last);
        (records.old_headcount, records.old_stalled_threads) = (Headcount::default(), Vec::new());
        records.old_linger_end = None;
        if records.unit == Unit::LeftToSuccessor {
            records.unit = Unit::Inherited { watchdog: self.watchdog };
        }
        drop(records);
        self.vitals().set_waits_for_old_process(false);
        self.set_role(Role::Live);
    }

    /// What a process that dies has counted since its last report is lost. Prometheus would take the small fall for a
    /// restart, and each counter's whole value for new events. So the counters really do start again from zero.
    pub fn restart_counters(&self) {
        let own = self.samples();
        self.lineage().ended = own.negated_counters();
    }

    pub fn load(&self) -> Message {
        let tallies = self.link().tallies();
        Message::Load(Load {
            seats: self.link().rooms().seats_taken(),
            resident_bytes: os::resident_bytes().unwrap_or(0),
            message_bytes: tallies.iter().map(|shard| shard.buffered_bytes.get() as usize).collect(),
            clients: self.parts.census.in_this_process().clients,
            rooms: self.link().open_rooms(),
            stalled_threads: self.vitals().stalled_threads(Instant::now()),
        })
    }

    pub fn count_others_load(&self, load: &Load) {
        self.link().rooms().other_process().set(load.seats, load.resident_bytes, &load.message_bytes);
    }

    pub fn metrics(&self) -> Message {
        Message::Metrics(self.samples())
    }

    fn samples(&self) -> Samples {
        let metrics = self.parts.metrics.as_ref().map(|it| it.lock().expect("nothing panics with this lock"));
        metrics.map(|mut metrics| metrics.samples(self.vitals())).unwrap_or_default()
    }
}
