//! The members that both classes have. One is a node and one a peer, so they can share no base class.

/// For a class with a `dialer`, `list_requests`, and a field for each of `Access`'s.
macro_rules! common_members {
    ($class:ident) => {
        impl $class {
            /// From the object's own options. It lacks the ticket, which only a join can use.
            fn own_access(&self, address: String) -> $crate::dialer::Access {
                $crate::dialer::Access {
                    address,
                    token: self.token.to_string(),
                    server_key: self.server_key.to_string(),
                    is_key_from_project: false,
                    trust_any_key: self.trust_any_key,
                    connect_timeout: self.connect_timeout,
                    ticket: None,
                    web_address: self.web_address.to_string(),
                    trust: $crate::web_socket::Trust::new(self.tls_options.clone()),
                }
            }

            /// The same, with the project's settings for what is empty.
            fn access(&self, address: String) -> Result<$crate::dialer::Access, BadCall> {
                $crate::classes::project_settings::server().complete(self.own_access(address))
            }

            fn with_ticket(&self, access: $crate::dialer::Access) -> Result<$crate::dialer::Access, BadCall> {
                let ticket = $crate::dialer::parse_ticket(&self.ticket.to_string())?;
                Ok($crate::dialer::Access { ticket, ..access })
            }

            fn start_listing(
                &mut self,
                access: &$crate::dialer::Access,
                join: nodestrike::link::Join,
                page: Option<$crate::classes::list_requests::Page>,
            ) -> Result<(), BadCall> {
                let this = self.to_gd();
                self.list_requests.start(&this, &self.dialer, access, access.apply(join)?, page)
            }
        }

        impl $crate::classes::list_requests::Lister for $class {
            fn list_requests(&mut self) -> &mut $crate::classes::list_requests::ListRequests {
                &mut self.list_requests
            }
        }

        #[godot_api(secondary)]
        impl $class {
            /// A call was refused on the spot, and returned an error.
            #[constant]
            const REASON_BAD_CALL: i64 = $crate::failure::BAD_CALL;
            /// Nothing has failed, or this end left.
            #[constant]
            const REASON_LEFT: i64 = 0;
            /// The addon and the server are of releases that cannot talk. Update the older one.
            #[constant]
            const REASON_WRONG_VERSION: i64 = 1;
            /// The room or the server is full.
            #[constant]
            const REASON_FULL: i64 = 2;
            /// The server needs a valid `token`.
            #[constant]
            const REASON_BAD_TOKEN: i64 = 3;
            /// The server does not serve this game.
            #[constant]
            const REASON_WRONG_GAME: i64 = 4;
            /// The server does not serve this version of the game.
            #[constant]
            const REASON_WRONG_GAME_VERSION: i64 = 5;
            /// The host or the room removed this player.
            #[constant]
            const REASON_KICKED: i64 = 6;
            /// One end did not keep up with its reliable messages.
            #[constant]
            const REASON_TOO_SLOW: i64 = 7;
            /// One end sent faster than the other allows.
            #[constant]
            const REASON_TOO_FAST: i64 = 8;
            /// The server has been silent for longer than the seat is held.
            #[constant]
            const REASON_TIMED_OUT: i64 = 9;
            /// The server is stopping.
            #[constant]
            const REASON_SHUTTING_DOWN: i64 = 10;
            /// The server has restarted, and its rooms are gone.
            #[constant]
            const REASON_SERVER_RESTARTED: i64 = 11;
            /// This game has no room with that name or join code.
            #[constant]
            const REASON_NO_SUCH_ROOM: i64 = 12;
            /// A room of that name is open already.
            #[constant]
            const REASON_ROOM_EXISTS: i64 = 13;
            /// The room has another password.
            #[constant]
            const REASON_WRONG_PASSWORD: i64 = 14;
            /// The host is refusing new connections.
            #[constant]
            const REASON_LOCKED: i64 = 15;
            /// The room refused, and the reason has its words.
            #[constant]
            const REASON_REFUSED: i64 = 16;
            /// The host has left, or the room has closed itself.
            #[constant]
            const REASON_ROOM_CLOSED: i64 = 17;
            /// The room's code failed on the server.
            #[constant]
            const REASON_ROOM_FAILED: i64 = 18;
            /// The same player has connected again with a token or a ticket.
            #[constant]
            const REASON_REPLACED: i64 = 19;
            /// Another player drew the same id. Try again.
            #[constant]
            const REASON_ID_TAKEN: i64 = 20;
            /// Too many connections, rooms or wrong guesses came from this address.
            #[constant]
            const REASON_RATE_LIMITED: i64 = 21;
            /// One end broke the protocol.
            #[constant]
            const REASON_PROTOCOL_VIOLATION: i64 = 22;
            /// The server did not answer within `connect_timeout`.
            #[constant]
            const REASON_NO_ANSWER: i64 = 23;
            /// The server's key is not `server_key`.
            #[constant]
            const REASON_WRONG_KEY: i64 = 24;
            /// No server has that name.
            #[constant]
            const REASON_UNKNOWN_HOST: i64 = 25;
            /// The network path drops datagrams of the size that NodeStrike needs.
            #[constant]
            const REASON_PATH_MTU: i64 = 26;
            /// The room or this address took more than its share of the server.
            #[constant]
            const REASON_OVER_SHARE: i64 = 27;
            /// The name server did not answer, so the server's name could not be looked up.
            #[constant]
            const REASON_LOOKUP_FAILED: i64 = 28;
            /// The seat was no longer held when this player came back to it.
            #[constant]
            const REASON_SEAT_LOST: i64 = 29;
            /// The host, the room or the server's operator has banned this player.
            #[constant]
            const REASON_BANNED: i64 = 30;
            /// The server cannot reach its fleet's directory just now. Try again.
            #[constant]
            const REASON_UNAVAILABLE: i64 = 31;
            /// Servers sent this player on 12 times, and none let it in. Try again.
            #[constant]
            const REASON_SENT_ON: i64 = 32;

            /// Whether `interrupted` has been emitted, and `resumed` has not yet followed.
            #[func]
            fn is_interrupted(&self) -> bool {
                self.dialer.is_interrupted()
            }

            /// Whether this connection took back a seat that was held, by its `ticket` or its `token`.
            #[func]
            fn has_returned(&self) -> bool {
                self.dialer.has_returned()
            }

            /// Whether the connection is on WebSocket, as it is once it has fallen back to `web_address`.
            #[func]
            fn is_on_websocket(&self) -> bool {
                self.dialer.is_on_web()
            }

            /// The round trip to the NodeStrike server in milliseconds, or 0 without a connection.
            #[func]
            fn get_round_trip(&self) -> f64 {
                self.dialer.stats().round_trip.as_secs_f64() * 1000.0
            }

            /// The share of recent datagrams to the NodeStrike server that were lost, from 0 to 1.
            #[func]
            fn get_loss(&self) -> f64 {
                self.dialer.stats().loss.into()
            }

            /// For testing: adds delay, jitter and loss (from 0 to 1) each way, to this connection and later ones.
            #[func]
            fn simulate_network(&mut self, delay_ms: f64, jitter_ms: f64, loss: f64) -> Error {
                let outcome = self.dialer.simulate(delay_ms, jitter_ms, loss);
                report(&mut self.dialer, "simulate a network", outcome)
            }

            /// The `REASON_` constant for the last failure. Connecting again resets it.
            #[func]
            fn get_failure_code(&self) -> i64 {
                self.dialer.failure.code
            }

            /// The last failure in words, or an empty string.
            #[func]
            fn get_failure_reason(&self) -> GString {
                text(&self.dialer.failure.reason)
            }
        }
    };
}

pub(super) use common_members;
