//! A game with no rules: members send to each other, and one of them, at first the room's creator, is its host.
//!
//! A server offers [`Relay`]. A client joins it as the game [`NAME`], with a version that names its own game,
//! and speaks through a [`Session`].
//!
//! ```no_run
//! use nodestrike::client::Client;
//! use nodestrike::games::relay::{self, Event, Options, Session, To};
//! use nodestrike::link::{Delivery, Join};
//!
//! let options = Options::new().password("swordfish").size(4);
//! let join = Join::create(relay::NAME, "space chess 1.0", "").payload(options);
//! let (mut client, mut session) = (Client::connect("localhost:7777", join)?, Session::new());
//! loop {
//!     client.poll();
//!     while let Some(event) = session.next_event(&mut client) {
//!         match event {
//!             Event::Joined { room, .. } => println!("the join code is {room}"),
//!             Event::MemberJoined { member, .. } => {
//!                 session.send(&mut client, To::One(member), 0, Delivery::ReliableOrdered, b"welcome")?
//!             }
//!             Event::Closed(reason) => return Err(reason.into()),
//!             _ => {}
//!         }
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod allowance;
mod event;
mod flow;
mod known_members;
mod notices;
mod options;
mod password;
mod room;
mod roster;
mod routes;
mod session;
mod standby;
mod succession;
mod view;
mod wire;

#[cfg(test)]
mod tests;

pub use self::event::{Event, Relayed};
pub use self::options::{Options, RoomSettings};
pub use self::room::Relay;
pub use self::session::Session;
pub use self::wire::{Limit, To};

use crate::link::MemberId;

/// The name that clients give.
pub const NAME: &str = "relay";

/// The host's id.
pub const HOST: MemberId = MemberId::FIRST;

/// What the relay adds to a message, which counts toward its limit.
pub const HEADER_LEN: usize = 4;

/// The longest state that a host can keep on the server: 256 KiB.
pub const MAX_STATE: usize = 256 << 10;
