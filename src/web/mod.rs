//! WebSocket for players who have no UDP. It knows nothing of what a room does, and no shard ever waits for it.
//!
//! ```text
//! TCP ──▶ door ──────────────▶ pump ◀══ batches ══▶ shard
//!         one thread           one thread for each shard
//!         TLS, HTTP, Hello     records and frames
//! ```
//!
//! Strangers meet only the door, so a slow or costly handshake delays nobody who is playing.
//!
//! | File | Job |
//! | --- | --- |
//! | `door`, `waiting` | Accepting sockets, and capping those that have yet to say where they are going |
//! | `visit`, `http`, `tls` | One socket's way from there to its shard |
//! | `passage` | Passing a socket on to the old process, after a take-over |
//! | `pump`, `socket`, `exchange` | Moving packets between sockets and a shard |
//! | `codec` | TLS records and WebSocket frames, with no I/O |
//! | `dial` | A client's socket, for the bots and the tests |

pub mod codec;
pub mod dial;
mod door;
mod exchange;
mod http;
#[cfg_attr(not(target_os = "linux"), path = "no_passage.rs")]
mod passage;
mod pump;
mod settings;
mod socket;
mod tally;
mod tls;
mod visit;
mod waiting;

pub use self::door::{Door, ServerState};
pub use self::exchange::ShardEnd;
pub use self::http::DEMO_GAME;
pub use self::pump::Pump;
pub use self::settings::{WebSecurity, WebSettings, origin};
pub use self::tally::{Dismissal, WebTally};
pub use self::tls::{AcmeSettings, Tls, domain};
