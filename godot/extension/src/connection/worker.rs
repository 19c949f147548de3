//! The thread's loop.

use std::sync::Arc;
use std::time::{Duration, Instant};

use nodestrike::client::Client;
use nodestrike::link::{Continuity, Mark, Reason, SendError};

use super::closed_port::ClosedPortWatch;
use super::mailbox::Mailbox;
use super::{Command, Dialect, Event, Shared};
use crate::host_ticket::HostTicket;

/// The client's own timers end nearly every wait before this.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// How often it tries again to save a host's ticket whose file was locked.
const SAVE_INTERVAL: Duration = Duration::from_millis(250);

pub struct Worker {
    client: Client,
    dialect: Dialect,
    shared: Arc<Shared>,
    /// The last state, which must have arrived before the next is sent.
    state_mark: Option<Mark>,
    /// Whether the ticket or the role has changed since the ticket's file was last seen to.
    has_seat_changed: bool,
    next_save: Instant,
    /// Until the server has answered.
    closed_port: Option<ClosedPortWatch>,
}

impl Worker {
    pub fn new(
        client: Client,
        dialect: Dialect,
        shared: Arc<Shared>,
        closed_port: Option<ClosedPortWatch>,
    ) -> Self {
        Self {
            client,
            dialect,
            shared,
            state_mark: None,
            has_seat_changed: false,
            next_save: Instant::now(),
            closed_port,
        }
    }

    pub fn run(mut self) {
        let (shared, mut received_by_close) = (self.shared.clone(), None);
        loop {
            let close_by = self.exchange(&mut shared.lock());
            self.keep_host_ticket();
            let patience = close_by.map_or(LONGEST_WAIT, |time| time - Instant::now());
            if patience.is_zero() || self.client.deadline().is_none() {
                break;
            }
            if self.is_nobody_listening() {
                shared.lock().push_event(Event::Closed(Reason::NoAnswer));
                break;
            }
            self.client.flush();
            if self.client.close_reason().is_some() {
                received_by_close.get_or_insert(self.client.stats().bytes_received);
            }
            // A timer may just have ended the connection, which the game should hear of now.
            if self.client.deadline().is_some() {
                self.client.wait(patience.min(LONGEST_WAIT));
                self.client.poll();
            }
        }
        // Unless the server knows that this host has gone, the next one will need the ticket.
        let is_known_gone = match self.client.close_reason() {
            None | Some(Reason::TimedOut) => false,
            Some(Reason::Left | Reason::TooSlow) => {
                received_by_close.is_none_or(|received| received < self.client.stats().bytes_received)
            }
            Some(_) => true,
        };
        if is_known_gone {
            shared.with_host_ticket(HostTicket::delete);
        }
        self.client.hang_up();
    }

    fn is_nobody_listening(&mut self) -> bool {
        self.closed_port
            .take_if(|_| self.client.server_key().is_some() || self.client.close_reason().is_some());
        self.closed_port.as_mut().is_some_and(|watch| watch.is_closed(Instant::now()))
    }

    /// It makes no system call, so the game never waits long for the lock.
    fn exchange(&mut self, mailbox: &mut Mailbox) -> Option<Instant> {
        mailbox.is_woken = false;
        if let Some(conditions) = mailbox.conditions.take() {
            self.client.set_conditions(conditions);
        }
        // Messages that are left with the client slow their senders. Once it has ended, no more can come.
        let (is_closing, has_ended) = (mailbox.close_by.is_some(), self.client.close_reason().is_some());
        while (is_closing || has_ended || !mailbox.is_full_of_events())
            && let Some(event) = self.dialect.next_event(&mut self.client)
        {
            self.take_event(mailbox, event);
        }
        self.send_state(mailbox);
        let has_unsent_state = mailbox.state.is_some();
        mailbox.offer_commands(|command| match command {
            Command::HandOver(_) if has_unsent_state => false,
            _ => !must_wait(self.dialect.carry_out(&mut self.client, command)),
        });
        if is_closing && (!mailbox.has_unsent() || self.client.member().is_none()) {
            self.client.close();
        } else if is_closing {
            self.client.announce_leaving();
        }
        let now = Instant::now();
        mailbox.is_on_web = self.client.is_on_web();
        mailbox.stats = self.client.stats();
        mailbox.server_time = self.client.server_time(now).map(|time| (now, time));
        mailbox.close_by
    }

    fn take_event(&mut self, mailbox: &mut Mailbox, event: Event) {
        let is_new_stream = matches!(event, Event::Joined { .. } | Event::Back(Continuity::FreshStart));
        self.has_seat_changed |= is_new_stream || matches!(event, Event::HostChanged(_));
        if is_new_stream {
            self.state_mark = None;
            if let Some(ticket) = self.client.ticket() {
                mailbox.push_event(Event::Ticket(ticket.clone()));
            }
        }
        mailbox.push_event(event);
    }

    /// A game may set a state in every frame, so one at a time is on its way, and the rest are skipped.
    fn send_state(&mut self, mailbox: &mut Mailbox) {
        if let Some(state) = &mailbox.state
            && self.state_mark.is_none_or(|mark| self.client.has_reached(mark))
            && !must_wait(self.dialect.set_state(&mut self.client, state))
        {
            (mailbox.state, self.state_mark) = (None, Some(self.client.mark()));
        }
    }

    /// It is done here, since a game may stop at an error, and be killed, before it has polled at all.
    fn keep_host_ticket(&mut self) {
        let now = Instant::now();
        if std::mem::take(&mut self.has_seat_changed) {
            let seat = self.client.room().zip(self.client.ticket());
            let seat = seat.filter(|_| self.dialect.holds_name(&self.client));
            self.shared.with_host_ticket(|file| match seat {
                Some((room, ticket)) => file.save(room, ticket.to_string()),
                None => file.delete(),
            });
        } else if self.next_save <= now {
            self.next_save = now + SAVE_INTERVAL;
            self.shared.with_host_ticket(HostTicket::retry);
        }
    }
}

fn must_wait(outcome: Result<(), SendError>) -> bool {
    matches!(outcome, Err(SendError::QueueFull | SendError::NotJoined))
}
