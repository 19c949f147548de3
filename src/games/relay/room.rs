//! The relay's room: who may join, forwarding, and the host's commands.

use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use super::allowance::{self, Allowances, DEFAULT_BYTES_PER_SECOND, NOTICE_INTERVAL};
use super::flow::Flow;
use super::roster::Roster;
use super::succession::Succession;
use super::wire::{Downward, Limit, Route, To, Upward, write_round_trips};
use super::{HOST, Options, notices, password};
use crate::link::{
    Context, Continuity, Delivery, Listing, Member, MemberId, Message, Properties, Reason, Room,
};
use crate::transport::wire::Reader;

/// How often it looks at acknowledgements, while something waits for them.
const REVIEW_INTERVAL: Duration = Duration::from_millis(5);

/// One relayed match. It closes when its host leaves, unless the host asked for [migration](Options::migrate_host).
pub struct Relay {
    options: Options,
    roster: Roster,
    succession: Succession,
    /// When the host may next be told that its state does not fit.
    next_state_notice: Instant,
    allowances: Allowances,
    flow: Flow,
    scratch: Vec<u8>,
    recipients: Vec<MemberId>,
}

impl Relay {
    /// Opens a room, as in `Games::new().with_any_version(relay::NAME, Relay::open)`.
    pub fn open(room: &mut Context) -> Self {
        room.set_tick_rate(0);
        room.check_own_entrance();
        Self {
            options: Options::new(),
            roster: Roster::new(false),
            succession: Succession::new(room, None),
            next_state_notice: room.now(),
            allowances: Allowances::new(Some(DEFAULT_BYTES_PER_SECOND)),
            flow: Flow::default(),
            scratch: Vec::new(),
            recipients: Vec::new(),
        }
    }

    /// Caps what the relay sends on behalf of each member, counting every recipient. Beyond it, unreliable
    /// messages are dropped, reliable ones wait, and the sender is told. It is 1 MB/s by default, and `None` lifts it.
    ///
    /// A sender may run 16 s ahead of it. All the senders at one remote address together get 16 times as much.
    pub fn with_bandwidth(self, bytes_per_second: Option<NonZeroU32>) -> Self {
        Self { allowances: Allowances::new(bytes_per_second), ..self }
    }

    fn set_up(&mut self, room: &mut Context, mut options: Options) -> Result<(), Reason> {
        if room.creator().is_quick_play() {
            options.suit_quick_play(room.size()).map_err(|fault| Reason::Refused(fault.into()))?;
        }
        options.check().map_err(|fault| Reason::Refused(fault.to_string()))?;
        room.set_public(options.label.as_deref());
        room.set_properties(room.creator().properties().clone()).expect("they were checked with the join");
        room.set_size(Some(options.most_members().into()));
        room.set_has_password(!options.password.is_empty());
        room.set_seat_hold(options.hold);
        room.set_name_holder(MemberId::FIRST, options.grace.is_none());
        self.roster = Roster::new(options.is_host_only);
        self.succession = Succession::new(room, options.grace);
        self.options = Options { hold: room.seat_hold(), ..options };
        Ok(())
    }

    /// Whether the room holds seats or migrates, and so may need to give a member a new route, or a host the state.
    fn outlives_connections(&self) -> bool {
        !self.options.hold.is_zero() || self.options.grace.is_some()
    }

    fn admit(&self, room: &Context, seat: MemberId, guest: &Options) -> Result<(), Reason> {
        let is = |test: fn(Member) -> bool| room.member(seat).is_some_and(test);
        let (password, routes) = (&self.options.password, self.roster.routes());
        Err(match () {
            _ if !password.is_empty() && !password::is_right(&guest.password, password) => {
                Reason::WrongPassword
            }
            _ if room.is_locked() && !is(|member| member.is_replacement()) => Reason::Locked,
            _ if room.members().len() > self.options.most_members().into() => Reason::Full,
            _ if routes.host().is_none() && !is(|member| member.can_reconnect()) => Reason::RoomClosed,
            _ if routes.is_drawn(seat) => Reason::IdTaken,
            // Where a member that is away could keep an id from use for minutes, the newcomer gets a new route.
            _ if self.roster.notices().is_still_known(seat) && !self.outlives_connections() => {
                Reason::IdTaken
            }
            _ => return Ok(()),
        })
    }

    fn forward(&mut self, room: &mut Context, from: MemberId, to: To, message: &Message, body: &[u8]) {
        let (delivery, len) = (message.delivery(), message.bytes().len());
        if self.roster.is_stale(room, from, delivery) {
            return room.count_refusal();
        }
        if !delivery.is_reliable() && self.allowances.holds_back(room, from, false) {
            return room.count_refusal();
        }
        self.roster.address(room, from, to, &mut self.recipients);
        if self.recipients.is_empty() && matches!(to, To::One(_)) {
            return room.count_refusal();
        }
        if self.allowances.is_far_past_cap(room.now(), from, len, self.recipients.len()) {
            let cause = "this address has had the relay send far more than its cap";
            return room.disconnect(from, Reason::OverShare(cause.into()));
        }
        self.send_copies(room, from, message, body);
        self.allowances.charge(room.now(), from, delivery, len, self.recipients.len());
        self.pause_if_over_cap(room, from);
        if delivery.is_reliable() {
            let is_hub = self.options.is_host_only && self.roster.routes().is_host(from);
            self.recipients
                .iter()
                .for_each(|&recipient| self.flow.check(room, (from, is_hub), recipient, len));
        }
    }

    /// Stamps a message with the route by which each recipient knows its sender.
    fn send_copies(&mut self, room: &mut Context, from: MemberId, message: &Message, body: &[u8]) {
        let (routes, all) = (self.roster.routes(), self.recipients.iter().copied());
        let scratch = &mut self.scratch;
        if !routes.is_host(from) {
            multicast(room, all, routes.guest_route(from), message, body, scratch);
        } else if !routes.has_veterans() {
            multicast(room, all, HOST, message, body, scratch);
        } else {
            let veterans = all.clone().filter(|&seat| routes.is_veteran(seat));
            multicast(room, veterans, routes.host_route_for_veterans(), message, body, scratch);
            multicast(room, all.filter(|&seat| !routes.is_veteran(seat)), HOST, message, body, scratch);
        }
        // One long message should not leave every room holding a buffer of its length.
        scratch.clear();
        scratch.shrink_to(2 * Delivery::Unreliable.max_len());
    }

    fn pause_if_over_cap(&mut self, room: &mut Context, seat: MemberId) {
        if self.allowances.holds_back(room, seat, true) {
            self.flow.pause(room, seat);
        }
    }

    /// Says whether the command could be carried out.
    fn obey(&mut self, room: &mut Context, host: MemberId, command: Upward) -> bool {
        let guest_named = |id| self.roster.routes().seat_named(id).filter(|&seat| seat != host);
        match command {
            Upward::Lock(is_locked) => room.set_locked(is_locked),
            Upward::Kick(id, text) => match guest_named(id) {
                Some(seat) => room.kick(seat, text),
                None => return false,
            },
            Upward::Ban(id, text) => match guest_named(id) {
                Some(seat) => room.ban(seat, text),
                None => return false,
            },
            Upward::Properties(bytes) => {
                return Properties::read(&mut Reader(bytes))
                    .is_some_and(|it| room.set_properties(it).is_ok());
            }
            Upward::AskRoundTrips => self.send_round_trips(room, host),
            Upward::List(label) => {
                room.set_public(label);
                let listed = label.map(|label| if label.len() > Listing::MAX_LABEL { "" } else { label });
                self.options.label = listed.map(String::from);
            }
            Upward::Password(password) => {
                self.options.password = password.into();
                room.set_has_password(!password.is_empty());
            }
            Upward::Size(size) => {
                self.options.size = size;
                room.set_size(Some(self.options.most_members().into()));
            }
            Upward::State(state) if self.outlives_connections() => return self.keep_state(room, host, state),
            Upward::ApproveSuccessor(id) => match self.roster.routes().seat_named(id) {
                Some(seat) if room.member(seat).is_some() => self.succession.approve(seat),
                _ => return false,
            },
            Upward::HandOver(None) => return self.succession.hand_over(room, &mut self.roster, None),
            Upward::HandOver(Some(id)) => {
                let seat = guest_named(id);
                return seat.is_some() && self.succession.hand_over(room, &mut self.roster, seat);
            }
            _ => return false,
        }
        true
    }

    fn send_round_trips(&mut self, room: &mut Context, host: MemberId) {
        let guests = room.members().filter(|&seat| seat != host).filter_map(|seat| {
            Some((self.roster.routes().guest_route(seat), room.member(seat)?.stats().round_trip))
        });
        let entries = write_round_trips(guests);
        notices::notify(room, host, Downward::RoundTrips(&entries).encode(&mut Vec::new()));
        self.charge_host(room, host, entries.len());
    }

    fn keep_state(&mut self, room: &mut Context, host: MemberId, state: &[u8]) -> bool {
        self.charge_host(room, host, state.len());
        let is_kept = self.succession.set_state(room, state);
        if !is_kept && self.next_state_notice <= room.now() {
            self.next_state_notice = room.now() + NOTICE_INTERVAL;
            allowance::tell(room, host, Limit::State);
        }
        is_kept
    }

    /// A host pays for what it is sent too, or two could pass the state to and fro for nothing.
    fn charge_host(&mut self, room: &mut Context, host: MemberId, len: usize) {
        self.allowances.charge(room.now(), host, Delivery::ReliableOrdered, len, 1);
        self.pause_if_over_cap(room, host);
    }

    /// For a member that has missed notices, and is to meet the room again once it has stood by.
    fn resynchronise(&mut self, room: &mut Context, seat: MemberId) {
        if !room.member(seat).is_some_and(Member::can_reconnect) {
            room.disconnect(seat, Reason::TooSlow);
        } else if self.roster.routes().is_host(seat) {
            self.succession.restart_host(room, &mut self.roster, seat);
        } else {
            self.succession.withdraw(seat);
            self.roster.ask_to_stand_by(room, seat, &[]);
        }
    }

    fn install_host(&mut self, room: &mut Context, seat: MemberId) {
        if self.roster.outgoing_host() != Some(seat) {
            room.count_host_migration();
        }
        room.set_unattended(false);
        room.set_name_holder(seat, self.options.grace.is_none());
        let options = Options { properties: room.properties().clone(), ..self.options.clone() };
        self.roster.install_host(room, seat, &Vec::from(options), room.is_locked());
        self.charge_host(room, seat, self.succession.state_len());
    }

    fn keep_watch(&self, room: &mut Context) {
        if !self.flow.is_calm() || self.roster.notices().needs_watching() {
            room.wake_at(room.now() + REVIEW_INTERVAL);
        }
    }

    /// For after a change in who is here, which a notice or the succession may have been waiting for.
    fn review_soon(&self, room: &mut Context) {
        if self.succession.is_in_question() || self.roster.notices().needs_watching() {
            room.wake_at(room.now());
        }
        self.keep_watch(room);
    }
}

fn multicast(
    room: &mut Context,
    to: impl Iterator<Item = MemberId>,
    from: Route,
    message: &Message,
    body: &[u8],
    scratch: &mut Vec<u8>,
) {
    let stamped = Downward::From(from, body).encode(scratch);
    let sent = room.multicast(to, message.channel(), message.delivery(), stamped);
    sent.expect("it is as long as it was, and on the same channel");
}

impl Room for Relay {
    fn join(&mut self, room: &mut Context, seat: MemberId, payload: &[u8]) -> Result<(), Reason> {
        let options = Options::decode(payload)
            .ok_or(Reason::Refused("the payload is not the relay's options".into()))?;
        if seat == MemberId::FIRST {
            self.set_up(room, options)?;
        } else {
            self.admit(room, seat, &options)?;
            self.roster.join(room, seat);
            self.succession.joined(room, &self.roster, seat);
        }
        // A newcomer at an address that has reached its cap starts paused, or reconnecting would be a way round it.
        self.allowances.open(room, seat);
        self.pause_if_over_cap(room, seat);
        self.flow.joined(room, seat);
        self.review_soon(room);
        Ok(())
    }

    fn message(&mut self, room: &mut Context, from: MemberId, message: &Message) {
        match Upward::decode(message.bytes()) {
            Some(Upward::Forward(to, body)) => {
                self.forward(room, from, to, message, body);
                return self.keep_watch(room);
            }
            Some(Upward::Ready(request)) if self.roster.ready(room, from, request) => {}
            Some(command) if self.roster.routes().is_host(from) && self.obey(room, from, command) => {}
            _ => room.count_refusal(),
        }
        self.review_soon(room);
    }

    fn wake(&mut self, room: &mut Context) {
        self.flow.review(room, &mut self.allowances);
        while let Some(seat) = self.roster.next_overfull() {
            self.resynchronise(room, seat);
        }
        if let Some(successor) = self.succession.review(room, &mut self.roster) {
            self.install_host(room, successor);
        }
        self.roster.send_notices(room);
        self.keep_watch(room);
    }

    fn away(&mut self, room: &mut Context, seat: MemberId) {
        self.roster.away(room, seat);
        if self.roster.routes().is_host(seat) {
            self.succession.set_host_away(room, true);
            room.set_unattended(true);
        }
        self.review_soon(room);
    }

    fn back(&mut self, room: &mut Context, seat: MemberId, continuity: Continuity) {
        let is_host = self.roster.routes().is_host(seat);
        if is_host {
            self.succession.set_host_away(room, false);
            room.set_unattended(false);
        }
        self.succession.back(room, &self.roster, seat);
        self.flow.back(room, seat);
        if continuity == Continuity::Unbroken {
            self.roster.back(room, seat);
        } else {
            self.roster.reconnected(seat);
            let awaits_host = self.roster.routes().host().is_none() && self.roster.standby().contains(seat);
            match is_host || awaits_host {
                true => self.resynchronise(room, seat),
                false => self.roster.restart(room, seat),
            }
            self.pause_if_over_cap(room, seat);
            self.flow.joined(room, seat);
        }
        self.review_soon(room);
    }

    fn leave(&mut self, room: &mut Context, seat: MemberId, reason: &Reason) {
        if self.roster.routes().is_host(seat) {
            if self.options.grace.is_none() {
                return room.close();
            }
            self.succession.depose(room, &mut self.roster);
        }
        self.flow.left(seat);
        self.allowances.forget(seat);
        self.succession.left(seat);
        self.roster.leave(room, seat, reason);
        self.review_soon(room);
    }
}
