//! `NodeStrikePeer`: playing with no server but the one inside the host's game.

use std::net::Ipv4Addr;

use godot::classes::Ip;
use godot::global::Error;
use godot::prelude::*;
use nodestrike::games::relay;
use nodestrike::internal::trim_name;
use nodestrike::link::Join;

use super::NodeStrikePeer;
use crate::address;
use crate::classes::report;
use crate::dialer::Access;
use crate::failure::{BadCall, within};
use crate::lan_search::LanSearch;
use crate::local_server::{LocalServer, ROOM};
use crate::room_search::Intent;

/// What a peer has while it runs a server.
pub struct LocalHosting {
    server: LocalServer,
    /// A peer that stayed `public` would open its next private room to every quick player.
    was_public: bool,
}

#[godot_api(secondary)]
impl NodeStrikePeer {
    /// Runs a NodeStrike server inside this game, and hosts its room, which is public and named `"local"`. Others join
    /// with `join_room("host:port")`. It listens on loopback, or with `lan` on the local networks too, and stops when
    /// the peer closes. With port 0 it takes a free one. A `max_clients` other than 0 sets that property.
    ///
    /// It returns `ERR_CANT_CREATE` if the port is in use. The rest is as for `host_room`.
    #[func]
    fn host_local(
        &mut self,
        #[opt(default = 7777)] port: i64,
        #[opt(default = 0)] max_clients: i64,
        #[opt(default = false)] lan: bool,
    ) -> Error {
        let outcome = self.with_max_clients(max_clients, |this| this.start_local(port, lan));
        report(&mut self.dialer, "host a local game", outcome)
    }

    /// ENet's name for `host_local(port, max_clients, true)`, which players on the LAN can join.
    #[func]
    fn create_server(&mut self, port: i64, #[opt(default = 0)] max_clients: i64) -> Error {
        self.host_local(port, max_clients, true)
    }

    /// ENet's way to join a game that has called `create_server` or `host_local`. It uses none of the project's settings.
    #[func]
    fn create_client(&mut self, address: String, port: i64) -> Error {
        let outcome = within("port", port, 1..=u16::MAX.into()).and_then(|port| {
            if trim_name(&address).is_empty() {
                return Err(BadCall::Argument("the address is empty; give the host's".into()));
            }
            let address = address::with_port(&address, port as u16);
            self.join(self.own_access(address), ROOM)
        });
        report(&mut self.dialer, "join a local game", outcome)
    }

    /// Looks for the games that `host_local` runs at this port, on this machine and its networks. It takes half a second,
    /// and is answered as `list_rooms` is. Each room also has the `address` to give to `join_room`.
    #[func]
    fn list_lan_rooms(&mut self, #[opt(default = 7777)] port: i64) -> Error {
        let outcome = within("port", port, 1..=u16::MAX.into()).and_then(|port| {
            let join = Join::list(relay::NAME, &self.version()?, 0);
            let own_addresses = Ip::singleton().get_local_addresses().to_vec();
            let own_addresses =
                own_addresses.iter().filter_map(|text| text.to_string().parse::<Ipv4Addr>().ok());
            let (search, this) = (LanSearch::new(join, port as u16, own_addresses)?, self.to_gd());
            self.list_requests.start_on_lan(&this, search)
        });
        report(&mut self.dialer, "list the LAN's rooms", outcome)
    }

    /// The port on which `host_local` is listening, or 0.
    #[func]
    fn get_local_port(&self) -> i64 {
        self.local.as_ref().map_or(0, |local| local.server.port.into())
    }
}

impl NodeStrikePeer {
    fn start_local(&mut self, port: i64, is_on_lan: bool) -> Result<(), BadCall> {
        if self.membership.is_some() {
            return Err(BadCall::AlreadyConnected);
        }
        let port = within("port", port, 0..=u16::MAX.into())? as u16;
        let mut settings = self.room_settings()?;
        settings.label = Some(self.label.to_string());
        let server = LocalServer::start(port, is_on_lan, &self.version()?)?;
        // The peer's token, key and web address are for another server.
        let access = Access {
            address: format!("127.0.0.1:{}", server.port),
            server_key: server.key.to_string(),
            connect_timeout: self.connect_timeout,
            ..Access::default()
        };
        self.enter(access, Intent::Host, ROOM, settings)?;
        self.local = Some(LocalHosting { server, was_public: std::mem::replace(&mut self.public, true) });
        Ok(())
    }

    pub(super) fn end_local(&mut self) {
        if let Some(local) = self.local.take() {
            self.public = local.was_public;
        }
    }
}
