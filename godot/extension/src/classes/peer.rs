//! `NodeStrikePeer`: what it adds to a `MultiplayerPeer`.

use godot::classes::{MultiplayerPeerExtension, ProjectSettings};
use godot::global::Error;
use godot::prelude::*;
use nodestrike::games::relay::{self, HOST, Options, Session};
use nodestrike::link::{Join, MemberId};

use super::common::common_members;
use super::listing::Listing;
use super::multiplayer::Transfer;
use super::{report, text};
use crate::connection::{Command, Dialect};
use crate::dialer::Dialer;
use crate::failure::{BadCall, within};
use crate::party::{Party, wire};

/// A `MultiplayerPeer` that plays through a NodeStrike server, so that no player forwards a port.
///
/// It takes the place of `ENetMultiplayerPeer`. The host is peer 1: it runs the game, and is trusted. A thread keeps
/// the connection alive through scene loads and breakpoints. Set its options before `host_room` or `join_room`, and
/// assign it to `multiplayer` before you await a signal. Web exports cannot use it, since browsers have no UDP.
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
    #[var]
    game: GString,
    /// The room's password for a host, or a guest's try at it. Empty means none.
    #[var]
    password: GString,
    /// The most guests that a host's room takes, from 1 to 1,023.
    #[var]
    #[init(val = 32)]
    max_clients: i64,
    /// Whether `list_rooms` shows the host's room. It may change while hosting.
    #[var(set)]
    public: bool,
    /// What `list_rooms` says of the host's room, cut to 128 bytes. It may change while hosting.
    #[var(set)]
    label: GString,
    /// A join token, for a server that asks for one. It needs `server_key` or `trust_any_key`.
    #[var]
    token: GString,
    /// The server's public key, as `nodestrike keygen` prints it. If set, any other server is refused.
    #[var]
    server_key: GString,
    /// Shows `token` to a server whose key is not known. An impostor could then use the token.
    #[var]
    trust_any_key: bool,
    /// How many seconds to wait for the server's answer.
    #[var]
    #[init(val = 10.0)]
    connect_timeout: f64,
    pub(super) dialer: Dialer,
    pub(super) party: Option<Party>,
    pub(super) transfer: Transfer,
    pub(super) listing: Listing,
    base: Base<MultiplayerPeerExtension>,
}

#[godot_api]
impl NodeStrikePeer {
    /// The host's room is open, and guests can join it. `name` is its name, or the join code that the server issued.
    #[signal]
    fn room_opened(name: GString);

    /// The peer was refused, or its connection has ended other than by `close`. `code` is a `REASON_` constant,
    /// and `reason` can be shown to a player. `connection_failed` or `server_disconnected` follows.
    #[signal]
    fn failed(code: i64, reason: GString);

    /// The answer to `list_rooms`. Each room has a `name`, a `label` and a count of `players`.
    #[signal]
    fn rooms_listed(rooms: Array<VarDictionary>);

    /// `list_rooms` got no answer, or was refused. The arguments are as for `failed`.
    #[signal]
    fn listing_failed(code: i64, reason: GString);

    /// Opens a room on the server at `"host:port"`, in place of `create_server`. With no name, it gets a join code.
    ///
    /// It never blocks, and the peer is the server as soon as it returns `OK`. `room_opened` or `failed` follows.
    #[func]
    fn host_room(&mut self, address: String, #[opt(default = "")] name: GString) -> Error {
        let outcome = within("max_clients", self.max_clients, 1..=1023).and_then(|guests| {
            let mut options = self.options().host_only().size(guests as u16 + 1);
            if let Some(label) = self.public_label() {
                options = options.public(&label);
            }
            let name = name.to_string();
            let join = Join::create(relay::NAME, &self.version()?, &name).payload(options);
            self.enter(&address, &name, join, HOST)
        });
        report(&mut self.dialer, "host a room", outcome)
    }

    /// Joins the room with this name or join code on the server at `"host:port"`, in place of `create_client`.
    ///
    /// It never blocks. If it returns `OK`, then `connected_to_server` or `failed` follows.
    #[func]
    fn join_room(&mut self, address: String, name: String) -> Error {
        let id = MemberId(self.base().generate_unique_id().max(2));
        let outcome = self.version().and_then(|version| {
            let join = Join::existing(relay::NAME, &version, &name).payload(self.options()).member_id(id);
            self.enter(&address, &name, join, id)
        });
        report(&mut self.dialer, "join a room", outcome)
    }

    /// Asks for up to 200 of this game's public rooms, after the first `skip`. It replaces any earlier request.
    ///
    /// If it returns `OK`, then `rooms_listed` or `listing_failed` follows, as long as you keep the peer.
    /// The peer may be in a room or not, and need not be assigned to `multiplayer`.
    #[func]
    fn list_rooms(&mut self, address: String, #[opt(default = 0)] skip: i64) -> Error {
        let outcome = within("skip", skip, 0..=u32::MAX.into()).and_then(|skip| {
            let join = self.access().apply(Join::list(relay::NAME, &self.version()?, skip as u32))?;
            let (connection, this) = (self.dialer.open(&address, "", join, Dialect::Plain)?, self.to_gd());
            self.listing.start(&this, connection)
        });
        report(&mut self.dialer, "list rooms", outcome)
    }

    /// The room's name or join code, or an empty string until the server has answered.
    #[func]
    fn get_room_name(&self) -> GString {
        text(self.party.as_ref().map_or("", |party| &party.room))
    }

    /// On the host, the player that a guest's token names. Otherwise an empty string.
    #[func]
    fn get_peer_player(&self, id: i64) -> GString {
        let player = u32::try_from(id).ok().and_then(|id| self.party.as_ref()?.player(MemberId(id)));
        text(player.unwrap_or_default())
    }

    #[func]
    fn set_public(&mut self, value: bool) {
        self.public = value;
        self.update_listing();
    }

    #[func]
    fn set_label(&mut self, value: GString) {
        self.label = value;
        self.update_listing();
    }
}

common_members!(NodeStrikePeer);

impl NodeStrikePeer {
    fn enter(&mut self, address: &str, room: &str, join: Join, id: MemberId) -> Result<(), BadCall> {
        within("the password's length in bytes", self.password.to_string().len(), 0..=512)?;
        let join = self.access().apply(join)?;
        self.dialer.dial(address, room, join, Dialect::Relay(Session::new()))?;
        (self.party, self.transfer.is_refusing) = (Some(Party::new(id)), false);
        Ok(())
    }

    fn options(&self) -> Options {
        Options::new().password(&self.password.to_string())
    }

    fn version(&self) -> Result<String, BadCall> {
        let game = self.game.to_string();
        if game.trim().is_empty() {
            let project = ProjectSettings::singleton().get_setting("application/config/name").to_string();
            let project = project.replace(char::is_control, "");
            return Ok(wire::version(&project[..project.floor_char_boundary(wire::LONGEST_GAME)]));
        }
        within("the length of game in bytes", game.trim().len(), 1..=wire::LONGEST_GAME)?;
        Ok(wire::version(game.trim()))
    }

    fn public_label(&self) -> Option<String> {
        let label = self.label.to_string();
        self.public.then(|| label[..label.floor_char_boundary(128)].into())
    }

    fn update_listing(&mut self) {
        let command = Command::List(self.public_label());
        if let Some(party) = self.party.as_mut().filter(|party| party.id == HOST) {
            party.commands.push(command);
            self.pass_on_commands();
        }
    }
}
