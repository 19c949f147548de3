//! What two builds say to each other, as a line of JSON each.
//!
//! A later build may add messages, and fields that have defaults: a reader ignores what it does not know. Any other
//! change needs a new [`VERSION`]. `Version` and `Refused` never change, so that any two builds can at least disagree.

use std::net::SocketAddr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::expose::page::Samples;
use crate::rooms::WrongGuesses;
use crate::rooms::lobby::PublicRoom;
use crate::transport::server::NameChange;

pub const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Message {
    // The hand-over, in order. The new process speaks first.
    Version {
        version: u32,
    },
    Request(Request),
    /// The old process must first see off the one before it, which can take this long.
    Wait {
        time: Duration,
        /// Those that are being closed for it.
        rooms: u64,
    },
    Offer(Offer),
    /// The new process's shards are running.
    Ready,
    /// The old process opens no more rooms. It has just reported those that it has.
    Closed,
    /// The new process knows of them, and so can be sent clients.
    Prepared,
    /// The port is the new process's.
    Retired,
    /// In place of any answer of the old process's.
    Refused {
        problem: String,
    },

    // Afterwards, both ways.
    Load(Load),
    Metrics(Samples),
    /// Bans, events, and the operator's commands.
    Operator {
        letter: String,
    },

    // From the old process.
    /// A list for each shard.
    Names {
        changes: Vec<Vec<NameChange>>,
    },
    Listings {
        rooms: Vec<PublicRoom>,
    },
    /// As it ends, since its rooms have been guessed at since the offer.
    Guesses {
        guesses: Vec<WrongGuesses>,
    },

    // From the new process.
    /// As key files have them.
    Keys {
        key: String,
        token_key: Option<String>,
    },
    Drain {
        time: Duration,
    },
    Stop,

    #[serde(other)]
    Unknown,
}

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub shards: usize,
    pub metrics_listen: Option<SocketAddr>,
    pub web_listen: Option<SocketAddr>,
    pub linger: Duration,
    pub requires_tokens: bool,
    /// Its directory and what it advertises there, if it is in a fleet.
    pub fleet: Option<[String; 2]>,
    pub is_forced: bool,
    pub is_under_systemd: bool,
    /// The main process of the unit whose reload has started the new one.
    pub unit_main_pid: Option<u32>,
}

/// These files come just before it: the Unix listener, the HTTP listener if there is one, the web listener if it says so,
/// both sets of game sockets, and the old process's pidfd if it could open one.
#[derive(Serialize, Deserialize)]
pub struct Offer {
    pub pid: i32,
    /// Where the new process's set begins.
    pub first_socket: usize,
    pub key: String,
    pub cookie_secret: [u8; 32],
    pub cookie_age: Duration,
    pub stop_timeout: Duration,
    pub watchdog: Option<Duration>,
    /// The last counts of the processes before the old one.
    pub ended: Samples,
    pub guesses: Vec<WrongGuesses>,
    /// It is passed on only if both have the same `--web-listen`.
    #[serde(default)]
    pub has_web_listener: bool,
    /// Where web clients are passed on to the old process, if it has any.
    pub web_passage: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Load {
    pub seats: u32,
    pub resident_bytes: usize,
    /// For each shard.
    pub message_bytes: Vec<usize>,
    pub clients: u64,
    pub rooms: u64,
    pub stalled_threads: Vec<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    const VERSION_1: &str = r#"{"type":"version","version":1}
{"type":"request","shards":2,"metrics_listen":"127.0.0.1:9777","web_listen":"[::]:443","linger":{"secs":3600,"nanos":0},"requires_tokens":true,"fleet":["db:6379","eu1:7777"],"is_forced":false,"is_under_systemd":true,"unit_main_pid":7}
{"type":"wait","time":{"secs":11,"nanos":0},"rooms":2}
{"type":"offer","pid":7,"first_socket":2,"key":"k","cookie_secret":[1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1],"cookie_age":{"secs":5,"nanos":6},"stop_timeout":{"secs":8,"nanos":0},"watchdog":null,"ended":{"counters":{},"gauges":{}},"guesses":[],"has_web_listener":true,"web_passage":"nodestrike/web/1"}
{"type":"ready"}
{"type":"closed"}
{"type":"guesses","guesses":[{"counter":{"passwords_of_room":["10.0.0.1/32",[1,2,3,4,5,6,7,8]]},"debt":{"secs":5,"nanos":0},"recent":[[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,9]]},{"counter":{"codes":"2001:db8::/64"},"debt":{"secs":1,"nanos":0},"recent":[]}]}
{"type":"prepared"}
{"type":"retired"}
{"type":"refused","problem":"no"}
{"type":"load","seats":3,"resident_bytes":4,"message_bytes":[5,6],"clients":2,"rooms":1,"stalled_threads":["shard-1"]}
{"type":"metrics","counters":{"nodestrike_joins_total{shard=0}":2.0},"gauges":{"nodestrike_rooms{}":1.0}}
{"type":"operator","letter":"{\"bans\":[]}"}
{"type":"names","changes":[[[[1,2,3,4,5,6,7,8],"open"],[[0,0,0,0,0,0,0,0],"guarded"]],[[[8,7,6,5,4,3,2,1],null]]]}
{"type":"listings","rooms":[{"key":{"game":"relay","version":"1","room":"ATTIC"},"listing":{"name":"Attic","players":2,"label":"dust","size":4,"is_locked":false,"has_password":true,"properties":{"map":"ice","rank":7.0,"ranked":true}},"opened_for":null,"quick_arrivals":1,"is_unattended":false}]}
{"type":"keys","key":"k","token_key":null}
{"type":"drain","time":{"secs":60,"nanos":0}}
{"type":"stop"}"#;

    fn rewritten(line: &str) -> String {
        serde_json::to_string(&serde_json::from_str::<Message>(line).unwrap()).unwrap()
    }

    #[test]
    fn every_message_of_version_1_is_read_and_written_as_it_was() {
        for line in VERSION_1.lines() {
            assert_eq!(rewritten(line), line);
        }
    }

    #[test]
    fn a_later_builds_messages_and_fields_are_passed_over() {
        assert_eq!(rewritten(r#"{"type":"later","what":[1]}"#), r#"{"type":"unknown"}"#);
        assert_eq!(rewritten(r#"{"type":"stop","why":"later"}"#), r#"{"type":"stop"}"#);
    }
}
