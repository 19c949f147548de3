//! A host-only relay room, seen as Godot sees an ENet server and its clients.
//!
//! It has no socket and no engine: [`Event`]s go in, and [`Command`]s, [`Notice`]s and packets come out.
//! Guests reach each other through the host's `SceneMultiplayer`, which admits only those that authenticate.

mod absences;
mod admission;
mod inbox;
mod notices;
mod remote;
mod roster;
mod round_trips;
pub mod wire;

#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use nodestrike::games::relay::HOST;
use nodestrike::link::{Continuity, MemberId, Reason};

pub use self::notices::Notice;
pub use self::remote::Packet;

use self::absences::Absences;
use self::admission::Admission;
use self::inbox::Inbox;
use self::notices::Notices;
use self::roster::Roster;
use self::round_trips::RoundTrips;
use self::wire::{LAST_CHANNEL, LONGEST_PACKET, Mode, NEWS_CHANNEL, Presence};
use crate::connection::{Command, Event, HostChange, Message};
use crate::failure::{BadCall, within};

pub struct RelayPeerState {
    pub id: MemberId,
    /// Empty until the room has taken it.
    pub room: String,
    pub inbox: Inbox,
    commands: Vec<Command>,
    /// It stays so through a fresh start and a change of host.
    is_connected: bool,
    /// Whether this process spawned the match's nodes. A host that is back after a crash has the id 1, but not those.
    runs_match: bool,
    has_ended: bool,
    roster: Roster,
    admission: Admission,
    absences: Absences,
    round_trips: RoundTrips,
    notices: Notices,
}

impl RelayPeerState {
    pub fn new(id: MemberId) -> Self {
        Self {
            id,
            room: String::new(),
            inbox: Inbox::default(),
            commands: Vec::new(),
            is_connected: id == HOST,
            runs_match: id == HOST,
            has_ended: false,
            roster: Roster::default(),
            admission: Admission::new(false),
            absences: Absences::default(),
            round_trips: RoundTrips::default(),
            notices: Notices::default(),
        }
    }

    pub fn is_connected(&self) -> bool {
        self.is_connected
    }

    pub fn roster(&self) -> &Roster {
        &self.roster
    }

    pub fn absences(&self) -> &Absences {
        &self.absences
    }

    pub fn start_poll(&mut self, now: Instant, is_new_frame: bool) {
        self.notices.start_poll(is_new_frame);
        self.admission.advance(now);
        if self.id == HOST && self.round_trips.take_turn_to_ask(now) {
            self.commands.push(Command::AskRoundTrips);
        }
        if is_new_frame {
            self.roster.take_returned().into_iter().for_each(|(guest, player)| self.greet(guest, player));
        }
    }

    pub fn next_notice(&mut self) -> Option<Notice> {
        loop {
            let notice = self.notices.pop()?;
            match &notice {
                Notice::Disconnected(id) if !self.roster.remove(*id) => continue,
                Notice::HostChanged(change) => self.take_role(change),
                _ => {}
            }
            return Some(notice);
        }
    }

    /// Whether [`handle`](Self::handle) may be called.
    pub fn is_ready_for_event(&self) -> bool {
        self.notices.is_empty() && !self.inbox.is_full() && !self.has_ended
    }

    pub fn handle(&mut self, event: Event) {
        let is_host = self.id == HOST;
        match event {
            Event::Ticket(ticket) => self.notices.push(Notice::TicketIssued(ticket.to_string())),
            Event::Joined { member, room, is_return } if self.room.is_empty() => {
                self.sit_down(member, room, is_return)
            }
            Event::Joined { member, .. } => self.rejoin(member),
            Event::Away => self.notices.push(Notice::Interrupted),
            Event::Back(Continuity::Unbroken) => self.notices.push(Notice::Resumed { is_fresh_start: false }),
            Event::Back(Continuity::FreshStart) => self.start_afresh(),
            Event::MemberJoined { member, player, is_return } if is_host => {
                self.receive_guest(member, player.unwrap_or_default(), is_return)
            }
            Event::MemberLeft { member, is_replaced } if is_host => self.part_from(member, is_replaced),
            Event::MemberAway(member) => self.absences.set(member, Presence::Away),
            Event::MemberBack(member) => self.absences.set(member, Presence::Back),
            // It is still the host after its fresh start, and its nodes are newer than any state.
            Event::HostChanged(change) if self.runs_match && change.member == HOST => {
                self.admission.start_afresh();
                self.notices.push(Notice::SettingsLost);
            }
            Event::HostChanged(change) => self.change_host(*change),
            Event::Message(message) => self.receive(&message),
            Event::Throttled(limit) => self.notices.push(Notice::Throttled(limit)),
            Event::Retiring(left) => self.notices.push(Notice::Retiring(left)),
            Event::RoundTrips(guests) => self.round_trips.set(guests),
            // The host turned it away before the relay had heard of the lock.
            Event::Closed(Reason::Kicked(_)) if !self.is_connected => self.end(Reason::Locked),
            Event::Closed(reason) => self.end(reason),
            Event::MemberJoined { .. } | Event::MemberLeft { .. } | Event::Rooms(_) => {}
        }
    }

    /// A seat that is taken back has an id of its own. If that is the host's, a change of host follows.
    fn sit_down(&mut self, member: MemberId, room: String, is_return: bool) {
        // A peer that would join or host learns only now that the room is its own.
        if self.id == HOST || (member == HOST && !is_return) {
            (self.runs_match, self.is_connected) = (true, true);
            self.notices.push(Notice::RoomOpened(room.clone()));
        }
        (self.id, self.room) = (member, room);
    }

    /// For a host that has its seat back, and whose game expects no change of host.
    pub fn announce_room(&mut self) {
        self.notices.push(Notice::RoomOpened(self.room.clone()));
    }

    /// For a peer that no host has taken, and that asks for a room again.
    pub fn forget_seat(&mut self) {
        (self.room, self.absences) = (String::new(), Absences::default());
    }

    /// The room is a new one, on a server that has restarted.
    fn rejoin(&mut self, member: MemberId) {
        if self.id == HOST {
            self.admission.reopen(self.roster.players());
            self.notices.push(Notice::SettingsLost);
        }
        self.id = member;
        self.start_afresh();
    }

    fn start_afresh(&mut self) {
        self.part_from_everyone(None);
        self.notices.push(Notice::Resumed { is_fresh_start: true });
    }

    fn change_host(&mut self, change: HostChange) {
        // A guest that no host has taken yet just goes on connecting.
        if !self.is_connected && change.member != HOST {
            self.id = change.member;
            return self.absences = Absences::default();
        }
        self.part_from_everyone(Some(change.clone()));
        self.notices.push(Notice::HostChanged(change));
    }

    fn part_from_everyone(&mut self, change: Option<HostChange>) {
        if self.inbox.len() > 0 {
            self.notices.wait_for_poll();
        }
        let frees_own_nodes = self.runs_match && change.is_some();
        change.into_iter().for_each(|change| self.notices.push(Notice::HostChanging(change)));
        if self.id != HOST {
            self.notices.push(Notice::OtherGuestsDisconnected);
        }
        self.roster.part_from_all().into_iter().for_each(|id| self.notices.push(Notice::Disconnected(id)));
        self.absences = Absences::default();
        self.notices.push(Notice::Reset { frees_own_nodes });
        self.notices.wait_for_frame();
    }

    fn take_role(&mut self, change: &HostChange) {
        (self.id, self.runs_match, self.is_connected) = (change.member, change.member == HOST, true);
        self.admission = Admission::new(change.settings.as_ref().is_some_and(|settings| settings.is_locked));
    }

    fn receive_guest(&mut self, guest: MemberId, player: String, is_return: bool) {
        let is_id_free = is_return || !self.roster.contains(guest);
        if !(is_id_free && self.admission.admits(guest, &player, is_return)) {
            self.send_away(guest, Command::Kick(guest));
        } else if is_return {
            self.roster.expect_return(guest, player);
        } else {
            self.greet(guest, player);
        }
    }

    fn greet(&mut self, guest: MemberId, player: String) {
        self.commands.push(Command::Send(wire::empty(guest, 0)));
        self.roster.add(guest, player);
        self.notices.push(Notice::Connected(guest));
    }

    fn send_away(&mut self, guest: MemberId, removal: Command) {
        self.commands.push(self.admission.send_away(guest, removal));
    }

    fn receive(&mut self, message: &Message) {
        let sender = message.member;
        // Whatever comes first from the host shows that it has taken this guest.
        if sender == HOST && !self.roster.contains(HOST) {
            self.is_connected = true;
            self.roster.add(HOST, String::new());
            self.notices.push(Notice::Connected(HOST));
        }
        let Some(incoming) = self.roster.incoming(sender) else { return };
        let is_sound = match message.channel {
            NEWS_CHANNEL => self.absences.receive(message),
            _ if message.bytes.is_empty() => true,
            _ => incoming.receive(message, |packet| self.inbox.insert(packet)).is_ok(),
        };
        match self.id {
            _ if is_sound => {}
            HOST => _ = self.disconnect(sender, false),
            _ => self.end(Reason::ProtocolViolation),
        }
    }

    fn part_from(&mut self, guest: MemberId, is_replaced: bool) {
        if !is_replaced {
            self.admission.seat_freed(guest);
        }
        self.absences.set(guest, Presence::Gone);
        if self.roster.part_from(guest) {
            match self.inbox.has_any_from(guest) {
                true => self.notices.postpone(Notice::Disconnected(guest)),
                false => self.notices.push(Notice::Disconnected(guest)),
            }
        }
    }

    /// The engine hears of it at the next poll, having seen that it was connected and read what came before.
    pub fn end(&mut self, reason: Reason) {
        self.has_ended = true;
        self.roster.part_from_all();
        self.notices.postpone(Notice::Disconnected(HOST));
        self.notices.postpone(Notice::Ended(reason));
    }

    /// Has the game, and on a host the guests, told who is away. `peers` are those that the engine lists.
    pub fn review_absences(&mut self, peers: Vec<MemberId>, do_guests_meet: bool) {
        let notices = self.absences.review(peers, do_guests_meet && self.id == HOST);
        notices.into_iter().for_each(|notice| self.notices.push(notice));
    }

    /// `target` is a peer's id, 0 for all, or minus an id for all but that one.
    pub fn send(&mut self, target: i32, channel: i32, mode: Mode, bytes: &[u8]) -> Result<(), BadCall> {
        if !self.is_connected {
            return Err(BadCall::NotConnected);
        }
        let channel = within("the transfer channel", channel.max(0), 0..=LAST_CHANNEL.into())? as u8;
        within("a packet's length", bytes.len(), 0..=LONGEST_PACKET)?;
        for (id, outgoing) in self.roster.recipients(target)? {
            outgoing.split(id, channel, mode, bytes, |piece| self.commands.push(Command::Send(piece)));
        }
        Ok(())
    }

    /// Nothing more is read from the peer. Unless forced, the next poll tells of its going.
    pub fn disconnect(&mut self, id: MemberId, is_forced: bool) -> Result<(), BadCall> {
        self.roster.check(id)?;
        self.inbox.discard_from(id);
        if id == HOST {
            self.end(Reason::Left);
        } else {
            self.remove_guest(id, Command::Kick(id));
        }
        if is_forced {
            self.roster.remove(id);
        }
        Ok(())
    }

    /// As [`disconnect`](Self::disconnect), and the relay keeps the guest out. The caller is the host.
    pub fn ban(&mut self, guest: MemberId, text: String) -> Result<(), BadCall> {
        self.roster.check(guest)?;
        self.inbox.discard_from(guest);
        match self.remove_guest(guest, Command::Ban(guest, text)) {
            true => Ok(()),
            false => Err(BadCall::Argument(format!("peer {} has left, or been disconnected", guest.0))),
        }
    }

    /// Returns whether the guest was still there.
    fn remove_guest(&mut self, guest: MemberId, removal: Command) -> bool {
        let was_there = self.roster.part_from(guest);
        if was_there {
            self.absences.set(guest, Presence::Gone);
            self.notices.postpone(Notice::Disconnected(guest));
            self.send_away(guest, removal);
        }
        was_there
    }

    /// A host's latest news of a guest's round trip. The first call starts the asking.
    pub fn round_trip(&mut self, guest: MemberId) -> Option<Duration> {
        self.round_trips.read(guest).filter(|_| self.id == HOST && self.roster.contains(guest))
    }

    pub fn set_refusing(&mut self, is_refusing: bool) {
        self.admission.set_refusing(is_refusing);
    }

    pub fn command(&mut self, command: Command) {
        self.commands.push(command);
    }

    pub fn take_commands(&mut self) -> impl Iterator<Item = Command> {
        let lock = if self.id == HOST { self.admission.take_lock_change() } else { None };
        let news = self.absences.take_news().map(Command::Send);
        lock.map(Command::Lock).into_iter().chain(self.commands.drain(..)).chain(news)
    }
}
