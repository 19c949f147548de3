//! The room host: names, tokens, admission, seats, fair shares, hooks and listings.
//!
//! It takes connections from `transport`, and knows nothing of datagrams, keys or worlds. It does no I/O.
//! [`link`](crate::link) gives its public names.
//!
//! Each layer imports only those below it:
//!
//! | Layer | Files |
//! | --- | --- |
//! | What a shard calls | `host` |
//! | What happens to rooms | `turns`, `memory`, `stopping` |
//! | What happens to a client | `admission`, `finding`, `opening`, `locating`, `reclaiming`, `returning`, `seating`, `delivery`, `absence`, `waiting`, `notices`, `oversight` |
//! | Running rooms' code | `open_rooms`, `games`, `room`, `context`, `member`, `scheduler` |
//! | One room | `state`, `entrance`, `own_name`, `seats`, `seat`, `vacancy`, `schedule`, `backlog`, `visitor`, `join_request` |
//! | What rooms have in common | `services`, `shared`, and the tables that those hold |

mod absence;
mod admission;
mod backlog;
mod context;
mod delivery;
#[cfg_attr(not(feature = "fleet"), allow(dead_code, unused_imports))]
pub mod directory;
mod entrance;
mod finding;
mod games;
#[cfg_attr(not(all(feature = "server", target_os = "linux")), allow(dead_code))]
mod guesses;
mod held;
mod host;
mod inbox;
mod join_request;
#[cfg_attr(not(feature = "server"), allow(dead_code))]
mod limits;
#[cfg_attr(not(all(feature = "fleet", target_os = "linux")), allow(dead_code))]
pub mod lobby;
mod locating;
mod member;
mod memory;
mod notices;
mod open_rooms;
mod opening;
mod opening_limits;
#[cfg_attr(not(all(feature = "server", target_os = "linux")), allow(dead_code))]
mod other_process;
#[cfg_attr(not(feature = "server"), allow(dead_code))]
pub mod oversight;
mod own_name;
mod platform;
mod quotas;
mod reclaiming;
mod returning;
mod room;
mod room_id;
mod schedule;
mod scheduler;
mod seat;
mod seating;
mod seats;
mod services;
mod settings;
mod shared;
mod state;
mod stopping;
pub mod storage;
mod tasks;
mod token;
mod token_seats;
mod turns;
mod vacancy;
mod visitor;
mod waiting;
pub mod warnings;

pub use self::context::Context;
pub use self::games::Games;
#[cfg(all(feature = "server", target_os = "linux"))]
pub use self::guesses::WrongGuesses;
pub use self::host::RoomHost;
pub use self::limits::Limits;
pub use self::member::{Creator, Member};
pub use self::platform::{Job, Platform};
pub use self::room::Room;
pub use self::settings::Settings;
pub use self::shared::SharedRooms;
pub use self::tasks::{Busy, Task};
pub(crate) use self::token::read_claim;
pub use self::token::{Claims, TokenError, TokenKey};
pub use self::visitor::Connections;
#[cfg(feature = "fleet")]
pub use self::{inbox::Notice, room_id::RoomId, token::Grant, token_seats::Holder};
