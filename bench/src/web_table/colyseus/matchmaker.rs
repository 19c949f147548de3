//! Reserving seats on a Colyseus server, which is done over HTTP before a socket is opened.

use std::io::{Read, Write};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::web_table::rig::{Port, TlsStream, read_head};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reservation {
    process_id: String,
    room_id: String,
    session_id: String,
}

/// All the requests share one connection, which spares the server a TLS handshake for each.
pub struct Matchmaker(TlsStream);

impl Matchmaker {
    pub fn connect(port: &Port) -> Result<Self> {
        port.connect().map(Self)
    }

    /// Gives the path at which to open the seat's socket. Rooms fill one after another.
    pub fn reserve_seat(&mut self) -> Result<String> {
        let request = "POST /matchmake/joinOrCreate/relay HTTP/1.1\r\nHost: localhost\r\n\
                       Content-Type: application/json\r\nContent-Length: 2\r\n\r\n{}";
        self.0.get_mut().write_all(request.as_bytes())?;
        let head = read_head(&mut self.0, "200")?;
        let length = head.iter().find_map(|line| line.strip_prefix("content-length:")?.trim().parse().ok());
        let mut body = vec![0; length.context("the answer has no length")?];
        self.0.read_exact(&mut body)?;
        let Reservation { process_id, room_id, session_id } = serde_json::from_slice(&body)?;
        Ok(format!("/{process_id}/{room_id}?sessionId={session_id}"))
    }
}
