//! The new process, as the one that it has replaced deals with it.

use std::time::{Duration, Instant};

use tracing::{error, warn};

use super::channel::{self, Channel};
use super::messages::Message;
use super::process::{LONG_REPORT_INTERVAL, Process, REPORT_INTERVAL};

/// Even with no room, it stays for long enough to answer the HTTP requests that it has accepted.
const SHORTEST_STAY: Duration = Duration::from_millis(300);

/// If the new process is stalled for this long, the old one takes the port back. With the second that it takes to
/// notice a stall, that is well within the package's watchdog, which would end both processes.
const HANG_PATIENCE: Duration = Duration::from_secs(5);

/// For the new process to read the last figures.
const FAREWELL_PATIENCE: Duration = Duration::from_millis(100);

/// What a retiring process owes its successor: its reports, and its end.
pub struct Retirement {
    earliest_end: Instant,
    linger_end: Instant,
    next_long_report: Instant,
    lobby_changes_sent: u64,
}

impl Retirement {
    pub fn new(linger_end: Instant) -> Self {
        let now = Instant::now();
        Self { earliest_end: now + SHORTEST_STAY, linger_end, next_long_report: now, lobby_changes_sent: 0 }
    }

    pub fn linger_end(&self) -> Instant {
        self.linger_end
    }

    pub fn report(&mut self, channel: &mut Channel, process: &Process) {
        channel.send(&Message::Names { changes: process.link().transport().names().take_changes() });
        channel.send(&process.load());
        process.send_letters(channel);
        if self.next_long_report <= Instant::now() {
            channel.send(&process.metrics());
            if let Some(rooms) = process.link().rooms().lobby().rooms_if_changed(&mut self.lobby_changes_sent)
            {
                channel.send(&Message::Listings { rooms });
            }
            self.next_long_report = Instant::now() + LONG_REPORT_INTERVAL;
        }
    }
}

pub struct Successor {
    channel: Channel,
    retirement: Retirement,
    /// The turns since it last said that all its threads are ticking. Time in which this one was stopped too is no turn.
    turns_unwell: u32,
}

impl Successor {
    pub fn new(channel: Channel, retirement: Retirement) -> Self {
        Self { channel, retirement, turns_unwell: 0 }
    }

    /// Reports to it, and hears it until the next report is due. Returns whether it is still there.
    pub fn talk(&mut self, process: &Process) -> bool {
        if !self.channel.is_behind() {
            self.retirement.report(&mut self.channel, process);
        }
        let next_report = Instant::now() + REPORT_INTERVAL;
        self.turns_unwell += 1;
        loop {
            match self.channel.receive(next_report) {
                Ok(Some(message)) => {
                    if matches!(&message, Message::Load(load) if load.stalled_threads.is_empty()) {
                        self.turns_unwell = 0;
                    }
                    obey(process, message);
                }
                Ok(None) => break,
                Err(cause) => {
                    process.serve_alone();
                    process.restart_counters();
                    self.note_end(process, &cause);
                    return false;
                }
            }
        }
        if REPORT_INTERVAL * self.turns_unwell == HANG_PATIENCE {
            error!(new_pid = self.channel.pid(), "the new process has stopped ticking, so it is killed");
            self.channel.kill_other();
        }
        self.stop_if_done(process);
        true
    }

    fn note_end(&self, process: &Process, cause: &std::io::Error) {
        let pid = self.channel.pid();
        if !channel::has_ended(cause) {
            error!(new_pid = pid, %cause, "the new process cannot be followed, so it is killed, and this one serves again");
            self.channel.kill_other();
        } else if !process.vitals().is_stopping() {
            error!(new_pid = pid, "the new process has died, so this one serves again");
        }
    }

    fn stop_if_done(&self, process: &Process) {
        let now = Instant::now();
        if process.vitals().is_stopping() || now < self.retirement.earliest_end {
            return;
        }
        let is_successor_well = REPORT_INTERVAL * self.turns_unwell < SHORTEST_STAY / 2;
        if is_successor_well && !process.has_work() {
            process.stopper().stop();
        } else if now >= self.retirement.linger_end {
            warn!(rooms = process.link().open_rooms(), "--linger is over; closing the rooms that remain");
            process.stopper().stop();
        }
    }

    /// Sends the last figures, which the new process goes on counting from.
    pub fn say_farewell(mut self, process: &Process) {
        self.channel.send(&process.load());
        self.channel.send(&process.metrics());
        self.channel
            .send(&Message::Guesses { guesses: process.link().rooms().guesses().export(Instant::now()) });
        for letter in process.operator().last_letters_for_sibling() {
            self.channel.send(&Message::Operator { letter });
        }
        let deadline = Instant::now() + FAREWELL_PATIENCE;
        while self.channel.is_behind() && Instant::now() < deadline {
            if self.channel.receive(Instant::now() + REPORT_INTERVAL).is_err() {
                return;
            }
        }
    }
}

fn obey(process: &Process, message: Message) {
    match message {
        Message::Load(load) => process.count_others_load(&load),
        Message::Metrics(samples) => process.lineage().other = samples,
        Message::Keys { key, token_key } => {
            if let Err(cause) = adopt_keys(process, &key, token_key.as_deref()) {
                error!(%cause, "kept the old keys, since the new process's cannot be used");
            }
        }
        Message::Operator { letter } => process.operator().read_letter_from_sibling(&letter),
        Message::Drain { time } => process.vitals().drain_until(Instant::now() + time),
        Message::Stop => {
            warn!(
                rooms = process.link().open_rooms(),
                "closing the rooms that remain, for a stop of the server or for --force-take-over"
            );
            process.stopper().stop();
        }
        _ => {}
    }
}

/// The token keys come first, since one that has leaked must stop working whatever else fails.
fn adopt_keys(
    process: &Process,
    key: &str,
    token_key: Option<&str>,
) -> Result<(), Box<dyn std::error::Error>> {
    if let Some(token_key) = token_key {
        process.keys().replace_token_key(token_key.parse()?)?;
    }
    Ok(process.keys().replace_key(key.parse()?)?)
}
