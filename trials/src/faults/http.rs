//! Idle connections to the metrics port.

use std::io::Write;
use std::net::TcpStream;

use anyhow::Result;

use super::Testbed;
use crate::lab::{self, Metrics, Server};

const CONNECTIONS: u32 = 200;

/// Half of them say nothing, and half stop in the middle of a request.
pub fn idle(testbed: &mut Testbed) -> Result<()> {
    let mut connections =
        (0..CONNECTIONS).map(|_| TcpStream::connect(Server::HTTP)).collect::<Result<Vec<_>, _>>()?;
    for connection in connections.iter_mut().step_by(2) {
        connection.write_all(b"GET /metrics HTTP/1.1\r\nHost: ")?;
    }
    let files = |page: &Metrics| page.get("process_open_fds");
    testbed.check_rise("more open files", CONNECTIONS, files)?;
    testbed.watch(9)?;
    let are_closed = lab::eventually(|| Ok(testbed.rise(files)? <= 0.0))?;
    testbed.verdict.check("the server closes them itself", are_closed, "");
    Ok(())
}
