//! A peer's time in one room: its [`RelayPeerState`], the connection that feeds it, and new ones after a server's restart.
//!
//! While the server is lost, that state is left as it was and what it sends goes nowhere. Once the room is there again,
//! it starts afresh.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use nodestrike::games::relay::{self, HOST, Options};
use nodestrike::link::{Join, MemberId, Reason};

use crate::connection::{Command, Connection, Destination, Dialect, Event, RoomSettings};
use crate::dialer::{Access, Dialer};
use crate::failure::{BadCall, within};
use crate::host_ticket::HostTicket;
use crate::outage::{self, Next, Outage};
use crate::peer_state::{Notice, RelayPeerState};
use crate::room_search::{Intent, RoomSearch};

const MOST_TEXT_IN_A_JOIN: usize = 1000;

/// How to reach the server, now and after a restart.
pub struct DialOptions {
    pub version: String,
    pub access: Access,
    pub ticket_folder: PathBuf,
    /// Zero if the peer is to end with its server.
    pub restart_timeout: Duration,
}

impl DialOptions {
    fn host_ticket(&self) -> HostTicket {
        HostTicket::new(self.ticket_folder.clone(), self.access.server_name(), relay::NAME, &self.version)
    }

    fn has_dead_hosts_ticket(&self, room: &str) -> bool {
        self.host_ticket().left_behind(room).is_some()
    }
}

pub struct Membership {
    pub peer_state: RelayPeerState,
    dial_options: DialOptions,
    /// Of these, a guest uses only the password.
    settings: RoomSettings,
    /// The last `set_room_state`, to send again if the relay loses it.
    state: Option<Vec<u8>>,
    /// Those that the relay has been told may succeed this host.
    approved: BTreeSet<MemberId>,
    /// `None` once the peer is connected.
    search: Option<RoomSearch>,
    outage: Option<Outage>,
    /// How many more events this poll may take.
    events_left: usize,
}

impl Membership {
    /// `id` is 1 if the peer means to host. Otherwise it is the id that the peer would have as a guest.
    pub fn start(
        dialer: &mut Dialer,
        dial_options: DialOptions,
        settings: RoomSettings,
        mut search: RoomSearch,
        id: MemberId,
    ) -> Result<Self, BadCall> {
        // A game that gives a ticket wants that seat back, and not a new room under the old name.
        if dial_options.access.ticket.is_none() {
            let room = search.current().1.to_owned();
            search.reclaim(&room, || dial_options.has_dead_hosts_ticket(&room));
        }
        let mut this = Self {
            peer_state: RelayPeerState::new(id),
            dial_options,
            settings,
            state: None,
            approved: BTreeSet::new(),
            search: None,
            outage: None,
            events_left: 0,
        };
        dialer.dial(this.search_destination(&search)?)?;
        this.search = Some(search);
        if id == HOST {
            this.send_late_label();
            this.flush(dialer);
        }
        Ok(this)
    }

    fn search_destination<'a>(&'a self, search: &'a RoomSearch) -> Result<Destination<'a>, BadCall> {
        let (intent, room) = search.current();
        let destination = self.destination(intent, room, &self.dial_options.access)?;
        let wait = search.wait_left(Instant::now());
        let host_wait = if *intent == Intent::Join { wait } else { Duration::ZERO };
        Ok(Destination { join: destination.join.wait_for_room(wait), host_wait, ..destination })
    }

    fn destination<'a>(
        &'a self,
        intent: &Intent,
        room: &'a str,
        access: &'a Access,
    ) -> Result<Destination<'a>, BadCall> {
        let version = &self.dial_options.version;
        let as_host =
            |join: Join| join.payload(self.host_options()).properties(self.settings.properties.clone());
        let join = match intent {
            Intent::Host => as_host(Join::create(relay::NAME, version, room)),
            Intent::JoinOrHost => as_host(Join::or_create(relay::NAME, version, room)),
            Intent::QuickPlay(filter) => {
                as_host(Join::quick_play(relay::NAME, version).filter(filter.clone()))
            }
            Intent::Join => Join::existing(relay::NAME, version, room)
                .payload(Options::new().password(&self.settings.password)),
        };
        // A room's creator gets the host's id, whichever it asks for.
        let is_creator = *intent == Intent::Host;
        let join = access.apply(if is_creator { join } else { join.member_id(self.peer_state.id) })?;
        // A guest needs it too, since it may become the host.
        let host_ticket = Some(self.dial_options.host_ticket());
        let (dialect, host_wait) = (Dialect::relay(), Duration::ZERO);
        Ok(Destination { access, room, join, dialect, host_ticket, is_creator, host_wait })
    }

    fn send_late_label(&mut self) {
        if self.is_label_late() {
            self.peer_state.command(Command::List(self.settings.label.clone()));
        }
    }

    /// The longest label and password do not both fit in a join, so such a label follows as a command.
    fn is_label_late(&self) -> bool {
        let RoomSettings { password, label, .. } = &self.settings;
        label.as_ref().is_some_and(|label| label.len() + password.len() > MOST_TEXT_IN_A_JOIN)
    }

    fn host_options(&self) -> Options {
        let RoomSettings { password, size, label, hold, migration_grace, .. } = &self.settings;
        let mut options = Options::new().host_only().password(password).size(*size).hold(*hold);
        if let Some(label) = label.as_ref().filter(|_| !self.is_label_late()) {
            options = options.public(label);
        }
        if let Some(grace) = migration_grace {
            options = options.migrate_host(*grace);
        }
        options
    }

    pub fn start_poll(&mut self, dialer: &mut Dialer, now: Instant, is_new_frame: bool) {
        self.peer_state.start_poll(now, is_new_frame);
        match self.outage.as_mut().map(|outage| outage.next(now)) {
            None | Some(Next::Wait) => {}
            Some(Next::Attempt) => self.attempt(dialer, now),
            Some(Next::GiveUp(reason)) => {
                self.outage = None;
                self.peer_state.end(reason);
            }
        }
        self.flush(dialer);
        self.events_left = dialer.connection.as_ref().map_or(0, Connection::backlog);
    }

    fn attempt(&mut self, dialer: &mut Dialer, now: Instant) {
        let connect_timeout =
            self.dial_options.access.connect_timeout.min(outage::ATTEMPT_TIMEOUT.as_secs_f64());
        let access = Access { connect_timeout, ..self.dial_options.access.clone() };
        let intent = if self.peer_state.id == HOST { Intent::Host } else { Intent::Join };
        let outcome =
            self.destination(&intent, &self.peer_state.room, &access).and_then(|to| dialer.redial(to));
        if let (Err(bad), Some(outage)) = (outcome, &mut self.outage) {
            let refusal = match bad {
                BadCall::System(_) => Reason::NoAnswer,
                // The other options passed the same checks at the first connection. Only the token can be renewed.
                _ => Reason::BadToken(bad.text().into()),
            };
            outage.attempt_failed(now, refusal);
        }
    }

    pub fn next_notice(&mut self, dialer: &mut Dialer) -> Option<Notice> {
        loop {
            match self.peer_state.next_notice() {
                Some(Notice::SettingsLost) => self.send_settings(dialer),
                Some(Notice::HostChanged(change)) => {
                    self.approved.clear();
                    self.state = change.settings.as_ref().map(|_| change.state.clone());
                    self.settings = change.settings.clone().unwrap_or_else(|| self.settings.clone());
                    // Its ticket or token has brought it back to the host's seat, in a room without migration.
                    if self.search.take().is_some_and(|search| search.takes_either_role())
                        && change.settings.as_ref().is_some_and(|it| it.migration_grace.is_none())
                    {
                        self.peer_state.announce_room();
                    }
                    return Some(Notice::HostChanged(change));
                }
                Some(notice) => return Some(notice),
                None if !self.peer_state.is_ready_for_event() => return None,
                None => {
                    self.events_left = self.events_left.checked_sub(1)?;
                    let was_interrupted = dialer.is_interrupted();
                    let event = dialer.next_event()?;
                    let notice = self.handle(dialer, event, was_interrupted);
                    self.flush(dialer);
                    if notice.is_some() {
                        return notice;
                    }
                }
            }
        }
    }

    fn handle(&mut self, dialer: &mut Dialer, event: Event, was_interrupted: bool) -> Option<Notice> {
        self.search.take_if(|_| self.peer_state.is_connected());
        if self.ask_again(dialer, &event) {
            return None;
        }
        let waits = self.waits_for_restarts() && !self.peer_state.room.is_empty();
        match (event, &mut self.outage) {
            (Event::Closed(refusal), Some(outage)) => {
                let is_news = outage.attempt_failed(Instant::now(), refusal.clone());
                return is_news.then_some(Notice::Retrying(refusal));
            }
            (Event::Closed(cause), None) if waits && outage::is_server_lost(&cause) => {
                self.outage =
                    Some(Outage::new(Instant::now(), cause.clone(), self.dial_options.restart_timeout));
                self.search = None;
                dialer.interrupt();
                if !was_interrupted {
                    self.peer_state.handle(Event::Away);
                }
                return Some(Notice::Retrying(cause));
            }
            (event, _) => {
                match &event {
                    Event::Ticket(ticket) => self.dial_options.access.ticket = Some(ticket.clone()),
                    Event::Joined { member: HOST, is_return: false, .. } if self.search.is_some() => {
                        self.send_late_label()
                    }
                    Event::Joined { .. } => self.outage = None,
                    _ => {}
                }
                self.peer_state.handle(event);
            }
        }
        None
    }

    /// Returns whether the event has made the search go on, with a new connection.
    fn ask_again(&mut self, dialer: &mut Dialer, event: &Event) -> bool {
        let Some(search) = &mut self.search else { return false };
        let goes_on = match event {
            Event::Closed(reason) => search.retry(Instant::now(), reason),
            // Quick play learns only now which room it has.
            Event::Joined { member, room, is_return: false } if *member != HOST => {
                search.reclaim(room, || self.dial_options.has_dead_hosts_ticket(room))
            }
            _ => false,
        };
        if !goes_on {
            return false;
        }
        self.peer_state.forget_seat();
        // It was for the seat that has just been lost or given up.
        self.dial_options.access.ticket = None;
        let redial = |search| self.search_destination(search).and_then(|to| dialer.redial(to));
        self.search.as_ref().map(redial) == Some(Ok(()))
    }

    pub fn waits_for_restarts(&self) -> bool {
        !self.dial_options.restart_timeout.is_zero()
    }

    /// For the connections that follow a restart.
    pub fn renew_token(&mut self, token: String) {
        self.dial_options.access.token = token;
    }

    /// The engine carries on after a failed send, so a reliable packet that has no room must end the connection.
    pub fn flush(&mut self, dialer: &mut Dialer) {
        let connection = dialer.connection.as_ref().filter(|_| self.outage.is_none());
        let pass_on = |command| connection.map_or(Ok(()), |connection| connection.command(command));
        if self.peer_state.take_commands().try_for_each(pass_on).is_err() {
            dialer.connection = None;
            self.peer_state.end(Reason::TooSlow);
        }
    }

    fn check_host(&self) -> Result<(), BadCall> {
        if self.peer_state.id == HOST { Ok(()) } else { Err(BadCall::NotHost) }
    }

    /// Takes a command that sets the password, the size, the listing or the properties.
    pub fn change_room(&mut self, command: Command) -> Result<(), BadCall> {
        self.check_host()?;
        match &command {
            Command::Password(password) => self.settings.password.clone_from(password),
            Command::Size(size) => self.settings.size = *size,
            Command::List(label) => self.settings.label.clone_from(label),
            Command::Properties(properties) => self.settings.properties.clone_from(properties),
            _ => {}
        }
        self.peer_state.command(command);
        Ok(())
    }

    fn send_settings(&mut self, dialer: &mut Dialer) {
        self.approved.clear();
        let RoomSettings { password, size, label, properties, .. } = self.settings.clone();
        for command in [
            Command::Password(password),
            Command::Size(size),
            Command::Properties(properties),
            Command::List(label),
        ] {
            self.peer_state.command(command);
        }
        self.flush(dialer);
        self.send_state(dialer);
    }

    pub fn set_state(&mut self, dialer: &Dialer, state: &[u8]) -> Result<(), BadCall> {
        self.check_host()?;
        within("the state's length in bytes", state.len(), 0..=relay::MAX_STATE)?;
        self.state = Some(state.into());
        self.send_state(dialer);
        Ok(())
    }

    fn send_state(&self, dialer: &Dialer) {
        if let (Some(connection), Some(state)) = (&dialer.connection, &self.state) {
            connection.set_state(state.clone());
        }
    }

    pub fn ban(&mut self, guest: MemberId, text: String) -> Result<(), BadCall> {
        self.check_host()?;
        self.peer_state.ban(guest, text)
    }

    pub fn may_be_succeeded(&self) -> bool {
        self.peer_state.id == HOST && self.settings.migration_grace.is_some()
    }

    /// Has the relay choose a successor among these guests alone. Approving the host itself starts that rule.
    pub fn approve_successors(&mut self, guests: Vec<MemberId>) {
        let approved: BTreeSet<_> = guests.into_iter().chain([HOST]).collect();
        for &id in approved.difference(&self.approved) {
            self.peer_state.command(Command::ApproveSuccessor(id));
        }
        self.approved = approved;
    }

    pub fn hand_over(&mut self, successor: Option<MemberId>) -> Result<(), BadCall> {
        self.check_host()?;
        if self.settings.migration_grace.is_none() {
            return Err(BadCall::Argument("the room was opened without host_migration".into()));
        }
        match successor {
            Some(guest) => self.peer_state.roster().check(guest)?,
            None if self.peer_state.roster().ids().is_empty() => {
                return Err(BadCall::Argument("the room has no guest".into()));
            }
            None => {}
        }
        self.peer_state.command(Command::HandOver(successor));
        Ok(())
    }
}
