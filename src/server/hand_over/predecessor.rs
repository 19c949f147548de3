//! The old process, as the one that has taken over deals with it.

use std::time::{Duration, Instant};

use tracing::{info, warn};

use super::channel::{self, Channel};
use super::messages::Message;
use super::process::{LONG_REPORT_INTERVAL, Process, REPORT_INTERVAL};
use crate::link::{PublicKey, TokenKey};
use crate::server::census::Headcount;
use crate::server::vitals::STALLED_AFTER;

/// How long the old process may overrun its `--stop-timeout`. Then it is killed, since no watchdog looks after it.
const TIME_TO_EXIT: Duration = Duration::from_secs(3);

/// How long a third build waits for an old process that has no room left.
const EMPTY_PATIENCE: Duration = Duration::from_secs(15);

pub struct Predecessor {
    channel: Channel,
    linger_end: Instant,
    stop_timeout: Duration,
    rooms: u64,
    last_heard: Instant,
    next_long_report: Instant,
    keys_sent: Option<(PublicKey, Option<TokenKey>)>,
    is_told_to_drain: bool,
    is_told_to_stop: bool,
    is_killed: bool,
}

impl Predecessor {
    pub fn new(channel: Channel, process: &Process, linger: Duration, stop_timeout: Duration) -> Self {
        let now = Instant::now();
        process.vitals().set_waits_for_old_process(true);
        process.lineage().old_linger_end = Some(now + linger);
        Self {
            channel,
            linger_end: now + linger,
            stop_timeout,
            rooms: process.lineage().old_headcount.rooms,
            last_heard: now,
            next_long_report: now,
            keys_sent: None,
            is_told_to_drain: false,
            is_told_to_stop: false,
            is_killed: false,
        }
    }

    /// Reports to it, and hears it until the next report is due. Returns whether it is still there.
    pub fn talk(&mut self, process: &Process) -> bool {
        self.pass_on_orders(process);
        self.report(process);
        let next_report = Instant::now() + REPORT_INTERVAL;
        loop {
            match self.channel.receive(next_report) {
                Ok(Some(report)) => {
                    self.last_heard = Instant::now();
                    take_report(process, report);
                }
                Ok(None) => break,
                Err(cause) => {
                    process.serve_alone();
                    self.note_end(&cause);
                    return false;
                }
            }
        }
        self.rooms = process.lineage().old_headcount.rooms;
        self.watch(process);
        true
    }

    /// The two processes are one server, so the old one is told of any new keys, drain or stop.
    pub fn pass_on_orders(&mut self, process: &Process) {
        let (keys, vitals) = ((process.keys().public_key(), process.keys().token_key()), process.vitals());
        if self.keys_sent.as_ref() != Some(&keys) {
            let key = process.link().transport().key().to_file_text();
            self.channel.send(&Message::Keys { key, token_key: keys.1.as_ref().map(TokenKey::to_file_text) });
            self.keys_sent = Some(keys);
        }
        if let Some(deadline) = vitals.drain_deadline()
            && !std::mem::replace(&mut self.is_told_to_drain, true)
        {
            self.channel.send(&Message::Drain { time: deadline - Instant::now() });
        }
        match vitals.is_stopping() {
            true if vitals.was_asked_to_stop() => self.tell_to_stop(process),
            // This process has failed, and the old one will serve again as soon as it is gone.
            true => vitals.set_waits_for_old_process(false),
            false => {}
        }
    }

    fn tell_to_stop(&mut self, process: &Process) {
        if !std::mem::replace(&mut self.is_told_to_stop, true) {
            self.linger_end = self.linger_end.min(Instant::now());
            process.lineage().old_linger_end = Some(self.linger_end);
            self.channel.send(&Message::Stop);
        }
    }

    fn report(&mut self, process: &Process) {
        if self.channel.is_behind() {
            return;
        }
        self.channel.send(&process.load());
        process.send_letters(&mut self.channel);
        if self.next_long_report <= Instant::now() {
            self.next_long_report = Instant::now() + LONG_REPORT_INTERVAL;
            self.channel.send(&process.metrics());
        }
    }

    fn watch(&mut self, process: &Process) {
        if self.last_heard.elapsed() > STALLED_AFTER {
            process.lineage().old_stalled_threads = vec!["the old process".into()];
        }
        let is_overdue = Instant::now() >= self.linger_end + self.stop_timeout + TIME_TO_EXIT;
        if is_overdue && !std::mem::replace(&mut self.is_killed, true) {
            warn!(old_pid = self.channel.pid(), "the old process has not ended in time, so it is killed");
            self.channel.kill_other();
        }
    }

    fn note_end(&self, cause: &std::io::Error) {
        let (pid, rooms) = (self.channel.pid(), self.rooms);
        if !channel::has_ended(cause) {
            warn!(old_pid = pid, rooms, %cause, "the old process cannot be followed, so it is killed");
            self.channel.kill_other();
        } else if rooms > 0 && Instant::now() < self.linger_end {
            warn!(old_pid = pid, rooms, "the old process has ended early, and its matches with it");
        } else {
            info!(old_pid = pid, "the old process has ended");
        }
    }

    pub fn rooms(&self) -> u64 {
        self.rooms
    }

    /// For a third build. Gives how long that must wait, or the reason to refuse it.
    pub fn make_way(&mut self, process: &Process, is_forced: bool) -> Result<Duration, String> {
        if is_forced {
            self.tell_to_stop(process);
        }
        match self.linger_end.checked_duration_since(Instant::now()) {
            None => Ok(self.stop_timeout + 2 * TIME_TO_EXIT),
            Some(_) if self.rooms == 0 => Ok(EMPTY_PATIENCE),
            Some(left) => Err(format!(
                "the build before the running one (process {}) still has {} in play, for at most {} more; \
                 wait for it, or end it with --force-take-over",
                self.channel.pid(),
                if self.rooms == 1 { "a room".into() } else { format!("{} rooms", self.rooms) },
                humantime::format_duration(Duration::from_secs(left.as_secs() + 1)),
            )),
        }
    }
}

pub fn take_report(process: &Process, report: Message) {
    match report {
        Message::Load(load) => {
            process.count_others_load(&load);
            let mut records = process.lineage();
            records.old_headcount = Headcount { clients: load.clients, rooms: load.rooms };
            records.old_stalled_threads =
                load.stalled_threads.iter().map(|thread| format!("{thread} of the old process")).collect();
        }
        Message::Metrics(samples) => process.lineage().other = samples,
        Message::Operator { letter } => process.operator().read_letter_from_sibling(&letter),
        Message::Guesses { guesses } => process.link().rooms().guesses().import(Instant::now(), guesses),
        Message::Names { changes } => process.link().transport().names().apply_changes(changes),
        Message::Listings { rooms } => process.link().rooms().lobby().set_old_rooms(rooms),
        _ => {}
    }
}
