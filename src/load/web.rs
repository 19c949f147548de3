//! What bots on WebSocket need beyond datagrams: where to go, and when a socket opens and closes.

use crate::client::WebAddress;
#[cfg(feature = "web")]
use crate::web::dial::Trust;

/// A server's web port, for Link's bots to play through in place of UDP.
#[derive(Clone, Debug)]
pub struct WebTarget {
    /// Its host is the name that the certificate must have. [`Settings::server`](super::Settings::server) is
    /// where that host was found.
    pub address: WebAddress,
    /// The authorities that the bots believe.
    #[cfg(feature = "web")]
    pub trust: Trust,
}

/// What a bot wants done with its socket, once its packets have been written.
#[derive(Debug)]
#[cfg_attr(not(feature = "web"), allow(dead_code))]
pub enum SocketOrder {
    /// Replace it with a new one: to the server that the bot was sent on to, or else to the first.
    Open(Option<Box<WebAddress>>),
    Close,
}

/// What has become of a bot's socket.
#[cfg_attr(not(feature = "web"), allow(dead_code))]
pub enum SocketNews {
    Opened,
    /// It has broken, or would not open, for this cause.
    Failed(String),
}
