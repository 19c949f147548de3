//! `NodeStrikePeer`: the methods that it adds to a `MultiplayerPeer`.

use std::time::{Duration, Instant};

use godot::builtin::AnyDictionary;
use godot::classes::ProjectSettings;
use godot::global::Error;
use godot::prelude::*;
use nodestrike::games::relay::{self, HOST};
use nodestrike::internal::trim_name;
use nodestrike::link::MemberId;

use super::{NodeStrikePeer, password};
use crate::classes::filter::{self, RoomFilter};
use crate::classes::list_requests::Page;
use crate::classes::{report, text, ticket_folder};
use crate::connection::RoomSettings;
use crate::dialer::{Access, room_wait};
use crate::failure::{BadCall, within};
use crate::local_server::ROOM;
use crate::membership::{DialOptions, Membership};
use crate::peer_state::wire;
use crate::room_search::{Intent, RoomSearch};

#[godot_api(secondary)]
impl NodeStrikePeer {
    /// Opens a room on the server at `"host:port"`, or with `""` on the project's. With no name, it gets a join code.
    /// A `max_clients` other than 0 sets that property.
    ///
    /// It never blocks, and the peer is the server as soon as it returns `OK`. `room_opened` or `failed` follows.
    #[func]
    fn host_room(
        &mut self,
        #[opt(default = "")] address: GString,
        #[opt(default = "")] name: GString,
        #[opt(default = 0)] max_clients: i64,
    ) -> Error {
        let outcome = self.host(address.to_string(), Intent::Host, &name.to_string(), max_clients);
        report(&mut self.dialer, "host a room", outcome)
    }

    /// Joins the room with this name or join code on the server at `"host:port"`, or with `""` on the project's.
    /// With no name, it joins the game that has called `host_local` there.
    ///
    /// It never blocks. If it returns `OK`, then `connected_to_server` or `failed` follows. If `ticket` or `token`
    /// takes a seat back, the peer's id changes to that seat's before then. It waits `wait_for_room` seconds
    /// for a name that is not open yet.
    #[func]
    fn join_room(&mut self, address: String, #[opt(default = ROOM)] name: GString) -> Error {
        let outcome = self.access(address).and_then(|access| self.join(access, &name.to_string()));
        report(&mut self.dialer, "join a room", outcome)
    }

    /// Joins the room with this name, or hosts it if there is none. Of peers that call it together, just one hosts.
    /// The arguments are as for `host_room`.
    ///
    /// It never blocks. If it returns `OK`, then `room_opened` follows on a host, `connected_to_server` on a guest, or
    /// `failed`. Until then the peer is connecting, and is not the server.
    #[func]
    fn join_or_host_room(
        &mut self,
        address: String,
        name: String,
        #[opt(default = 0)] max_clients: i64,
    ) -> Error {
        let outcome = self.host(address, Intent::JoinOrHost, &name, max_clients);
        report(&mut self.dialer, "join or host a room", outcome)
    }

    /// Joins the fullest public room that passes `filter`, has a seat free, and has no lock or password. If there is
    /// none, it hosts one, with a join code. The filter is as for `find_rooms`, and the signals as for `join_or_host_room`.
    ///
    /// It sets `public`, `max_clients` and `room_properties` to suit the filter, until the peer closes.
    #[func]
    fn quick_play(&mut self, address: String, filter: AnyDictionary) -> Error {
        let outcome = RoomFilter::parse(&filter).and_then(|filter| self.start_quick_play(address, &filter));
        report(&mut self.dialer, "start quick play", outcome)
    }

    /// Asks for up to 200 of this game's public rooms that pass `filter`, in the order of their names. For the next page,
    /// give the last room's name as `after`. It is answered as `list_rooms` is. Each of the filter's keys may be left out:
    ///
    /// ```gdscript
    /// {"properties": {"map": "ice", "rank": {"min": 1000, "max": 1400}}, "size": 4, "joinable": true}
    /// ```
    #[func]
    fn find_rooms(
        &mut self,
        address: String,
        filter: AnyDictionary,
        #[opt(default = "")] after: GString,
    ) -> Error {
        let join = self.version().and_then(|version| filter::list(relay::NAME, &version, &filter, &after));
        let outcome = join.and_then(|join| self.start_listing(&self.access(address)?, join, None));
        report(&mut self.dialer, "find rooms", outcome)
    }

    /// Asks for up to 200 of this game's public rooms, in the order of their names, after the first `skip`.
    /// For the next page, pass the number of rooms that you have so far: none is missed if others have closed.
    ///
    /// Each call that returns `OK` gets one `rooms_listed` or `listing_failed`, in the order of the calls, as long as
    /// you keep the peer. The peer may be in a room or not, and need not be assigned to `multiplayer`.
    #[func]
    fn list_rooms(&mut self, #[opt(default = "")] address: GString, #[opt(default = 0)] skip: i64) -> Error {
        let outcome = within("skip", skip, 0..=u32::MAX.into()).and_then(|skip| {
            let access = self.access(address.to_string())?;
            let page =
                Page { address: access.server_name().into(), version: self.version()?, skip: skip as u32 };
            let join = self.list_requests.join_for(&page);
            self.start_listing(&access, join, Some(page))
        });
        report(&mut self.dialer, "list rooms", outcome)
    }

    /// The room's name or join code, or an empty string until the server has answered.
    #[func]
    fn get_room_name(&self) -> GString {
        text(self.peer_state().map_or("", |peer_state| &peer_state.room))
    }

    /// On the host, the player that a guest's token names. Otherwise an empty string.
    #[func]
    fn get_peer_player(&self, id: i64) -> GString {
        let player = u32::try_from(id).ok().and_then(|id| self.peer_state()?.roster().player(MemberId(id)));
        text(player.unwrap_or_default())
    }

    /// On the host, a guest's round trip to the NodeStrike server in milliseconds, or -1 if that is not known.
    ///
    /// The first call gives -1. From then on the host asks the server once a second.
    #[func]
    fn get_peer_round_trip(&mut self, id: i64) -> f64 {
        let guest = u32::try_from(id).ok().map(MemberId);
        let round_trip = guest.and_then(|guest| self.membership.as_mut()?.peer_state.round_trip(guest));
        round_trip.map_or(-1.0, |time| time.as_secs_f64() * 1000.0)
    }

    /// For a host: disconnects a guest, and has the server keep it out for as long as the room lasts. The guest fails
    /// with `REASON_BANNED`, and is shown up to 255 bytes of `reason`. The host never learns its address.
    #[func]
    fn ban_peer(&mut self, id: i64, #[opt(default = "")] reason: GString) -> Error {
        let outcome = within("id", id, 1..=i32::MAX.into())
            .and_then(|id| self.with_membership(|it, _| it.ban(MemberId(id as u32), reason.to_string())));
        report(&mut self.dialer, "ban a peer", outcome)
    }

    /// Whether `peer_away` has been emitted for a peer that has not come back or disconnected since.
    #[func]
    fn is_peer_away(&self, id: i64) -> bool {
        let id = u32::try_from(id).map(MemberId);
        self.peer_state().zip(id.ok()).is_some_and(|(peer_state, id)| peer_state.absences().is_announced(id))
    }

    /// For a host: keeps up to 256 KiB on the server, for its successor. Each call replaces the last, and of those that
    /// wait for the network only the latest is sent. It counts toward the host's bandwidth.
    #[func]
    fn set_room_state(&mut self, state: PackedByteArray) -> Error {
        let outcome = self.with_membership(|it, dialer| it.set_state(dialer, state.as_slice()));
        report(&mut self.dialer, "set the room's state", outcome)
    }

    /// For the host of a room with `host_migration`: makes a guest the host, and stays as a guest. With 0 the server
    /// chooses. `host_changing` follows, unless that guest cannot host or is away.
    #[func]
    fn hand_over(&mut self, #[opt(default = 0)] id: i64) -> Error {
        self.approve_successors();
        let outcome = within("id", id, 0..=i32::MAX.into()).and_then(|id| {
            self.with_membership(|it, _| it.hand_over((id != 0).then_some(MemberId(id as u32))))
        });
        report(&mut self.dialer, "hand over", outcome)
    }
}

impl NodeStrikePeer {
    fn host(&mut self, address: String, intent: Intent, room: &str, max_clients: i64) -> Result<(), BadCall> {
        self.with_max_clients(max_clients, |this| {
            this.enter(this.with_ticket(this.access(address)?)?, intent, room, this.room_settings()?)
        })
    }

    pub(super) fn join(&mut self, access: Access, room: &str) -> Result<(), BadCall> {
        let settings = RoomSettings { password: password(&self.password)?, ..RoomSettings::default() };
        self.enter(self.with_ticket(access)?, Intent::Join, room, settings)
    }

    pub(super) fn enter(
        &mut self,
        access: Access,
        intent: Intent,
        room: &str,
        settings: RoomSettings,
    ) -> Result<(), BadCall> {
        let id =
            if intent == Intent::Host { HOST } else { MemberId(self.base().generate_unique_id().max(2)) };
        let search = RoomSearch::new(Instant::now(), intent, room, room_wait(self.wait_for_room, room)?);
        let restart_timeout = within("restart_timeout", self.restart_timeout, 0.0..=f64::INFINITY)?;
        let dial_options = DialOptions {
            version: self.version()?,
            access,
            ticket_folder: ticket_folder(),
            restart_timeout: Duration::try_from_secs_f64(restart_timeout).unwrap_or(Duration::MAX),
        };
        self.membership = Some(Membership::start(&mut self.dialer, dial_options, settings, search, id)?);
        self.transfer.is_refusing = false;
        Ok(())
    }

    pub(super) fn version(&self) -> Result<String, BadCall> {
        let game = self.game.to_string();
        if trim_name(&game).is_empty() {
            let project = ProjectSettings::singleton().get_setting("application/config/name").to_string();
            let project = project.replace(char::is_control, "");
            let project = trim_name(&project);
            // A digest keeps long names apart even if they differ only at the end, as by a version.
            return Ok(match project.len() > wire::LONGEST_GAME {
                true => wire::version(&text(project).sha1_text().to_string()),
                false => wire::version(project),
            });
        }
        within("the length of game in bytes", trim_name(&game).len(), 1..=wire::LONGEST_GAME)?;
        Ok(wire::version(trim_name(&game)))
    }
}
