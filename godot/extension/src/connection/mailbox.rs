//! Where the game's thread and a connection's meet.
//!
//! The game learns of a fresh start, or of a new host, some time after the thread has. What it sends in between is for
//! someone who is no longer there, and would confuse whoever has the id now. So the mailbox drops it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use nodestrike::link::{Continuity, MemberId, Stats};
use nodestrike::sim::Conditions;

use super::queue::{Item, Queue};
use super::{CLOSE_PATIENCE, Command, Event};
use crate::failure::BadCall;

/// Whom the game must stop sending to once it has taken an event.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Parting {
    Everyone,
    Member(MemberId),
}

impl Parting {
    fn of(event: &Event) -> Option<Self> {
        match event {
            Event::Back(Continuity::FreshStart) | Event::HostChanged(_) => Some(Self::Everyone),
            Event::MemberLeft { member, is_replaced: true } => Some(Self::Member(*member)),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Mailbox {
    commands: Queue<Command>,
    events: Queue<Event>,
    /// How many of each are among the events.
    partings: BTreeMap<Parting, usize>,
    /// The room's latest state, until it is sent.
    pub state: Option<Vec<u8>>,
    pub conditions: Option<Conditions>,
    pub stats: Stats,
    pub is_on_web: bool,
    pub server_time: Option<(Instant, Duration)>,
    /// Set once the game has let go: when to stop delivering.
    pub close_by: Option<Instant>,
    /// The game is quitting, so that time is never put off.
    pub is_quitting: bool,
    pub is_woken: bool,
}

impl Mailbox {
    pub fn push_command(&mut self, command: Command) -> Result<(), BadCall> {
        let is_stale = |parting| self.partings.contains_key(&parting);
        if is_stale(Parting::Everyone) || recipient(&command).map(Parting::Member).is_some_and(is_stale) {
            return Ok(());
        }
        if command.is_reliable() && self.commands.is_full() {
            return Err(BadCall::QueueFull);
        }
        self.commands.push(command);
        Ok(())
    }

    /// A closed connection goes on for as long as its messages are leaving.
    pub fn offer_commands(&mut self, is_taken: impl FnMut(&Command) -> bool) {
        let waiting = self.commands.len();
        self.commands.offer(is_taken);
        if self.commands.len() < waiting && self.close_by.is_some() && !self.is_quitting {
            self.close_by = Some(Instant::now() + CLOSE_PATIENCE);
        }
    }

    pub fn has_unsent(&self) -> bool {
        self.commands.len() > 0 || self.state.is_some()
    }

    /// Once the game has let go, the event is not kept.
    pub fn push_event(&mut self, event: Event) {
        let parting = Parting::of(&event);
        match parting {
            Some(Parting::Everyone) => (self.commands, self.state) = (Queue::default(), None),
            Some(Parting::Member(member)) => {
                self.commands.retain(|command| recipient(command) != Some(member))
            }
            None => {}
        }
        if self.close_by.is_none() {
            parting.into_iter().for_each(|parting| *self.partings.entry(parting).or_default() += 1);
            self.events.push(event);
        }
    }

    pub fn pop_event(&mut self) -> Option<Event> {
        let event = self.events.pop()?;
        if let Some(parting) = Parting::of(&event)
            && let Some(count @ 2..) = self.partings.remove(&parting)
        {
            self.partings.insert(parting, count - 1);
        }
        Some(event)
    }

    pub fn event_count(&self) -> usize {
        self.events.len()
    }

    pub fn is_full_of_events(&self) -> bool {
        self.events.is_full()
    }
}

fn recipient(command: &Command) -> Option<MemberId> {
    command.message().map(|message| message.member)
}

#[cfg(test)]
mod tests {
    use nodestrike::link::Delivery;

    use super::*;
    use crate::connection::Message;

    /// Sends to members 2 and 3.
    fn send(mailbox: &mut Mailbox) {
        for member in [2, 3].map(MemberId) {
            let message = Message { member, channel: 0, delivery: Delivery::ReliableOrdered, bytes: vec![] };
            mailbox.push_command(Command::Send(message)).unwrap();
        }
    }

    fn take_recipients(mailbox: &mut Mailbox) -> Vec<u32> {
        std::iter::from_fn(|| mailbox.commands.pop()).map(|command| recipient(&command).unwrap().0).collect()
    }

    #[test]
    fn a_close_is_put_off_while_messages_leave_unless_the_game_is_quitting() {
        for (is_taken, is_quitting) in [(true, false), (false, false), (true, true)] {
            let (mut mailbox, due) = (Mailbox { is_quitting, ..Mailbox::default() }, Instant::now());
            send(&mut mailbox);
            mailbox.close_by = Some(due);
            mailbox.offer_commands(|_| is_taken);
            assert_eq!(mailbox.close_by > Some(due), is_taken && !is_quitting);
        }
    }

    #[test]
    fn what_is_sent_before_the_game_has_heard_of_every_fresh_start_goes_nowhere() {
        let replaced = Event::MemberLeft { member: MemberId(2), is_replaced: true };
        for (event, unaffected) in [(Event::Back(Continuity::FreshStart), vec![]), (replaced, vec![3, 3, 3])]
        {
            let mut mailbox = Mailbox::default();
            send(&mut mailbox);
            mailbox.push_event(event.clone());
            mailbox.push_event(event);
            for _ in 0..2 {
                send(&mut mailbox);
                mailbox.pop_event();
            }
            assert_eq!(take_recipients(&mut mailbox), unaffected);
            send(&mut mailbox);
            assert_eq!(take_recipients(&mut mailbox), [2, 3]);
        }
    }
}
