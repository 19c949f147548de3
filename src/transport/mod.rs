//! Link's transport: the wire format, handshakes, keys, acknowledgements, channels and congestion.
//!
//! It carries a client's request to join, and knows nothing of what a room is. It does no I/O.
//! [`link`](crate::link) gives its public names.

pub mod cipher;
mod client;
pub mod connection;
pub mod key;
pub mod lobby;
mod member;
pub mod message;
pub mod name;
pub mod noise;
pub mod payload;
pub mod reason;
pub mod server;
pub mod shares;
pub mod swept;
pub mod tally;
pub mod ticks;
pub mod wire;

pub use self::client::{ClientEnd, Event, Join, JoinError, NextServer, Ticket, TicketError};
pub use self::connection::Stats;
pub use self::key::{KeyError, PublicKey, SecretKey};
pub use self::lobby::{Filter, Listing, Properties, Property, PropertyError};
pub use self::member::{Continuity, MemberId};
pub use self::message::{CHANNELS, Delivery, Fate, Mark, Message, Receipt, SendError};
pub use self::reason::Reason;

/// No datagram is longer.
pub const MAX_DATAGRAM: usize = crate::datagram::MAX_PAYLOAD;
