//! `NodeStrikeClient`.

use std::time::Duration;

use godot::builtin::AnyDictionary;
use godot::classes::TlsOptions;
use godot::classes::node::ProcessMode;
use godot::global::Error;
use godot::prelude::*;
use nodestrike::link::{CHANNELS, Continuity, Delivery, Join, MemberId, Properties, SendError};

use super::common::common_members;
use super::filter::{self, RoomFilter};
use super::list_requests::ListRequests;
use super::properties::{self, PropertyDictionary};
use super::{
    failure_arguments, print_if_unheard, report, seconds_left, set_while_closed, text, ticket_folder,
};
use crate::connection::{Command, Connection, Destination, Dialect, Event, Message};
use crate::dialer::{Access, Dialer, WAIT_FOR_ROOM, room_wait};
use crate::failure::{BadCall, Failure, within};
use crate::host_ticket::HostTicket;

/// A connection to a NodeStrike server whose game logic is in Rust.
///
/// While it is in the tree it emits what has arrived once a frame, even if the game is paused. A thread keeps
/// the connection alive through scene loads and breakpoints. Its properties cannot change while it is connected
/// or connecting.
///
/// ```gdscript
/// var client := NodeStrikeClient.new()
/// add_child(client)
/// client.joined.connect(func(_id, _room): client.send(0, "hello".to_utf8_buffer()))
/// client.message_received.connect(func(_channel, bytes): print(bytes))
/// client.connect_to_server("localhost:7777", "echo", "1", "lobby")
/// ```
#[derive(GodotClass)]
#[class(base = Node)]
pub struct NodeStrikeClient {
    /// Whether `connect_to_server` may join a room, create one, or do either: a `JOIN_` constant.
    #[export(enum = (Either = 0, Existing = 1, Create = 2))]
    #[var(set)]
    join_mode: i64,
    /// A join token, for a server that asks for one. It needs `server_key` or `trust_any_key`.
    #[var(set)]
    token: GString,
    /// The server's public key, as `nodestrike keygen` prints it. Any other server is refused. Empty means the
    /// project setting `nodestrike/server/key`.
    #[export]
    #[var(set)]
    server_key: GString,
    /// Shows `token` to a server whose key is not known. An impostor could then use the token.
    #[export]
    #[var(set)]
    trust_any_key: bool,
    /// The server's `wss://` address. If UDP is blocked or its path is too narrow, it connects there instead, and
    /// trusts that name's certificate in place of `server_key`. With a `server_key` or a `token`, it never falls back to `ws://`.
    /// Empty means the project setting `nodestrike/server/web_address`.
    #[export]
    #[var(set)]
    web_address: GString,
    /// For a `web_address` whose certificate no public authority has signed: `TLSOptions.client(authority)`.
    #[var(set)]
    tls_options: Option<Gd<TlsOptions>>,
    /// How many seconds to wait for the server's answer.
    #[export]
    #[var(set)]
    connect_timeout: f64,
    /// For how many seconds to go on asking for a room that is not open yet. A join code in capitals fails at once.
    #[export]
    #[var(set)]
    wait_for_room: f64,
    /// The properties of a room that this client opens, if the room's code takes them, as quick play's rooms do at first.
    /// It has up to 8 values under names of up to 32 bytes: each a bool, a number, or a String of up to 64 bytes.
    /// The Dictionary that you read is read-only, so assign a new one.
    #[var(get, set)]
    room_properties: PhantomVar<PropertyDictionary>,
    /// A ticket from `ticket_issued`. If its seat is still held, `connect_to_server` takes that seat back.
    #[var(set)]
    ticket: GString,
    properties: Properties,
    dialer: Dialer,
    list_requests: ListRequests,
    seat: Option<(MemberId, String)>,
    base: Base<Node>,
}

#[godot_api]
impl INode for NodeStrikeClient {
    fn init(base: Base<Node>) -> Self {
        base.to_init_gd().set_process_mode(ProcessMode::ALWAYS);
        Self {
            join_mode: Self::JOIN_OR_CREATE,
            token: GString::new(),
            server_key: GString::new(),
            trust_any_key: false,
            web_address: GString::new(),
            tls_options: None,
            connect_timeout: 10.0,
            wait_for_room: WAIT_FOR_ROOM,
            room_properties: PhantomVar::default(),
            ticket: GString::new(),
            properties: Properties::new(),
            dialer: Dialer::default(),
            list_requests: ListRequests::default(),
            seat: None,
            base,
        }
    }

    #[func(gd_self)]
    fn process(this: Gd<Self>, _delta: f64) {
        Self::poll(this);
    }
}

#[godot_api]
impl NodeStrikeClient {
    /// Joins the room, and creates it first if there is none.
    #[constant]
    const JOIN_OR_CREATE: i64 = 0;
    /// Joins a room that is open.
    #[constant]
    const JOIN_EXISTING: i64 = 1;
    /// Creates a room. With an empty name, the server issues a join code.
    #[constant]
    const JOIN_CREATE: i64 = 2;

    /// The message may be lost or overtaken. Up to 16 KiB.
    #[constant]
    const DELIVERY_UNRELIABLE: i64 = 0;
    /// The message may be lost, and is dropped if a later one on its channel came first. Up to 16 KiB.
    #[constant]
    const DELIVERY_NEWEST_ONLY: i64 = 1;
    /// The message arrives, after every earlier reliable one on its channel. Up to 1 MiB.
    #[constant]
    const DELIVERY_RELIABLE_ORDERED: i64 = 2;
    /// The message arrives, and waits for no other. Up to 1 MiB.
    #[constant]
    const DELIVERY_RELIABLE_UNORDERED: i64 = 3;

    /// There is no connection.
    #[constant]
    const STATUS_DISCONNECTED: i64 = 0;
    /// It is waiting for `joined` or `failed`.
    #[constant]
    const STATUS_CONNECTING: i64 = 1;
    /// It is in a room.
    #[constant]
    const STATUS_CONNECTED: i64 = 2;

    /// The room has taken this client. `room` is its name or join code.
    #[signal]
    fn joined(member_id: i64, room: GString);

    /// The room has sent a message.
    #[signal]
    fn message_received(channel: i64, bytes: PackedByteArray);

    /// The server has issued a ticket for this seat, in place of any earlier one. Store it, and keep it secret. After a
    /// crash, set `ticket` to it.
    #[signal]
    fn ticket_issued(ticket: GString);

    /// The server has been silent for about 2 s, and the room holds the seat. Reliable messages wait, and unreliable
    /// ones are dropped. `resumed` or `closed` follows.
    #[signal]
    fn interrupted();

    /// The connection works again. No reliable message was lost either way, unless `is_fresh_start`.
    #[signal]
    fn resumed(is_fresh_start: bool);

    /// The room needs more than its share of the server's time, and is being slowed. It repeats every few seconds,
    /// with a warning.
    #[signal]
    fn throttled();

    /// A new build has taken the server over. The room plays on in the old one, which closes it if it lasts longer than
    /// `seconds_left`. `INF` takes that back.
    #[signal]
    fn retiring(seconds_left: f64);

    /// It could not join. `code` is a `REASON_` constant, and `reason` can be shown to a player.
    #[signal]
    fn failed(code: i64, reason: GString);

    /// It had joined, and the connection has ended other than by `close`. The arguments are as for `failed`.
    #[signal]
    fn closed(code: i64, reason: GString);

    /// The answer to `find_rooms`. Each room has `name`, `label`, `players`, `size`, `is_full`, `is_locked`,
    /// `has_password` and `properties`. `size` is 0 for a room that states none.
    #[signal]
    fn rooms_listed(rooms: Array<VarDictionary>);

    /// `find_rooms` got no answer, or was refused. The arguments are as for `failed`.
    #[signal]
    fn listing_failed(code: i64, reason: GString);

    /// Starts to connect to `"host:port"`, or with `""` to the project's server, and never blocks. The room's code is given `payload`, of up to 1,024 bytes.
    ///
    /// If it returns `OK`, then `joined` or `failed` follows.
    #[func]
    fn connect_to_server(
        &mut self,
        address: String,
        game: String,
        version: String,
        room: String,
        #[opt(default = &PackedByteArray::new())] payload: PackedByteArray,
    ) -> Error {
        let outcome = within("join_mode", self.join_mode, 0..=2).and_then(|mode| {
            let enter = [Join::or_create, Join::existing, Join::create][mode as usize];
            let join =
                enter(&game, &version, &room).payload(payload.as_slice()).properties(self.properties.clone());
            let is_creator = mode == Self::JOIN_CREATE;
            let access = self.access(address)?;
            let host_ticket =
                is_creator.then(|| HostTicket::new(ticket_folder(), access.server_name(), &game, &version));
            self.dial(access, &room, join, host_ticket)
        });
        report(&mut self.dialer, "connect", outcome)
    }

    /// Joins the fullest public room that passes `filter`, has a seat free, and has no lock or password. If there is
    /// none, it opens one that passes, with a join code. The filter is as for `find_rooms`, and the rest as for
    /// `connect_to_server`.
    #[func]
    fn quick_play(
        &mut self,
        address: String,
        game: String,
        version: String,
        filter: AnyDictionary,
        #[opt(default = &PackedByteArray::new())] payload: PackedByteArray,
    ) -> Error {
        let outcome = RoomFilter::parse(&filter).and_then(|filter| {
            let join =
                Join::quick_play(&game, &version).filter(filter.to_filter()).payload(payload.as_slice());
            let join = join.properties(filter.properties_for_new_room(&self.properties));
            self.dial(self.access(address)?, "", join, None)
        });
        report(&mut self.dialer, "start quick play", outcome)
    }

    /// Asks for up to 200 public rooms that pass `filter`, in the order of their names. For the next page, give the last
    /// room's name as `after`. Each call that returns `OK` gets one `rooms_listed` or `listing_failed`, in the order of
    /// the calls. Each of the filter's keys may be left out:
    ///
    /// ```gdscript
    /// {"properties": {"map": "ice", "rank": {"min": 1000, "max": 1400}}, "size": 4, "joinable": true}
    /// ```
    #[func]
    fn find_rooms(
        &mut self,
        address: String,
        game: String,
        version: String,
        filter: AnyDictionary,
        #[opt(default = "")] after: GString,
    ) -> Error {
        let join = filter::list(&game, &version, &filter, &after);
        let outcome = join.and_then(|join| self.start_listing(&self.access(address)?, join, None));
        report(&mut self.dialer, "find rooms", outcome)
    }

    /// Sends a message at once, on a channel from 0 to 254. `mode` is a `DELIVERY_` constant.
    #[func]
    fn send(&mut self, channel: i64, bytes: PackedByteArray, #[opt(default = 2)] mode: i64) -> Error {
        let outcome = self.try_send(channel, bytes.as_slice(), mode);
        report(&mut self.dialer, "send", outcome)
    }

    /// Leaves the room, as freeing the node does. Reliable messages that were sent still arrive. No signal follows.
    #[func]
    fn close(&mut self) {
        self.dialer.close();
        self.seat = None;
    }

    /// Emits what has arrived. Call it for finer timing than a frame's, outside the tree, or from a script that
    /// extends this class and has a `_process` of its own.
    #[func(gd_self)]
    fn poll(mut this: Gd<Self>) {
        let backlog = this.bind().dialer.connection.as_ref().map_or(0, Connection::backlog);
        for _ in 0..backlog {
            let Some((signal, arguments)) = this.bind_mut().next_signal() else { return };
            let mut object = this.clone().upcast::<Object>();
            if matches!(signal, "failed" | "closed") {
                let (server, failure) = this.bind().dialer.last_failure();
                print_if_unheard(&object, signal, &server, &failure);
            }
            object.emit_signal(signal, &arguments);
            if !this.is_instance_valid() {
                return;
            }
        }
    }

    /// A `STATUS_` constant.
    #[func]
    fn get_status(&self) -> i64 {
        match (&self.dialer.connection, &self.seat) {
            (None, _) => Self::STATUS_DISCONNECTED,
            (_, None) => Self::STATUS_CONNECTING,
            _ => Self::STATUS_CONNECTED,
        }
    }

    /// This client's id in the room, or 0 before `joined`.
    #[func]
    fn get_member_id(&self) -> i64 {
        self.seat.as_ref().map_or(0, |(member, _)| member.0.into())
    }

    /// The room's name or join code, or an empty string before `joined`.
    #[func]
    fn get_room_name(&self) -> GString {
        text(self.seat.as_ref().map_or("", |(_, room)| room))
    }

    /// The server's clock in seconds, or -1 before `joined`. It may step a little as the estimate improves.
    #[func]
    fn get_server_time(&self) -> f64 {
        let connection = self.seat.as_ref().and(self.dialer.connection.as_ref());
        connection.and_then(Connection::server_time).map_or(-1.0, |time| time.as_secs_f64())
    }

    /// `round_trip` and `jitter` in milliseconds, `loss` from 0 to 1, `send_rate` and `receive_rate` in bytes
    /// a second, and the totals `bytes_sent` and `bytes_received`.
    #[func]
    fn get_stats(&self) -> VarDictionary {
        let stats = self.dialer.stats();
        vdict! {
            "round_trip" => self.get_round_trip(),
            "jitter" => stats.jitter.as_secs_f64() * 1000.0,
            "loss" => self.get_loss(),
            "send_rate" => stats.send_rate,
            "receive_rate" => stats.receive_rate,
            "bytes_sent" => stats.bytes_sent as i64,
            "bytes_received" => stats.bytes_received as i64,
        }
    }

    #[func]
    fn set_join_mode(&mut self, value: i64) {
        set_while_closed(&mut self.dialer, "join_mode", &mut self.join_mode, value);
    }

    #[func]
    fn set_token(&mut self, value: GString) {
        set_while_closed(&mut self.dialer, "token", &mut self.token, value);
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
    fn get_room_properties(&self) -> PropertyDictionary {
        (&self.properties).into()
    }

    #[func]
    fn set_room_properties(&mut self, value: PropertyDictionary) {
        match properties::parse(&value.0) {
            Ok(new) => set_while_closed(&mut self.dialer, "room_properties", &mut self.properties, new),
            Err(bad) => _ = report(&mut self.dialer, "set room_properties", Err(bad)),
        }
    }

    #[func]
    fn set_wait_for_room(&mut self, value: f64) {
        set_while_closed(&mut self.dialer, "wait_for_room", &mut self.wait_for_room, value);
    }

    #[func]
    fn set_ticket(&mut self, value: GString) {
        set_while_closed(&mut self.dialer, "ticket", &mut self.ticket, value);
    }
}

common_members!(NodeStrikeClient);

impl NodeStrikeClient {
    /// Only a join that must create its room has a `host_ticket`.
    fn dial(
        &mut self,
        access: Access,
        room: &str,
        join: Join,
        host_ticket: Option<HostTicket>,
    ) -> Result<(), BadCall> {
        let access = &self.with_ticket(access)?;
        let wait = room_wait(self.wait_for_room, room)?;
        let join = access.apply(join.wait_for_room(wait))?;
        let host_wait = if self.join_mode == Self::JOIN_EXISTING { wait } else { Duration::ZERO };
        let (dialect, is_creator) = (Dialect::Plain, host_ticket.is_some());
        self.dialer.dial(Destination { access, room, join, dialect, host_ticket, is_creator, host_wait })
    }

    fn try_send(&self, channel: i64, bytes: &[u8], mode: i64) -> Result<(), BadCall> {
        use Delivery::*;
        let channel = within("channel", channel, 0..=i64::from(CHANNELS) - 1)? as u8;
        let delivery = [Unreliable, NewestOnly, ReliableOrdered, ReliableUnordered]
            [within("mode", mode, 0..=3)? as usize];
        if bytes.len() > delivery.max_len() {
            return Err(SendError::TooLong { len: bytes.len(), max: delivery.max_len() }.into());
        }
        let (Some(connection), Some((member, _))) = (&self.dialer.connection, &self.seat) else {
            return Err(BadCall::NotConnected);
        };
        connection.command(Command::Send(Message { member: *member, channel, delivery, bytes: bytes.into() }))
    }

    fn next_signal(&mut self) -> Option<(&'static str, Vec<Variant>)> {
        Some(match self.dialer.next_event()? {
            Event::Ticket(ticket) => ("ticket_issued", vec![ticket.to_string().to_variant()]),
            Event::Away => ("interrupted", vec![]),
            Event::Back(continuity) => ("resumed", vec![(continuity == Continuity::FreshStart).to_variant()]),
            Event::Joined { member, room, .. } => {
                self.seat = Some((member, room));
                ("joined", vec![member.0.to_variant(), self.get_room_name().to_variant()])
            }
            Event::Message(Message { channel, bytes, .. }) => {
                ("message_received", vec![channel.to_variant(), PackedByteArray::from(bytes).to_variant()])
            }
            Event::Throttled(limit) => {
                godot_warn!("NodeStrike is throttled: {limit}.");
                ("throttled", vec![])
            }
            Event::Retiring(left) => ("retiring", vec![seconds_left(left)]),
            Event::Closed(reason) => {
                let signal = if self.seat.is_some() { "closed" } else { "failed" };
                self.close();
                self.dialer.failure = Failure::from(&reason);
                (signal, failure_arguments(&self.dialer.failure))
            }
            _ => return None,
        })
    }
}
