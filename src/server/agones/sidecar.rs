//! Calls to Agones' sidecar.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroU16;
use std::time::{Duration, Instant};

use super::api::Request;
use crate::expose::http::client;

/// On loopback, a connection that takes longer is not coming.
const LONGEST_WAIT: Duration = Duration::from_millis(100);

pub struct Sidecar(SocketAddr);

impl Sidecar {
    pub fn on_loopback(port: NonZeroU16) -> Self {
        Self((Ipv4Addr::LOCALHOST, port.get()).into())
    }

    /// Returns the body of a 200.
    pub fn call(
        &self,
        request: &Request,
        patience: Duration,
        is_cancelled: impl Fn() -> bool,
    ) -> io::Result<Vec<u8>> {
        let ((route, body), deadline) = (request.encode(), Instant::now() + patience);
        // An answer to HTTP/1.0 is never chunked, and ends with the connection.
        let message = format!(
            "{route} HTTP/1.0\r\nHost: {}\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
            self.0,
            body.len()
        );
        let is_too_late = || is_cancelled() || Instant::now() >= deadline;
        let problem = match client::exchange(self.0, message.as_bytes(), LONGEST_WAIT, is_too_late) {
            Ok((200, body)) => return Ok(body.into()),
            Ok((status, body)) => format!("status {status}: {:.200}", body.trim()),
            Err(cause) => cause.to_string(),
        };
        Err(io::Error::other(format!("{route} on {}: {problem}", self.0)))
    }
}
