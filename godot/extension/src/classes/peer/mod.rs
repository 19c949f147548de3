//! `NodeStrikePeer`: its properties and signals. `rooms` and `local` have its methods, and `multiplayer` those of every peer.

mod abandonment;
mod local;
mod multiplayer;
mod quick_play;
mod rooms;
mod scene;
mod signals;

use std::time::Duration;

use godot::classes::MultiplayerPeerExtension;
use godot::classes::TlsOptions;
use godot::global::Error;
use godot::prelude::*;
use nodestrike::games::relay::{HOST, Limit};
use nodestrike::link::{Listing, Properties};

pub use self::multiplayer::TransferSettings;

use self::abandonment::AbandonmentWatch;
use self::local::LocalHosting;
use self::quick_play::OwnOptions;
use self::scene::FrameWatch;
use super::common::common_members;
use super::list_requests::ListRequests;
use super::properties::{self, PropertyDictionary};
use super::{report, set_while_closed, text};
use crate::connection::{Command, RoomSettings};
use crate::dialer::{Dialer, WAIT_FOR_ROOM};
use crate::failure::{BadCall, within};
use crate::membership::Membership;
use crate::peer_state::RelayPeerState;

/// A `MultiplayerPeer` that plays through a NodeStrike server, so that no player forwards a port.
///
/// It takes the place of `ENetMultiplayerPeer`. The host is peer 1: it runs the game, and is trusted. A thread keeps
/// the connection alive through scene loads and breakpoints. Set its options before `host_room` or `join_room`, and
/// assign it to `multiplayer` before you await a signal. `host_local` needs no server. An empty address means
/// the project setting `nodestrike/server/address`. Web exports cannot use this class, since browsers have no UDP.
///
/// ```gdscript
/// var peer := NodeStrikePeer.new()
/// peer.room_opened.connect(func(code): print("The join code is ", code))
/// peer.failed.connect(func(_code, reason): print(reason))
/// peer.host_room("localhost:7777")  # or peer.join_room("localhost:7777", code)
/// multiplayer.multiplayer_peer = peer
/// ```
#[derive(GodotClass)]
#[class(init, tool, base = MultiplayerPeerExtension)]
pub struct NodeStrikePeer {
    /// Only peers that name the same game meet. Empty means the project's name. Add a version to keep old builds apart.
    #[var(set)]
    game: GString,
    /// The room's password for a host, or a guest's try at it. Empty means none. A host may change it for newcomers.
    #[var(set)]
    password: GString,
    /// The most guests that a host's room takes, from 1 to 1,023. It may change while hosting, which removes nobody.
    #[var(set)]
    #[init(val = 32)]
    max_clients: i64,
    /// Whether lists show the host's room, and quick play may choose it. It may change while hosting.
    #[var(set)]
    public: bool,
    /// What `list_rooms` says of the host's room, in up to 500 bytes. A longer one is refused. It may change while hosting.
    #[var(set)]
    label: GString,
    /// What `find_rooms` and `quick_play` find the host's public room by, such as its map. It has up to 8 values under
    /// names of up to 32 bytes: each a bool, a number, or a String of up to 64 bytes. Anything else is refused.
    /// It may change while hosting. The Dictionary that you read is read-only, so assign a new one.
    #[var(get, set)]
    room_properties: PhantomVar<PropertyDictionary>,
    /// A join token, for a server that asks for one. It needs `server_key` or `trust_any_key`.
    #[var(set)]
    token: GString,
    /// The server's public key, as `nodestrike keygen` prints it. Any other server is refused. Empty means the
    /// project setting `nodestrike/server/key`.
    #[var(set)]
    server_key: GString,
    /// Shows `token` to a server whose key is not known. An impostor could then use the token.
    #[var(set)]
    trust_any_key: bool,
    /// The server's `wss://` address. If UDP is blocked or its path is too narrow, it connects there instead, and
    /// trusts that name's certificate in place of `server_key`. With a `server_key` or a `token`, it never falls back to `ws://`.
    /// Empty means the project setting `nodestrike/server/web_address`.
    #[var(set)]
    web_address: GString,
    /// For a `web_address` whose certificate no public authority has signed: `TLSOptions.client(authority)`.
    #[var(set)]
    tls_options: Option<Gd<TlsOptions>>,
    /// How many seconds to wait for the server's answer.
    #[var(set)]
    #[init(val = 10.0)]
    connect_timeout: f64,
    /// For how many seconds a guest goes on asking for a room that is not open yet. A join code in capitals fails at once.
    #[var(set)]
    #[init(val = WAIT_FOR_ROOM)]
    wait_for_room: f64,
    /// For a host: how many seconds its room holds the seat of a player who is away, its own included. The server
    /// caps this, at 120 by default. With 0, a silent player is disconnected after the server's timeout.
    #[var(set)]
    #[init(val = 30.0)]
    seat_hold: f64,
    /// A ticket from `ticket_issued`. If its seat is still held, `join_room` takes that seat and its id back, even in a
    /// room that is locked or full. Otherwise the peer joins as a newcomer.
    #[var(set)]
    ticket: GString,
    /// For a host: whether a guest succeeds it when it leaves or stays away. The game must handle `host_changed`.
    /// With an `auth_callback`, only a guest that has passed it can.
    #[var(set)]
    host_migration: bool,
    /// With `host_migration`: for how many seconds the host may be away before a guest succeeds it.
    #[var(set)]
    #[init(val = 3.0)]
    host_grace: f64,
    /// When the server has stopped or restarted: for how many seconds a host tries to reopen its room, and a guest to
    /// rejoin it. `INF` is for ever. With 0 the peer fails at once. Otherwise `token` may be renewed at any time.
    #[var(set)]
    restart_timeout: f64,
    properties: Properties,
    before_quick_play: Option<OwnOptions>,
    dialer: Dialer,
    /// It comes after `dialer`, so that it is dropped after the connection.
    local: Option<LocalHosting>,
    membership: Option<Membership>,
    frames: FrameWatch,
    abandonment: Option<AbandonmentWatch>,
    transfer: TransferSettings,
    list_requests: ListRequests,
    base: Base<MultiplayerPeerExtension>,
}

#[godot_api]
impl NodeStrikePeer {
    /// This player's own bandwidth, counting each recipient.
    #[constant]
    const LIMIT_SENDER: i64 = Limit::Sender as i64;
    /// The bandwidth of all the players at this address.
    #[constant]
    const LIMIT_ADDRESS: i64 = Limit::Address as i64;
    /// The room's share of the server's time.
    #[constant]
    const LIMIT_ROOM: i64 = Limit::Room as i64;
    /// The server's memory for hosts' states. It keeps the last state that fitted.
    #[constant]
    const LIMIT_STATE: i64 = Limit::State as i64;

    /// The host's room is open, and guests can join it. `name` is its name, or the join code that the server issued.
    /// After `join_or_host_room` or `quick_play`, this tells the peer that it is the host.
    #[signal]
    fn room_opened(name: GString);

    /// The peer was refused, or its connection has ended other than by `close`. `code` is a `REASON_` constant,
    /// and `reason` can be shown to a player. `connection_failed` or `server_disconnected` follows.
    #[signal]
    fn failed(code: i64, reason: GString);

    /// The server has issued a ticket for this seat, in place of any earlier one. Store it, and keep it secret. After a
    /// crash, set `ticket` to it.
    #[signal]
    fn ticket_issued(ticket: GString);

    /// Another peer has been silent for about 2 s. Reliable packets for it wait, and unreliable ones are dropped.
    /// `peer_back` or `peer_disconnected` follows.
    #[signal]
    fn peer_away(id: i64);

    /// A peer that was away is back, and has missed no reliable packet.
    #[signal]
    fn peer_back(id: i64);

    /// This peer has lost touch with the server, and is trying to carry on. `resumed` or `failed` follows.
    #[signal]
    fn interrupted();

    /// The connection works again. No reliable packet was lost either way, unless `is_fresh_start`. In that case every
    /// other peer has just disconnected, and is about to connect again.
    #[signal]
    fn resumed(is_fresh_start: bool);

    /// The room has a new host, and the nodes that the old one spawned are still there. Next, every other peer
    /// disconnects and those nodes are freed. The arguments are as for `host_changed`, which follows a frame later.
    #[signal]
    fn host_changing(successor: i64, former_host: i64, state: PackedByteArray);

    /// The peer whose id was `successor` is now peer 1, and is to spawn the match again. It alone gets `state`, from
    /// `set_room_state`. The old host is now the guest `former_host`, or that is 0. The peers connect again next.
    #[signal]
    fn host_changed(successor: i64, former_host: i64, state: PackedByteArray);

    /// This peer sends more than the server allows, so its unreliable packets are dropped and its reliable ones wait.
    /// `limit` is a `LIMIT_` constant, and `reason` says what to do. It repeats every few seconds, with a warning.
    #[signal]
    fn throttled(limit: i64, reason: GString);

    /// A new build has taken the server over. The room plays on in the old one, which closes it if it lasts longer than
    /// `seconds_left`. `INF` takes that back.
    #[signal]
    fn retiring(seconds_left: f64);

    /// The answer to `list_rooms` or `find_rooms`. Each room has `name`, `label`, `players`, `size`, `is_full`,
    /// `is_locked`, `has_password` and `properties`. `players` and `size` count the host.
    #[signal]
    fn rooms_listed(rooms: Array<VarDictionary>);

    /// `list_rooms` or `find_rooms` got no answer, or was refused. The arguments are as for `failed`.
    #[signal]
    fn listing_failed(code: i64, reason: GString);

    #[func]
    fn set_game(&mut self, value: GString) {
        set_while_closed(&mut self.dialer, "game", &mut self.game, value);
    }

    // Outside a room, these two keep any value for `host_room` to refuse. If the setter refused it, the room
    // would then open with no password, or with another size.

    #[func]
    fn set_password(&mut self, value: GString) {
        if self.peer_state().is_none_or(|peer_state| peer_state.id != HOST) {
            return set_while_closed(&mut self.dialer, "password", &mut self.password, value);
        }
        if value != self.password && self.change_room("password", password(&value).map(Command::Password)) {
            self.password = value;
        }
    }

    #[func]
    fn set_max_clients(&mut self, value: i64) {
        if self.membership.is_none()
            || value == self.max_clients
            || self.change_room("max_clients", room_size(value).map(Command::Size))
        {
            self.max_clients = value;
        }
    }

    #[func]
    fn set_public(&mut self, value: bool) {
        let command = Command::List(value.then(|| self.label.to_string()));
        if value != self.public && self.change_room("public", Ok(command)) {
            self.public = value;
        }
    }

    #[func]
    fn set_label(&mut self, value: GString) {
        let label = value.to_string();
        let command = within("the label's length in bytes", label.len(), 0..=Listing::MAX_LABEL)
            .map(|_| Command::List(self.public.then_some(label)));
        if value != self.label && self.change_room("label", command) {
            self.label = value;
        }
    }

    #[func]
    fn get_room_properties(&self) -> PropertyDictionary {
        (&self.properties).into()
    }

    #[func]
    fn set_room_properties(&mut self, value: PropertyDictionary) {
        let new = properties::parse(&value.0);
        if new.as_ref() != Ok(&self.properties)
            && self.change_room("room_properties", new.clone().map(Command::Properties))
            && let Ok(new) = new
        {
            self.properties = new;
        }
    }

    #[func]
    fn set_token(&mut self, value: GString) {
        match &mut self.membership {
            Some(membership) if membership.waits_for_restarts() => {
                membership.renew_token(value.to_string());
                self.token = value;
            }
            _ => set_while_closed(&mut self.dialer, "token", &mut self.token, value),
        }
    }

    #[func]
    fn set_server_key(&mut self, value: GString) {
        set_while_closed(&mut self.dialer, "server_key", &mut self.server_key, value);
    }

    #[func]
    fn set_web_address(&mut self, value: GString) {
        set_while_closed(&mut self.dialer, "web_address", &mut self.web_address, value);
    }

    #[func]
    fn set_tls_options(&mut self, value: Option<Gd<TlsOptions>>) {
        set_while_closed(&mut self.dialer, "tls_options", &mut self.tls_options, value);
    }

    #[func]
    fn set_trust_any_key(&mut self, value: bool) {
        set_while_closed(&mut self.dialer, "trust_any_key", &mut self.trust_any_key, value);
    }

    #[func]
    fn set_connect_timeout(&mut self, value: f64) {
        set_while_closed(&mut self.dialer, "connect_timeout", &mut self.connect_timeout, value);
    }

    #[func]
    fn set_seat_hold(&mut self, value: f64) {
        set_while_closed(&mut self.dialer, "seat_hold", &mut self.seat_hold, value);
    }

    #[func]
    fn set_wait_for_room(&mut self, value: f64) {
        set_while_closed(&mut self.dialer, "wait_for_room", &mut self.wait_for_room, value);
    }

    #[func]
    fn set_ticket(&mut self, value: GString) {
        set_while_closed(&mut self.dialer, "ticket", &mut self.ticket, value);
    }

    #[func]
    fn set_host_migration(&mut self, value: bool) {
        set_while_closed(&mut self.dialer, "host_migration", &mut self.host_migration, value);
    }

    #[func]
    fn set_host_grace(&mut self, value: f64) {
        set_while_closed(&mut self.dialer, "host_grace", &mut self.host_grace, value);
    }

    #[func]
    fn set_restart_timeout(&mut self, value: f64) {
        set_while_closed(&mut self.dialer, "restart_timeout", &mut self.restart_timeout, value);
    }
}

common_members!(NodeStrikePeer);

impl NodeStrikePeer {
    fn peer_state(&self) -> Option<&RelayPeerState> {
        self.membership.as_ref().map(|membership| &membership.peer_state)
    }

    fn with_membership(
        &mut self,
        act: impl FnOnce(&mut Membership, &Dialer) -> Result<(), BadCall>,
    ) -> Result<(), BadCall> {
        let membership = self.membership.as_mut().ok_or(BadCall::NotConnected)?;
        act(membership, &self.dialer)?;
        membership.flush(&mut self.dialer);
        Ok(())
    }

    /// Takes a room's settings as the peer's own options, as a new host does after a change of host.
    fn adopt(&mut self, settings: Option<&RoomSettings>) {
        self.transfer.is_refusing = settings.is_some_and(|settings| settings.is_locked);
        let Some(settings) = settings else { return };
        self.password = text(&settings.password);
        self.max_clients = i64::from(settings.size) - 1;
        self.public = settings.label.is_some();
        self.label = text(settings.label.as_deref().unwrap_or_default());
        self.properties = settings.properties.clone();
        self.seat_hold = settings.hold.as_secs_f64();
        self.host_migration = settings.migration_grace.is_some();
        self.host_grace = settings.migration_grace.map_or(self.host_grace, |grace| grace.as_secs_f64());
    }

    fn room_settings(&self) -> Result<RoomSettings, BadCall> {
        let grace = seconds("host_grace", self.host_grace)?;
        Ok(RoomSettings {
            size: room_size(self.max_clients)?,
            password: password(&self.password)?,
            label: self.public.then(|| self.label.to_string()),
            properties: self.properties.clone(),
            is_locked: false,
            hold: seconds("seat_hold", self.seat_hold)?,
            migration_grace: self.host_migration.then_some(grace),
        })
    }

    /// Makes a call with its argument as `max_clients`, unless that is 0. A refused call changes nothing.
    fn with_max_clients(
        &mut self,
        max_clients: i64,
        call: impl FnOnce(&mut Self) -> Result<(), BadCall>,
    ) -> Result<(), BadCall> {
        let before = self.max_clients;
        if max_clients != 0 {
            self.max_clients = max_clients;
        }
        call(self).inspect_err(|_| self.max_clients = before)
    }

    /// Sends a property's new value to the room, if there is one. If it cannot, it prints why and returns false.
    fn change_room(&mut self, property: &str, command: Result<Command, BadCall>) -> bool {
        let outcome = match self.membership {
            None => command.map(drop),
            Some(_) => command.and_then(|command| self.with_membership(|it, _| it.change_room(command))),
        };
        report(&mut self.dialer, &format!("set {property}"), outcome) == Error::OK
    }
}

/// The relay counts the host too.
fn room_size(max_clients: i64) -> Result<u16, BadCall> {
    Ok(within("max_clients", max_clients, 1..=1023)? as u16 + 1)
}

fn password(property: &GString) -> Result<String, BadCall> {
    let password = property.to_string();
    within("the password's length in bytes", password.len(), 0..=512)?;
    Ok(password)
}

fn seconds(name: &str, value: f64) -> Result<Duration, BadCall> {
    within(name, value, 0.0..=3600.0).map(Duration::from_secs_f64)
}
