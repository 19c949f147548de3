//! Joining servers into a fleet, through a directory in Valkey or Redis. `docs/fleet-reference.md` has the rules.
//!
//! Shards leave news and questions in a [`Directory`], and the threads here do the talking.
//!
//! | File | Job |
//! | --- | --- |
//! | `agent`, `waiting` | The thread that keeps the lease, sends the news and asks the questions |
//! | `keys` | Whether a server has the fleet's keys |
//! | `lists`, `sketch` | The thread that reads lists, and how it passes over rooms without fetching them |
//! | `commands`, `bans` | The operator's commands and bans, across the fleet |
//! | `connection`, `operations`, `script/` | What is said to the directory, and what it does |

mod agent;
mod bans;
mod commands;
mod connection;
mod keys;
mod lists;
mod operations;
pub mod rig;
mod sketch;
mod waiting;

use std::sync::Arc;

use arc_swap::ArcSwap;

pub use self::bans::SharedBans;
pub use self::commands::Response;
pub use self::connection::{Location, Reconnecting};

use self::agent::Agent;
use crate::rooms::directory::Directory;
use crate::rooms::{Notice, TokenKey};
use crate::tally::{Count, Timings};
use crate::transport::SecretKey;

pub const KEYS_DIFFER: &str = "the fleet's servers differ in their --key-file or in the first key of their --token-key-file, \
                               so a client that is sent on may be refused; finish changing them";

/// What the fleet's threads need of the server that they run in.
pub trait LocalServer: Send + Sync {
    fn status(&self) -> ServerStatus;

    fn has_stopped(&self) -> bool;

    fn post(&self, shard: u8, notice: Notice);
}

/// What a server tells the directory each time that it renews its lease.
pub struct ServerStatus {
    pub key: Arc<SecretKey>,
    pub token_key: Option<Arc<TokenKey>>,
    /// From 0 for empty to 1 for full.
    pub load: f64,
    /// The games that it takes new rooms of: each one's name, with a tab and the version if it serves only one.
    pub offers: Vec<String>,
    /// The URL that web clients are sent on to.
    pub web_address: Option<String>,
    pub is_draining: bool,
    pub is_full: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum JoinError {
    #[error("{}", explain(.0))]
    Directory(#[from] redis::RedisError),
    #[error("this server's key is {0}, and the fleet's is {1}; give every server the same --key-file")]
    OtherKey(String, String),
    #[error(
        "the fleet requires tokens, and this server would let anyone in; give it the same --token-key-file"
    )]
    NoTokenKey,
    #[error("this server would refuse the fleet's tokens; give every server the same --token-key-file")]
    OtherTokenKey,
    #[error(
        "this build uses version {0} of the directory's schema, and the fleet version {1}; give it another directory"
    )]
    OtherSchema(u32, String),
    #[error("another server that is running has --advertise {0}; give each its own address")]
    AddressTaken(String),
}

fn explain(cause: &redis::RedisError) -> String {
    let is_refused = matches!(cause.code(), Some("NOAUTH" | "WRONGPASS" | "NOPERM"));
    let text = cause.to_string();
    let remedy = match () {
        () if cause.is_timeout() => return "it does not answer in time".into(),
        () if is_refused || cause.kind() == redis::ErrorKind::AuthenticationFailed => {
            "; check the password, in --directory-password-file or the URL"
        }
        () if text.contains("CertificateRequired") => {
            "; it asks for a client's certificate, so set its tls-auth-clients to no"
        }
        () if text.to_lowercase().contains("cert") => {
            "; for a private authority, set SSL_CERT_FILE to its certificate"
        }
        () if cause.is_io_error() => "; check that it is running, and whether it needs redis:// or rediss://",
        () => "",
    };
    text + remedy
}

/// The agent's thread is each count's one writer.
#[derive(Default)]
pub struct FleetTally {
    pub servers: Count,
    /// How many different sets of keys the living servers have.
    pub sets_of_keys: Count,
    pub failures: Count,
    pub round_trips: Timings,
}

/// One server's part in a fleet.
pub struct Fleet {
    pub directory: Arc<Directory>,
    pub tally: FleetTally,
    /// As clients dial it.
    pub address: String,
    pub location: Location,
    /// What the directory knows it by just now.
    id: ArcSwap<String>,
    server: Box<dyn LocalServer>,
}

/// A thread's name and its work, which ends when the server has stopped.
pub type Thread = (&'static str, Box<dyn FnOnce() + Send>);

impl Fleet {
    /// Blocks until the directory has taken the server in. The caller starts the threads.
    pub fn join(
        location: Location,
        address: String,
        server: Box<dyn LocalServer>,
        is_take_over: bool,
    ) -> Result<(Arc<Self>, Vec<Thread>), JoinError> {
        let (directory, tally) = (Directory::new(server.status().key), FleetTally::default());
        let fleet = Arc::new(Self { directory, tally, address, location, id: ArcSwap::default(), server });
        let (agent, lister) = (Agent::join(fleet.clone(), is_take_over)?, fleet.clone());
        Ok((
            fleet,
            vec![("fleet", Box::new(|| agent.run())), ("fleet-lists", Box::new(move || lists::run(&lister)))],
        ))
    }
}
